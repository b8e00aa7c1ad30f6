"""Photos that are loaded and analysed, ready for any number of collages."""

import itertools
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from collage_engine.analyse.analysis import Analysis, analyse, analyse_in_steps
from collage_engine.analyse.choose import Candidate, candidate_of
from collage_engine.analyse.names import resolve_names
from collage_engine.analyse.shortlist import Glance, glance_at, shortlist, shortlist_length
from collage_engine.errors import OptionError, PhotoError
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.load.decode import Decoded
from collage_engine.load.gather import MAX_INPUTS, Inputs, gather
from collage_engine.load.scale import ENOUGH_TO_SEE, first_guess
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores, Steps, in_one_step
from collage_engine.runtime.timing import Progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Skipped:
    index: int | None  # None for a file of a folder that is not among the inputs, such as a camera raw file
    name: str
    reason: str


@dataclass(frozen=True)
class Photo:
    index: int
    source: Source
    decoded: Decoded | None  # None where most photos will not be chosen: the chosen are decoded when they are drawn
    analysis: Analysis
    candidate: Candidate | None = None  # in place of the pixels


@dataclass(frozen=True, repr=False)
class Album:
    """What `Engine.load` returns. Pass it to `generate` or `render` in place of the images."""

    photos: Sequence[Photo]  # those that were analysed: all, or a shortlist
    skipped: Sequence[Skipped]
    given: Inputs
    options: Options  # that it was loaded with
    backend: Backend
    milliseconds: float = 0.0  # that loading took

    def __len__(self) -> int:
        if self.video:
            return len(self.photos)
        return len(self.sources) - sum(skipped.index is not None for skipped in self.skipped)

    def __repr__(self) -> str:
        return f"<Album of {len(self)} {'frames' if self.video else 'photos'}>"

    def __reduce__(self) -> NoReturn:
        raise OptionError(
            "an Album belongs to the engine that loaded it, and cannot be pickled: send the photos' paths"
        )

    @property
    def video(self) -> Path | None:
        return self.given.video

    @property
    def sources(self) -> Sequence[Source]:
        """All the inputs, by index."""
        return self.given.sources

    @property
    def names(self) -> dict[int, str]:
        return _names_of(self.sources)

    @property
    def inputs(self) -> int | None:
        return None if self.video else len(self.sources)


def load_album(
    images: Any,
    options: Options,
    backend: Backend,
    cores: Cores,
    detach: bool = False,
    progress: Progress | None = None,
) -> Album:
    """An Album is loaded again only where it lacks what the options ask for."""
    started_at = time.perf_counter()
    if isinstance(images, Album) and images.backend is not backend:
        raise OptionError("the album was loaded by another engine")
    if isinstance(images, Album):
        given = images.given
    else:
        given = gather(images, options.recursive, MAX_INPUTS if options.count else MAX_PHOTOS)
    if not given.video and (options.start is not None or options.end is not None):
        raise OptionError("start and end are times in a video, and do not apply to photos")
    if not options.count and len(given.sources) > MAX_PHOTOS:
        raise OptionError(
            f"there are more than {MAX_PHOTOS} photos, which is the limit: give count, to choose among them"
        )
    if isinstance(images, Album) and _suffices(images, options):
        return _in_order(images, options)

    loader = _Loader(options, backend, cores, detach, progress)
    photos = loader.frames(given.video) if given.video else loader.photos(given.sources)
    skipped = sorted(loader.skipped, key=lambda item: item.index or 0)
    if not photos:
        raise PhotoError(f"none of the photos can be read; the first: {skipped[0].reason}")
    skipped += passed_over(given)
    for item in skipped:
        log.warning("skipped: %s", item.reason)
    album = Album(photos, skipped, given, options, backend, 1000 * (time.perf_counter() - started_at))
    return _in_order(album, options)


def passed_over(given: Inputs) -> list[Skipped]:
    return [Skipped(None, str(path), f"{path} is left out: {reason}") for path, reason in given.passed_over]


class _Loader:
    def __init__(self, options: Options, backend: Backend, cores: Cores, detach: bool, progress: Progress | None):
        self.skipped: list[Skipped] = []
        self._options = options
        self._backend = backend
        self._cores = cores
        self._detach = detach
        self._progress = progress
        self._started = itertools.count(1)
        self._total = 0

    def frames(self, video: Path) -> list[Photo]:
        from collage_engine.load.video import sample_frames

        options = self._options
        least_pixels = first_guess(options.page, options.frame_count)
        with self._cores.borrow() as threads:
            frames = sample_frames(
                video, options.frame_count, least_pixels, threads, self._progress, start=options.start, end=options.end
            )
        return self._cores.interleave(
            [self._for_drawing(index, frame, least_pixels) for index, frame in enumerate(frames)]
        )

    def photos(self, sources: Sequence[Source]) -> list[Photo]:
        count = min(self._options.count or len(sources), len(sources))
        by_index = dict(enumerate(sources))
        self._total = len(sources)
        if length := shortlist_length(len(sources), count):
            self._total += length
            by_index = {index: sources[index] for index in self._shortlist(sources, length)}
        if 2 * count < len(sources):
            # In one step, so that each thread holds the pixels of only one photo.
            return list(self._each(partial(in_one_step, self._for_choosing), by_index).values())
        least_pixels = first_guess(self._options.page, count)
        return list(self._each(lambda index, source: self._for_drawing(index, source, least_pixels), by_index).values())

    def _shortlist(self, sources: Sequence[Source], length: int) -> list[int]:
        def glance(index: int, source: Source) -> Glance:
            return glance_at(source, self._options.photo_background, self._backend)

        def glances_of(indices: range) -> dict[int, Glance]:
            return self._each(partial(in_one_step, glance), {index: sources[index] for index in indices})

        named = _named_indices(self._options, sources)
        return shortlist(len(sources), length, named, glances_of, self._backend, self._cores)

    def _for_choosing(self, index: int, source: Source) -> Photo:
        decoded = source.decode(ENOUGH_TO_SEE, self._options.photo_background)
        analysis = analyse(decoded, self._backend)
        return Photo(index, source, None, analysis, candidate_of(decoded, analysis, self._backend))

    def _for_drawing(self, index: int, source: Source, least_pixels: float) -> Steps[Photo]:
        decoded = source.decode(least_pixels, self._options.photo_background)
        analysis = yield from analyse_in_steps(decoded, self._backend)
        return Photo(index, source, decoded, analysis)

    def _each[Result](
        self, read: Callable[[int, Source], Steps[Result]], sources: dict[int, Source]
    ) -> dict[int, Result]:
        """By index and in its order, without the photos that are skipped."""
        results = {}

        def attempt(index: int) -> Steps[None]:
            source = sources[index]
            if self._progress:
                self._progress(next(self._started), self._total)
            try:
                if self._detach:
                    source.detach()
                results[index] = yield from read(index, source)
            except PhotoError as error:
                if self._options.on_error == "raise":
                    raise
                self.skipped.append(Skipped(index, source.name, str(error)))

        # The slowest go first, so that the threads finish together.
        slowest_first = sorted(sources, key=lambda index: -sources[index].effort())
        self._cores.interleave([attempt(index) for index in slowest_first])
        return {index: results[index] for index in sorted(results)}


def _suffices(album: Album, options: Options) -> bool:
    loaded = album.options
    if album.video:
        has_range = (options.start, options.end) in ((None, None), (loaded.start, loaded.end))
        return has_range and (options.grid_cells is None or options.frame_count <= len(album.photos))
    if len(album.photos) == len(album):
        return True
    listed = {photo.index for photo in album.photos}
    has_enough = (options.count or len(album)) <= (loaded.count or 0)
    return has_enough and _named_indices(options, album.sources) <= listed


def _in_order(album: Album, options: Options) -> Album:
    """Photos without a date come last, as they were given."""
    if album.video or "date" not in (options.sort, album.options.sort):
        return album
    photos = sorted(album.photos, key=lambda photo: (photo.source.taken or datetime.max, photo.index))
    return replace(album, photos=photos)


def _named_indices(options: Options, sources: Sequence[Source]) -> set[int]:
    """Of the photos that `hero` and `focus` name."""
    resolved = resolve_names(options, _names_of(sources))
    return {index for index in (*resolved.focus_boxes, resolved.hero_index) if index is not None}


def _names_of(sources: Sequence[Source]) -> dict[int, str]:
    return {index: source.name for index, source in enumerate(sources)}
