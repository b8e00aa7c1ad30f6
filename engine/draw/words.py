"""Writes a layout's title and captions on its pixels, in a colour that stands out from what is behind them."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageDraw

from collage_engine.draw.backdrop import luminance
from collage_engine.draw.captions import place_captions
from collage_engine.draw.heading import set_heading
from collage_engine.draw.text import Block, ink_of
from collage_engine.layout import geometry as card
from collage_engine.layout.record import WHITE, Colour, LayoutRecord
from collage_engine.load.font import Font
from collage_engine.runtime.files import PathLike

DARK = (32, 30, 30)
FLARE = 0.05  # as in WCAG's contrast ratio

# Text that has less contrast than this with a tenth of what is behind it gets a plate.
LEAST_CONTRAST = 3.0
WORST_PERCENTILE = 10
MOST_SAMPLES = 4096

PLATE_OPACITY = 0.7
PLATE_PADDING = np.array([0.45, 0.18])  # in font sizes
PLATE_RADIUS = 0.35
PLATE_OVERSAMPLED_PIXELS = 600  # a plate is drawn at least this tall and then reduced, for smooth edges
MOST_PLATE_OVERSAMPLING = 3


def write_words(
    layout: LayoutRecord, view: np.ndarray, pixels: np.ndarray, alpha: np.ndarray | None, font_file: PathLike | None
) -> None:
    """Changes `pixels` and `alpha`, which show `view`."""
    layout = replace(layout, view=tuple(view))  # sizes go by what really shows, whatever the file says
    font = Font(font_file)
    writer = _Writer(font, pixels, alpha, view[:2], pixels.shape[1] / card.sizes(view)[0])
    for caption in place_captions(layout, font):
        writer.write(caption.block, caption.centre, caption.degrees, caption.plate)
    if heading := layout.heading:
        box = np.array(heading.box)
        # A tiny page may be nearly all bleed.
        trimmed = np.maximum(card.sizes(layout.trimmed_view), card.sizes(view) / 10)
        block = set_heading(font, heading.title, heading.subtitle, trimmed, card.sizes(box))
        writer.write(block, card.centres(box))


@dataclass(frozen=True)
class _Writer:
    font: Font
    pixels: np.ndarray
    alpha: np.ndarray | None
    origin: np.ndarray  # the point of the canvas at the top left
    zoom: float  # pixels in a canvas unit

    def write(self, block: Block, centre: np.ndarray, degrees: float = 0, plate: np.ndarray | None = None) -> None:
        """Without a `plate`, the text gets one only if neither white nor dark stands out."""
        ink = ink_of(self.font, block, self.zoom, degrees)
        colour = WHITE
        if plate is None:
            region, coverage = self._place(ink, centre)
            behind = self.pixels[region][coverage > 0]
            if not len(behind):
                return
            contrasts = {colour: _contrast(colour, behind) for colour in (WHITE, DARK)}
            colour = max(contrasts, key=contrasts.__getitem__)
            if contrasts[colour] < LEAST_CONTRAST:
                plate = np.array([block.width, block.height]) + 2 * PLATE_PADDING * block.size
        if plate is not None:
            shape = _plate(self.zoom * plate, self.zoom * PLATE_RADIUS * block.size, degrees)
            self._lay(shape, centre, DARK if colour == WHITE else WHITE)
        self._lay(ink, centre, colour)

    def _place(self, ink: Image.Image, centre: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
        """The part of the output that the ink lies on, and its coverage there."""
        corner = np.round(self.zoom * (centre - self.origin) - np.divide(ink.size, 2)).astype(int)
        page = self.pixels.shape[1::-1]
        left, top = corner.clip(0, page)
        right, bottom = (corner + ink.size).clip(0, page)
        skip_x, skip_y = np.maximum(-corner, 0)
        coverage = np.asarray(ink)[skip_y : skip_y + bottom - top, skip_x : skip_x + right - left]
        return np.s_[top:bottom, left:right], coverage

    def _lay(self, ink: Image.Image, centre: np.ndarray, colour: Colour) -> None:
        region, coverage = self._place(ink, centre)
        if not coverage.size:
            return
        for plane, level in ((self.pixels, colour), (self.alpha, 255)):
            if plane is not None:
                patch = Image.fromarray(plane[region])
                patch.paste(level, mask=Image.fromarray(coverage))
                plane[region] = patch


def _plate(size: np.ndarray, radius: float, degrees: float) -> Image.Image:
    oversampling = min(math.ceil(PLATE_OVERSAMPLED_PIXELS / size[1]), MOST_PLATE_OVERSAMPLING)
    width, height = np.ceil(size).astype(int) * oversampling
    shape = Image.new("L", (width + 2 * oversampling, height + 2 * oversampling))
    box = (oversampling, oversampling, width + oversampling - 1, height + oversampling - 1)
    ImageDraw.Draw(shape).rounded_rectangle(box, radius * oversampling, round(255 * PLATE_OPACITY))
    return shape.rotate(-degrees, Image.Resampling.BILINEAR, expand=True).reduce(oversampling)


def _contrast(colour: Colour, behind: np.ndarray) -> float:
    """The contrast ratio that all but the worst of the pixels [P, 3] reach."""
    samples = behind[:: len(behind) // MOST_SAMPLES + 1]
    ratios = _brightness(samples) / _brightness(np.array(colour))
    return float(np.percentile(np.maximum(ratios, 1 / ratios), WORST_PERCENTILE))


def _brightness(levels: np.ndarray) -> np.ndarray:
    return luminance(levels) + FLARE
