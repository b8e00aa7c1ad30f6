"""Decoded pixels as an array that is no larger than it need be."""

import math

import nanoarrow
import numpy as np
from PIL import Image

from collage_engine import _native
from collage_engine.layout.geometry import UNIT_BOX, WHOLE_PHOTO
from collage_engine.load.scale import LEAST_SHRINK, MOST_SURPLUS

STRIP_PIXELS = 1_000_000
LARGE_PIXELS = 4_000_000


def pixels_of(image: Image.Image, least_pixels: float) -> np.ndarray:
    """An RGB image in place, or shrunk toward `least_pixels` if it is too large for that."""
    if (view := _view(image)) is not None:
        return view
    scale = math.sqrt(least_pixels / (image.width * image.height))
    return _shrunk(image, scale if scale**2 * LEAST_SHRINK < 1 else 1)


def without_surplus(pixels: np.ndarray, least_pixels: float) -> np.ndarray:
    """Shrunk toward `least_pixels`, if the memory is worth the time."""
    height, width = pixels.shape[:2]
    surplus = width * height / least_pixels
    if surplus < (LEAST_SHRINK if width * height > LARGE_PIXELS else MOST_SURPLUS):
        return pixels
    shrunk = np.empty((math.ceil(height / surplus**0.5), math.ceil(width / surplus**0.5), 3), np.uint8)
    _native.rasterize([pixels], WHOLE_PHOTO[None, None], UNIT_BOX[None], shrunk[None])
    return shrunk


def _view(image: Image.Image) -> np.ndarray | None:
    """`np.asarray` would copy the pixels twice, holding the GIL."""
    try:
        padded = nanoarrow.c_array(image).child(0).view().buffer(1)
    except ValueError:  # it lies in several blocks of memory
        return None
    return np.frombuffer(padded, np.uint8).reshape(image.height, image.width, 4)[..., :3]


def _shrunk(image: Image.Image, scale: float) -> np.ndarray:
    """A strip at a time, each with the rows that the filter reaches above and below it."""
    width, height = (math.ceil(side * scale) for side in image.size)
    pixels, step = np.empty((height, width, 3), np.uint8), image.height / height
    rows, reach = max(1, int(STRIP_PIXELS / (image.width * step))), math.ceil(3 * step) + 1
    for top in range(0, height, rows):
        out = pixels[top : top + rows]
        low, high = top * step, (top + len(out)) * step
        first, end = max(int(low) - reach, 0), min(int(high) + reach, image.height)
        strip = image.crop((0, first, image.width, end))
        view = np.array([[0, (low - first) / strip.height, 1, (high - first) / strip.height]])
        source = _view(strip)
        _native.rasterize([np.asarray(strip) if source is None else source], WHOLE_PHOTO[None, None], view, out[None])
    return pixels
