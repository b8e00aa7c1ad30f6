"""Keeps the commands from writing over their inputs, and from reading their own earlier results."""

import os
from collections.abc import Sequence
from pathlib import Path

from collage_engine.errors import OptionError
from collage_engine.load.gather import is_collage, list_photos


def safe_inputs(inputs: Sequence[str], outputs: Sequence[Path]) -> list[str]:
    """The inputs, less any collage of ours that is about to be replaced: a shell's *.jpg finds it on a second run."""
    if len({os.path.realpath(output) for output in outputs}) < len(outputs):
        raise OptionError("two of the outputs have the same name")
    existing = [output for output in outputs if output.is_file()]
    if not existing:
        return list(inputs)

    def is_output(path: Path) -> bool:
        return path.exists() and any(path.samefile(output) for output in existing)

    kept = [name for name in inputs if not (is_output(Path(name)) and is_collage(Path(name)))]
    for path in map(Path, kept or inputs):
        for file in list_photos(path) if path.is_dir() else [path]:
            if is_output(file):
                raise OptionError(f"{file} is one of the inputs, and will not be overwritten")
    return kept
