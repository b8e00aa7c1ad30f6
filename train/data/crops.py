"""People's choices between crops: FCDB as a `crops.json`, and GAICD and CPC in the folders that they come in."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from collage_engine.errors import OptionError
from collage_engine.layout.record import WHITE
from collage_engine.load.gather import PHOTO_SUFFIXES
from collage_engine.load.scale import ENOUGH_TO_SEE
from collage_engine.load.sources import FileSource

VOTES = "crops.json"
GAICD_NOTES = "annotations"
CPC_NOTES = "CollectedAnnotationsRaw"
GAICD_UNRATED = -2
OTHER_SPLITS = {"test", "val"}
CLEAR_MAJORITY = 0.8  # four voters of five
MOST_PAIRS = 64  # of one photo's rated crops

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class RatedCrops:
    """Boxes are [left, top, right, bottom] in shares."""

    path: Path
    pairs: np.ndarray  # [P, 2, 4]
    preferences: np.ndarray  # [P]: the share of people who prefer each pair's first box
    best: np.ndarray  # [4]: an editor's crop, or the best rated


class _Votes(msgspec.Struct):
    crop: Box
    pairs: list[tuple[Box, Box, int, int]]


def has_rated_crops(folder: Path) -> bool:
    return any((folder / name).exists() for name in (VOTES, GAICD_NOTES, CPC_NOTES))


def read_rated_crops(folder: Path) -> list[RatedCrops]:
    rated = _read_votes(folder) if (folder / VOTES).exists() else _read_scores(folder)
    if not rated:
        raise OptionError(f"{folder} has labels of crops, but none for a training photo in {folder / 'images'}")
    return rated


def is_clear(preferences: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(preferences, 1 - preferences) >= CLEAR_MAJORITY - 1e-6)


def careless_crop(crop: np.ndarray, importance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of a few tighter crops of the same shape, the one that keeps least of a square map of importance."""
    tries = 4
    sizes = (crop[2:] - crop[:2]) * rng.uniform(0.55, 0.8, (tries, 1))
    corners = rng.choice([0, 0.5, 1], (tries, 2), p=[0.45, 0.1, 0.45]) * (1 - sizes)
    boxes = np.hstack([corners, np.minimum(corners + sizes, 1)])
    cells = (boxes * len(importance)).round().astype(int)
    kept = [importance[top:bottom, left:right].sum() for left, top, right, bottom in cells]
    return np.asarray(boxes[np.argmin(kept)])


def _read_votes(folder: Path) -> list[RatedCrops]:
    try:
        labels = msgspec.json.decode((folder / VOTES).read_text("utf-8-sig"), type=dict[str, _Votes])
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise OptionError(f"cannot read the crops in {folder / VOTES}: {error}") from error
    rated = []
    for name, label in labels.items():
        path = folder / "images" / name
        voted = [pair for pair in label.pairs if pair[2] + pair[3] > 0]
        if not voted or not path.is_file():
            raise OptionError(f"{folder / VOTES} lists {name}, which has no votes or is not in {path.parent}")
        pairs = np.array([(first, second) for first, second, _, _ in voted])
        preferences = np.array([for_first / (for_first + for_second) for _, _, for_first, for_second in voted])
        rated.append(RatedCrops(path, pairs, preferences, np.array(label.crop)))
    return rated


def _read_scores(folder: Path) -> list[RatedCrops]:
    """GAICD has `annotations/NAME.txt`, and CPC `CollectedAnnotationsRaw/NAME.jpg.txt`, in subfolders or not."""
    is_gaicd = (folder / GAICD_NOTES).is_dir()
    notes = {note.stem: note for note in _training_files(folder / (GAICD_NOTES if is_gaicd else CPC_NOTES))}
    rated = []
    for image in _training_files(folder / "images"):
        note = notes.get(image.stem if is_gaicd else image.name)
        if note is None or image.suffix.lower() not in PHOTO_SUFFIXES:
            continue
        try:
            boxes, scores = (_gaicd if is_gaicd else _cpc)(note.read_text("utf-8-sig"))
        except (ValueError, KeyError, TypeError, IndexError) as error:
            raise OptionError(f"cannot read the crops in {note}: {error}") from error
        size = FileSource(str(image)).decode(ENOUGH_TO_SEE, WHITE).size
        boxes = np.clip(boxes / np.tile(size, 2), 0, 1)
        usable = (boxes[:, 2:] > boxes[:, :2]).all(1)
        if len(np.unique(scores[usable])) > 1:
            rated.append(_as_pairs(image, boxes[usable], scores[usable]))
    return rated


def _training_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("[!.]*")) if path.is_file() and path.parent.name not in OTHER_SPLITS]


def _as_pairs(path: Path, boxes: np.ndarray, scores: np.ndarray) -> RatedCrops:
    """A lead of one standard deviation of the photo's scores counts as one logit of preference."""
    pairs = np.array(list(itertools.combinations(range(len(boxes)), 2)))
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]]
    leads = (scores[pairs[:, 0]] - scores[pairs[:, 1]]) / scores.std()
    return RatedCrops(path, boxes[pairs], 1 / (1 + np.exp(-leads)), boxes[scores.argmax()])


def _gaicd(text: str) -> tuple[np.ndarray, np.ndarray]:
    top, left, bottom, right, scores = np.loadtxt(text.splitlines(), ndmin=2).T
    is_rated = scores != GAICD_UNRATED
    return np.stack([left, top, right, bottom], 1)[is_rated], scores[is_rated]


def _cpc(text: str) -> tuple[np.ndarray, np.ndarray]:
    content = json.loads(text)
    if isinstance(content, str):  # as distributed, the object is encoded twice
        content = json.loads(content)
    boxes = np.array(content["bboxes"], float).reshape(-1, 4)
    return boxes, np.array(content["scores"], float).reshape(-1, len(boxes)).mean(0)
