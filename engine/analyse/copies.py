"""Telling the original of a picture from its smaller, enlarged or more compressed copies.

An album is analysed at a small size, where copies look the same. So they are decoded again, and the quality network
sees the same spots of each, at one scale.
"""

from collections.abc import Sequence

import numpy as np

from collage_engine.analyse.analysis import Analysis, cut_patches
from collage_engine.layout.record import WHITE
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend

MOST_COPIES = 3
ENOUGH_TO_COMPARE = 3_000_000  # pixels
SIZE_MERIT = 0.15  # for twice the pixels, in the quality score's unit


def best_copy(copies: Sequence[Source], analysis: Analysis, backend: Backend) -> int:
    """The position of the best of the first few copies. The largest comes first, and `analysis` is that of any."""
    scale: tuple[int, int] | None = None
    merits = []
    for copy in copies[:MOST_COPIES]:
        decoded = copy.decode(ENOUGH_TO_COMPARE, WHITE)
        scale = scale or decoded.pixels.shape[:2]
        patches = cut_patches(backend.upload(decoded.pixels), analysis.maps, backend, scale)
        quality = backend.run("quality", patches=patches, embedding=analysis.embedding[None])[0]
        merits.append(backend.download(quality)[0] + SIZE_MERIT * np.log2(decoded.size[0] * decoded.size[1]))
    return int(np.argmax(merits))
