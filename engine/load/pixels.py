"""Decoded pixels as an array that is no larger than it need be."""

import math

import numpy as np
from PIL import Image

from collage_engine import _native
from collage_engine.layout.geometry import UNIT_BOX, WHOLE_PHOTO
from collage_engine.load.scale import LEAST_SHRINK, MOST_SURPLUS

STRIP_PIXELS = 1_000_000
LARGE_PIXELS = 4_000_000
LANCZOS_RADIUS = 3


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
    return resized(pixels, least_pixels)


def resized(pixels: np.ndarray, area: float, draft: bool = False) -> np.ndarray:
    """A new array of about that many pixels, and never of more than it has."""
    height, width = pixels.shape[:2]
    shrink = max(width * height / area, 1) ** 0.5
    out = np.empty((math.ceil(height / shrink), math.ceil(width / shrink), 3), np.uint8)
    _native.rasterize([pixels], WHOLE_PHOTO[None, None], UNIT_BOX[None], out[None], draft=draft)
    return out


def _view(image: Image.Image) -> np.ndarray | None:
    """`np.asarray` would copy the pixels twice, holding the GIL."""
    import nanoarrow  # a plain JPEG never comes here

    try:
        padded = nanoarrow.c_array(image).child(0).view().buffer(1)
    except ValueError:  # it lies in several blocks of memory
        return None
    return np.frombuffer(padded, np.uint8).reshape(image.height, image.width, 4)[..., :3]


def _shrunk(image: Image.Image, scale: float) -> np.ndarray:
    """A strip at a time, each with the rows that the filter reaches above and below it."""
    width, height = (math.ceil(side * scale) for side in image.size)
    pixels = np.empty((height, width, 3), np.uint8)
    step = image.height / height
    rows = max(1, int(STRIP_PIXELS / (image.width * step)))
    reach = math.ceil(LANCZOS_RADIUS * step) + 1
    for top in range(0, height, rows):
        out = pixels[top : top + rows]
        low = top * step
        high = (top + len(out)) * step
        first = max(int(low) - reach, 0)
        end = min(int(high) + reach, image.height)
        strip = image.crop((0, first, image.width, end))
        view = np.array([[0, (low - first) / strip.height, 1, (high - first) / strip.height]])
        source = _view(strip)
        _native.rasterize([np.asarray(strip) if source is None else source], WHOLE_PHOTO[None, None], view, out[None])
    return pixels
