"""The engine, which calls the stages in order: load and analyse, select, arrange, draw."""

import dataclasses
import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from collage_engine.analyse.album import Album, Photo, Skipped, load_album
from collage_engine.analyse.contents import contents_of, load_page
from collage_engine.analyse.crop_scores import score_boxes
from collage_engine.analyse.request import choose_photos
from collage_engine.arrange import styles
from collage_engine.arrange.arranger import Arranger
from collage_engine.arrange.request import Request, make_request
from collage_engine.arrange.solution import Solution
from collage_engine.arrange.stored import describe
from collage_engine.books import Book, PagePlan, Pages, plan_pages
from collage_engine.collage import Collage, collage_of, warned
from collage_engine.draw.explain import Story, small_copies
from collage_engine.draw.finish import finish, photo_page
from collage_engine.draw.render import draw
from collage_engine.draw.reprint import options_for, page_for, reprinted
from collage_engine.draw.sources import inputs_for, sources_for
from collage_engine.edit import Layout
from collage_engine.errors import CollageError, OptionError
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import LayoutRecord
from collage_engine.options import Options
from collage_engine.options.calls import BookOptions, LoadOptions, ManyOptions, RenderOptions
from collage_engine.options.signature import with_options
from collage_engine.options.values import checked_boxes, checked_number
from collage_engine.runtime.backends import open_backend
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.cores import Cores, available_cores
from collage_engine.runtime.files import PathLike
from collage_engine.runtime.graphs import MAX_BATCH
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models
from collage_engine.runtime.memory import keep_freed_memory
from collage_engine.runtime.numerics import default_errstate
from collage_engine.runtime.timing import Stopwatch

log = logging.getLogger(__name__)

MAX_THREADS = 1024


class Task(NamedTuple):
    """One collage, ready to be arranged."""

    photos: Sequence[Photo]
    skipped: Sequence[Skipped]
    options: Options
    request: Request
    watch: Stopwatch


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
        threads = available_cores() if threads is None else checked_number("threads", threads, Integral, 1, MAX_THREADS)
        self._cores = Cores(threads)
        self._models = Models(SHIPPED_MODELS if models is None else Path(models))
        self._backend = open_backend(self._models, device, backend)
        self._arranger = Arranger(self._backend, self._models)
        keep_freed_memory()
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

    @with_options(Options)
    def generate(self, images: Any, *ratio: Any, **keywords: Any) -> Collage:
        """Makes a collage. `collage_engine.Options` lists the options."""
        options = checked_early(Options.of(*ratio, **keywords))
        with self._working():
            return self._make(self._prepare(images, options))

    @with_options(LoadOptions)
    def load(self, images: Any, *ratio: Any, **keywords: Any) -> Album:
        """Decodes and analyses photos once, for many collages. The options hint at the resolution to keep."""
        options = checked_early(LoadOptions.of(*ratio, **keywords))
        with self._working():
            return load_album(images, options, self._backend, self._cores, detach=True, progress=options.progress)

    @with_options(ManyOptions)
    def generate_many(self, albums: Iterable[Any], *ratio: Any, **keywords: Any) -> Iterator[Collage | CollageError]:
        """Yields a collage for each item of `albums`, in order, holding one batch at a time.

        An item that fails raises in its turn or, with `return_errors`, yields its error.
        """
        options = checked_early(ManyOptions.of(*ratio, **keywords))
        batch_size = checked_number("batch_size", options.batch_size, Integral, 1, MAX_BATCH)
        batches = itertools.batched(albums, batch_size)

        def results() -> Iterator[Collage | CollageError]:
            for batch in batches:
                with self._working():
                    outcomes = self._generate_batch(batch, options)
                for outcome in outcomes:
                    if isinstance(outcome, CollageError) and not options.return_errors:
                        raise outcome
                    yield warned(outcome) if isinstance(outcome, Collage) else outcome

        return results()

    @with_options(BookOptions)
    def book(self, images: Any, *ratio: Any, **keywords: Any) -> Book:
        """Splits an album into pages. Each is made only when it is asked for."""
        options = checked_early(BookOptions.of(*ratio, **keywords))
        with self._working():
            contents = contents_of(images, options, self._backend, self._cores)
            plans = plan_pages(contents.sources, contents.options)

        def make_page(plan: PagePlan) -> Collage:
            watch = Stopwatch()
            with self._working():
                photos = load_page(plan.sources, plan.options, self._backend, self._cores)
                watch.lap("load")
                return self._make(self._task(photos, contents.inputs, [], plan.options, watch))

        return Book(Pages(plans, make_page, self._cores), contents.skipped)

    def render(self, layout: Layout | PathLike, images: Any, **changes: Unpack[RenderOptions]) -> Collage:
        """Draws a layout at any size, from the images that made it or other copies of them. Runs no network."""
        watch = Stopwatch()
        layout = layout if isinstance(layout, Layout) else Layout.load(layout)
        page = page_for(layout, changes)
        options = checked_early(options_for(layout, page, changes))
        with self._working():
            inputs = inputs_for(layout, images)
            sources = sources_for(layout, inputs)
            layout = reprinted(layout, page, options, changes, inputs, sources)
            picture = draw(layout, page, sources, [None] * len(sources), self._backend, self._cores, options.font)
            watch.lap("render")
            return warned(collage_of(picture, layout, page, sources, self.backend, watch, self._cores))

    def score_crops(self, photo: Any, boxes: ArrayLike) -> np.ndarray:
        """A score for each box `[left, top, right, bottom]`, in shares of the upright photo; higher is better.

        The whole photo scores 0. People prefer one crop to another with a chance of about sigmoid(difference).
        """
        with self._working():
            checked = checked_boxes("boxes", boxes)
            album = load_album(photo, Options(), self._backend, self._cores)
            if album.inputs != 1:
                raise OptionError("score_crops takes one photo")
            return score_boxes(album.photos[0].analysis.crop_scores, checked)

    def describe(self, image: Any, index: int, layout: LayoutRecord) -> StoredPhoto:
        """One photo as `layout` would store it at that index."""
        with self._working():
            return describe(image, index, layout, self._backend)

    # The pipeline has three steps: prepare, arrange and draw. `generate_many` arranges many collages at once.

    def _prepare(self, images: Any, options: Options) -> Task:
        watch = Stopwatch()
        album = load_album(images, options, self._backend, self._cores)
        watch.lap("load")
        photos, options = choose_photos(album, options, self._cores)
        return self._task(photos, album.inputs, album.skipped, options, watch)

    def _task(
        self,
        photos: Sequence[Photo],
        inputs: int | None,
        skipped: Sequence[Skipped],
        options: Options,
        watch: Stopwatch,
    ) -> Task:
        request = make_request(photos, inputs, options, photo_page(options), self._backend.download)
        watch.lap("start")
        return Task(photos, skipped, options, request, watch)

    def _make(self, task: Task) -> Collage:
        [solution] = self._arrange([task])
        return warned(self._draw(task, solution))

    def _arrange(self, tasks: Sequence[Task]) -> list[Solution]:
        watch = Stopwatch()
        with self._cores.borrow() as threads:
            solutions = self._arranger.solve([task.request for task in tasks], threads, watch)
        for task in tasks:
            task.watch.share(watch, len(tasks))
        return solutions

    def _draw(self, task: Task, solution: Solution) -> Collage:
        options, watch = task.options, task.watch
        watch.restart()
        layout = Layout.of(solution.layout())
        by_index = {photo.index: photo for photo in task.photos}
        photos = [by_index[card.photo.index] for card in layout.cards]
        sources = [photo.source for photo in photos]
        layout = finish(layout, options, sources)
        held = [photo.decoded for photo in photos]
        picture = draw(layout, options.page, sources, held, self._backend, self._cores, options.font)
        copies = small_copies(sources, held, options.photo_background, self._cores)
        watch.lap("render")
        collage = collage_of(picture, layout, options.page, sources, self.backend, watch, self._cores)
        return dataclasses.replace(collage, skipped=task.skipped, _story=Story(solution, copies, self._backend))

    def _generate_batch(self, batch: Sequence[Any], options: Options) -> list[Collage | CollageError]:
        tasks: dict[int, Task] = {}
        outcomes: dict[int, Collage | CollageError] = {}

        def prepare(item: int) -> None:
            try:
                tasks[item] = self._prepare(batch[item], options)
            except CollageError as error:
                outcomes[item] = error

        def complete(items: Sequence[int]) -> None:
            solutions = self._arrange([tasks[item] for item in items])
            for item, solution in zip(items, solutions, strict=True):
                try:
                    outcomes[item] = self._draw(tasks[item], solution)
                except CollageError as error:
                    outcomes[item] = error

        self._cores.map(prepare, range(len(batch)))
        # Collages of one kind are arranged together, and each thread takes an equal share of them.
        kinds = defaultdict(list)
        for item in sorted(tasks):
            kinds[tasks[item].request.batch_key].append(item)
        shares = [items[thread :: self.threads] for items in kinds.values() for thread in range(self.threads)]
        self._cores.map(complete, [share for share in shares if share])
        return [outcomes[item] for item in range(len(batch))]

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._cores.one(), default_errstate():
            yield


def checked_early[AnyOptions: Options](options: AnyOptions) -> AnyOptions:
    """Refuses, before any photo is read, what only the stages can judge: a title that the font cannot set, say."""
    styles.check(options)
    photo_page(options)
    return options


_default_engine: Lazy[str, Engine] = Lazy(Engine)


def default_engine() -> Engine:
    return _default_engine["auto"]


@with_options(Options)
def generate(images: Any, *ratio: Any, **keywords: Any) -> Collage:
    """Makes a collage of paths, bytes, open files, PIL images or RGB arrays; or of one folder; or of one video.

    `ratio` is width to height. `Options` lists the rest: size, style, gap, title, seed and more.
    """
    return default_engine().generate(images, *ratio, **keywords)


@with_options(BookOptions)
def book(images: Any, *ratio: Any, **keywords: Any) -> Book:
    """Splits an album into pages of about `per_page` photos, at its natural breaks in time. A title makes a cover."""
    return default_engine().book(images, *ratio, **keywords)


def render(layout: Layout | PathLike, images: Any, **changes: Unpack[RenderOptions]) -> Collage:
    """Draws a saved layout at any size, and with another gap, background or title if they are given."""
    return default_engine().render(layout, images, **changes)
