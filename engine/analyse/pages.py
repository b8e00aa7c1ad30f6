"""Splits an album into the pages of a book."""

import itertools
import math
import random
from collections.abc import Sequence
from datetime import datetime

import numpy as np

# A split is priced by three costs, and the cheapest one wins.
SIZE_COST = 2.0  # times the squared log of a page's count over the count wished for it
REPEAT_COST = 0.4  # for a page with as many photos as the one before
LARGEST_PAUSE_COST = 8.0  # for a page that spans a pause; see `_pause_costs`

VARIETY = 0.45  # the count wished for a page lies this far, at most, from `per_page`
SHORTEST_PAUSE = 120  # seconds; between photos any closer there is no break
UNUSUAL_PAUSE = 3  # times the album's median


def split_pages(taken: Sequence[datetime | None], per_page: int, seed: int) -> list[range]:
    """The positions on each page. Pages break where the photographer paused, and their counts vary."""
    count = len(taken)
    if per_page == 1:
        return [range(position, position + 1) for position in range(count)]
    most = math.ceil(per_page * (1 + VARIETY))
    rng = random.Random(seed)
    # The wish changes only once in a page's length. If it changed at each photo, the search would pick its own.
    wishes = [per_page * rng.uniform(1 - VARIETY, 1 + VARIETY) for _ in range(0, count, per_page)]
    pauses_before = [0.0, *itertools.accumulate(_pause_costs(taken))]

    # For each end of a page: the cost of the best split up to there, and where its last page starts.
    costs = [0.0] + [math.inf] * count
    starts = [0] * (count + 1)
    for end in range(1, count + 1):
        for start in range(max(end - most, 0), end):
            size = end - start
            cost = costs[start] + SIZE_COST * math.log(size / wishes[start // per_page]) ** 2
            cost += pauses_before[end - 1] - pauses_before[start]
            cost += REPEAT_COST if size == start - starts[start] else 0
            if cost < costs[end]:
                costs[end] = cost
                starts[end] = start

    pages = []
    end = count
    while end:
        pages.append(range(starts[end], end))
        end = starts[end]
    return pages[::-1]


def _pause_costs(taken: Sequence[datetime | None]) -> list[float]:
    """For each two neighbours, the cost of putting them on one page: the log of how unusual their pause is."""
    pauses = [
        abs((later - earlier).total_seconds()) if earlier and later else None
        for earlier, later in itertools.pairwise(taken)
    ]
    known = [pause for pause in pauses if pause is not None]
    usual = max(UNUSUAL_PAUSE * float(np.median(known or [0])), SHORTEST_PAUSE)
    return [min(math.log(max(pause or 0, usual) / usual), LARGEST_PAUSE_COST) for pause in pauses]
