"""Finds a product on a white or transparent background, as shops photograph them."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from collage_engine.analyse.album import Photo
from collage_engine.layout import geometry
from collage_engine.layout.record import WHITE
from collage_engine.runtime.backends.base import Buffer

Download = Callable[[Buffer], np.ndarray]

# A border is plain if this much of it has one colour. Less will do if all its corners have it: a product may touch it.
PLAIN_SHARE = 0.9
PLAIN_SHARE_WITH_CORNERS = 0.35
PLAIN_TOLERANCE = 6  # levels

DARKEST_WHITE = 230
FAINTEST_PRODUCT = 10  # levels from the background, above a JPEG's noise
LEAST_TRANSPARENT_SHARE = 0.02
SIDE_SEARCHED = 160
RIPPLE = 0.15  # what a JPEG leaves beside a sharp edge, as a share of the edge's contrast
RIPPLE_REACH = 4  # pixels of the picture that is searched
SMALLEST_PRODUCT = 0.1  # of the photo's sides; less is a mark on an empty picture


def plain_colour(thumbnail: np.ndarray) -> np.ndarray | None:
    """The colour of a small picture's border, if that is plain."""
    border = np.concatenate([thumbnail[0], thumbnail[-1], thumbnail[:, 0], thumbnail[:, -1]]).astype(float)
    corners = thumbnail[[0, 0, -1, -1], [0, -1, 0, -1]].astype(float)
    for sample, least_share in ((border, PLAIN_SHARE), (corners, PLAIN_SHARE_WITH_CORNERS)):
        colour = np.median(sample, 0)
        if _share_of(colour, sample) >= PLAIN_SHARE and _share_of(colour, border) >= least_share:
            return colour.round().astype(np.uint8)
    return None


def find_product(photo: Photo, has_faces: bool, download: Download) -> np.ndarray | None:
    """The product's box, in shares of the photo."""
    colour = plain_colour(download(photo.analysis.miniature))
    if colour is None or photo.source.time is not None:
        return None
    decoded = photo.decoded or photo.source.decode(4 * SIDE_SEARCHED**2, WHITE)
    alpha = None if decoded.alpha is None else _averaged(decoded.alpha)
    if alpha is not None and (alpha <= FAINTEST_PRODUCT).mean() > LEAST_TRANSPARENT_SHARE:
        is_product = alpha > FAINTEST_PRODUCT
    elif colour.min() >= DARKEST_WHITE:
        pixels = _averaged(download(decoded.pixels)).astype(np.int16)
        contrast = np.abs(pixels - colour).max(-1)
        is_product = contrast > np.maximum(FAINTEST_PRODUCT, RIPPLE * _strongest_nearby(contrast))
    else:
        return None

    rows = np.flatnonzero(is_product.any(1))
    columns = np.flatnonzero(is_product.any(0))
    if not len(rows):
        return None
    box = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) / SIDE_SEARCHED
    # A person whom the photo's edge cuts off is a portrait, and would look cut in the middle of a cell.
    is_portrait = has_faces and (box == geometry.UNIT_BOX).any()
    return None if is_portrait or geometry.sizes(box).max() < SMALLEST_PRODUCT else box


def _averaged(pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(np.ascontiguousarray(pixels))
    return np.asarray(picture.resize((SIDE_SEARCHED, SIDE_SEARCHED), Image.Resampling.BOX))


def _strongest_nearby(values: np.ndarray) -> np.ndarray:
    values = np.pad(values, RIPPLE_REACH)
    for axis in (0, 1):
        values = sliding_window_view(values, 2 * RIPPLE_REACH + 1, axis).max(-1)
    return values


def _share_of(colour: np.ndarray, pixels: np.ndarray) -> float:
    return float((np.abs(pixels - colour).max(-1) <= PLAIN_TOLERANCE).mean())
