"""One job, as a worker does it."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from collage_engine import __version__
from collage_engine.analyse.album import passed_over
from collage_engine.batch.jobs import FILE_OPTIONS, Job, Outcome, failed
from collage_engine.batch.outputs import check_outputs, protect_inputs, without_outputs
from collage_engine.draw.encode import check_fits, checked_quality, format_named
from collage_engine.engine import Engine, checked_early
from collage_engine.errors import CollageError
from collage_engine.load.gather import MAX_INPUTS, Inputs, gather
from collage_engine.options import Options
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.files import write_atomically
from collage_engine.runtime.manifest import MANIFEST, SHIPPED_MODELS


@dataclass(frozen=True)
class EngineSettings:
    device: str = "auto"
    backend: str | None = None
    models: Path | None = None
    threads: int | None = None

    def open(self) -> Engine:
        return Engine(self.device, self.models, self.threads, backend=self.backend)


_engines: Lazy[EngineSettings, Engine] = Lazy(EngineSettings.open)  # one for each worker process


def work(job: Job, settings: EngineSettings) -> Outcome:
    try:
        return _work(job, settings)
    except Exception as error:  # whatever one job does, the rest go on
        return failed(job.name, str(error) if isinstance(error, CollageError | OSError) else repr(error))


def _work(job: Job, settings: EngineSettings) -> Outcome:
    """Skips a job whose output has a receipt for these very inputs and options."""
    options = checked_early(Options.of(**job.options))
    check_fits(format_named(job.output.suffix), options.page.pixels)
    checked_quality(job.quality)
    images, notes = without_outputs(job.images, [job.output], options.recursive)
    protect_inputs((job.options.get(name) for name in FILE_OPTIONS), [job.output])

    given = gather(images, options.recursive, MAX_INPUTS)
    request = _fingerprint(job, given, settings)
    with suppress(OSError):
        if job.receipt.read_bytes() == _receipt(request, job.output.read_bytes()):
            return Outcome(job.name, "kept", str(job.output))
    job.receipt.parent.mkdir(parents=True, exist_ok=True)
    check_outputs([job.output], force=job.force)

    collage = _engines[settings].generate(given.video or given.sources, **job.options)
    content = collage.to_bytes(job.output.suffix, quality=job.quality)
    # The receipt goes first: it counts only once the output matches it, so a kill between the two is harmless.
    write_atomically(job.receipt, _receipt(request, content))
    write_atomically(job.output, content)
    messages = (*notes, *(skipped.reason for skipped in (*collage.skipped, *passed_over(given))), *collage.warnings)
    return Outcome(job.name, "made", str(job.output), messages)


def _fingerprint(job: Job, given: Inputs, settings: EngineSettings) -> bytes:
    """All that decides the output. Of a folder only the photos count, so collages written into it change nothing."""
    files = [given.video] if given.video else [Path(source.name) for source in given.sources]
    files += [Path(value) for name in FILE_OPTIONS if isinstance(value := job.options.get(name), str)]
    stamps = []
    for file in filter(os.path.isfile, files):
        status = file.stat()
        stamps.append((file.name, os.path.realpath(file), status.st_size, status.st_mtime_ns))
    manifest = ((settings.models or SHIPPED_MODELS) / MANIFEST).read_bytes()
    return json.dumps([__version__, stamps, job.options, job.quality], sort_keys=True).encode() + manifest


def _receipt(fingerprint: bytes, content: bytes) -> bytes:
    return hashlib.sha256(fingerprint + content).hexdigest().encode()
