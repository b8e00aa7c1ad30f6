"""Where a command's picture goes: to a file, or to standard output."""

import sys
from pathlib import Path
from typing import IO, NamedTuple, Self

import click

from collage_engine.batch.variants import Variant
from collage_engine.cli.options import FILE, file_options, stacked
from collage_engine.cli.terminal import STANDARD_OUTPUT
from collage_engine.draw.encode import FORMATS, format_named

FILE_OR_STANDARD_OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)

output_options = stacked(
    click.option(
        "-o",
        "--output",
        type=FILE_OR_STANDARD_OUTPUT,
        default="collage.jpg",
        show_default=True,
        help="A .jpg, .png, .webp, .tif or .pdf; or - for standard output.",
    ),
    click.option("--format", type=click.Choice(list(FORMATS), False), help="For standard output. By default jpg."),
    click.option("--layout", "layout_file", type=FILE, help="Also save the layout, for `render`."),
    file_options,
)


class Output(NamedTuple):
    file: Path | None  # None is standard output
    format: str

    @classmethod
    def of(cls, path: Path, format: str | None, as_json: bool) -> Self:
        if path != STANDARD_OUTPUT:
            named = FORMATS.get(path.suffix.lower().lstrip("."))
            if format and named and named != format_named(format):
                raise click.UsageError(f"{path} is not the name of a {format} file: give another with -o")
            return cls(path, format_named(format or path.suffix))
        if as_json:
            raise click.UsageError("--json and -o - cannot share standard output")
        if sys.stdout.isatty():
            raise click.UsageError("standard output is a terminal: pipe it, or give a file with -o")
        return cls(None, format_named(format or "jpg"))

    def target(self, variant: Variant | None = None) -> Path | IO[bytes]:
        if not self.file:
            return sys.stdout.buffer
        return variant.named(self.file) if variant else self.file
