"""Photos with subject masks, face boxes or gaze maps, augmented into samples for the subject network.

A folder holds `images/` and any of `masks/NAME.png`, `gaze/NAME.png` and `faces.json`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from collage_engine.shapes import MAP_SIDE, MAPS, PHOTO_SIDE
from collage_engine.train.data.folders import photo_paths, read_photo

# Room around a face (left, top, right, bottom), in face widths and heights: hair, ears and headroom.
HEAD_ROOM = np.array([-0.3, -0.6, 0.3, 0.1])


@dataclass(frozen=True)
class LabelledPhoto:
    name: str
    pixels: np.ndarray
    subject: np.ndarray | None
    gaze: np.ndarray | None
    faces: np.ndarray | None  # [faces, 4] as shares; None where nobody looked for any


@dataclass(frozen=True)
class Sample:
    pixels: np.ndarray  # [PHOTO_SIDE, PHOTO_SIDE, 3]
    maps: np.ndarray  # [MAPS, MAP_SIDE, MAP_SIDE]
    known: np.ndarray  # [MAPS]: which of them have labels


def read_labelled(folder: Path) -> list[LabelledPhoto]:
    faces_file = folder / "faces.json"
    faces = json.loads(faces_file.read_bytes()) if faces_file.exists() else None

    def grey(kind: str, photo: Path) -> np.ndarray | None:
        path = folder / kind / f"{photo.stem}.png"
        return np.asarray(Image.open(path).convert("L")) if path.exists() else None

    def boxes(photo: Path) -> np.ndarray | None:
        return None if faces is None else np.array(faces.get(photo.name, []), float).reshape(-1, 4)

    return [
        LabelledPhoto(path.name, read_photo(path), grey("masks", path), grey("gaze", path), boxes(path))
        for path in photo_paths(folder)
    ]


def whole_sample(photo: LabelledPhoto) -> Sample:
    return Sample(*_cut(photo, np.array([0.0, 0.0, 1.0, 1.0]), PHOTO_SIDE, PHOTO_SIDE))


def augmented_sample(photo: LabelledPhoto, rng: np.random.Generator) -> Sample:
    # A frame larger than the photo makes small subjects, which salient-object data lacks.
    size = rng.uniform(0.68, 1.0, 2) if rng.random() < 0.8 else rng.uniform(1.0, 1.4) * rng.uniform(0.9, 1.1, 2)
    corner = rng.random(2) * (1 - size)
    return _flip(Sample(*_cut(photo, np.r_[corner, corner + size], PHOTO_SIDE, PHOTO_SIDE)), rng)


def crowd_sample(portraits: Sequence[LabelledPhoto], rng: np.random.Generator) -> Sample:
    """A mosaic of faces as small as those of a group photo."""
    rows, columns = rng.choice([2, 3]), rng.choice([2, 3, 4])
    width, height = PHOTO_SIDE // columns, PHOTO_SIDE // rows
    tiles = []
    for index in rng.integers(len(portraits), size=rows * columns):
        photo = portraits[index]
        assert photo.faces is not None
        face = rng.choice(photo.faces)
        magnified = np.exp(rng.uniform(np.log(11), np.log(34))) / (face[3] - face[1])
        squeeze = rng.uniform(0.6, 1.2) * photo.pixels.shape[1] / photo.pixels.shape[0]
        size = np.minimum([width / (magnified * squeeze), height / magnified], 1)
        corner = np.clip((face[:2] + face[2:]) / 2 - size * rng.uniform(0.15, 0.85, 2), 0, 1 - size)
        tiles.append(_cut(photo, np.r_[corner, corner + size], width, height))
    grid = [tiles[row * columns : (row + 1) * columns] for row in range(rows)]
    pixels = np.vstack([np.hstack([tile[0] for tile in row]) for row in grid])
    maps = np.block([[tile[1] for tile in row] for row in grid])
    return _flip(Sample(pixels, maps, np.isin(MAPS, ("face", "head"))), rng)


def recoloured(sample: Sample, rng: np.random.Generator) -> Sample:
    saturation = 0.0 if rng.random() < 0.12 else rng.uniform(0.6, 1.35)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= rng.uniform(0.5, 1.25) * rng.uniform(0.92, 1.08, (3, 1))
    return Sample(cv2.transform(sample.pixels, np.c_[mix, np.full(3, rng.uniform(-20, 20))]), sample.maps, sample.known)


def _cut(photo: LabelledPhoto, box: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels, maps and known flags of a box given in shares, which may reach past the photo."""
    stride = PHOTO_SIDE // MAP_SIDE
    columns, rows = width // stride, height // stride

    def window(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        h, w = picture.shape[:2]
        x0, y0, x1, y1 = np.round(box * [w, h, w, h]).astype(int)
        inside = picture[max(y0, 0) : max(y1, y0 + 1), max(x0, 0) : max(x1, x0 + 1)]
        margins = max(-y0, 0), max(y1 - h, 0), max(-x0, 0), max(x1 - w, 0)
        return cv2.resize(
            cv2.copyMakeBorder(inside, *margins, cv2.BORDER_REPLICATE), size, interpolation=cv2.INTER_AREA
        )

    def covered(boxes: np.ndarray) -> np.ndarray:
        cells = (boxes - np.tile(box[:2], 2)) / np.tile(box[2:] - box[:2], 2) * [columns, rows, columns, rows]
        x, y = np.arange(columns), np.arange(rows)
        across = np.clip(np.minimum(cells[:, 2:3], x + 1) - np.maximum(cells[:, 0:1], x), 0, 1)
        down = np.clip(np.minimum(cells[:, 3:4], y + 1) - np.maximum(cells[:, 1:2], y), 0, 1)
        return np.minimum(down.T @ across, 1)

    labels = {}
    if photo.subject is not None:
        labels["subject"] = window(photo.subject, (columns, rows)) / 255
    if photo.gaze is not None:
        labels["gaze"] = window(photo.gaze, (columns, rows)) / max(photo.gaze.max(), 1)
    if photo.faces is not None:
        labels["face"] = covered(photo.faces)
        labels["head"] = covered(photo.faces + HEAD_ROOM * np.tile(photo.faces[:, 2:] - photo.faces[:, :2], 2))
    maps = np.array([labels.get(name, np.zeros((rows, columns))) for name in MAPS], np.float32)
    return window(photo.pixels, (width, height)), maps, np.isin(MAPS, list(labels))


def _flip(sample: Sample, rng: np.random.Generator) -> Sample:
    return Sample(cv2.flip(sample.pixels, 1), sample.maps[..., ::-1], sample.known) if rng.random() < 0.5 else sample
