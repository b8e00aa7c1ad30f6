"""How much of people's subject masks and face boxes a collage loses, beside PhotoCollage.

Each folder has images/, and masks/NAME.png or faces.json. A maker says only where each photo lies.
What shows is read from the collage's pixels, so a wrong matrix counts as loss.
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import peers
from PIL import Image, ImageOps

import collage_engine
from collage_engine.load.gather import list_photos

SIZES = [(1200, 900), (1000, 1000), (1280, 720), (900, 1200), (720, 1280)]
COUNTS = [3, 4, 6, 8, 9, 12, 15]

Maker = Callable[[Sequence[Path], tuple[int, int]], tuple[np.ndarray, list[np.ndarray]]]


def read(path: Path, mode: str = "RGB") -> np.ndarray:
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert(mode))


def warp(pixels: np.ndarray, matrix: np.ndarray, size: Sequence[int], border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Our matrices map pixel corners, and OpenCV's map pixel centres."""
    centred = np.c_[matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(1) / 2 - 0.5]
    return cv2.warpAffine(pixels, centred, size, borderMode=border)


def find_owners(picture: np.ndarray, photos: Sequence[np.ndarray], matrices: Sequence[np.ndarray]) -> np.ndarray:
    """The photo that shows at each pixel, or -1: the one whose nearby colours bracket the picture's."""
    best, owners, near = np.full(picture.shape[:2], 0.25), np.full(picture.shape[:2], -1), np.ones((5, 5), np.uint8)
    for index, (photo, matrix) in enumerate(zip(photos, matrices, strict=True)):
        footprint = warp(np.full(photo.shape[:2], 255, np.uint8), matrix, picture.shape[1::-1]) > 60
        x, y, width, height = cv2.boundingRect(footprint.view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        expected = warp(photo, matrix - [[0, 0, x], [0, 0, y]], (width, height), cv2.BORDER_REPLICATE)
        outside = cv2.max(
            cv2.subtract(cv2.erode(expected, near), picture[box]),
            cv2.subtract(picture[box], cv2.dilate(expected, near)),
        )
        fits = (cv2.inRange(outside, np.zeros(3), np.full(3, 8.0)) > 0) & footprint[box]
        error = cv2.cvtColor(cv2.absdiff(expected, picture[box]), cv2.COLOR_RGB2GRAY)  # breaks ties of sky over sky
        score = cv2.blur((fits - error / 2000).astype(np.float32), (9, 9)) * footprint[box]
        owners[box][score > best[box]] = index
        best[box] = np.maximum(best[box], score)
    return owners


def is_cut(shown: np.ndarray, box: Sequence[float]) -> bool:
    left, top, right, bottom = (np.clip(box, 0, 1) * np.tile(shown.shape[::-1], 2)).astype(int)
    return bool(shown[top : bottom + 1, left : right + 1].mean() < 0.9)


def measure(make: Maker, folders: Sequence[Path], sets: int, seed: int) -> dict[str, float]:
    figures = defaultdict(list)
    for folder in folders:
        pool, rng = list_photos(folder / "images"), random.Random(seed)
        faces = json.loads((folder / "faces.json").read_bytes()) if (folder / "faces.json").exists() else {}
        for k in range(sets):
            paths = rng.sample(pool, min(COUNTS[k % len(COUNTS)], len(pool)))
            picture, matrices = make(paths, SIZES[k % len(SIZES)])
            photos = [read(path) for path in paths]
            owners = find_owners(picture, photos, matrices)
            fair = owners.size / len(paths)
            figures["blank %"].append(100 * (owners < 0).mean())
            figures["smallest photo"].append(np.bincount(owners.ravel() + 1, minlength=len(paths) + 1)[1:].min() / fair)
            for index, (path, photo, matrix) in enumerate(zip(paths, photos, matrices, strict=True)):
                # A seam's own pixel counts for both sides.
                mine = cv2.dilate(
                    np.pad(255 * (owners == index).astype(np.uint8), 1, "edge"), np.ones((3, 3), np.uint8)
                )
                shown = warp(mine, cv2.invertAffineTransform(matrix + np.array([0, 0, 1])), photo.shape[1::-1]) > 127
                mask = folder / "masks" / f"{path.stem}.png"
                if mask.exists() and (subject := read(mask, "L") > 127).any():
                    kept = shown[subject].mean()
                    figures["subject lost %"].append(100 * (1 - kept))
                    figures["losing >10% %"].append(100 * (kept < 0.9))
                    figures["subject size"].append(
                        np.log(max(kept * np.linalg.det(matrix[:, :2]) * shown.size / fair, 0.01))
                    )
                for left, top, right, bottom in faces.get(path.name, []):
                    side, above = (right - left) / 4, (bottom - top) / 2
                    figures["faces cut %"].append(100 * is_cut(shown, (left, top, right, bottom)))
                    figures["heads cramped %"].append(
                        100 * is_cut(shown, (left - side, top - above, right + side, bottom))
                    )
    return {name: float(np.exp(np.mean(v)) if name == "subject size" else np.mean(v)) for name, v in figures.items()}


def engine(paths: Sequence[Path], size: tuple[int, int], **options: object) -> tuple[np.ndarray, list[np.ndarray]]:
    collage = collage_engine.generate(paths, size, size=max(size), gap=0, **options)
    return collage.image, [placement.matrix for placement in collage.placements]


def photocollage(paths: Sequence[Path], size: tuple[int, int]) -> tuple[np.ndarray, list[np.ndarray]]:
    with tempfile.TemporaryDirectory() as folder:
        matrices = peers.photocollage(paths, size, out := Path(folder, "page.bmp"))
        return read(out), matrices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sets", type=int, default=70, help="collages from each folder")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    makers: dict[str, Maker] = {
        "overlay": engine,
        "overlay, steps=0": partial(engine, steps=0),
        "tiles": partial(engine, style="tiles"),
    }
    if peers.HAS_PHOTOCOLLAGE:
        makers["PhotoCollage"] = photocollage
    for row, (name, make) in enumerate(makers.items()):
        figures = dict(sorted(measure(make, args.folders, args.sets, args.seed).items(), reverse=True))
        if not row:
            print(f"| maker | {' | '.join(figures)} |\n|{'---|' * (len(figures) + 1)}")
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in figures.values())} |", flush=True)


if __name__ == "__main__":
    main()
