"""Random sets of photos, briefed as the engine would brief them."""

from collections.abc import Sequence

import numpy as np

from collage_engine.arrange.look import Look, look_of
from collage_engine.arrange.start.wishes import Brief, make_brief
from collage_engine.options import Options, Style
from collage_engine.train.data.folders import TrainingPhoto

COUNTS = (3, 4, 5, 6, 6, 7, 8, 8, 9, 10, 12, 15)
RATIOS = ("1:1", "16:9", "4:3", "3:4", "9:16", "3:2")
# Training photos are small, so each set is sized as if they were large for the output.
PIXELS_A_PHOTO = 200


def draw_sets(
    photos: Sequence[TrainingPhoto], batch: int, rng: np.random.Generator, style: Style = "overlay"
) -> tuple[list[Brief], Look]:
    """A batch of one count and look. A set that starts with a video's frame takes them all from that video."""
    count = min(int(rng.choice(COUNTS)), len(photos))
    look = look_of(Options(str(rng.choice(RATIOS)), style=style, gap=None if rng.random() < 0.5 else 0), count)
    briefs = []
    for _ in range(batch):
        chosen = [photos[k] for k in rng.choice(len(photos), count, replace=False)]
        if chosen[0].video:
            frames = [photo for photo in photos if photo.video == chosen[0].video]
            if len(frames) >= count:
                chosen = [frames[k] for k in rng.choice(len(frames), count, replace=False)]
        size = round(PIXELS_A_PHOTO * np.sqrt(count))
        briefs.append(make_brief([photo.analysis for photo in chosen], look, size, int(rng.integers(2**62))))
    return briefs, look
