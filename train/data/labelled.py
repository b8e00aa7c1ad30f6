"""Photos with subject masks, face boxes or gaze maps, as squares that are ready to augment.

A folder holds `images/` and any of `masks/NAME.png`, `gaze/NAME.png` and `faces.json`.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from collage_engine.runtime.shapes import MAP_SIDE, MAPS
from collage_engine.train.data.folders import is_held_out, photo_paths, read_photo
from collage_engine.train.data.ratings import fold_of, has_ratings, read_table

# Larger than the network's, since views are cut from them.
KEPT_SIDE, LABEL_SIDE = 256, 4 * MAP_SIDE
# Room around a face (left, top, right, bottom), in face widths and heights: hair, ears and headroom.
HEAD_ROOM = np.array([-0.3, -0.6, 0.3, 0.1])


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray  # [KEPT_SIDE, KEPT_SIDE, 3]
    maps: np.ndarray  # [LABEL_SIDE, LABEL_SIDE, MAPS], uint8
    known: np.ndarray  # [MAPS]: which of them have labels
    faces: np.ndarray  # [faces, 4] as shares
    aspect: float
    held_out: bool


def read_labelled(folder: Path) -> list[LabelledPhoto]:
    faces_file = folder / "faces.json"
    all_faces = json.loads(faces_file.read_bytes()) if faces_file.exists() else None
    # The quality network builds on this one, so the themes that it holds out must be new to both.
    ratings = read_table(folder / "ratings.csv") if has_ratings(folder) else []
    unseen = {file for file, _, theme in ratings if fold_of(theme) == 0}

    def read(path: Path) -> LabelledPhoto:
        pixels, labels = read_photo(path), {}
        for name, kind in (("subject", "masks"), ("gaze", "gaze")):
            if (file := folder / kind / f"{path.stem}.png").exists():
                grey = np.asarray(Image.open(file).convert("L"))
                labels[name] = _square(grey, LABEL_SIDE) / max(grey.max(), 1)
        faces = np.array((all_faces or {}).get(path.name, []), float).reshape(-1, 4)
        if all_faces is not None:
            labels["face"] = _covered(faces)
            labels["head"] = _covered(faces + HEAD_ROOM * np.tile(faces[:, 2:] - faces[:, :2], 2))
        maps = np.dstack([labels.get(name, np.zeros((LABEL_SIDE, LABEL_SIDE))) for name in MAPS])
        return LabelledPhoto(
            _square(pixels, KEPT_SIDE),
            (255 * maps).round().astype(np.uint8),
            np.isin(MAPS, list(labels)),
            faces,
            pixels.shape[1] / pixels.shape[0],
            is_held_out(path.name) or path.name in unseen,
        )

    return [read(path) for path in photo_paths(folder)]


def _square(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def _covered(boxes: np.ndarray) -> np.ndarray:
    cells = np.arange(LABEL_SIDE)
    low, high = LABEL_SIDE * boxes[:, :2, None], LABEL_SIDE * boxes[:, 2:, None]
    shares = np.clip(np.minimum(high, cells + 1) - np.maximum(low, cells), 0, 1)
    return np.minimum(shares[:, 1].T @ shares[:, 0], 1)
