"""People's ratings of crops: the GAICD and CPC datasets, in the folders that they come in."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from collage_engine.errors import OptionError
from collage_engine.layout.record import WHITE
from collage_engine.load.gather import PHOTO_SUFFIXES
from collage_engine.load.scale import ENOUGH_TO_SEE
from collage_engine.load.sources import FileSource

GAICD_UNRATED = -2


@dataclass(frozen=True)
class RatedCrops:
    pixels: np.ndarray
    boxes: np.ndarray  # [K, 4] in shares
    scores: np.ndarray  # [K]


def has_rated_crops(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in ("annotations", "CollectedAnnotationsRaw"))


def read_rated_crops(folder: Path) -> list[RatedCrops]:
    """GAICD has `annotations/NAME.txt`, and CPC `CollectedAnnotationsRaw/NAME.jpg.txt`. Test splits are left out."""
    is_gaicd = (folder / "annotations").is_dir()
    notes = folder / ("annotations" if is_gaicd else "CollectedAnnotationsRaw")
    rated = []
    for image in sorted((folder / "images").rglob("[!.]*")):
        note = notes / f"{image.stem if is_gaicd else image.name}.txt"
        if image.suffix.lower() not in PHOTO_SUFFIXES or image.parent.name in ("test", "val") or not note.exists():
            continue
        try:
            boxes, scores = (_gaicd if is_gaicd else _cpc)(note.read_text("utf-8-sig"))
        except (ValueError, KeyError, TypeError, IndexError) as error:
            raise OptionError(f"cannot read the crops in {note}: {error}") from error
        photo = FileSource(str(image)).decode(ENOUGH_TO_SEE, WHITE)
        boxes = np.clip(boxes / np.tile(photo.size, 2), 0, 1)
        usable = (boxes[:, 2:] > boxes[:, :2]).all(1)
        if len(np.unique(scores[usable])) > 1:
            rated.append(RatedCrops(photo.pixels, boxes[usable], scores[usable]))
    return rated


def _gaicd(text: str) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(text.splitlines(), ndmin=2)
    rows = rows[rows[:, 4] != GAICD_UNRATED]
    return rows[:, [1, 0, 3, 2]], rows[:, 4]


def _cpc(text: str) -> tuple[np.ndarray, np.ndarray]:
    content = json.loads(text)
    if isinstance(content, str):  # as distributed, the object is encoded twice
        content = json.loads(content)
    boxes = np.array(content["bboxes"], float).reshape(-1, 4)
    return boxes, np.array(content["scores"], float).reshape(-1, len(boxes)).mean(0)
