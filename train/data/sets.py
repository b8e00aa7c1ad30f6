"""Random sets of photos, posed as the engine would pose them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collage_engine.analyse.album import Photo
from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.request import Request, make_request
from collage_engine.load.sources import UnreadableSource
from collage_engine.options import Options, Style
from collage_engine.train.data.folders import TrainingPhoto

COUNTS = (2, 3, 4, 5, 6, 6, 7, 8, 8, 9, 10, 12, 15)
RATIOS = ("1:1", "16:9", "4:3", "3:4", "9:16", "3:2")
ENLARGED = 4  # training photos are small, and would never be zoomed into
SHAPE_COUNT = 12  # prints make a shape at times, from this many on


def draw_count(photos: Sequence[TrainingPhoto], rng: np.random.Generator) -> int:
    return min(int(rng.choice(COUNTS)), len(photos))


def draw_set(photos: Sequence[TrainingPhoto], count: int, rng: np.random.Generator) -> list[TrainingPhoto]:
    """A set that starts with a video's frame takes them all from that video."""
    chosen = [photos[k] for k in rng.choice(len(photos), count, replace=False)]
    frames = [photo for photo in photos if photo.video == chosen[0].video] if chosen[0].video else []
    return [frames[k] for k in rng.choice(len(frames), count, replace=False)] if len(frames) >= count else chosen


def draw_request(chosen: Sequence[TrainingPhoto], style: Style, rng: np.random.Generator) -> Request:
    """At a random ratio, with or without frames, and at times with a hero."""
    has_shape = style == "prints" and len(chosen) >= SHAPE_COUNT and rng.random() < 0.5
    options = Options(
        str(rng.choice(RATIOS)),
        style=style,
        gap=None if rng.random() < 0.6 else 0,
        hero=0 if rng.random() < 0.1 else None,
        shape="heart" if has_shape else None,
        seed=int(rng.integers(2**62)),
    )
    photos = []
    for index, photo in enumerate(chosen):
        width, height = photo.analysis.size
        analysis = replace(photo.analysis, size=(ENLARGED * width, ENLARGED * height))
        photos.append(Photo(index, UnreadableSource("a training photo", "it is not drawn"), photo.decoded, analysis))
    return make_request(photos, len(photos), options, options.page)


def starting_cards(
    photos: Sequence[TrainingPhoto], count: int, rng: np.random.Generator
) -> list[tuple[list[TrainingPhoto], np.ndarray, tuple[float, float]]]:
    """That many first layouts of overlays and tiles: each one's photos, its rasterizer's cards, and its canvas."""
    layouts = []
    for _ in range(count):
        chosen = draw_set(photos, max(draw_count(photos, rng), 3), rng)
        request = draw_request(chosen, "overlay" if rng.random() < 0.75 else "tiles", rng)
        problem = request.problem
        cards = cards_of(request.style.start(problem, 1).poses, problem.aspects)
        cards["crop"] = cards["crop"].clip(0, 1)
        layouts.append((chosen, cards, problem.look.canvas))
    return layouts
