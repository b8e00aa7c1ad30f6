"""Photos with masks and boxes that people drew, and the sets of them that the quality benchmarks lay out.

A folder has images/, and any of masks/NAME.png, faces.json, people.json and text.json. Each JSON file maps a photo's
file name to its boxes, as [left, top, right, bottom] in shares.
"""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from collage_engine.load.gather import list_photos

SIZES = ((1200, 900), (1000, 1000), (1280, 720), (900, 1200), (720, 1280))
COUNTS = (3, 4, 6, 8, 9, 12, 15)
WHOLE = 0.9  # a box is cut if less of it shows
HEAD_AND_SHOULDERS = 0.4  # of a person's height
ROOM_AROUND_A_FACE = np.array([-0.25, -0.5, 0.25, 0])  # at each side, in the face's own width or height

Size = tuple[int, int]


@dataclass(frozen=True)
class Truth:
    path: Path
    subject: np.ndarray | None  # a mask, of any size
    boxes: dict[str, np.ndarray]  # [K, 4], by the figure that counts how many of them are cut


def read(path: Path, mode: str = "RGB") -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert(mode))


def read_truths(folder: Path) -> list[Truth]:
    files = {kind: folder / f"{kind}.json" for kind in ("faces", "people", "text")}
    labels = {kind: json.loads(file.read_bytes()) if file.exists() else {} for kind, file in files.items()}
    truths = []
    for path in list_photos(folder / "images"):
        faces, people, text = (np.array(labels[kind].get(path.name, []), float).reshape(-1, 4) for kind in files)
        heads = faces + ROOM_AROUND_A_FACE * np.tile(faces[:, 2:] - faces[:, :2], 2)
        people[:, 3] = people[:, 1] + HEAD_AND_SHOULDERS * (people[:, 3] - people[:, 1])
        boxes = {"faces cut %": faces, "heads cramped %": heads, "people cut %": people, "text cut %": text}

        mask = folder / "masks" / f"{path.stem}.png"
        subject = read(mask, "L") > 127 if mask.exists() else np.zeros((1, 1), bool)
        truths.append(
            Truth(path, subject if subject.any() else None, {name: own.clip(0, 1) for name, own in boxes.items()})
        )
    return truths


def draw_sets(
    photos: int, sets: int, seed: int, counts: Sequence[int] = COUNTS, sizes: Sequence[Size] = SIZES
) -> Iterator[tuple[list[int], Size]]:
    """Which of that many photos each collage takes, and its size in pixels."""
    rng = random.Random(seed)
    for k in range(sets):
        yield rng.sample(range(photos), min(counts[k % len(counts)], photos)), sizes[k % len(sizes)]


def print_table(first_column: str, rows: dict[str, dict[str, str]], columns: Sequence[str]) -> None:
    """In Markdown. A column that no row has is left out."""
    present = [column for column in columns if any(column in row for row in rows.values())]
    print(f"| {' | '.join([first_column, *present])} |")
    print(f"|{'---|' * (len(present) + 1)}")
    for name, row in rows.items():
        print(f"| {' | '.join([name, *(row.get(column, '') for column in present)])} |")
    print(flush=True)
