"""One job, as a worker does it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from collage_engine import __version__
from collage_engine.batch.jobs import Job, Outcome
from collage_engine.batch.outputs import safe_inputs
from collage_engine.engine import Engine
from collage_engine.errors import CollageError, OptionError
from collage_engine.load.gather import is_collage, list_folder
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.files import write_atomically
from collage_engine.runtime.manifest import MANIFEST, SHIPPED_MODELS

RECEIPTS = ".collage-engine"


@dataclass(frozen=True)
class EngineSettings:
    device: str = "auto"
    backend: str | None = None
    models: Path | None = None
    threads: int | None = 1

    def open(self) -> Engine:
        return Engine(self.device, self.models, self.threads, backend=self.backend)


_engines: Lazy[EngineSettings, Engine] = Lazy(EngineSettings.open)  # one for each worker process


def work(job: Job, settings: EngineSettings) -> Outcome:
    """Skips a job whose output has a receipt for these very inputs and options."""
    receipt = job.output.parent / RECEIPTS / job.output.name
    try:
        images = safe_inputs(job.images, [job.output])
        order = _order(job, images, settings)
        with suppress(OSError):
            if receipt.read_bytes() == _receipt(order, job.output.read_bytes()):
                return Outcome(job.name, "kept", str(job.output))
        if job.output.exists() and not receipt.exists() and not is_collage(job.output):  # it may be another job's input
            raise OptionError(f"{job.output} exists and is no collage, so it will not be overwritten")
        collage = _engines[settings].generate(images, **job.options)
        content = collage.to_bytes(job.output.suffix, quality=job.quality)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        # The receipt goes first: it counts only once the output matches it, so a kill between the two is harmless.
        write_atomically(receipt, _receipt(order, content))
        write_atomically(job.output, content, drafts=receipt.parent)
    except Exception as error:  # whatever one job does, the rest go on
        cause = str(error) if isinstance(error, CollageError | OSError) else repr(error)
        return Outcome(job.name, "failed", messages=(cause,))
    return Outcome(
        job.name, "made", str(job.output), (*(skipped.reason for skipped in collage.skipped), *collage.warnings)
    )


def _order(job: Job, images: list[str], settings: EngineSettings) -> bytes:
    files = [file for path in map(Path, images) for file in (list_folder(path) if path.is_dir() else [path])]
    stamps = [(f.name, (s := f.stat()).st_size, s.st_mtime_ns) for f in files if f.is_file() and f != job.output]
    manifest = ((settings.models or SHIPPED_MODELS) / MANIFEST).read_bytes()
    return json.dumps([__version__, stamps, job.options, job.quality], sort_keys=True).encode() + manifest


def _receipt(order: bytes, content: bytes) -> bytes:
    return hashlib.sha256(order + content).hexdigest().encode()
