"""Checks that the image given to `render` is the photo that the layout was made from."""

import math

import numpy as np

from collage_engine.analyse.analysis import signature_of
from collage_engine.errors import LayoutError
from collage_engine.layout.photo import StoredPhoto
from collage_engine.load.decode import Decoded
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend, Buffer

SIGNATURE_TOLERANCE = 7.0  # mean levels; a resized or re-encoded copy stays well inside
# The correlation of two signatures of one picture in other tones, as when its colour space is read in another way.
# About one pair of different photos in 10,000 reaches it.
SAME_PATTERN = 0.96
LARGEST_ASPECT_ERROR = 0.005
LARGEST_ROUNDING = 0.02  # what rounding a small copy to whole pixels may add to that


def check_identity(photo: StoredPhoto, source: Source, decoded: Decoded, backend: Backend) -> None:
    if not (_has_same_shape(photo, decoded) and _has_same_colours(photo, decoded, backend)):
        raise LayoutError(f"{source.name} is not the photo that the layout has at index {photo.index} ({photo.name})")


def _has_same_shape(photo: StoredPhoto, decoded: Decoded) -> bool:
    rounding = 1 / min(*photo.size, *decoded.size)
    stretch = abs(math.log(decoded.size[0] / decoded.size[1] / photo.aspect))
    return stretch <= LARGEST_ASPECT_ERROR + min(rounding, LARGEST_ROUNDING)


def _has_same_colours(photo: StoredPhoto, decoded: Decoded, backend: Backend) -> bool:
    def signature(pixels: Buffer) -> np.ndarray:
        return signature_of(backend.upload(pixels), backend).reshape(-1, 3).astype(float)

    expected = photo.colours.astype(float)
    found = signature(decoded.pixels)
    if decoded.alpha is not None:
        # The stored signature was taken on some background, perhaps another. What that can explain is no difference.
        clear = signature(np.dstack([255 - decoded.alpha] * 3))[:, :1] / 255
        found -= clear @ np.linalg.lstsq(clear, found - expected, rcond=None)[0].clip(-255, 255)
    if np.abs(found - expected).mean() <= SIGNATURE_TOLERANCE:
        return True
    found -= found.mean(0)
    expected -= expected.mean(0)
    # The 1 keeps two flat pictures from passing.
    return bool((found * expected).sum() > SAME_PATTERN * np.linalg.norm(found) * np.linalg.norm(expected) + 1)
