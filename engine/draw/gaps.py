"""Gives a layout another gap: other gutters between tiles, or other frames around cards."""

import numpy as np
from msgspec.structs import replace

from collage_engine.errors import OptionError
from collage_engine.layout import geometry as card
from collage_engine.layout.record import Card, LayoutRecord, rounded

ROUNDING = 1e-6  # canvas units
LEAST_SIDE_LEFT = 0.3  # of a card's side


def is_tiled(layout: LayoutRecord) -> bool:
    """Whether the cards lie upright and side by side, with no frames."""
    cards = layout.card_array()
    if layout.on_backdrop or layout.frame or cards["angle"].any():
        return False
    boxes = card.upright_boxes(cards)
    overlaps = (card.sizes(card.intersection(boxes[:, None], boxes)) > ROUNDING).all(-1)
    return bool(overlaps.sum() <= len(boxes))


def with_gap[AnyLayout: LayoutRecord](layout: AnyLayout, gap: float) -> AnyLayout:
    """`gap` is in canvas units."""
    cards = layout.card_array()
    if is_tiled(layout):
        growth = _growth_of_tiles(layout, card.upright_boxes(cards), gap)
        frame = 0.0
    else:
        # The frame grows inward, so that no card covers more of another and no hole opens.
        # A side at the page's edge stays, or its frame would come into view as a sliver.
        growth = np.where(_is_at_edge(layout, cards) & (gap > layout.frame), 0, layout.frame - gap)
        frame = gap
    boxes = card.grown(card.upright_boxes(cards), growth)
    if (card.sizes(boxes) < LEAST_SIDE_LEFT * cards["size"]).any():
        raise OptionError("the gap leaves no room for the layout's smallest photo")
    moved = tuple(_in_box(entry, box, layout.cropped) for entry, box in zip(layout.cards, boxes, strict=True))
    return replace(layout, cards=moved, frame=frame, gap=gap / layout.long_side)


def _is_at_edge(layout: LayoutRecord, cards: np.ndarray) -> np.ndarray:
    """[N, 4]: the sides that run along or past the edge of a full page."""
    corners = card.corners(cards)
    bounds = np.concatenate([corners.min(1), corners.max(1)], -1)
    return (card.OUTWARD * (layout.photo_view - bounds) <= layout.frame + ROUNDING) & (not layout.on_backdrop)


def _growth_of_tiles(layout: LayoutRecord, boxes: np.ndarray, gap: float) -> np.ndarray:
    """[N, 4]. Two tiles share the gutter between them, and a tile at the page's edge has a whole one to itself."""
    old_gap = layout.gap * layout.long_side
    bleed = 0 if layout.margin else layout.bleed_width
    to_edge = card.OUTWARD * (layout.photo_view - boxes)
    is_outer = to_edge <= bleed + 1.25 * old_gap + ROUNDING
    # Without a gap, the outer tiles run on through the bleed.
    return np.where(is_outer, to_edge - (bleed + gap if gap else 0), (old_gap - gap) / 2)


def _in_box(entry: Card, box: np.ndarray, may_crop: bool) -> Card:
    size = card.sizes(box)
    place = replace(entry.place, centre=rounded(card.centres(box)), size=rounded(size))
    if not may_crop:
        return replace(entry, place=place)

    # The crop grows to the new shape, and is cut only where the photo has no more to give.
    crop = np.array(entry.crop)
    shape = size / entry.photo.size
    scale = (card.sizes(crop) / shape).max()
    is_filled = (card.OUTWARD * (crop - card.UNIT_BOX) > ROUNDING).any()
    if is_filled:
        new_crop = card.boxes_around(card.centres(crop), scale * shape)
    else:
        extent = min(scale, (1 / shape).min()) * shape
        new_crop = card.boxes_around(card.centres(crop).clip(extent / 2, 1 - extent / 2), extent)
    return replace(entry, place=place, crop=rounded(new_crop))
