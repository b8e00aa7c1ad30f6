"""Every option of a collage, declared once for Python, the command line and batch files."""

# ruff: noqa: RUF009  (`setting` returns a dataclass field)

import difflib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from numbers import Integral, Real
from typing import IO, Any, Literal, Self, cast, get_args

import numpy as np
from PIL import Image

from collage_engine.errors import OptionError
from collage_engine.layout.page import MAX_SIDE, Page, Ratio, exact_page, make_page
from collage_engine.layout.record import MAX_PHOTOS, WHITE
from collage_engine.options import values
from collage_engine.options.grid import parse_grid
from collage_engine.options.values import BackgroundKind, Rgb, shown
from collage_engine.options.values import checked_number as checked_number

Style = Literal["overlay", "tiles", "blend", "prints"]
OnError = Literal["raise", "skip"]
Sort = Literal["date"]
CaptionKind = Literal["name", "date", "time"]
Captions = CaptionKind | list[str] | tuple[str, ...] | Mapping[Any, str]
Colour = str | Sequence[int]
Box = Sequence[float]
FileName = str | os.PathLike[str]
type Picture = FileName | bytes | IO[bytes] | Image.Image | np.ndarray

MAX_STEPS = 1000
MAX_TILT = 30
FRAMES_BY_DEFAULT = 9


class Default(str):
    """A default that can be told from the same text given by the caller, since another option may overrule it."""


def setting[Value](default: Value, help: str, limits: tuple[type, float, float] | None = None) -> Value:
    """A dataclass field with the help for its flag and, for a number, its kind, least and most."""
    return field(default=default, metadata={"help": help, "limits": limits})


_PIXELS = (Real, 0, MAX_SIDE)
_SECONDS = (Real, 0, 1e7)


@dataclass(frozen=True)
class Options:
    """Lengths are in pixels at `size`. A photo is named by its index in the inputs, from 0, or by its file name."""

    # The page.
    ratio: Ratio = setting(
        Default("4:3"), "Width to height (16:9, 1.5), a paper (A4 landscape, 10x15cm) or a name (story)."
    )
    _: KW_ONLY
    size: int | tuple[int, int] | None = setting(
        None, "The long side in pixels, by default 1600; or width and height (1200x628), in place of a ratio."
    )
    dpi: float | None = setting(None, "Dots per inch, written in the file. By default 300 on paper.", (Real, 1, 10_000))
    bleed: float = setting(0, "Millimetres for the printer to trim, added at each edge of the paper.", (Real, 0, 25))

    # The look.
    style: Style = setting(
        cast(Style, Default("overlay")), "Overlapping cards, a clean grid, feathered seams, or prints on a backdrop."
    )
    gap: float | None = setting(None, "Pixels of frame or gutter; 0 is full bleed. By default the style's.", _PIXELS)
    margin: float | None = setting(None, "Pixels around the photos. By default the style's.", _PIXELS)
    corner: float = setting(0, "Pixels of radius at the photos' corners.", _PIXELS)
    shadow: float | None = setting(None, "Pixels of shadow. By default the style's.", _PIXELS)
    feather: float | None = setting(None, "Pixels over which blended photos fade into each other.", _PIXELS)
    tilt: float | None = setting(None, "The typical tilt of overlay and prints, in degrees.", (Real, 0, MAX_TILT))
    frame: Colour | None = setting(None, "The colour of the frames. In overlay, by default the background's.")
    background: Colour | Picture | None = setting(None, "A colour, 'transparent', 'blur' or an image.")
    shape: Picture | None = setting(None, "For prints: 'heart', 'circle', 'text:30', or an image of a mask.")
    grid: str | None = setting(None, "Exact cells: columns by rows (3x2) or a mosaic (AAB;AAC). Implies tiles.")

    # Words.
    title: str | None = setting(None, "A title, in a place of its own.")
    subtitle: str | None = setting(None, "A smaller line under the title.")
    captions: Captions | None = setting(
        None, "A text for each photo, or each one's file 'name', 'date' taken or 'time' in the video."
    )
    font: FileName | None = setting(None, "A font file for the title and the captions.")

    # Wishes. The keys of a mapping name photos.
    hero: int | FileName | None = setting(None, "The photo to make the largest.")
    weights: Sequence[float] | Mapping[Any, float] | None = setting(
        None, "A relative area for each photo, or for some."
    )
    focus: Mapping[Any, Box | Sequence[Box]] | None = setting(None, "Boxes that must stay visible, in shares.")
    keep_order: bool | None = setting(None, "Lay the photos out in rows, in order. By default only when sorted.")
    crop: bool | Literal["always"] = setting(True, "Crop photos to fit, but never through a face; or show them whole.")

    # Which photos.
    count: int | None = setting(
        None, "Use only this many photos or frames: the best and most varied.", (Integral, 1, MAX_PHOTOS)
    )
    recursive: bool = setting(False, "Take the photos in a folder's subfolders too.")
    sort: Sort | None = setting(None, "Put the photos in the order in which they were taken.")
    start: float | None = setting(None, "Take a video's frames from this second on.", _SECONDS)
    end: float | None = setting(None, "Take a video's frames up to this second.", _SECONDS)
    on_error: OnError = setting("raise", "Stop at an unreadable photo, or skip it.")

    # The search.
    steps: int = setting(12, "The agent's budget of scored steps; 0 gives the start.", (Integral, 0, MAX_STEPS))
    seed: int = setting(0, "Another seed gives another collage.", (Integral, -math.inf, math.inf))

    # What the options above come to.
    page: Page = field(init=False, repr=False)
    background_kind: BackgroundKind = field(init=False, repr=False)  # an "image" is `background` itself
    background_rgb: Rgb | None = field(init=False, repr=False)  # None if transparent, else white unless a colour
    frame_rgb: Rgb | None = field(init=False, repr=False)  # None leaves it to the style
    grid_cells: np.ndarray | None = field(init=False, repr=False, compare=False)  # [N, 4] shares, in reading order
    grid_shape: tuple[int, int] | None = field(init=False, repr=False)  # columns, rows

    @classmethod
    def of(cls, *ratio: Any, **options: Any) -> Self:
        """As the constructor, but a misspelt name raises an OptionError that guesses the right one."""
        names = [option.name for option in fields(cls) if option.init]
        for name in options.keys() - set(names):
            guesses = difflib.get_close_matches(name, names, 2)
            guesses.sort(key=lambda guess: guess[0] != name[0])  # a first letter is rarely mistyped
            advice = f": did you mean {guesses[0]!r}?" if guesses else ""
            raise OptionError(f"there is no option {shown(name)}{advice}")
        return cls(*ratio, **options)

    def __post_init__(self) -> None:
        self._check_numbers()
        self._read_page()
        self._read_look()
        self._read_words()
        self._read_wishes()
        self._read_selection()

    @property
    def photo_background(self) -> Rgb:
        """What a photo's own transparency is laid on."""
        return self.background_rgb or WHITE

    @property
    def frame_count(self) -> int:
        """How many frames to take from a video."""
        return self.count or (FRAMES_BY_DEFAULT if self.grid_cells is None else len(self.grid_cells))

    # The next three are for the stages after loading, by when `analyse.names` has turned all names into indices.

    @property
    def hero_index(self) -> int | None:
        return cast(int | None, self.hero)

    @property
    def input_weights(self) -> tuple[float, ...] | None:
        """One for each input."""
        return cast(tuple[float, ...] | None, self.weights)

    @property
    def focus_boxes(self) -> dict[int, np.ndarray]:
        """[N, 4] for each photo that has any."""
        return cast(dict[int, np.ndarray], self.focus or {})

    def _check_numbers(self) -> None:
        for option in fields(self):
            if limits := option.metadata.get("limits"):
                value = getattr(self, option.name)
                if value is not None or option.default is not None:
                    self._set(option.name, checked_number(option.name, value, *limits))

    def _read_page(self) -> None:
        if isinstance(self.size, tuple | list) and len(self.size) == 2:
            width, height = (checked_number("each side of size", side, Integral, 1, MAX_SIDE) for side in self.size)
            self._set("size", (width, height))
            ratio = None if isinstance(self.ratio, Default) else self.ratio
            self._set("page", exact_page(width, height, ratio, self.dpi, self.bleed))
        else:
            size = None if self.size is None else checked_number("size", self.size, Integral, 1, MAX_SIDE)
            self._set("size", size)
            self._set("page", make_page(self.ratio, size, self.dpi, self.bleed))

    def _read_look(self) -> None:
        if not isinstance(self.style, str):
            raise OptionError(f"style must be one of {', '.join(get_args(Style))}, not {shown(self.style)}")
        implies_tiles = self.grid is not None and isinstance(self.style, Default)
        self._set("style", "tiles" if implies_tiles else str(self.style))
        cells, shape = (None, None) if self.grid is None else parse_grid(self.grid)
        self._set("grid_cells", cells)
        self._set("grid_shape", shape)
        self._set("frame_rgb", None if self.frame is None else values.checked_colour("frame", self.frame))

        for name in ("background", "shape"):  # an open file can be read only once, and options serve many collages
            if hasattr(getattr(self, name), "read"):
                self._set(name, values.content_of(name, getattr(self, name)))
        kind = values.background_kind(self.background)
        colour = values.as_colour(self.background) if kind == "colour" else WHITE
        self._set("background_kind", kind)
        self._set("background_rgb", None if kind == "transparent" else colour)

    def _read_words(self) -> None:
        self._set("title", values.checked_text("title", self.title))
        self._set("subtitle", values.checked_text("subtitle", self.subtitle))
        if self.captions is not None:
            self._set("captions", values.checked_captions(self.captions, get_args(CaptionKind)))
        if self.font is not None and not (isinstance(self.font, str | os.PathLike) and os.path.isfile(self.font)):
            raise OptionError(f"font must be a font file that exists, not {shown(self.font)}")

    def _read_wishes(self) -> None:
        if self.hero is not None:
            self._set("hero", values.checked_photo_name("hero", self.hero))
        if self.weights is not None:
            self._set("weights", values.checked_weights(self.weights))
        if self.focus is not None:
            self._set("focus", values.checked_focus(self.focus))
        keep_order = self.sort is not None if self.keep_order is None else self.keep_order
        self._set("keep_order", values.checked_switch("keep_order", keep_order))
        if isinstance(self.crop, bool | np.bool_):
            self._set("crop", bool(self.crop))
        elif not (isinstance(self.crop, str) and self.crop == "always"):
            raise OptionError(f"crop must be true, false or 'always', not {shown(self.crop)}")

    def _read_selection(self) -> None:
        self._set("recursive", values.checked_switch("recursive", self.recursive))
        values.checked_choice("on_error", self.on_error, get_args(OnError))
        if self.sort is not None:
            values.checked_choice("sort", self.sort, get_args(Sort))
        if self.end is not None and self.end <= (self.start or 0):
            raise OptionError(f"end must come after start: they are at {self.end:g} and {self.start or 0:g} seconds")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
