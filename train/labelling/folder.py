"""Writes a labelled twin of a folder of photos. The folder itself is only read."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from collage_engine.errors import OptionError
from collage_engine.runtime.files import write_atomically
from collage_engine.train.data.boxes import NO_BOXES, SURE_SCORES, is_sure, read_boxes
from collage_engine.train.data.folders import photo_paths, read_photo

LARGE_ANIMAL = 0.04  # of the photo's area. The heads of smaller ones are not found.


class Detectors(NamedTuple):
    faces: Callable[[np.ndarray], np.ndarray]
    text: Callable[[np.ndarray], np.ndarray]
    bodies: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # the people, and the animals
    animal_heads: Callable[[np.ndarray], np.ndarray]


def label_folder(folder: Path, twin: Path, detectors: Detectors, most: int) -> None:
    """Boxes that the folder has already are kept, and the detectors' are added to them."""
    paths = photo_paths(folder)
    if not paths:
        raise OptionError(f"{folder} has no photos")
    if twin.exists():
        raise OptionError(f"{twin} exists already: delete it, or choose another output")
    given = {kind: read_boxes(path) for kind in SURE_SCORES if (path := folder / f"{kind}.json").exists()}
    # A folder's own boxes of people are taken as complete, and as better than the detector's.
    searched = set() if "people" in given else set(paths[:: math.ceil(len(paths) / most)])

    files: dict[str, dict[str, list[list[float]] | None]] = {kind: {} for kind in SURE_SCORES}
    for path in tqdm(paths, folder.name, leave=False, disable=None):
        found = _detect(read_photo(path), detectors, bodies_too=path in searched)
        for kind, entries in files.items():
            boxes = np.vstack([given.get(kind, {}).get(path.name, NO_BOXES), found.get(kind, NO_BOXES)])
            is_labelled = kind in found or kind in given or "people" in given or kind == "animal_heads"
            entries[path.name] = boxes.round(4).tolist() if is_labelled else None

    twin.mkdir(parents=True)
    for kind, entries in files.items():
        write_atomically(twin / f"{kind}.json", json.dumps(entries).encode())
    for path in folder.resolve().iterdir():
        if not (twin / path.name).exists():
            (twin / path.name).symlink_to(path)


def _detect(pixels: np.ndarray, detectors: Detectors, *, bodies_too: bool) -> dict[str, np.ndarray]:
    found = {"faces": detectors.faces(pixels), "text": detectors.text(pixels)}
    if bodies_too:
        found["people"], found["animals"] = detectors.bodies(pixels)
        if has_large_animal(found["animals"]):
            found["animal_heads"] = detectors.animal_heads(pixels)
    return found


def has_large_animal(animals: np.ndarray) -> bool:
    areas = (animals[:, 2:4] - animals[:, :2]).prod(1)
    return bool((is_sure("animals", animals) & (areas >= LARGE_ANIMAL)).any())
