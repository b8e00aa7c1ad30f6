"""`collage-engine batch`"""

import json
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from collage_engine.batch.jobs import Defaults, read_jobs
from collage_engine.batch.run import run_batch
from collage_engine.batch.variants import variants_of
from collage_engine.batch.work import EngineSettings
from collage_engine.cli.options import (
    FOLDER,
    StrictCommand,
    collage_options,
    engine_options,
    file_options,
    given_options,
    take_choices,
)
from collage_engine.draw.encode import FORMATS
from collage_engine.engine import checked_early
from collage_engine.options import Options


@click.command(cls=StrictCommand)
@click.argument("source", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder for the collages.")
@click.option(
    "--format",
    "suffix",
    type=click.Choice(list(FORMATS)),
    default="jpg",
    show_default=True,
    help="For a folder of albums.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers must see the same files.")
@file_options
@collage_options()
@engine_options
def batch(
    source: Path,
    output: Path,
    suffix: str,
    scheduler: str | None,
    quality: int,
    as_json: bool,
    force: bool,
    settings: EngineSettings,
    **flags: Any,
) -> None:
    """Make a collage for each album in a folder, or each job in a JSON Lines file (- is standard input).

    A bad job is reported and the rest go on. Run the same command again to resume.

    \b
    A job: {"images": ["a.jpg", "b.jpg"], "output": "ab.jpg", "ratio": "1:1"}
    """
    options = given_options(flags)
    choices = take_choices(options)
    for variant in variants_of(choices):  # a wrong flag is one error, not one a job
        shared = Options(**variant.options, **options)
        if source.is_dir():  # in a file, each job may choose a style that the flags suit
            checked_early(shared)
    total, jobs = read_jobs(source, Defaults(output, suffix, options, choices, quality, force))

    counts: Counter[str] = Counter()
    with _one_interrupt(), closing(run_batch(jobs, settings, scheduler)) as outcomes:
        for outcome in tqdm(outcomes, "collages", total, disable=None, smoothing=0.05):
            counts[outcome.status] += 1
            if as_json:
                click.echo(json.dumps(asdict(outcome)))
            label = "Failed" if outcome.status == "failed" else "Warning"
            for message in outcome.messages:
                tqdm.write(f"{label}: {outcome.job}: {message}", sys.stderr)
    click.echo(f"{counts['made']} made, {counts['kept']} already done, {counts['failed']} failed", err=as_json)
    sys.exit(1 if counts["failed"] else 0)


@contextmanager
def _one_interrupt() -> Iterator[None]:
    """Ignores every Ctrl-C after the first: a second would break off the stopping of the workers."""

    def interrupt(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, previous)
