"""How large the title and the subtitle are set, and how much room they take."""

import math

import numpy as np

from collage_engine.draw.text import Block, fit
from collage_engine.load.font import Font

# In sides of a square with the trimmed page's area.
TITLE_SIZE = 0.066
SUBTITLE_SIZE = 0.03
SPACE_ABOVE = 0.036
SPACE_BELOW = 0.028
SPACE_BESIDE = 0.05

TALLEST = 0.22  # of the page's height
MOST_SQUARE_SIDES = 1.6  # of the page's short side, so that a banner's title still fits


def page_unit(page_size: np.ndarray) -> float:
    return min(math.sqrt(page_size.prod()), MOST_SQUARE_SIDES * page_size.min())


def set_heading(font: Font, title: str, subtitle: str, page_size: np.ndarray, box_size: np.ndarray) -> Block:
    unit = page_unit(page_size)
    paragraphs = [
        (font.checked(title, "the title"), TITLE_SIZE * unit),
        (font.checked(subtitle, "the subtitle"), SUBTITLE_SIZE * unit),
    ]
    if not any(text for text, _ in paragraphs):
        paragraphs = [(" ", SUBTITLE_SIZE * unit)]
    return fit(font, paragraphs, *box_size)


def heading_box(font: Font, title: str, subtitle: str, trim: np.ndarray, margin: float) -> np.ndarray:
    """At the top of the trimmed page, as tall as the words need."""
    left, top, right, bottom = trim
    size = np.array([right - left, bottom - top])
    beside = max(min(margin, size[0] / 4), SPACE_BESIDE * page_unit(size))
    top += max(margin, SPACE_ABOVE * page_unit(size))
    block = set_heading(font, title, subtitle, size, np.array([size[0] - 2 * beside, TALLEST * size[1]]))
    # A little taller, so that rounding never makes the same words shrink when they are drawn.
    return np.array([left + beside, top, right - beside, top + 1.02 * block.height])
