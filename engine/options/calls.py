"""The options of the calls other than `generate`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TypedDict

from collage_engine.layout.page import Ratio
from collage_engine.options import Captions, Colour, FileName, Options, Picture, Sort, setting

MAX_PER_PAGE = 100

# The classes below inherit `eq` and `repr`: generating their own would slow every start of the command.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LoadOptions(Options):
    progress: Callable[[int, int], None] | None = setting(None, "Is told how many photos are read, and of how many.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ManyOptions(Options):
    batch_size: int = setting(8, "How many collages are made at once.")
    return_errors: bool = setting(False, "Yield an item's error in its turn, and go on.")


@dataclass(frozen=True, eq=False, repr=False)
class BookOptions(Options):
    per_page: int = setting(6, "The typical number of photos on a page.", (Integral, 1, MAX_PER_PAGE))
    _: KW_ONLY
    sort: Sort | None = setting("date", "Put the photos in the order in which they were taken.")
    keep_order: bool | None = setting(False, "Lay each page's photos out in rows, in order.")


class RenderOptions(TypedDict, total=False):
    """The options that can change once a layout is made. One that is left out stays as the layout has it."""

    ratio: Ratio
    size: int | tuple[int, int] | None
    dpi: float | None
    gap: float | None
    margin: float | None
    corner: float
    shadow: float | None
    frame: Colour | None
    background: Colour | Picture | None
    title: str | None
    subtitle: str | None
    captions: Captions | None
    font: FileName | None
