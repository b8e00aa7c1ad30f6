"""What the rasterizer draws for each card: its photo, with a mask or a fill where it needs one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from collage_engine.draw.blur import blurred
from collage_engine.draw.fill import fill_for
from collage_engine.draw.seams import blend_masks
from collage_engine.layout import geometry as card
from collage_engine.layout.record import WHITE, LayoutRecord
from collage_engine.load.decode import Decoded
from collage_engine.runtime.backends.base import Backend, Buffer

OPAQUE = 255
# A photo with less transparency than this, such as a screenshot with round corners, keeps its frame.
LEAST_TRANSPARENT_SHARE = 0.02

# A cut-out's shadow is made to match the one that the rasterizer puts under a card. Lengths are in shadow widths.
SHADOW_DARKNESS = 0.45
SHADOW_DROP = 0.2
SHADOW_BLUR = 0.25
SHADOW_SIDE = 96  # pixels of the mask from which it is drawn


class Mask(NamedTuple):
    levels: Buffer  # [h, w] uint8
    box: np.ndarray  # what it covers, in shares of the card


@dataclass(frozen=True)
class Sheet:
    card: np.ndarray
    photo: Buffer
    mask: Mask | None = None
    fill: Buffer | None = None  # shows where the crop leaves the photo


def is_cut_out(photo: Decoded, layout: LayoutRecord) -> bool:
    if photo.alpha is None or not layout.cut_outs or layout.seam:
        return False
    return not layout.frame or bool(photo.alpha.mean() < OPAQUE * (1 - LEAST_TRANSPARENT_SHARE))


def sheets_of(
    layout: LayoutRecord, photos: Sequence[Buffer], cut_outs: Mapping[int, Decoded], zoom: float, backend: Backend
) -> list[Sheet]:
    """`zoom` is the output's pixels in a canvas unit."""
    cards = layout.card_array()
    if layout.seam:
        return [
            Sheet(row, photos[k], Mask(backend.upload(levels), box), fill_for(row, photos[k], backend, in_seam=True))
            for k, row, levels, box in blend_masks(layout)
        ]
    sheets = []
    for k, (row, photo) in enumerate(zip(cards, photos, strict=True)):
        if k in cut_outs:
            sheets += _cut_out(row, cut_outs[k], layout.shadow * layout.long_side, zoom, backend)
        else:
            sheets.append(Sheet(row, photo, fill=fill_for(row, photo, backend)))
    return sheets


def _cut_out(row: np.ndarray, photo: Decoded, shadow: float, zoom: float, backend: Backend) -> list[Sheet]:
    """The photo's shadow, if it has one, and then the photo."""
    # The card ends with the photo: around a cut-out there is nothing to extend.
    shown = card.photo_boxes(row).clip(0, 1)
    row = _moved(row, (card.centres(shown) - 0.5) * row["size"])
    row["size"] *= card.sizes(shown)
    row["crop"] = row["crop"].clip(0, 1)

    alpha = Image.fromarray(np.asarray(photo.alpha))
    empty = Image.eval(alpha, lambda level: OPAQUE - level)
    behind = Image.composite(Image.new("RGB", alpha.size, photo.laid_on or WHITE), Image.new("RGB", alpha.size), empty)
    pixels = backend.download(photo.pixels)
    premultiplied = pixels - np.minimum(pixels, np.asarray(behind))

    # The rasterizer only interpolates a mask, so the filtering to the output's scale is done here.
    size = np.ceil(zoom * row["size"]).clip(1, alpha.size).astype(int)
    crop = row["crop"] * card.for_sides(np.array(alpha.size))
    alpha = alpha.resize(tuple(size), Image.Resampling.LANCZOS, tuple(crop))
    sheet = Sheet(row, backend.upload(premultiplied), Mask(backend.upload(np.asarray(alpha)), card.UNIT_BOX))
    return [_shadow_of(row, alpha, shadow, backend), sheet] if shadow else [sheet]


def _shadow_of(row: np.ndarray, alpha: Image.Image, width: float, backend: Backend) -> Sheet:
    """A black sheet in the blurred shape of the alpha."""
    pixel = (row["size"].max() + width) / SHADOW_SIDE
    size = np.ceil(row["size"] / pixel).astype(int)
    padding = math.ceil(width / pixel)
    shape = np.pad(np.asarray(alpha.resize(tuple(size), Image.Resampling.BOX)), padding)
    levels = blurred(SHADOW_DARKNESS * shape, SHADOW_BLUR * width / pixel).round().astype(np.uint8)

    row = _moved(row, np.array([0, SHADOW_DROP * width]))
    row["size"] *= (size + 2 * padding) / size
    black = np.zeros((1, 1, 3), np.uint8)
    return Sheet(row, backend.upload(black), Mask(backend.upload(levels), card.UNIT_BOX))


def _moved(row: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """A copy of the card, moved along its own axes."""
    moved = row.copy()
    moved["centre"] = card.to_canvas(row, offset[None])[0]
    return moved
