"""The pipeline from end to end: load, see, start, refine, render."""

import functools
import itertools
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from collage_engine.analyse.album import Album, load_album
from collage_engine.analyse.names import resolve_names
from collage_engine.analyse.selection import select_photos
from collage_engine.arrange.arranger import Arranger, Solution
from collage_engine.arrange.problem import Problem, make_problem
from collage_engine.arrange.stored import describe
from collage_engine.collage import Collage, Placement
from collage_engine.draw.explain import Story
from collage_engine.draw.render import draw
from collage_engine.draw.sources import sources_for
from collage_engine.edit import Layout
from collage_engine.errors import CollageError, ResolutionWarning
from collage_engine.layout.page import MM_PER_INCH, Page, Ratio, size_at
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import LayoutRecord
from collage_engine.load.decode import Decoded
from collage_engine.load.sources import Source
from collage_engine.options import Options, checked_number
from collage_engine.runtime.backends import open_backend
from collage_engine.runtime.cores import Cores, available_cores
from collage_engine.runtime.files import PathLike
from collage_engine.runtime.graphs import MAX_BATCH
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models
from collage_engine.runtime.timing import Progress, Stopwatch

log = logging.getLogger(__name__)

LEAST_PRINT_DPI = 150
KEPT_MEMORY = 32 << 20
PREVIEW_DPI = 72  # below this, nothing is meant for print


class Engine:
    """Holds the networks and a budget of threads. Any number of threads may share one."""

    def __init__(
        self,
        device: str = "auto",
        models: PathLike | None = None,
        threads: int | None = None,
        *,
        backend: str | None = None,
    ) -> None:
        self._models = Models(SHIPPED_MODELS if models is None else Path(models))
        self._backend = open_backend(self._models, device, backend)
        self._arranger = Arranger(self._backend, self._models)
        self._cores = Cores(
            available_cores() if threads is None else checked_number("threads", threads, Integral, 1, 1024)
        )
        # glibc keeps twice the largest block that it has seen freed. Left at a photo's size, it would hand the photos'
        # memory back after each call, and faulting it in again takes as long as decoding into it.
        np.empty(KEPT_MEMORY // 2, np.uint8)
        log.debug("running %s on %d threads", self.backend, self.threads)

    @property
    def backend(self) -> str:
        return self._backend.name

    @property
    def threads(self) -> int:
        return self._cores.count

    def warm_up(self) -> None:
        """Loads and runs every network now, so that the first real call does not."""
        noise = np.random.default_rng(0).integers(256, size=(3, 96, 128, 3), dtype=np.uint8)
        self.generate(noise, size=256).to_bytes()

    def load(
        self, images: Any, ratio: Ratio = Options.ratio, *, progress: Progress | None = None, **options: Any
    ) -> Album:
        """Decodes and analyses photos once, for many collages. The options hint at the resolution to keep."""
        with self._cores.one():
            return load_album(images, Options.of(ratio=ratio, **options), self._backend, self._cores, True, progress)

    def generate(self, images: Any, ratio: Ratio = Options.ratio, **options: Any) -> Collage:
        """Makes a collage. `collage_engine.Options` lists the options."""
        checked = Options.of(ratio=ratio, **options)
        with self._cores.one():
            watch = Stopwatch()
            album, problem = self._prepare(images, checked, watch)
            [solution] = self._arrange([problem], [watch])
            return self._finish(album, solution, watch)

    def generate_many(
        self,
        albums: Iterable[Any],
        ratio: Ratio = Options.ratio,
        *,
        batch_size: int = 8,
        return_errors: bool = False,
        **options: Any,
    ) -> Iterator[Collage | CollageError]:
        """Yields a collage for each item of `albums`, in order, holding one batch at a time.

        An item that fails raises in its turn or, with `return_errors`, yields its error.
        """
        checked, items = Options.of(ratio=ratio, **options), iter(albums)
        batch_size = checked_number("batch_size", batch_size, Integral, 1, MAX_BATCH)

        def results() -> Iterator[Collage | CollageError]:
            while batch := list(itertools.islice(items, batch_size)):
                with self._cores.one():
                    outcomes = self._generate_batch(batch, checked)
                for outcome in outcomes:
                    if isinstance(outcome, CollageError) and not return_errors:
                        raise outcome
                    yield outcome

        return results()

    def render(
        self, layout: Layout | PathLike, images: Any, *, size: int | None = None, dpi: float | None = None
    ) -> Collage:
        """Draws a layout at any size, from the images that made it or other copies of them. Runs no network."""
        layout = layout if isinstance(layout, Layout) else Layout.load(layout)
        page = _page_of(layout, size, dpi)
        with self._cores.one():
            watch = Stopwatch()
            sources = sources_for(layout, images)
            return self._draw(layout, page, sources, [None] * len(sources), watch)

    def describe(self, image: Any, index: int, layout: LayoutRecord) -> StoredPhoto:
        """One photo as `layout` would store it at that index."""
        with self._cores.one():
            return describe(image, index, layout, self._backend)

    def _prepare(self, images: Any, options: Options, watch: Stopwatch) -> tuple[Album, Problem]:
        album = load_album(images, options, self._backend, self._cores)
        watch.lap("load")
        if not album.video:
            options = resolve_names(options, album.names)
        photos = select_photos(album, options, self._cores)
        problem = make_problem(photos, album.inputs, options, options.page)
        watch.lap("start")
        return album, problem

    def _arrange(self, problems: Sequence[Problem], watches: Sequence[Stopwatch]) -> list[Solution]:
        watch = Stopwatch()
        with self._cores.borrow() as threads:
            solutions = self._arranger.solve(problems, threads, watch)
        for own in watches:
            own.share(watch, len(watches))
        return solutions

    def _finish(self, album: Album, solution: Solution, watch: Stopwatch) -> Collage:
        watch.restart()
        layout = Layout.of(solution.layout())
        by_index = {photo.index: photo for photo in album.photos}
        photos = [by_index[card.photo.index] for card in layout.cards]
        sources = [photo.source for photo in photos]
        held = [photo.decoded for photo in photos]
        background = solution.problem.options.photo_background
        copies = [photo.source.small_copy(photo.decoded, background) for photo in photos]
        story = Story(solution, copies, self._backend)
        return self._draw(
            layout, solution.problem.options.page, sources, held, watch, skipped=album.skipped, _story=story
        )

    def _generate_batch(self, batch: Sequence[Any], options: Options) -> list[Collage | CollageError]:
        outcomes: dict[int, Collage | CollageError] = {}

        def prepare(k: int) -> tuple[int, Album, Problem, Stopwatch] | None:
            try:
                watch = Stopwatch()
                return k, *self._prepare(batch[k], options, watch), watch
            except CollageError as error:
                outcomes[k] = error
                return None

        def complete(group: Sequence[tuple[int, Album, Problem, Stopwatch]]) -> None:
            solutions = self._arrange([job[2] for job in group], [job[3] for job in group])
            for (k, album, _, watch), solution in zip(group, solutions, strict=True):
                try:
                    outcomes[k] = self._finish(album, solution, watch)
                except CollageError as error:
                    outcomes[k] = error

        groups = defaultdict(list)
        for job in filter(None, self._cores.map(prepare, range(len(batch)))):
            groups[job[2].batch_key].append(job)
        parts = [group[k :: self.threads] for group in groups.values() for k in range(min(self.threads, len(group)))]
        self._cores.map(complete, parts)
        return [outcomes[k] for k in range(len(batch))]

    def _draw(
        self,
        layout: Layout,
        page: Page,
        sources: Sequence[Source],
        held: Sequence[Decoded | None],
        watch: Stopwatch,
        **facts: Any,
    ) -> Collage:
        picture = draw(layout, page, sources, held, self._backend, self._cores)
        placements = [
            Placement(card.photo.index, matrix, source.name, source.time, card.subject_visible, card.faces_visible)
            for card, matrix, source in zip(layout.cards, picture.matrices, sources, strict=True)
        ]
        complaints = list(_too_small_to_print(placements, page.dpi)) if page.dpi and page.dpi >= PREVIEW_DPI else []
        for complaint in complaints:
            warnings.warn(complaint, ResolutionWarning, stacklevel=4)
        watch.lap("render")
        collage = Collage(
            picture.pixels,
            picture.alpha,
            layout,
            placements,
            page.dpi,
            self.backend,
            watch.milliseconds,
            warnings=complaints,
            _cores=self._cores,
            **facts,
        )
        log.debug("made %r in %s", collage, collage.timings)
        return collage


@functools.cache
def default_engine() -> Engine:
    return Engine()


def _page_of(layout: Layout, size: int | None, dpi: float | None) -> Page:
    size = None if size is None else checked_number("size", size, Integral, 1, np.inf)
    if dpi is None:
        return Page(layout.ratio, size or layout.size, layout.millimetres)
    dpi = checked_number("dpi", dpi, Real, 1, 10_000)
    size = size or (size_at(dpi, layout.millimetres) if layout.millimetres else layout.size)
    return Page(layout.ratio, size, size / dpi * MM_PER_INCH)


def _too_small_to_print(placements: Sequence[Placement], dpi: float) -> Iterator[str]:
    for placement in placements:
        own_dpi = dpi / np.hypot(*placement.matrix[:, 0])
        if own_dpi < min(LEAST_PRINT_DPI, 0.75 * dpi):
            yield f"{placement.name} is too small for its place: it prints at {own_dpi:.0f} DPI"
