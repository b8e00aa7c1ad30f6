"""How much of the subjects, faces, people and text each style loses, beside PhotoCollage.

    python benchmarks/quality.py SUBJECTS FACES PEOPLE TEXT

truth.py describes the folders. A maker says only where each photo lies. What shows is read from the collage's pixels,
so a wrong matrix counts as loss. A backdrop, a blurred fill and the faded part of a blend's seam all count as blank.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import peers
from truth import WHOLE, Size, Truth, draw_sets, print_table, read, read_truths

import collage_engine

# One to three photos at awkward ratios, where cropping alone cannot always keep every face.
FEW_COUNTS = (1, 2, 3)
FEW_SIZES = ((720, 1280), (1200, 630), (1000, 1000), (1500, 500))

LOSSES = ("subject lost %", "losing >10% %", "faces cut %", "heads cramped %", "people cut %", "text cut %")
FEW_FIGURES = ("faces cut %", "blank %")
COLUMNS = (*LOSSES, "blank %", "subject size", "smallest photo", "mean tilt", *(f"few: {n}" for n in FEW_FIGURES))

COLOUR_TOLERANCE = 8  # levels
LEAST_MATCH = 0.25  # the share of the pixels around a point that must fit a photo for it to show there

Maker = Callable[[Sequence[Path], Size], tuple[np.ndarray, list[np.ndarray]]]


def engine(paths: Sequence[Path], size: Size, **options: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    collage = collage_engine.generate(paths, size=size, **options)
    return collage.image, [placement.matrix for placement in collage.placements]


def photocollage(paths: Sequence[Path], size: Size) -> tuple[np.ndarray, list[np.ndarray]]:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.bmp")
        matrices = peers.photocollage(paths, size, page)
        return read(page), matrices


def warp(pixels: np.ndarray, matrix: np.ndarray, size: Sequence[int], border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Our matrices map pixel corners, and OpenCV's map pixel centres."""
    centred = np.c_[matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(1) / 2 - 0.5]
    return cv2.warpAffine(pixels, centred, size, borderMode=border)


def find_owners(picture: np.ndarray, photos: Sequence[np.ndarray], matrices: Sequence[np.ndarray]) -> np.ndarray:
    """The photo that shows at each pixel, or -1: the one whose nearby colours bracket the picture's."""
    best = np.full(picture.shape[:2], LEAST_MATCH, np.float32)
    owners = np.full(picture.shape[:2], -1, np.int16)
    nearby = np.ones((5, 5), np.uint8)
    for index, (photo, matrix) in enumerate(zip(photos, matrices, strict=True)):
        footprint = warp(np.full(photo.shape[:2], 255, np.uint8), matrix, picture.shape[1::-1]) > 60
        x, y, width, height = cv2.boundingRect(footprint.view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        expected = warp(photo, matrix - [[0, 0, x], [0, 0, y]], (width, height), cv2.BORDER_REPLICATE)
        too_dark = cv2.subtract(cv2.erode(expected, nearby), picture[box])
        too_light = cv2.subtract(picture[box], cv2.dilate(expected, nearby))
        fits = cv2.inRange(cv2.max(too_dark, too_light), (0, 0, 0), (COLOUR_TOLERANCE,) * 3) > 0
        # Where two photos both fit, as sky over sky does, the closer one wins.
        error = cv2.cvtColor(cv2.absdiff(expected, picture[box]), cv2.COLOR_RGB2GRAY).astype(np.float32)
        match = cv2.blur((fits & footprint[box]) - error / 2000, (9, 9)) * footprint[box]
        owners[box][match > best[box]] = index
        best[box] = np.maximum(best[box], match)
    return owners


def shown_pixels(is_own: np.ndarray, matrix: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Which of a photo's own pixels show. A seam's pixel counts for both sides."""
    grown = cv2.dilate(np.pad(255 * is_own.view(np.uint8), 1, "edge"), np.ones((3, 3), np.uint8))
    return warp(grown, cv2.invertAffineTransform(matrix + np.array([0, 0, 1])), size) > 127


def is_cut(shown: np.ndarray, box: np.ndarray) -> bool:
    left, top, right, bottom = (box * np.tile(shown.shape[::-1], 2)).astype(int)
    return bool(shown[top : bottom + 1, left : right + 1].mean() < WHOLE)


def judge(make: Maker, truths: Sequence[Truth], size: Size) -> Iterator[tuple[str, float]]:
    """Makes one collage, and yields each figure's name with one of the values that it is the mean of."""
    picture, matrices = make([truth.path for truth in truths], size)
    photos = [read(truth.path) for truth in truths]
    owners = find_owners(picture, photos, matrices)
    equal_share = owners.size / len(photos)
    blank, *areas = np.bincount(owners.ravel() + 1, minlength=len(photos) + 1)
    yield "blank %", 100 * blank / owners.size
    yield "smallest photo", min(areas) / equal_share

    for index, (truth, photo, matrix) in enumerate(zip(truths, photos, matrices, strict=True)):
        yield "mean tilt", abs(np.degrees(np.arctan2(matrix[1, 0], matrix[0, 0])))
        shown = shown_pixels(owners == index, matrix, photo.shape[1::-1])
        for name, boxes in truth.boxes.items():
            yield from ((name, 100 * is_cut(shown, box)) for box in boxes)
        if truth.subject is not None:
            kept = shown[truth.subject].mean()
            yield "subject lost %", 100 * (1 - kept)
            yield "losing >10% %", 100 * (kept < WHOLE)
            # 1 is the whole photo on an equal share of the canvas.
            yield "subject size", max(kept * np.linalg.det(matrix[:, :2]) * shown.size / equal_share, 0.01)


def measure(make: Maker, folders: Iterable[Sequence[Truth]], sets: int, seed: int) -> dict[str, float]:
    values = defaultdict(list)
    for truths in folders:
        for chosen, size in draw_sets(len(truths), sets, seed):
            for name, value in judge(make, [truths[k] for k in chosen], size):
                values[name].append(value)
        if any(len(truth.boxes["faces cut %"]) for truth in truths):
            for chosen, size in draw_sets(len(truths), sets, seed, FEW_COUNTS, FEW_SIZES):
                for name, value in judge(make, [truths[k] for k in chosen], size):
                    values[f"few: {name}"].append(value)
    return {
        name: np.exp(np.log(own).mean()) if name == "subject size" else np.mean(own) for name, own in values.items()
    }


def main() -> None:
    makers: dict[str, Maker] = {
        "overlay": partial(engine, gap=0),
        "overlay, framed": engine,
        "overlay, steps=0": partial(engine, gap=0, steps=0),
        "tiles": partial(engine, style="tiles", gap=0),
        "prints": partial(engine, style="prints", gap=0),
        "blend": partial(engine, style="blend"),
    }
    if peers.HAS_PHOTOCOLLAGE:
        makers["PhotoCollage"] = photocollage
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sets", type=int, default=70, help="collages from each folder")
    parser.add_argument("--makers", nargs="+", choices=makers, default=list(makers))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    folders = [read_truths(folder) for folder in args.folders]
    rows = {}
    for name in args.makers:
        figures = measure(makers[name], folders, args.sets, args.seed)
        rows[name] = {figure: f"{value:.2f}" for figure, value in figures.items()}
    print_table("maker", rows, COLUMNS)


if __name__ == "__main__":
    main()
