"""A book: an album split into pages, each of which is a collage that is made when it is asked for."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any, NamedTuple, overload

from collage_engine.analyse.album import Skipped
from collage_engine.analyse.pages import split_pages
from collage_engine.collage import Collage
from collage_engine.draw.encode import DEFAULT_QUALITY, checked_quality
from collage_engine.draw.pdf import PdfPage, write_pdf
from collage_engine.errors import OptionError
from collage_engine.load.profile import srgb_profile
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.options.calls import BookOptions
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.files import PathLike, write_to

PAGES_AT_ONCE = 4  # while a book is saved: much of the work on one page needs only one core
COVER_PHOTOS = 3
COVER_CANDIDATES = 8  # from across the album


class PagePlan(NamedTuple):
    """What a page is made from. It holds no pixels."""

    sources: dict[int, Source]  # by their index in the whole album, in the page's order
    options: Options


class Pages(Sequence[Collage]):
    """A page is made each time it is asked for, and the book does not keep it."""

    def __init__(self, plans: Sequence[PagePlan], make: Callable[[PagePlan], Collage], cores: Cores) -> None:
        self._plans = plans
        self._make = make
        self._cores = cores

    def __len__(self) -> int:
        return len(self._plans)

    @overload
    def __getitem__(self, index: int) -> Collage: ...
    @overload
    def __getitem__(self, index: slice) -> "Pages": ...
    def __getitem__(self, index: int | slice) -> "Collage | Pages":
        if isinstance(index, slice):
            return Pages(self._plans[index], self._make, self._cores)
        return self._make(self._plans[index])

    def __iter__(self) -> Iterator[Collage]:
        return map(self._make, self._plans)

    def several_at_once(self) -> Iterator[Collage]:
        """The same pages in the same order, made side by side."""
        for first in range(0, len(self), PAGES_AT_ONCE):
            made = self._cores.map(self._make, self._plans[first : first + PAGES_AT_ONCE])
            while made:
                yield made.pop(0)


@dataclass(frozen=True, repr=False)
class Book:
    pages: Pages  # with a title, the first is the cover
    skipped: Sequence[Skipped]

    def save(
        self,
        file: PathLike | IO[bytes],
        *,
        quality: int = DEFAULT_QUALITY,
        on_page: Callable[[Collage], None] | None = None,
    ) -> None:
        """Writes one PDF, in the memory of a few pages. `on_page` is shown each page as it is made."""
        quality = checked_quality(quality)
        if isinstance(file, str | os.PathLike):
            check_book_name(Path(file))

        def encoded(page: Collage) -> PdfPage:
            if on_page:
                on_page(page)
            height, width = page.image.shape[:2]
            return PdfPage(page.to_bytes("jpeg", quality=quality), (width, height), page.dpi, page.bleed)

        write_to(file, write_pdf(map(encoded, self.pages.several_at_once()), srgb_profile()))

    def __repr__(self) -> str:
        return f"<Book of {len(self.pages)} pages>"

    def __reduce__(self) -> Any:
        raise OptionError("a Book belongs to the engine that made it, and cannot be pickled: send its pages")


def check_book_name(path: Path) -> None:
    if path.suffix.lower() not in (".pdf", ""):
        raise OptionError(f"a book is saved as a PDF, so {path} must end in .pdf")


def plan_pages(sources: dict[int, Source], options: BookOptions) -> list[PagePlan]:
    """`sources` are by index, and `options` name photos by it."""
    order = list(sources)
    if options.sort == "date":  # photos without a date come last, as they were given
        order.sort(key=lambda index: sources[index].taken or datetime.max)
    if options.grid_cells is None:
        pages = split_pages([sources[index].taken for index in order], options.per_page, options.seed)
    else:
        cells = len(options.grid_cells)
        pages = [range(start, min(start + cells, len(order))) for start in range(0, len(order), cells)]

    plans = []
    if options.title or options.subtitle:
        plans.append(_cover(sources, order, options))
    for number, positions in enumerate(pages):
        own = {order[position]: sources[order[position]] for position in positions}
        plans.append(_plan(own, options, title=None, subtitle=None, count=None, seed=options.seed + number))
    return plans


def _cover(sources: dict[int, Source], order: list[int], options: BookOptions) -> PagePlan:
    """It shows the hero or, without one, the best of a few photos from across the album."""
    if options.hero_index is None:
        count = min(COVER_CANDIDATES, len(order))
        indices = [order[(2 * k + 1) * len(order) // (2 * count)] for k in range(count)]
    else:
        indices = [options.hero_index]
    candidates = {index: sources[index] for index in indices}
    return _plan(candidates, options, count=COVER_PHOTOS, captions=None, grid=None, weights=None, shape=None)


def _plan(sources: dict[int, Source], options: Options, **changes: Any) -> PagePlan:
    """Keeps the wishes that concern these photos."""
    changes["hero"] = options.hero if options.hero in sources else None
    changes["focus"] = {index: boxes for index, boxes in options.focus_boxes.items() if index in sources}
    if changes["count"]:
        changes["count"] = max(changes["count"], len(changes["focus"]))
    if options.grid_cells is not None and len(sources) < len(options.grid_cells):  # the last page
        changes["grid"] = None
    return PagePlan(sources, dataclasses.replace(options, **changes))
