"""Sets text in lines that wrap and shrink to fit a box."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw

from collage_engine.load.font import Font

# In font sizes.
LINE_HEIGHT = 1.25
BASELINE = 0.97  # below the top of the line

SHRINK_STEP = 0.94
# A word is broken only when the text has shrunk this far without fitting it in a line.
SHRINK_BEFORE_BREAKING = 0.6
LEAST_SMOOTH_SIZE = 64  # pixels; smaller text is drawn larger and reduced, as hinting would space it unevenly
MOST_OVERSAMPLING = 4


@dataclass(frozen=True)
class Line:
    text: str
    size: float
    width: float


@dataclass(frozen=True)
class Block:
    """Centred lines. Lengths are in the unit of the box that they were fitted to."""

    lines: Sequence[Line]

    @property
    def width(self) -> float:
        return max(line.width for line in self.lines)

    @property
    def height(self) -> float:
        return LINE_HEIGHT * sum(line.size for line in self.lines)

    @property
    def size(self) -> float:
        return max(line.size for line in self.lines)


def fit(font: Font, paragraphs: Sequence[tuple[str, float]], width: float, height: float) -> Block:
    """Sets each text at its size, or all of them smaller by one factor until they fit the box."""
    scale = 1.0
    while True:
        may_break = scale < SHRINK_BEFORE_BREAKING
        lines = [line for text, size in paragraphs for line in _wrap(font, text, scale * size, width, may_break)]
        block = Block(lines)
        if block.width <= width and block.height <= height:
            return block
        scale *= SHRINK_STEP


def ink_of(font: Font, block: Block, zoom: float, degrees: float = 0) -> Image.Image:
    """The ink's coverage, centred in an image of its own. `zoom` is the pixels in the block's unit."""
    oversampling = min(math.ceil(LEAST_SMOOTH_SIZE / (zoom * block.size)), MOST_OVERSAMPLING)
    zoom *= oversampling
    # Accents and swashes reach outside their lines.
    width = math.ceil(zoom * (block.width + block.size))
    height = math.ceil(zoom * (block.height + block.size))
    ink = Image.new("L", (width, height))
    pen = ImageDraw.Draw(ink)
    top = (height - zoom * block.height) / 2
    for line in block.lines:
        size = zoom * line.size
        if size >= 1:
            pen.text((width / 2, top + BASELINE * size), line.text, 255, font.at(size), anchor="ms")
        top += LINE_HEIGHT * size
    return ink.rotate(-degrees, Image.Resampling.BILINEAR, expand=True).reduce(oversampling)


def _wrap(font: Font, text: str, size: float, width: float, may_break: bool) -> Iterator[Line]:
    for paragraph in text.splitlines():
        limit = width / size
        pieces = list(_pieces(font, paragraph, limit if may_break else math.inf))
        lines = _fill(font, pieces, limit)
        # The narrowest measure that needs no more lines leaves no word alone on the last.
        while len(lines) > 1 and limit > max(map(font.width, pieces)):
            limit *= SHRINK_STEP
            narrower = _fill(font, pieces, limit)
            if len(narrower) > len(lines):
                break
            lines = narrower
        yield from (Line(line, size, size * font.width(line)) for line in lines)


def _pieces(font: Font, paragraph: str, longest: float) -> Iterator[str]:
    """What may start a line: words, each with its space, and the single characters of words past `longest`."""
    for word in paragraph.split(" "):
        if font.width(word) > longest:
            yield from word[:-1]
            word = word[-1]
        yield word + " "


def _fill(font: Font, pieces: Sequence[str], limit: float) -> list[str]:
    lines = [""]
    used = 0.0
    for piece in pieces:
        if lines[-1] and used + font.width(piece.rstrip()) > limit and not unicodedata.combining(piece[0]):
            lines.append("")
            used = 0
        lines[-1] += piece
        used += font.width(piece)
    return [line.rstrip() for line in lines]
