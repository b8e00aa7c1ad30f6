"""Reading jobs from a folder of albums or a JSON Lines file."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from collage_engine.errors import OptionError
from collage_engine.load.gather import VIDEO_SUFFIXES, list_folder


@dataclass(frozen=True)
class Job:
    name: str
    images: list[str]
    output: Path
    options: dict[str, Any]
    quality: int


@dataclass(frozen=True)
class Outcome:
    job: str
    status: Literal["made", "kept", "failed"]
    output: str | None = None
    messages: tuple[str, ...] = ()  # why it failed, or what was skipped or too small


def read_jobs(
    source: Path, out: Path, suffix: str, options: dict[str, Any], quality: int
) -> tuple[int, Iterator[Job | Outcome]]:
    """The number of jobs, and the jobs. One that cannot be read comes as its failure."""
    source, out = source.absolute(), Path(os.path.realpath(out))
    if source.is_dir():
        albums = [
            p for p in list_folder(source) if (p.is_dir() and p.resolve() != out) or p.suffix.lower() in VIDEO_SUFFIXES
        ]
        jobs = (Job(album.name, [str(album)], out / f"{album.name}.{suffix}", options, quality) for album in albums)
        total, found = len(albums), _without_clashes(jobs)
    else:
        total = sum(1 for _ in _lines(source))
        found = _without_clashes(
            _job(number, line, source.parent, out, options, quality) for number, line in _lines(source)
        )
    if not total:
        raise OptionError(f"{source} holds no jobs: give a folder of folders or videos, or a JSON Lines file")
    return total, found


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())
    except UnicodeError as error:
        raise OptionError(f"{path} is not UTF-8 text") from error


def _job(number: int, line: str, base: Path, out: Path, options: dict[str, Any], quality: int) -> Job | Outcome:
    name = f"line {number}"
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        return Outcome(name, "failed", messages=(f"it is not JSON: {getattr(error, 'msg', error)}",))
    images, output = (fields.pop(key, None) if isinstance(fields, dict) else None for key in ("images", "output"))
    images = [images] if isinstance(images, str) else images
    if not (
        isinstance(images, list)
        and all(isinstance(path, str) and path and "\0" not in path for path in [*images, output])
    ):
        return Outcome(
            name, "failed", messages=('a job needs "images", a path or a list of paths, and "output", a name',)
        )
    target = Path(os.path.normpath(out / str(output)))
    if out not in target.parents:
        return Outcome(name, "failed", messages=(f"the output {output} is outside the output folder",))
    quality = fields.pop("quality", quality)
    return Job(f"{name} ({output})", [str(base / path) for path in images], target, options | fields, quality)


def _without_clashes(jobs: Iterator[Job | Outcome]) -> Iterator[Job | Outcome]:
    taken: set[str] = set()
    for job in jobs:
        if isinstance(job, Job) and str(job.output) in taken:
            yield Outcome(job.name, "failed", messages=(f"an earlier job also writes {job.output}",))
            continue
        if isinstance(job, Job):
            taken.add(str(job.output))
        yield job
