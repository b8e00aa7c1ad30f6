"""A style's measurements for one collage, with the defaults filled in."""

import math
from dataclasses import dataclass

from collage_engine.errors import OptionError
from collage_engine.layout.page import Page
from collage_engine.options import Options, Style

# In sides of an average cell, so that a hundred photos get finer lines than five.
DEFAULT_GAP = {"overlay": 0.017, "tiles": 0.02, "blend": 0.0}
DEFAULT_SHADOW = 0.075
DEFAULT_FEATHER = 0.2
WIDEST_GAP = 0.3


@dataclass(frozen=True)
class Look:
    """Lengths are in canvas units: shares of the long side."""

    style: Style
    canvas: tuple[float, float]
    gap: float = 0.0
    corner: float = 0.0
    shadow: float = 0.0
    feather: float = 0.0
    bleed: float = 0.0
    crop: bool = True

    @property
    def overlaps(self) -> bool:
        """Whether cards tilt, shift and lie on each other."""
        return self.style == "overlay" and self.crop

    @property
    def border(self) -> float:
        return self.gap if self.overlaps else 0.0


def look_of(options: Options, count: int, page: Page | None = None) -> Look:
    page, style = page or options.page, options.style
    pixel = (1 + 2 * page.bleed) / page.size
    cell = min(math.sqrt(math.prod(page.canvas) / max(count, 4)), *page.canvas)
    if count == 1:  # nothing lies between photos, and there is nothing to overlap
        return Look("tiles", page.canvas, corner=options.corner * pixel, bleed=page.bleed, crop=options.crop)

    def length(pixels: float | None, default: float) -> float:
        return pixel * (round(default * cell / pixel) if pixels is None else pixels)

    gap = length(options.gap, DEFAULT_GAP[style if options.crop else "tiles"])
    shadow = length(options.shadow, DEFAULT_SHADOW if style == "overlay" and gap else 0)
    for name, value in (("gap", gap), ("shadow", shadow)):
        if value > WIDEST_GAP * cell:
            most = int(WIDEST_GAP * cell / pixel)
            raise OptionError(f"the {name} leaves no room for {count} photos at this size: {most} pixels is the most")
    feather = length(options.feather, DEFAULT_FEATHER if style == "blend" else 0)
    return Look(style, page.canvas, gap, options.corner * pixel, shadow, feather, page.bleed, options.crop)
