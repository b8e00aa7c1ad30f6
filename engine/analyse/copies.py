"""Telling the original of a picture from its smaller, enlarged or more compressed copies.

An album is analysed at a small size, where copies look the same. So they are decoded again, and the quality network
sees the same spots of each, at one scale.
"""

import math
from collections.abc import Sequence

import numpy as np

from collage_engine.analyse.analysis import cut_patches, squeeze
from collage_engine.layout.record import WHITE
from collage_engine.load.decode import Decoded
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.shapes import MINIATURE_SIDE, PHOTO_SIDE

MOST_COPIES = 3
ENOUGH_TO_COMPARE = 12_000_000  # pixels; at a smaller scale, a camera photo's JPEG blocks do not show
NUDGES = ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0))  # in map cells; each gives another bag of patches
SIZE_MERIT = 0.15  # for twice the pixels, in the quality score's unit


def best_copy(copies: Sequence[Source], backend: Backend, cores: Cores) -> int:
    """The position of the best of the first few copies. The largest comes first."""
    photos = cores.map(lambda copy: copy.decode(ENOUGH_TO_COMPARE, WHITE), copies[:MOST_COPIES])
    largest = backend.upload(photos[0].pixels)
    maps, embedding, features = backend.run("subject", photos=squeeze(largest, PHOTO_SIDE, backend))
    nudged_maps = [np.roll(backend.download(maps)[0], nudge, (1, 2)) for nudge in NUDGES]

    def merit(decoded: Decoded) -> float:
        pixels = backend.upload(decoded.pixels)
        shared = {"embedding": embedding, "features": features, "miniature": squeeze(pixels, MINIATURE_SIDE, backend)}
        bags = (cut_patches(pixels, nudged, backend, largest.shape[:2]) for nudged in nudged_maps)
        qualities = [backend.download(backend.run("quality", patches=bag, **shared)[0]) for bag in bags]
        return float(np.mean(qualities)) + SIZE_MERIT * math.log2(math.prod(decoded.size))

    return int(np.argmax(cores.map(merit, photos)))
