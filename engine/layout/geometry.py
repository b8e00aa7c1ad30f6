"""Cards as the kernels take them: one row of numbers for each photo on the canvas."""

import numpy as np

CENTRE = slice(0, 2)
SIZE = slice(2, 4)
ANGLE = 4  # radians, clockwise
LAYER = 5
CROP = slice(6, 10)  # in shares of the photo
FEATHER = slice(10, 14)
COLUMNS = 14

UNIT_BOX = np.array([0.0, 0.0, 1.0, 1.0])
OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])  # the direction in which each side of a box grows
WHOLE_PHOTO = np.array([0.5, 0.5, 1, 1, 0, 0, *UNIT_BOX, 0, 0, 0, 0])  # fills UNIT_BOX


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def for_sides(pairs: np.ndarray) -> np.ndarray:
    """[..., (x, y)] -> [..., (x, y, x, y)], to go with the sides of a box."""
    return np.concatenate([pairs, pairs], -1)


def photo_areas(cards: np.ndarray) -> np.ndarray:
    """The area that each whole photo would take on the canvas at its card's scale."""
    return cards[..., 2] * cards[..., 3] / areas(cards[..., CROP])


def contained(places: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """The largest size of each aspect that fits its place."""
    shapes = np.stack([aspects, np.ones_like(aspects)], -1)
    return shapes * (places / shapes).min(-1, keepdims=True)
