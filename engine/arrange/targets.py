"""What the objective knows of each photo: see Target in csrc/arrange/records.h."""

import math
from collections.abc import Sequence

import numpy as np

from collage_engine import _native
from collage_engine.layout import geometry
from collage_engine.layout.photo import StoredPhoto

FACE_WEIGHT = 1.0
FOCUS_WEIGHT = 60.0
SCENE_PLACEMENT_GAIN = 8.0
TILT_RANGE = (0.7, 1.3)  # each photo's own tilt, in typical tilts

# Brightness, red against green, and yellow against blue.
_OPPONENT_COLOURS = np.array([[0.3, 0.59, 0.11], [0.7, -0.7, 0], [0.35, 0.35, -0.7]]).T / 255


def make_targets(photos: Sequence[StoredPhoto], tilt: float, may_extend: bool, rng: np.random.Generator) -> np.ndarray:
    """All but the wished areas, which `wish_for` sets."""
    targets = np.zeros(len(photos), _native.TARGET)
    targets["aspect"] = [photo.aspect for photo in photos]
    targets["wish"]["log_aspect"] = np.log(targets["aspect"])
    targets["tilt"] = tilt * rng.uniform(*TILT_RANGE, len(photos))
    targets["zoom_reward"] = [photo.zoom_reward for photo in photos]
    targets["least_zoom"] = [photo.least_zoom for photo in photos]
    targets["colour"] = np.array([photo.colours for photo in photos]).mean(1) @ _OPPONENT_COLOURS
    targets["crop_scores"] = _weighted_crop_scores(photos)
    targets["may_extend"] = [may_extend and bool(photo.focus or photo.faces) for photo in photos]
    for k, photo in enumerate(photos):
        keep_boxes(targets, k, photo.focus, FOCUS_WEIGHT)
        keep_boxes(targets, k, photo.faces, FACE_WEIGHT)
    return targets


def _weighted_crop_scores(photos: Sequence[StoredPhoto]) -> np.ndarray:
    """Zero for each photo's best crop. A scene has nothing else to go by, so where its crop lies counts far more."""
    scores = np.array([photo.crop_score_table() for photo in photos])
    is_scene = np.array([0 if photo.faces else (1 - photo.zoom_reward) ** 2 for photo in photos])
    best_of_size = scores.max((2, 4), keepdims=True)
    gains = 1 + SCENE_PLACEMENT_GAIN * is_scene.reshape(-1, 1, 1, 1, 1)
    return best_of_size + gains * (scores - best_of_size) - scores.max((1, 2, 3, 4), keepdims=True)


def keep_boxes(targets: np.ndarray, photo: int, boxes: Sequence[Sequence[float]], weight: float) -> None:
    """Adds boxes that must stay whole. If they are too many, neighbours are joined, so that some entries stay free."""
    if not len(boxes):
        return
    kept = targets["kept"][photo]
    first = int(np.count_nonzero(kept["weight"]))
    room = max((_native.MAX_KEPT_BOXES - first) * 3 // 4, 1)
    joined = _joined(np.array(boxes, float).reshape(-1, 4), room)
    entries = slice(first, first + len(joined))
    for name, sides in zip(("left", "top", "right", "bottom"), joined.T, strict=True):
        kept[name][entries] = sides
    kept["weight"][entries] = weight


def wish_for(
    targets: np.ndarray, areas: np.ndarray, least: float | np.ndarray, most: float | np.ndarray, firmness: float = 1.0
) -> None:
    """Sets each photo's wished area, and its bounds as multiples of that."""
    wishes = targets["wish"]
    wishes["log_area"] = np.log(areas)
    wishes["least_log_area"] = np.log(areas * least)
    wishes["most_log_area"] = np.log(areas * most)
    wishes["firmness"] = firmness


def sizes_matter(targets: np.ndarray) -> bool:
    """Whether the wished areas outrank the crops."""
    return bool((targets["wish"]["firmness"] > 1).any())


def wished_areas(targets: np.ndarray) -> np.ndarray:
    return np.exp(targets["wish"]["log_area"].astype(float))


def _joined(boxes: np.ndarray, most: int) -> np.ndarray:
    if len(boxes) <= most:
        return boxes
    from_left = boxes[geometry.centres(boxes)[:, 0].argsort()]
    groups = np.array_split(from_left, math.ceil(len(boxes) / math.ceil(len(boxes) / most)))
    return np.array([[*group[:, :2].min(0), *group[:, 2:].max(0)] for group in groups])
