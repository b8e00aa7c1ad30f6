"""The output's shape and size: ratios as people type them, paper sizes and named sizes."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

from collage_engine.errors import OptionError, shown

Ratio = str | float | tuple[float, float]

DEFAULT_SIZE = 1600
DEFAULT_DPI = 300
MAX_PIXELS = 300_000_000
MAX_SIDE = 65_500  # JPEG's own limit
MAX_RATIO = 1000
MM_PER_INCH = 25.4
LONGEST_PAPER = 1_000_000  # millimetres

# Upright, in millimetres.
PAPERS = {
    "a0": (841, 1189),
    "a1": (594, 841),
    "a2": (420, 594),
    "a3": (297, 420),
    "a4": (210, 297),
    "a5": (148, 210),
    "a6": (105, 148),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
    "tabloid": (279.4, 431.8),
}
UNITS = {"mm": 1, "cm": 10, "in": MM_PER_INCH}
# In pixels.
PRESETS = {
    "story": (1080, 1920),
    "post": (1080, 1350),
    "square": (1080, 1080),
    "link-preview": (1200, 630),
    "thumbnail": (1280, 720),
}

_NUMBER = r"(\d+(?:[.,]\d*)?|[.,]\d+)"
_PAIR = rf"{_NUMBER}(?: ?(?:[:x\u00d7/\uff1a]|by) ?{_NUMBER})?"
_PAGE = re.compile(rf"(?:(?P<paper>{'|'.join(PAPERS)})|{_PAIR} ?(?P<unit>mm|cm|in)?)[ -]?(?P<turn>portrait|landscape)?")


@dataclass(frozen=True)
class Page:
    ratio: float  # width over height, bleed included
    size: int  # the long side in pixels
    millimetres: float | None = None  # the long side on paper
    bleed: float = 0.0  # at each edge, as a share of the trimmed long side

    def __post_init__(self) -> None:
        width, height = self.pixels
        if self.size > MAX_SIDE or width * height > MAX_PIXELS:
            raise OptionError(
                f"{width}x{height} is past a collage's limit of {MAX_PIXELS // 10**6} MP and {MAX_SIDE} pixels a side"
            )

    @property
    def pixels(self) -> tuple[int, int]:
        short = max(1, round(self.size / max(self.ratio, 1 / self.ratio)))
        return (self.size, short) if self.ratio >= 1 else (short, self.size)

    @property
    def dpi(self) -> float | None:
        if not self.millimetres:
            return None
        exact = self.size / self.millimetres * MM_PER_INCH
        # The size was rounded to whole pixels, and 300 should not come back as 300.02.
        return round(exact) if size_at(round(exact), self.millimetres) == self.size and exact >= 1 else exact

    @property
    def bleed_pixels(self) -> float:
        return self.size * self.bleed / (1 + 2 * self.bleed)

    @property
    def canvas(self) -> tuple[float, float]:
        """The page inside the bleed, in canvas units: its long side is 1."""
        short = (1 + 2 * self.bleed) / max(self.ratio, 1 / self.ratio) - 2 * self.bleed
        return (1.0, short) if self.ratio >= 1 else (short, 1.0)


def size_at(dpi: float, millimetres: float) -> int:
    return max(1, round(millimetres / MM_PER_INCH * dpi))


def make_page(ratio: Ratio, size: int | None, dpi: float | None, bleed: float) -> Page:
    """`bleed` is in millimetres."""
    name = " ".join(ratio.lower().split()) if isinstance(ratio, str) else ""
    preset = PRESETS.get(re.sub("[ _]", "-", name))
    width, height, unit = (*preset, None) if preset else _measure(name or ratio)
    if not (0 < width < math.inf and 0 < height < math.inf and 1 / MAX_RATIO <= width / height <= MAX_RATIO):
        raise OptionError(f"the ratio {shown(ratio)} is senseless: it must lie between 1:{MAX_RATIO} and {MAX_RATIO}:1")
    if unit is not None:
        return _paper_page(width * unit, height * unit, size, dpi, bleed)
    if bleed:
        raise OptionError("bleed needs a paper size as the ratio, such as 'A4' or '10x15cm'")
    size = size or (max(preset) if preset else DEFAULT_SIZE)
    return Page(width / height, size, size / dpi * MM_PER_INCH if dpi else None)


def exact_page(width: int, height: int, ratio: Ratio | None, dpi: float | None, bleed: float) -> Page:
    """A page of just these pixels. A ratio given beside them must agree with them."""
    page = make_page((width, height) if ratio is None else ratio, max(width, height), dpi, bleed)
    if page.pixels != (width, height):
        raise OptionError(f"the size {width}x{height} does not have the ratio {shown(ratio)}: give only one of the two")
    return page


def _paper_page(width: float, height: float, size: int | None, dpi: float | None, bleed: float) -> Page:
    """Of a paper that is this large, in millimetres, once it is trimmed."""
    if size and dpi:
        raise OptionError("size and dpi say the same thing on paper: give one of them")
    if max(width, height) > LONGEST_PAPER:
        raise OptionError(f"the paper is too large: its long side may be at most {LONGEST_PAPER // 1000} metres")
    outer_width = width + 2 * bleed
    outer_height = height + 2 * bleed
    long_side = max(outer_width, outer_height)
    size = size or size_at(dpi or DEFAULT_DPI, long_side)
    return Page(outer_width / outer_height, size, long_side, bleed / max(width, height))


def _measure(ratio: object) -> tuple[float, float, float | None]:
    """Width, height, and the millimetres in their unit if they have one."""
    if isinstance(ratio, str):
        if match := _PAGE.fullmatch(ratio):
            paper, unit, turn = match.group("paper", "unit", "turn")
            width, height = PAPERS.get(paper) or (float((text or "1").replace(",", ".")) for text in match.group(2, 3))
            if turn:
                width, height = sorted((width, height), reverse=turn == "landscape")
            if match[3] or not unit:
                return width, height, 1 if paper else UNITS.get(unit)
    elif not isinstance(ratio, bool | bytes):
        with suppress(TypeError, ValueError, OverflowError):
            width, height = (ratio, 1) if isinstance(ratio, Real) else ratio  # type: ignore[misc]
            return float(width), float(height), None
    raise OptionError(
        f"cannot read the ratio {shown(ratio)}: give width to height, as '16:9', 1.5 or (4, 5); "
        f"a paper, as 'A4 landscape' or '10x15cm'; or one of {', '.join(PRESETS)}"
    )
