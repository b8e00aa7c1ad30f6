"""A style's measurements for one collage."""

import math
from dataclasses import dataclass, field

import numpy as np

from collage_engine import _native
from collage_engine.errors import OptionError
from collage_engine.layout.page import Page


@dataclass(frozen=True)
class Look:
    """Lengths are in canvas units, in which the page's long side is 1. Angles are in radians."""

    canvas: tuple[float, float]  # the part of the page where the cards lie
    origin: tuple[float, float] = (0.0, 0.0)  # of that part, on the page
    gap: float = 0.0  # between upright cards
    frame: float = 0.0  # around each card
    caption_band: float = 0.0  # by which the bottom frame is deeper
    corner: float = 0.0
    shadow: float = 0.0
    seam: float = 0.0  # over which neighbours fade into each other
    tilt: float = 0.0  # the typical angle
    overlap: float = 0.0  # how far a card reaches under its neighbours, at least
    bleed: float = 0.0  # how far past the canvas the cards must reach
    coverage: float = 1.0  # about how much of the canvas the photos will fill
    on_backdrop: bool = False  # whether the cards lie wholly on the canvas, with room between them
    may_crop: bool = True
    may_extend: bool = True  # whether the search may give photos a blurred extension, or only the last repair
    mask: np.ndarray | None = field(default=None, compare=False)  # of a shape, over the canvas

    def rules(self) -> np.ndarray:
        """As the record that the native code takes."""
        rules = np.zeros((), _native.RULES)
        rules["width"], rules["height"] = self.canvas
        for name in ("bleed", "gap", "frame", "caption_band", "overlap", "tilt", "may_crop", "may_extend"):
            rules[name] = getattr(self, name)
        rules["log_area_scale"] = math.log(self.coverage)
        rules["stay_inside"] = self.on_backdrop
        rules["blends"] = self.seam > 0
        return rules


class Ruler:
    """Turns the options' lengths into canvas units. Defaults follow a card's size, so many photos get fine lines."""

    def __init__(self, page: Page, count: int, area: float | None = None) -> None:
        self._count = count
        self._pixel = (1 + 2 * page.bleed) / page.size
        self.card_side = min(math.sqrt((area or math.prod(page.canvas)) / max(count, 4)), *page.canvas)

    def length(self, name: str, pixels: float | None, default: float = 0.0, most: float = 0.3) -> float:
        """`default` and `most` are in sides of an average card."""
        if pixels is None:
            return default * self.card_side
        if pixels * self._pixel > most * self.card_side:
            limit = int(most * self.card_side / self._pixel)
            raise OptionError(
                f"{name} leaves no room for {self._count} photos at this size: {limit} pixels is the most"
            )
        return pixels * self._pixel
