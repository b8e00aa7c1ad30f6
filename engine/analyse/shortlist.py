"""Cutting a camera roll down to a shortlist, by its thumbnails alone."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from collage_engine.analyse.analysis import analyse, squeeze
from collage_engine.analyse.choose import SHARPNESS_MERIT, THUMBNAIL_SIDE, Candidate, candidate_of, choose, sharpness
from collage_engine.load.decode import Decoded
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores

SHORTLIST_A_PHOTO = 3  # for each photo wanted
LEAST_SHORTLIST = 48
WORTH_A_SHORTLIST = 4  # times as many photos as it would hold

BATCH = 400  # neighbouring photos whose thumbnails are held at once
# The networks take longer than all the rest. They see this share of a roll, but at least this many photos.
SEEN_SHARE = 0.25
LEAST_SEEN = 500
SHARPNESS_SIDE = 112  # no more than a thumbnail has


class Glance(NamedTuple):
    """What can be known of a photo without decoding it or running a network."""

    thumbnail: Decoded
    rough: Candidate
    taken: datetime | None


def shortlist_length(photos: int, count: int) -> int | None:
    """None for an album that is small enough to be analysed whole."""
    length = max(SHORTLIST_A_PHOTO * count, LEAST_SHORTLIST)
    return length if photos >= WORTH_A_SHORTLIST * length else None


def glance_at(source: Source, background: tuple[int, int, int], backend: Backend) -> Glance:
    thumbnail = source.thumbnail(background)
    square = squeeze(backend.upload(thumbnail.pixels), SHARPNESS_SIDE, backend)[0]
    sharp = sharpness(backend.download(square))
    pattern = backend.download(squeeze(square, THUMBNAIL_SIDE, backend)).ravel().astype(np.float32)
    pattern -= pattern.mean()
    pattern /= np.linalg.norm(pattern) + 1e-9
    width, height = thumbnail.size
    rough = Candidate(
        merit=SHARPNESS_MERIT * sharp, sharpness=sharp, pixels=width * height, embedding=pattern, thumbnail=pattern
    )
    return Glance(thumbnail, rough, source.taken)


def shortlist(
    photos: int,
    length: int,
    named: Collection[int],
    glances_of: Callable[[range], dict[int, Glance]],
    backend: Backend,
    cores: Cores,
) -> list[int]:
    """The indices of the best and most varied photos, with those `named`. `glances_of` leaves out the unreadable."""

    def best(
        indices: Sequence[int], candidates: Sequence[Candidate], taken: Sequence[datetime | None], count: int
    ) -> list[int]:
        required = [position for position, index in enumerate(indices) if index in named]
        return [indices[position] for position in choose(candidates, count, required, taken)] if indices else []

    def closer_look(glance: Glance) -> Candidate:
        return candidate_of(glance.thumbnail, analyse(glance.thumbnail, backend), backend)

    seen_share = max(SEEN_SHARE, LEAST_SEEN / photos, 2 * length / photos)
    indices: list[int] = []
    candidates: list[Candidate] = []
    taken: list[datetime | None] = []
    for start in range(0, photos, BATCH):
        glances = glances_of(range(start, min(start + BATCH, photos)))
        seen = list(glances)
        if seen_share < 1:
            rough = [glance.rough for glance in glances.values()]
            dates = [glance.taken for glance in glances.values()]
            seen = best(seen, rough, dates, math.ceil(seen_share * len(glances)))
        indices += seen
        candidates += cores.map(closer_look, [glances[index] for index in seen])
        taken += [glances[index].taken for index in seen]
    return best(indices, candidates, taken, length)
