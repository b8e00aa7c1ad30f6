"""Measures the engine's taste against people's: its crops, and its choice of photos.

    python benchmarks/taste.py crops FCDB_FOLDER
    python benchmarks/taste.py beauty OASIS_FOLDER
    python benchmarks/taste.py copies PHOTO_FOLDER
    python benchmarks/taste.py screenshots PHOTO_FOLDER SCREENSHOT_FOLDER

The first two folders are laid out as docs/training.md says.
"""

import itertools
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageFilter, ImageOps

import collage_engine

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
CLEAR_LEAD = 3  # votes, of five
SAME_AREA = 0.005
TRIMS = np.array(list(itertools.product(np.linspace(0, 0.4, 5), repeat=4)))
CANDIDATES = np.c_[TRIMS[:, :2], 1 - TRIMS[:, 2:]]
SMALLEST_CANDIDATE = 0.25  # of the photo's area
PHOTOS_A_FOLDER, CHOSEN = 9, 7


@click.group(help=__doc__)
@click.option("--models", type=FOLDER, help="A folder of exported models, in place of the shipped ones.")
@click.pass_context
def main(context: click.Context, models: Path | None) -> None:
    context.obj = collage_engine.Engine(models=models)


@main.command()
@click.argument("folder", type=FOLDER)
@click.pass_obj
def crops(engine: collage_engine.Engine, folder: Path) -> None:
    """Agreement with clear votes between two crops, and overlap with an editor's crop."""
    candidates = CANDIDATES[area(CANDIDATES) >= SMALLEST_CANDIDATE]
    figures = defaultdict(list)
    for name, label in json.loads((folder / "crops.json").read_text("utf-8-sig")).items():
        path = folder / "images" / name
        edited = np.array(label["crop"])
        clear = [pair for pair in label["pairs"] if abs(pair[2] - pair[3]) >= CLEAR_LEAD]
        pairs = np.array([(a, b) if for_a > for_b else (b, a) for a, b, for_a, for_b in clear]).reshape(-1, 2, 4)
        scores = engine.score_crops(path, np.r_[candidates, pairs.reshape(-1, 4)])
        winners, losers = scores[len(candidates) :].reshape(-1, 2).T
        agrees = (np.sign(winners - losers) + 1) / 2
        figures["clear pairs"] += list(agrees)
        figures["equal-size pairs"] += list(agrees[np.ptp(area(pairs), axis=1) < SAME_AREA])
        figures["IoU, any shape"].append(iou(candidates[scores[: len(candidates)].argmax()], edited))
        figures["IoU, the editor's shape"].append(iou(shown_box(engine, path, edited), edited))
    report(figures)


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--fold", default=0, help="The fifth of the themes that the networks did not see.")
@click.pass_obj
def beauty(engine: collage_engine.Engine, folder: Path, fold: int) -> None:
    """Rank correlation of the quality score with people's ratings. Needs the train extra."""
    from collage_engine.train.data.ratings import rank_correlation, read_ratings

    photos = [photo for photo in read_ratings(folder) if photo.fold == fold]
    scores = np.array([engine.load([photo.pixels]).photos[0].analysis.quality for photo in photos])
    correlation = rank_correlation(scores, np.array([photo.rating for photo in photos]))
    print(f"rank correlation {correlation:.3f} of {len(photos)}")


@main.command()
@click.argument("folder", type=FOLDER)
@click.pass_obj
def copies(engine: collage_engine.Engine, folder: Path) -> None:
    """How often `count=1` takes a photo and not its worse copy. The copy comes first, so a tie is a loss."""
    figures = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "copy.jpg"
        for path in photos_in(folder):
            with Image.open(path) as file:
                photo = ImageOps.exif_transpose(file).convert("RGB")
            for kind, (change, quality) in COPIES.items():
                change(photo).save(copy, quality=quality)
                figures[kind].append(chosen(engine, [copy, path], 1) == {1})
    report({**figures, "all": list(itertools.chain(*figures.values()))})


@main.command()
@click.argument("photos", type=FOLDER)
@click.argument("screenshots", type=FOLDER)
@click.pass_obj
def screenshots(engine: collage_engine.Engine, photos: Path, screenshots: Path) -> None:
    """How often a screenshot, in a folder of nine, is among the best seven."""
    paths = photos_in(photos)
    rng = np.random.default_rng(0)
    is_chosen = []
    for screenshot in photos_in(screenshots):
        others = [paths[index] for index in rng.choice(len(paths), PHOTOS_A_FOLDER - 1, replace=False)]
        is_chosen.append(0 in chosen(engine, [screenshot, *others], CHOSEN))
    report({"screenshot chosen": is_chosen})


def noisy(photo: Image.Image) -> Image.Image:
    grain = np.random.default_rng(0).standard_normal((photo.height, photo.width, 3), np.float32)
    return Image.fromarray((np.asarray(photo) + 12 * grain).clip(0, 255).astype(np.uint8))


# Each copy's change, and its JPEG quality.
COPIES: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "half size, quality 30": (lambda photo: photo.reduce(2), 30),
    "half size": (lambda photo: photo.reduce(2), 90),
    "quality 30": (lambda photo: photo, 30),
    "halved and enlarged": (lambda photo: photo.reduce(2).resize(photo.size), 90),
    "blurred": (lambda photo: photo.filter(ImageFilter.GaussianBlur(1.5)), 90),
    "noisy": (noisy, 90),
}


def chosen(engine: collage_engine.Engine, paths: Sequence[Path], count: int) -> set[int]:
    collage = engine.generate(paths, size=320, style="tiles", steps=0, count=count)
    return {placement.index for placement in collage.placements}


def shown_box(engine: collage_engine.Engine, path: Path, edited: np.ndarray) -> np.ndarray:
    """What `generate` shows of the photo at the shape of the editor's crop."""
    with Image.open(path) as photo:
        size = np.array(photo.size)
    width, height = (edited[2:] - edited[:2]) * size
    collage = engine.generate([path], width / height, size=320, style="tiles", gap=0)
    matrix = np.array(collage.placements[0].matrix)
    page = np.array([(0, 0), collage.image.shape[1::-1]])
    return ((page - matrix[:, 2]) / np.diag(matrix) / size).ravel().clip(0, 1)


def area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1)


def iou(first: np.ndarray, second: np.ndarray) -> float:
    both = area(np.r_[np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])])
    return float(both / (area(first) + area(second) - both))


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp"))


def report(figures: dict[str, list]) -> None:
    for name, values in figures.items():
        print(f"{name:26} {np.mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    main()
