"""Photos with the labels of the subject network's maps, as squares that are ready to augment.

A folder holds `images/` and any of `masks/NAME.png`, `gaze/NAME.png` and the files of boxes that `boxes.py` reads.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAP_SIDE, MAPS
from collage_engine.train.data.boxes import LABEL_SIDE, NO_BOXES, SURE_SCORES, Label, labels_of, read_boxes
from collage_engine.train.data.folders import is_held_out, photo_paths, read_photo
from collage_engine.train.data.ratings import fold_of, has_ratings, read_table

KEPT_SIDE = 256  # larger than the network's input, since views are cut from it
KNOWN_SIDE = 2 * MAP_SIDE
PICTURE_FOLDERS = {"subject": "masks", "gaze": "gaze"}  # the maps whose labels are grey pictures


@dataclass(frozen=True)
class LabelledPhoto:
    pixels: np.ndarray  # [KEPT_SIDE, KEPT_SIDE, 3], uint8
    maps: np.ndarray  # [LABEL_SIDE, LABEL_SIDE, MAPS], uint8
    known: np.ndarray  # [KNOWN_SIDE, KNOWN_SIDE, MAPS], uint8: 255 where a map has a label
    boxes: Mapping[str, np.ndarray]  # [K, 4] as shares, for each map that was drawn from boxes
    aspect: float
    held_out: bool = False

    @property
    def faces(self) -> np.ndarray:
        return self.boxes.get("face", NO_BOXES[:, :4])

    def has_label(self, name: str) -> bool:
        return bool(self.known[..., MAPS.index(name)].any())


def labelled_photo(pixels: np.ndarray, labels: Mapping[str, Label], held_out: bool = False) -> LabelledPhoto:
    maps = np.zeros((LABEL_SIDE, LABEL_SIDE, len(MAPS)), np.uint8)
    known = np.zeros((KNOWN_SIDE, KNOWN_SIDE, len(MAPS)), np.uint8)
    for name, label in labels.items():
        maps[..., MAPS.index(name)] = np.round(255 * label.target)
        known[..., MAPS.index(name)] = np.round(255 * squared(label.known, KNOWN_SIDE))
    boxes = {name: label.boxes for name, label in labels.items() if label.boxes is not None}
    height, width = pixels.shape[:2]
    return LabelledPhoto(squared(pixels, KEPT_SIDE), maps, known, boxes, width / height, held_out)


def picture_label(grey: np.ndarray) -> Label:
    target = squared(grey, LABEL_SIDE) / max(grey.max(), 1)
    return Label(target, np.ones_like(target))


def read_labelled(folder: Path) -> list[LabelledPhoto]:
    box_files = {kind: read_boxes(path) for kind in SURE_SCORES if (path := folder / f"{kind}.json").exists()}
    # The quality network builds on this one, so the themes that it holds out must be new to both.
    ratings = read_table(folder / "ratings.csv") if has_ratings(folder) else []
    unseen = {file for file, _, theme in ratings if fold_of(theme) == 0}

    def read(path: Path) -> LabelledPhoto:
        pixels = read_photo(path)
        boxes = {kind: by_photo.get(path.name, NO_BOXES) for kind, by_photo in box_files.items()}
        labels = labels_of(boxes, aspect=pixels.shape[1] / pixels.shape[0])
        for name, subfolder in PICTURE_FOLDERS.items():
            if (file := folder / subfolder / f"{path.stem}.png").exists():
                with Image.open(file) as picture:
                    labels[name] = picture_label(np.asarray(picture.convert("L")))
        return labelled_photo(pixels, labels, is_held_out(path.name) or path.name in unseen)

    paths = photo_paths(folder)
    photos = [read(path) for path in paths]
    if not any(photo.known.any() for photo in photos):
        raise OptionError(f"{folder} has no photo with a label: it needs masks/, gaze/ or boxes such as faces.json")
    names = {path.name for path in paths}
    for kind, by_photo in box_files.items():
        if by_photo and names.isdisjoint(by_photo):
            raise OptionError(f"{folder / kind}.json names none of the folder's photos, such as {paths[0].name}")
    return photos


def squared(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
