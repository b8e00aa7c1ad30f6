"""How large each photo should be when the caller does not say."""

from dataclasses import dataclass

import numpy as np

PEOPLE_MERIT = 0.8  # for each unit of the log of one more than the faces
MOST_PEOPLE = 6
MERIT_SPREAD = 0.08  # the log of the area that one unit of merit earns
SEED_SPREAD = 0.1  # the log of the area that the seed may add or take, so that another seed gives another structure
RIVALS_WITHIN = 0.4  # of the best merit: the seed chooses the hero among these
SMALLEST_SHARE = 0.69  # of the wished area
LARGEST_SHARE = 1.8
FEW_EQUALS = 6  # up to this many photos without a hero, a difference in size would look meant
EQUAL_WITHIN = 1.18
EQUALS_EARN = 1 / 3  # of the usual differences in size
MERIT_RANGE = (-1.2, 1.5)  # around the mean; more than this earns no more
HERO_BOUNDS = (0.85, 1.5)  # of its wished area
RUNNER_UP_SHARE = 0.68  # the most that another photo may have of the hero's area

# A photo with far fewer pixels than its place and than the others asks for less, and is not featured.
ENOUGH_PIXELS = 0.5  # of an equal share of a screen-sized collage
LEAST_RESOLUTION = 0.15
RESOLUTION_MERIT = 3.0


@dataclass(frozen=True)
class Sizes:
    shares: np.ndarray  # [N], summing to 1
    least: np.ndarray  # [N]: the bounds, as multiples of each share
    most: np.ndarray
    hero: int | None
    are_equals: bool


def choose_sizes(
    qualities: np.ndarray, people: np.ndarray, pixels: np.ndarray, rng: np.random.Generator, may_feature: bool = True
) -> Sizes:
    """`pixels` is how many equal shares of a screen-sized collage each photo's pixels would fill."""
    count = len(qualities)
    merits = qualities + PEOPLE_MERIT * np.log1p(np.minimum(people, MOST_PEOPLE))
    resolution = np.clip(pixels / min(np.sort(pixels)[count // 2], ENOUGH_PIXELS), LEAST_RESOLUTION, 1)
    hero = _worthy_hero(merits + RESOLUTION_MERIT * np.log(resolution), rng) if may_feature else None

    earned = MERIT_SPREAD * np.clip(merits - merits.mean(), *MERIT_RANGE)
    earned += SEED_SPREAD * rng.uniform(-1, 1, count)
    are_equals = hero is None and count <= FEW_EQUALS
    shares = np.exp(earned * EQUALS_EARN if are_equals else earned) * np.sqrt(resolution)
    least = np.full(count, 1 / EQUAL_WITHIN if are_equals else SMALLEST_SHARE)
    most = (EQUAL_WITHIN if are_equals else LARGEST_SHARE) ** resolution
    if hero is not None:
        shares[hero] = hero_share(count)
        most = np.minimum(most, RUNNER_UP_SHARE * shares[hero] / shares)
        least[hero], most[hero] = HERO_BOUNDS
    return Sizes(shares / shares.sum(), least, most, hero, are_equals)


def hero_share(count: int) -> float:
    """In equal shares."""
    return min(1.7 + 0.07 * count, 4)


def _worthy_hero(merits: np.ndarray, rng: np.random.Generator) -> int | None:
    """A photo is featured only if it plainly leads the usual one. Among few photos the lead must be greater."""
    lead_needed = 0.5 + 5 / len(merits)
    ordered = sorted(merits.tolist())
    middle = len(ordered) // 2
    median = (ordered[middle] + ordered[-1 - middle]) / 2  # np.median would import numpy.ma, which takes 5 ms
    if len(merits) < 3 or ordered[-1] - median < lead_needed:
        return None
    return int(rng.choice(np.flatnonzero(merits >= merits.max() - RIVALS_WITHIN)))
