"""What lies behind the cards, where it is more than a colour: the user's image, or a blur of the photos."""

import math
from typing import Any

import numpy as np
import simplejpeg

from collage_engine import _native
from collage_engine.errors import OptionError, PhotoError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.record import WHITE, LayoutRecord
from collage_engine.load.sources import BytesSource, source_of
from collage_engine.runtime.backends.base import Buffer, is_on_gpu

# The user's image is stored with at least this many pixels, if it has them, so that a preview's layout can be printed.
LEAST_STORED_PIXELS = 4_000_000
JPEG_QUALITY = 92

BLUR_SIDE = 96  # pixels along the long side, from which the blur is enlarged
BLUR_SPREAD = 0.08  # of the long side
SIGNATURE_SIDE = 4
# Averaging greys the colours, and white frames need something darker to stand out from.
BLUR_SATURATION = 1.5
BLUR_CONTRAST = 0.8
BLUR_LIFT = 22  # levels, so that shadows show on the blur of dark photos
BLUR_BRIGHTEST = 0.26  # in luminance; a white title can be read on that

LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])
GAMMA = 2.2


def luminance(levels: np.ndarray) -> np.ndarray:
    """[..., 3] -> [...], from 0 to 1."""
    return (levels / 255) ** GAMMA @ LUMINANCE_WEIGHTS


def stored_backdrop(image: Any, page: Page) -> bytes:
    """The middle of the user's image in the page's shape, as a JPEG without the original's metadata."""
    if is_on_gpu(image):
        raise OptionError("a background image must be in host memory")
    width, height = page.pixels
    wanted_pixels = max(width * height, LEAST_STORED_PIXELS)
    source = source_of(image, 0)
    source.name = "the background image"
    try:
        photo = source.decode(wanted_pixels, WHITE).pixels
    except PhotoError as error:
        raise OptionError(str(error)) from error
    size = card.contained(np.array(photo.shape[1::-1]), np.array(width / height))
    columns, rows = np.ceil(size * min(1, math.sqrt(wanted_pixels / size.prod()))).astype(int)
    pixels = np.empty((1, rows, columns, 3), np.uint8)
    cover(photo, pixels, _native.Launch())
    return simplejpeg.encode_jpeg(pixels[0], JPEG_QUALITY)


def backdrop_of(layout: LayoutRecord, page: Page) -> np.ndarray | None:
    """An image to `cover` the page with."""
    if layout.backdrop_image:
        try:
            return BytesSource("its backdrop", layout.backdrop_image).decode(math.prod(page.pixels), WHITE).pixels
        except PhotoError as error:
            raise ValueError(error) from error
    return _blur_of_photos(layout) if layout.backdrop == "blur" else None


def cover(image: Buffer, pixels: Buffer, launch: _native.Launch) -> None:
    """Fills `pixels` [1, H, W, 3] with the middle of the image."""
    image_size = np.array(image.shape[1::-1])
    shown = card.contained(image_size, np.array(pixels.shape[2] / pixels.shape[1])) / image_size
    row = card.WHOLE_PHOTO.copy()
    row["crop"] = card.boxes_around(card.centres(card.UNIT_BOX), shown)
    is_blur = image_size.max() <= BLUR_SIDE  # it has no detail for the slower filter to keep
    _native.rasterize([image], row[None, None], card.UNIT_BOX[None], pixels, draft=is_blur, launch=launch)


def _blur_of_photos(layout: LayoutRecord) -> np.ndarray:
    """Spreads the colours of the photos' signatures over the page, from where their cards lie."""
    cards = layout.card_array()
    steps = (np.arange(SIGNATURE_SIDE) + 0.5) / SIGNATURE_SIDE - 0.5
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    points = card.to_canvas(cards, grid * cards["size"][:, None])
    colours = np.array([entry.photo.colours for entry in layout.cards])

    # The cards are spread out to the page's edges, where most of the backdrop shows.
    extent = card.sizes(np.array(layout.view)) / layout.long_side
    points = extent * (points - points.min((0, 1))) / np.ptp(points, axis=(0, 1))
    across, down = (_nearness(extent[axis], points[..., axis]) for axis in (0, 1))

    def spread(values: np.ndarray | float) -> np.ndarray:
        """A small product for each card: for one large product, NumPy would start threads of its own."""
        return np.asarray(((down * values) @ across.swapaxes(1, 2)).sum(0))

    blur = np.dstack([spread(colours[:, None, :, channel]) for channel in range(3)]) / spread(1)[..., None]

    grey = blur.mean(-1, keepdims=True)
    blur = BLUR_LIFT + BLUR_CONTRAST * (grey + BLUR_SATURATION * (blur - grey))
    blur = blur.clip(0, 255)
    # Bright parts level off smoothly below the limit.
    dimming = 1 / np.hypot(1, luminance(blur) / BLUR_BRIGHTEST)
    return (blur * dimming[..., None] ** (1 / GAMMA)).round().astype(np.uint8)


def _nearness(extent: float, positions: np.ndarray) -> np.ndarray:
    """Positions [N, K] along one side of the blur -> [N, pixels, K]."""
    pixels = np.linspace(0, extent, max(1, round(BLUR_SIDE * extent)))
    return np.exp(-(((pixels[:, None] - positions[:, None]) / BLUR_SPREAD) ** 2) / 2)
