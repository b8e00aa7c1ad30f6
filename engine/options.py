"""Every option of a collage, declared once for Python, the command line and batch files."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from PIL import ImageColor

from collage_engine.errors import OptionError
from collage_engine.layout.page import MAX_SIDE, Page, Ratio, make_page
from collage_engine.layout.record import MAX_PHOTOS, WHITE

Style = Literal["overlay", "tiles", "blend"]
OnError = Literal["raise", "skip"]
Colour = str | Sequence[int]
Box = Sequence[float]

MAX_STEPS = 1000

Value = TypeVar("Value")


def setting(default: Value, help: str) -> Value:
    """A dataclass field that carries its own help, from which the command line builds its flag."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Options:
    """Lengths are in pixels at `size`. Photos are named by their index in the inputs, from 0."""

    ratio: Ratio = setting("4:3", "Width to height (16:9, 1.5), a paper (A4 landscape, 10x15cm) or a name (story).")
    size: int | None = setting(None, "The long side in pixels. By default 1600, or that of the paper or name.")
    style: Style = setting("overlay", "Tilted prints that overlap, a clean grid, or feathered seams.")
    gap: float | None = setting(None, "Pixels of border or gutter; 0 is full bleed. By default to suit the style.")
    corner: float = setting(0, "Pixels of radius at the corners of tiles.")
    shadow: float | None = setting(None, "Pixels of shadow. By default only under bordered overlay prints.")
    feather: float | None = setting(None, "Pixels over which blended photos fade into each other.")
    background: Colour = setting("white", "The colour of gutters and borders, or 'transparent'.")
    steps: int = setting(12, "The agent's budget of scored steps; 0 gives the starting layout.")
    seed: int = setting(0, "Another seed gives another collage.")
    hero: int | None = setting(None, "The photo to make the largest.")
    weights: Sequence[float] | None = setting(None, "A relative area for each photo.")
    keep_order: bool = setting(False, "Lay the photos out in rows, in the order given.")
    focus: Mapping[int, Box | Sequence[Box]] | None = setting(None, "Boxes that must stay visible, in shares.")
    crop: bool = setting(True, "Without cropping, photos show whole and the background fills the rest.")
    count: int | None = setting(None, "Use only this many photos or frames: the best and most varied.")
    dpi: float | None = setting(None, "Dots per inch, written in the file. By default 300 on paper.")
    bleed: float = setting(0, "Millimetres for the printer to trim, added at each edge of the paper.")
    on_error: OnError = setting("raise", "Stop at an unreadable photo, or skip it.")

    page: Page = field(init=False, repr=False)
    background_rgb: tuple[int, int, int] | None = field(init=False, repr=False)  # None is transparent
    focus_boxes: dict[int, np.ndarray] = field(init=False, repr=False)

    @classmethod
    def of(cls, **options: Any) -> "Options":
        names = [option.name for option in fields(cls) if option.init]
        for name in options.keys() - set(names):
            guess = difflib.get_close_matches(name, names, 1)
            raise OptionError(f"there is no option {name!r}" + (f": did you mean {guess[0]!r}?" if guess else ""))
        return cls(**options)

    def __post_init__(self) -> None:
        for name, choices in (("style", get_args(Style)), ("on_error", get_args(OnError))):
            if getattr(self, name) not in choices:
                raise OptionError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        for name in ("keep_order", "crop"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise OptionError(f"{name} must be true or false, not {getattr(self, name)!r}")
        defaults = {option.name: option.default for option in fields(self)}
        for name, limits in _LIMITS.items():
            if getattr(self, name) is not None or defaults[name] is not None:
                self._set(name, checked_number(name, getattr(self, name), *limits))
        if self.weights is not None:
            weights = self.weights if np.iterable(self.weights) else [None]
            self._set("weights", tuple(checked_number("each weight", weight, Real, 1e-6, 1e9) for weight in weights))
        self._set("page", make_page(self.ratio, self.size, self.dpi, self.bleed))
        self._set("background_rgb", _colour(self.background))
        self._set("focus_boxes", _focus_boxes(self.focus))
        if self.style == "blend" and (self.gap or self.corner or self.shadow or not self.crop):
            raise OptionError("the blend style has no gap, corner or shadow, and must crop")
        if self.style != "blend" and self.feather:
            raise OptionError("feather needs the blend style")
        if self.style == "overlay" and self.crop and self.corner:
            raise OptionError("round corners need the tiles style: in an overlay they would open holes")

    @property
    def photo_background(self) -> tuple[int, int, int]:
        """What a photo's own transparency is laid on."""
        return self.background_rgb or WHITE

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


_LIMITS: dict[str, tuple[type, float, float]] = {
    "size": (Integral, 1, math.inf),
    "steps": (Integral, 0, MAX_STEPS),
    "seed": (Integral, -math.inf, math.inf),
    "hero": (Integral, 0, MAX_PHOTOS - 1),
    "count": (Integral, 1, MAX_PHOTOS),
    "dpi": (Real, 1, 10_000),
    "bleed": (Real, 0, 25),
    **dict.fromkeys(("gap", "corner", "shadow", "feather"), (Real, 0, MAX_SIDE)),
}


def checked_number(name: str, value: Any, kind: type, low: float, high: float) -> Any:
    """The value as a plain int or float."""
    if kind is Integral and isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        limits = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" if low > -math.inf else ""
        raise OptionError(f"{name} must be a {'whole ' if kind is Integral else ''}number{limits}, not {value!r}")
    convert: Any = int if kind is Integral else float
    return convert(value)


def _colour(colour: Any) -> tuple[int, int, int] | None:
    try:
        if isinstance(colour, str) and colour.strip().lower() == "transparent":
            return None
        channels = ImageColor.getrgb(colour.strip()) if isinstance(colour, str) else colour
        red, green, blue = (checked_number("a channel", channel, Integral, 0, 255) for channel in channels)
    except (TypeError, ValueError):
        message = f"background must be a name, '#rrggbb', (r, g, b) or 'transparent', not {colour!r}"
        raise OptionError(message) from None
    return red, green, blue


def _focus_boxes(focus: Any) -> dict[int, np.ndarray]:
    try:
        boxes = {int(index): np.array(box, float).reshape(-1, 4) for index, box in (focus or {}).items()}
        if all(((b[:, :2] >= 0) & (b[:, :2] < b[:, 2:]) & (b[:, 2:] <= 1)).all() for b in boxes.values()):
            return {index: box for index, box in boxes.items() if len(box)}
    except (AttributeError, TypeError, ValueError):
        pass
    raise OptionError(f"focus must map photo indices to boxes (left, top, right, bottom) from 0 to 1, not {focus!r}")
