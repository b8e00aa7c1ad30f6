"""A photo's table of crop scores, and the score of any box from it.

The table is indexed [height, vertical position, width, horizontal position]. A size is a share of the photo's side. A
position is a share of the room that the size leaves, so that left = position * (1 - width). Scores are logits: people
prefer one crop to another with the probability sigmoid(difference).
"""

import numpy as np

from collage_engine.runtime.shapes import CROP_POSITIONS, CROP_SIZES, SMALLEST_CROP

SIZES = np.linspace(SMALLEST_CROP, 1, CROP_SIZES)
POSITIONS = np.linspace(0, 1, CROP_POSITIONS)
SPANS = CROP_SIZES * CROP_POSITIONS  # the table's entries along one side of the photo


def score_boxes(table: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[K] scores of [K, 4] boxes, each [left, top, right, bottom] in shares, by multilinear interpolation."""
    down, across = interpolation_weights(boxes)
    return np.asarray((down @ table.reshape(SPANS, SPANS) * across).sum(-1))


def interpolation_weights(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[..., SPANS] for the table's first two axes, and the same for its last two."""
    left, top, right, bottom = np.moveaxis(np.asarray(boxes, np.float64), -1, 0)
    return _span_weights(top, bottom), _span_weights(left, right)


def _span_weights(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    size = end - start
    position = start / np.maximum(1 - size, 1e-9)
    weights = _nearness(size, SIZES)[..., :, None] * _nearness(position, POSITIONS)[..., None, :]
    return np.asarray(weights.reshape(*size.shape, SPANS), np.float32)


def _nearness(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Each value's weights on evenly spaced knots. A value past their ends counts as the end."""
    distances = np.abs(np.clip(values, knots[0], knots[-1])[..., None] - knots)
    return np.asarray(np.maximum(1 - distances / (knots[1] - knots[0]), 0))
