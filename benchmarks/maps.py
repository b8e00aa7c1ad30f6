"""How much the subject network's maps miss, and how often they fire on nothing, on held-out training photos.

    python benchmarks/maps.py labelled/* [--checkpoints run]

The folders are those that `python -m collage_engine.train.labelling` writes.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from collage_engine.runtime.shapes import MAP_SIDE, MAPS, PHOTO_SIDE
from collage_engine.train.data import boxes as labels
from collage_engine.train.data.folders import is_held_out, photo_paths, read_photo
from collage_engine.train.data.labelled import PICTURE_FOLDERS, squared
from collage_engine.train.frozen import load_trained

LEVELS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85)
LARGE_FACE, SMALL_FACE, LARGE_PERSON, LARGE_LINE = 0.08, 0.04, 0.3, 0.05  # heights, in shares of the photo's
COVERED = 0.9  # the share of a box that must lie in marked cells


def regions(boxes: dict[str, np.ndarray]) -> dict[tuple[str, str], np.ndarray]:
    """The boxes that each map should mark, by the row's name and the map's."""

    def sure(kind: str) -> np.ndarray:
        return boxes[kind][labels.is_sure(kind, boxes[kind])]

    def of_height(found: np.ndarray, least: float, most: float = np.inf) -> np.ndarray:
        heights = found[:, 3] - found[:, 1]
        return found[(heights >= least) & (heights < most)]

    faces = labels.sure_faces(boxes)
    lines = of_height(sure("text"), LARGE_LINE)
    return {
        ("large faces", "face"): of_height(faces, LARGE_FACE),
        ("small faces", "face"): of_height(faces, SMALL_FACE, LARGE_FACE),
        ("large heads", "head"): labels.with_room(of_height(faces, LARGE_FACE)),
        ("small heads", "head"): labels.with_room(of_height(faces, SMALL_FACE, LARGE_FACE)),
        ("animals' heads", "head"): sure("animal_heads"),
        ("people", "person"): labels.upper_parts(of_height(sure("people"), LARGE_PERSON)),
        ("lines of text", "text"): lines[lines[:, 2] - lines[:, 0] > 2 * (lines[:, 3] - lines[:, 1])],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--checkpoints", type=Path, default=Path(__file__).parents[1] / "train/checkpoints")
    args = parser.parse_args()
    network = load_trained(args.checkpoints, "subject").network
    levels = np.array(LEVELS)
    rows = defaultdict(list)
    for folder in args.folders:
        files = {kind: labels.read_boxes(folder / f"{kind}.json") for kind in labels.SURE_SCORES}
        for path in photo_paths(folder):
            if not is_held_out(path.name):
                continue
            pixels = read_photo(path)
            square = torch.from_numpy(squared(pixels, PHOTO_SIDE))
            maps = dict(zip(MAPS, network(square[None])[0][0].numpy(), strict=True))
            boxes = {kind: by_photo[path.name] for kind, by_photo in files.items()}

            for (row, name), wanted in regions(boxes).items():
                for box in wanted:
                    cells = squared(labels.covered(box[None]), MAP_SIDE)
                    marked = (maps[name] >= levels[:, None, None]) * cells
                    rows[f"{row}: found"].append(marked.any((1, 2)))
                    rows[f"{row}: covered"].append(marked.sum((1, 2)) >= COVERED * cells.sum())
            for name, label in labels.labels_of(boxes, pixels.shape[1] / pixels.shape[0]).items():
                if not label.target.any() and label.known.all():
                    rows[f"{name}: false alarms"].append(maps[name].max() >= levels)
            if (file := folder / PICTURE_FOLDERS["subject"] / f"{path.stem}.png").exists():
                mask = squared(read_photo(file)[..., 0], MAP_SIDE) / 255
                marked = maps["subject"] >= levels[:, None, None]
                rows["subject: area missed"].append((~marked * mask).sum((1, 2)) / mask.sum())
                rows["subject: background marked"].append((marked * (1 - mask)).sum((1, 2)) / (1 - mask).sum())

    print(f"{'% at a level of':28} {'cases':>6}", *(f"{level:6}" for level in LEVELS))
    for row, results in sorted(rows.items()):
        print(f"{row:28} {len(results):6}", *(f"{100 * share:6.1f}" for share in np.mean(results, 0)))


if __name__ == "__main__":
    main()
