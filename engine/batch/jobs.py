"""Reading jobs from a folder of albums or a JSON Lines file."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from collage_engine.batch.variants import variants_of
from collage_engine.errors import OptionError
from collage_engine.load.folders import list_folder
from collage_engine.load.gather import is_video
from collage_engine.options.values import as_colour

RECEIPTS = ".collage-engine"  # a folder beside the outputs
FILE_OPTIONS = ("background", "shape", "font")  # those that may name a file


@dataclass(frozen=True)
class Job:
    name: str
    images: list[str]
    output: Path
    options: dict[str, Any]
    quality: int
    force: bool

    @property
    def receipt(self) -> Path:
        return self.output.parent / RECEIPTS / self.output.name


@dataclass(frozen=True)
class Outcome:
    job: str
    status: Literal["made", "kept", "failed"]
    output: str | None = None
    messages: tuple[str, ...] = ()  # why it failed, or what was skipped or too small


@dataclass(frozen=True)
class Defaults:
    """What the command asks of every job. A job's own fields override it."""

    out: Path
    suffix: str
    options: dict[str, Any]
    choices: Mapping[str, Sequence[Any]]  # options with several values, each of which gives a variant
    quality: int
    force: bool


@dataclass(frozen=True)
class _Request:
    """A job as the user wrote it."""

    name: str
    images: list[str]
    output: str
    fields: dict[str, Any]


def read_jobs(source: Path, defaults: Defaults) -> tuple[int, Iterator[Job | Outcome]]:
    """The number of collages at most, and the jobs. One that cannot be read comes as its failure."""
    out = Path(os.path.realpath(defaults.out))
    requests: Iterable[_Request | Outcome]
    if source.is_dir():
        albums = [path for path in list_folder(source.absolute()) if _is_album(path, out)]
        count = len(albums)
        requests = (_Request(path.name, [str(path)], f"{path.name}.{defaults.suffix}", {}) for path in albums)
    else:
        lines = _lines(source)
        count = len(lines)
        requests = (_request(number, line, _base_of(source)) for number, line in lines)
    if not count:
        raise OptionError(f"{source} holds no jobs: give a folder of folders or videos, or a JSON Lines file")
    return count * len(variants_of(defaults.choices)), _jobs(requests, out, defaults)


def _is_album(path: Path, out: Path) -> bool:
    return os.path.realpath(path) != str(out) if path.is_dir() else is_video(path)


def _lines(source: Path) -> list[tuple[int, str]]:
    """Those that are not blank, with their numbers. They are read at once, since a pipe can be read only once."""
    content = sys.stdin.buffer.read() if str(source) == "-" else source.read_bytes()
    try:
        lines = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except UnicodeError as error:
        raise OptionError(f"{source} is not UTF-8 text") from error
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def _base_of(source: Path) -> Path:
    """The folder in which a job's paths start: the file's own or, for a stream, the current one."""
    is_stream = not source.is_file() or source.parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return Path.cwd() if is_stream else source.absolute().parent


def _request(number: int, line: str, base: Path) -> _Request | Outcome:
    name = f"line {number}"
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        return failed(name, f"it is not JSON: {getattr(error, 'msg', error)}")
    fields = fields if isinstance(fields, dict) else {}
    images = fields.pop("images", None)
    images = images if isinstance(images, list) else [images]
    output = fields.pop("output", None)
    if not all(map(_is_path, [*images, output])) or not Path(output).name:
        return failed(name, 'a job needs "images", a path or a list of paths, and "output", a name')
    return _Request(f"{name} ({output})", [str(base / path) for path in images], output, _with_files_in(base, fields))


def _is_path(value: object) -> bool:
    with suppress(UnicodeError):
        return isinstance(value, str) and value != "" and b"\0" not in os.fsencode(value)
    return False


def _with_files_in(base: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Makes the files that options name absolute, since a worker may run in any folder."""
    files = {}
    for name in FILE_OPTIONS:
        value = options.get(name)
        is_word = value in ("blur", "transparent", "heart", "circle") or as_colour(value)
        if isinstance(value, str) and not is_word and os.path.isfile(base / value):
            files[name] = str(base / value)
    return options | files


def _jobs(requests: Iterable[_Request | Outcome], out: Path, defaults: Defaults) -> Iterator[Job | Outcome]:
    shared = _with_files_in(Path.cwd(), defaults.options)
    taken: set[Path] = set()
    for request in requests:
        if isinstance(request, Outcome):
            yield request
            continue
        own = dict(request.fields)
        quality = own.pop("quality", defaults.quality)
        for variant in variants_of({name: values for name, values in defaults.choices.items() if name not in own}):
            # Links are followed before any check, or one could lead an output outside, or onto another job's.
            output = Path(os.path.realpath(variant.named(out / request.output)))
            options = shared | variant.options | own
            job = Job(request.name + variant.label, request.images, output, options, quality, defaults.force)
            if out not in output.parents or RECEIPTS in output.relative_to(out).parts:
                yield failed(job.name, f"the output {request.output} is outside the output folder")
            elif os.path.realpath(job.receipt) != str(job.receipt):
                yield failed(job.name, f"the receipt {job.receipt} is behind a link")
            elif output in taken:
                yield failed(job.name, f"an earlier job also writes {output}")
            else:
                taken.add(output)
                yield job


def failed(job: str, cause: str) -> Outcome:
    return Outcome(job, "failed", messages=(cause,))
