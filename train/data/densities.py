"""The density head's labels, for upright views of labelled photos."""

from collections.abc import Sequence

import numpy as np

from collage_engine.layout import geometry
from collage_engine.runtime.shapes import DENSITIES, MAP_SIDE
from collage_engine.train.data.labelled import LabelledPhoto

# A box counts for nothing up to the first height, and in full from the second on. Both are shares of the view's height.
HEIGHTS = {"face": (0.04, 0.08), "head": (0.07, 0.13), "person": (0.06, 0.12), "text": (0.03, 0.06)}
# A box counts if the view has this much of it. Photographers often cut people at a side, and those count too.
LEAST_IN_VIEW = {"face": 0.5, "head": 0.5, "person": 0.2, "text": 0.5}
THINNEST = 0.015  # of the view


def box_densities(photos: Sequence[LabelledPhoto], views: np.ndarray) -> np.ndarray:
    """[B, DENSITIES, MAP_SIDE, MAP_SIDE] for views [B, 4] in shares. A density with no boxes is left at 0."""
    densities = np.zeros((len(photos), len(DENSITIES), MAP_SIDE, MAP_SIDE), np.float32)
    for own, photo, view in zip(densities, photos, views, strict=True):
        for name, boxes in photo.boxes.items():
            if len(boxes):
                in_view = (boxes - geometry.for_sides(view[:2])) / geometry.for_sides(geometry.sizes(view))
                own[DENSITIES.index(name)] = _density(name, in_view)
    return densities


def _density(name: str, whole_boxes: np.ndarray) -> np.ndarray:
    boxes = whole_boxes.clip(0, 1)
    is_in_view = geometry.areas(boxes) > LEAST_IN_VIEW[name] * geometry.areas(whole_boxes)
    boxes = boxes[is_in_view & (geometry.sizes(boxes).min(-1) > THINNEST)]
    weights = np.interp(geometry.sizes(boxes)[:, 1], HEIGHTS[name], (0, 1))
    across = _shares_by_cell(boxes[:, 0], boxes[:, 2])
    down = _shares_by_cell(boxes[:, 1], boxes[:, 3])
    return (weights[:, None] * down).T @ across


def _shares_by_cell(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[boxes, MAP_SIDE]: the share of each span that lies in each cell."""
    borders = np.linspace(0, 1, MAP_SIDE + 1)
    return np.diff(((borders - starts[:, None]) / (ends - starts)[:, None]).clip(0, 1))
