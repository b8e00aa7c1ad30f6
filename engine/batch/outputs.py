"""Keeps the commands from writing over the user's files, and from reading their own earlier results."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from collage_engine.draw.pdf import is_our_pdf
from collage_engine.errors import OptionError
from collage_engine.layout.record import FORMAT
from collage_engine.load.folders import is_collage, list_photos

TELLING_BYTES = 1024  # a PDF or a layout of ours shows it this early
_OUR_LAYOUT = re.compile(rb'\s*\{\s*"format":\s*"' + FORMAT.encode() + b'"')


def check_outputs(pictures: Sequence[Path], layouts: Sequence[Path] = (), *, force: bool) -> None:
    """A picture may replace an earlier collage, and a layout an earlier layout. All else needs `force`."""
    outputs = [*pictures, *layouts]
    if len({os.path.realpath(output) for output in outputs}) < len(outputs):
        raise OptionError("two of the outputs have the same name")
    for path in outputs:
        if not path.parent.is_dir():
            raise OptionError(f"cannot write {path}: there is no folder {path.parent}")
        if force or not path.is_file() or not path.stat().st_size:
            continue
        with path.open("rb") as file:
            start = file.read(TELLING_BYTES)
        if path in layouts:
            kind, is_ours = "layout", bool(_OUR_LAYOUT.match(start))
        else:
            kind, is_ours = "collage", is_our_pdf(start) or is_collage(path)
        if not is_ours:
            raise OptionError(f"{path} exists and is not an earlier {kind}: choose another name, or give --force")


def without_outputs(
    inputs: Sequence[str], outputs: Sequence[Path], recursive: bool = False
) -> tuple[list[str], list[str]]:
    """The inputs less any collage that is about to be replaced, and a message for each of those.

    A shell's *.jpg finds the last run's collage. Any other input that is also an output is an error.
    """
    existing = {_identity(output) for output in outputs} - {None}
    if not existing:
        return list(inputs), []
    earlier = [name for name in inputs if _identity(name) in existing and is_collage(Path(name))]
    kept = [name for name in inputs if name not in earlier]
    for path in map(Path, kept or inputs):
        protect_inputs(list_photos(path, recursive) if path.is_dir() else [path], outputs)
    return kept, [f"{name} is left out of the photos: it is an earlier collage, and is replaced" for name in earlier]


def protect_inputs(inputs: Iterable[object], outputs: Iterable[Path]) -> None:
    """Not even `force` replaces a file that the collage is made from. Inputs that are no files are passed over."""
    existing = {_identity(output) for output in outputs} - {None}
    for path in inputs:
        if isinstance(path, str | Path) and _identity(path) in existing:
            raise OptionError(f"{path} is one of the inputs, and will not be overwritten")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for all the names of one file."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino
