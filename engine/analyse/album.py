"""Photos that are loaded and analysed, ready for any number of collages."""

import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collage_engine.analyse.analysis import Analysis, analyse
from collage_engine.errors import PhotoError
from collage_engine.load.decode import Decoded
from collage_engine.load.gather import gather
from collage_engine.load.scale import ENOUGH_TO_SEE, first_guess
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.timing import Progress

log = logging.getLogger(__name__)

FRAMES_BY_DEFAULT = 9


@dataclass(frozen=True)
class Skipped:
    index: int
    name: str
    reason: str


@dataclass(frozen=True)
class Photo:
    index: int
    source: Source
    decoded: Decoded
    analysis: Analysis


@dataclass(frozen=True, repr=False)
class Album:
    """What `Engine.load` returns. Pass it to `generate` or `render` in place of the images."""

    photos: Sequence[Photo]
    skipped: Sequence[Skipped]
    video: Path | None
    backend: Backend
    milliseconds: float = 0.0  # that loading took

    def __len__(self) -> int:
        return len(self.photos)

    def __repr__(self) -> str:
        return f"<Album of {len(self)} {'frames' if self.video else 'photos'}>"

    @property
    def names(self) -> dict[int, str]:
        return {photo.index: photo.source.name for photo in self.photos} | {s.index: s.name for s in self.skipped}

    @property
    def inputs(self) -> int | None:
        return None if self.video else len(self.photos) + len(self.skipped)


def load_album(
    images: Any,
    options: Options,
    backend: Backend,
    cores: Cores,
    detach: bool = False,
    progress: Progress | None = None,
) -> Album:
    if isinstance(images, Album):
        return images
    started_at, gathered = time.perf_counter(), gather(images)
    sources: Sequence[Source]
    if isinstance(gathered, Path):
        from collage_engine.load.video import sample_frames

        video, count = gathered, options.count or FRAMES_BY_DEFAULT
        least_pixels = first_guess(options.page, count)
        with cores.borrow() as threads:
            sources = sample_frames(video, count, least_pixels, threads, progress)
    else:
        video, sources = None, gathered
        # Most photos of an album will not be chosen, so none is decoded for drawing yet.
        is_album = options.count and 2 * options.count < len(sources)
        least_pixels = ENOUGH_TO_SEE if is_album else first_guess(options.page, options.count or len(sources))

    started = itertools.count(1)

    def load(index: int) -> Photo | Skipped:
        source = sources[index]
        if progress and not video:
            progress(next(started), len(sources))
        try:
            if detach:
                source.detach()
            decoded = source.decode(least_pixels, options.photo_background)
        except PhotoError as error:
            if options.on_error == "raise":
                raise
            log.warning("skipped: %s", error)
            return Skipped(index, source.name, str(error))
        return Photo(index, source, decoded, analyse(decoded, backend))

    # The slowest go first, so that the threads finish together.
    order = sorted(range(len(sources)), key=lambda index: -sources[index].effort())
    loaded = sorted(cores.map(load, order), key=lambda item: item.index)
    entries, skipped = [e for e in loaded if isinstance(e, Photo)], [s for s in loaded if isinstance(s, Skipped)]
    if not entries:
        raise PhotoError(f"none of the photos can be read; the first: {skipped[0].reason}")
    return Album(entries, skipped, video, backend, 1000 * (time.perf_counter() - started_at))
