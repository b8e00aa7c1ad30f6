"""`collage-engine book`"""

import json
from pathlib import Path
from typing import Any

import click

from collage_engine.batch.jobs import FILE_OPTIONS
from collage_engine.batch.outputs import check_outputs, protect_inputs, without_outputs
from collage_engine.batch.work import EngineSettings
from collage_engine.books import check_book_name
from collage_engine.cli.options import StrictCommand, collage_options, engine_options, file_options, given_options
from collage_engine.cli.output import FILE_OR_STANDARD_OUTPUT, Output
from collage_engine.cli.terminal import counted, facts_of, progress_bar, tell
from collage_engine.collage import Collage
from collage_engine.options.calls import BookOptions


@click.command(cls=StrictCommand)
@click.argument("photos", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=FILE_OR_STANDARD_OUTPUT,
    default="book.pdf",
    show_default=True,
    help="A .pdf, or - for standard output.",
)
@file_options
@collage_options(BookOptions, variants=False)
@engine_options
def book(
    photos: tuple[str, ...],
    output: Path,
    quality: int,
    as_json: bool,
    force: bool,
    settings: EngineSettings,
    **flags: Any,
) -> None:
    """Make a PDF of many pages from an album, split at its natural breaks in time. A title makes a cover."""
    options = given_options(flags)
    check_book_name(output)
    destination = Output.of(output, "pdf", as_json)
    files = [destination.file] if destination.file else []
    inputs, left_out = without_outputs(photos, files, options.get("recursive", False))
    protect_inputs(map(options.get, FILE_OPTIONS), files)
    check_outputs(files, force=force)

    made = settings.open().book(inputs, **options)
    tell("Skipped", [*left_out, *(skipped.reason for skipped in made.skipped)])
    pages = []
    with progress_bar("pages") as progress:

        def note(page: Collage) -> None:
            pages.append(facts_of(page))
            if progress:
                progress(len(pages), len(made.pages))

        made.save(destination.target(), quality=quality, on_page=note)
    tell("Warning", [warning for page in pages for warning in page["warnings"]])
    if as_json:
        skipped = [vars(skipped) for skipped in made.skipped]
        click.echo(json.dumps({"output": str(output), "pages": pages, "skipped": skipped}))
    else:
        size = f"{pages[0]['width']}x{pages[0]['height']}"
        click.echo(f"{click.format_filename(output)}: {counted(len(pages), 'page')}, {size}", err=not destination.file)
