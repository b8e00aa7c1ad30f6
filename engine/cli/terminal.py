"""What the commands print."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from collage_engine.collage import Collage
from collage_engine.runtime.timing import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """Only on a terminal, and only once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=label, delay=0.5, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def show_log() -> None:
    logger = logging.getLogger("collage_engine")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)


def report(collage: Collage, output: Path, quiet: bool) -> dict[str, Any]:
    """Prints what a person should know, and returns the rest for `--json`."""
    for skipped in collage.skipped:
        click.echo(f"Skipped: {skipped.reason}", err=True)
    for warning in collage.warnings:
        click.echo(f"Warning: {warning}", err=True)
    height, width = collage.image.shape[:2]
    if not quiet:
        count = len(collage.placements)
        click.echo(f"{click.format_filename(output)}: {count} photo{'s' * (count != 1)}, {width}x{height}")
    return {
        "output": str(output),
        "width": width,
        "height": height,
        "dpi": collage.dpi,
        "score": collage.score,
        "backend": collage.backend,
        "placements": [asdict(placement) | {"matrix": placement.matrix.tolist()} for placement in collage.placements],
        "skipped": [asdict(skipped) for skipped in collage.skipped],
        "warnings": collage.warnings,
        "timings": collage.timings,
    }
