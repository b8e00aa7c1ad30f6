"""Boxes, and cards as the rasterizer takes them.

A box is left, top, right, bottom along an array's last axis. A card is a record of the dtype `CARD`:

    centre, size    on the canvas
    angle           in radians, clockwise
    layer           a higher one covers a lower one
    crop            the box of the photo that fills the card, in shares
    feather         how far the card fades in from each side
"""

import numpy as np

from collage_engine import _native

CARD = _native.CARD

UNIT_BOX = np.array([0.0, 0.0, 1.0, 1.0])
OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])  # the direction in which each side of a box grows
WHOLE_PHOTO = np.array(((0.5, 0.5), (1, 1), 0, 0, UNIT_BOX, 0), CARD)  # fills UNIT_BOX


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def for_sides(pairs: np.ndarray) -> np.ndarray:
    """[..., (x, y)] -> [..., (x, y, x, y)], to go with the sides of a box."""
    return np.concatenate([pairs, pairs], -1)


def grown(boxes: np.ndarray, by: float | np.ndarray) -> np.ndarray:
    """Each side moved outward by one length, or by its own."""
    return boxes + OUTWARD * by


def boxes_around(middles: np.ndarray, extents: np.ndarray) -> np.ndarray:
    return grown(for_sides(middles), for_sides(extents) / 2)


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Its sizes are negative where the boxes do not meet."""
    return np.concatenate([np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]], -1)


def upright_boxes(cards: np.ndarray) -> np.ndarray:
    """Each card's box, were it not tilted."""
    return boxes_around(cards["centre"], cards["size"])


def rotations(cards: np.ndarray) -> np.ndarray:
    """[..., 2, 2]: from each card's own axes to the canvas's."""
    cos = np.cos(cards["angle"])
    sin = np.sin(cards["angle"])
    return np.stack([cos, -sin, sin, cos], -1).reshape(*cos.shape, 2, 2)


def to_canvas(cards: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points [..., P, 2] along each card's own axes, from its centre, as points of the canvas."""
    return points @ rotations(cards).swapaxes(-1, -2) + cards["centre"][..., None, :]


def from_canvas(cards: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The inverse of `to_canvas`."""
    return (points - cards["centre"][..., None, :]) @ rotations(cards)


def corners(cards: np.ndarray) -> np.ndarray:
    """[..., 4, 2] on the canvas, clockwise from the top left."""
    return to_canvas(cards, cards["size"][..., None, :] * [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def photo_boxes(cards: np.ndarray) -> np.ndarray:
    """The box of each whole photo, in shares of its card."""
    crops = cards["crop"]
    return (UNIT_BOX - for_sides(crops[..., :2])) / for_sides(sizes(crops))


def box_within(outer: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A box that is given in shares of `outer`, in the units of `outer`."""
    return for_sides(outer[..., :2]) + shares * for_sides(sizes(outer))


def shares_of(outer: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The inverse of `box_within`."""
    return (boxes - for_sides(outer[..., :2])) / for_sides(sizes(outer))


def reshaped(cards: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Upright cards in other boxes, with their photos where they were."""
    result = cards.copy()
    result["crop"] = box_within(cards["crop"], shares_of(upright_boxes(cards), boxes))
    result["centre"] = centres(boxes)
    result["size"] = sizes(boxes)
    return result


def photo_areas(cards: np.ndarray) -> np.ndarray:
    """The area that each whole photo would take on the canvas at its card's scale."""
    return cards["size"].prod(-1) / areas(cards["crop"])


def contained(places: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """The largest size of each aspect that fits its place."""
    shapes = np.stack([aspects, np.ones_like(aspects)], -1)
    return shapes * (places / shapes).min(-1, keepdims=True)
