"""Poses say where photos lie: see Pose in csrc/arrange/records.h. These turn boxes into poses, and poses into cards."""

import numpy as np

from collage_engine import _native
from collage_engine.layout import geometry

ROUNDING = 1e-5  # a crop that reaches less than this outside its photo does so only by rounding


def upright_poses(boxes: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """Cards that fill these boxes, each with the largest crop from the middle of its photo."""
    boxes = boxes.astype(float)
    poses = np.zeros(len(boxes), _native.POSE)
    poses["x"], poses["y"] = geometry.centres(boxes).T
    poses["width"], poses["height"] = geometry.sizes(boxes).T
    poses["photo_width"] = np.maximum(poses["width"], poses["height"] * aspects)
    poses["crop_x"] = poses["crop_y"] = 0.5
    return poses


def crops_of(poses: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """[N, 4], in shares of each photo."""
    centres = np.stack([poses["crop_x"], poses["crop_y"]], -1)
    halves = np.stack([poses["width"], poses["height"] * aspects], -1) / (2 * poses["photo_width"][:, None])
    crops = np.concatenate([centres - halves, centres + halves], -1)
    inside = crops.clip(0, 1)
    return np.where(np.abs(crops - inside) < ROUNDING * geometry.for_sides(halves), inside, crops)


def ranks(values: np.ndarray) -> np.ndarray:
    return values.argsort(kind="stable").argsort()


def cards_of(poses: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """The records that the rasterizer takes."""
    cards = np.zeros(len(poses), geometry.CARD)
    cards["centre"] = np.stack([poses["x"], poses["y"]], -1)
    cards["size"] = np.stack([poses["width"], poses["height"]], -1)
    cards["angle"] = poses["angle"]
    cards["layer"] = np.sort(poses["layer"]).searchsorted(poses["layer"])  # how many lie lower
    cards["crop"] = crops_of(poses, aspects)
    return cards
