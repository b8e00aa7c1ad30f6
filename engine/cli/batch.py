import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from collage_engine.batch.jobs import read_jobs
from collage_engine.batch.run import run_batch
from collage_engine.batch.work import EngineSettings
from collage_engine.cli.options import FOLDER, collage_options, engine_options, file_options, given_options
from collage_engine.draw.encode import FORMATS
from collage_engine.options import Options


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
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
    device: str,
    backend: str | None,
    models: Path | None,
    threads: int | None,
    **options: Any,
) -> None:
    """Make a collage for each album in a folder, or each job in a JSON Lines file.

    A bad job is reported and the rest go on. Run the same command again to resume.

    \b
    A job: {"images": ["a.jpg", "b.jpg"], "output": "ab.jpg", "ratio": "1:1"}
    """
    options = given_options(options)
    options |= {name: options[name][-1] for name in ("ratio", "style") if name in options}
    Options(**options)
    total, jobs = read_jobs(source, output, suffix, options, quality)
    settings = EngineSettings(device, backend, models and models.absolute())
    counts: Counter[str] = Counter()
    for outcome in tqdm(run_batch(jobs, settings, threads, scheduler), "collages", total, disable=None, smoothing=0.05):
        counts[outcome.status] += 1
        if as_json:
            click.echo(json.dumps(asdict(outcome)))
        for message in outcome.messages:
            tqdm.write(f"{'Failed' if outcome.status == 'failed' else 'Warning'}: {outcome.job}: {message}", sys.stderr)
    click.echo(f"{counts['made']} made, {counts['kept']} already done, {counts['failed']} failed", err=as_json)
    sys.exit(bool(counts["failed"]))
