"""What each photo asks of the layout: a size, a shape and a place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.analyse.analysis import Analysis
from collage_engine.analyse.importance import ASPECT, Importance, best_crops, focus_map, weigh
from collage_engine.arrange.look import Look
from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAP_SIDE

# A wish's columns, as in csrc/grid.h.
LOG_ASPECT, LOG_AREA, LEAST_LOG_AREA, MOST_LOG_AREA, CENTRE_PULL, COLOUR, CROP_COSTS = (
    0,
    1,
    2,
    3,
    4,
    slice(5, 8),
    slice(8, None),
)

SMALLEST_SHARE = 0.69  # of the area wished for
HERO_LEAD = 1.3  # a named hero's area over any other's
YIELD_TO_SIZES = 0.05  # of the crops' costs where the caller sets sizes, or they would outweigh that wish
LARGEST_ENLARGEMENT = 3.0  # past this, a photo is not zoomed into
LONGEST_WHOLE = 6.0  # past this aspect, losing part of a photo costs less and less
UNCROPPED_COST = 6.0  # for each unit of log aspect that a whole photo leaves empty

_SHAPES = (np.arange(_native.SHAPES) - _native.SHAPES // 2) * _native.SHAPE_STEP
_OPPONENT_COLOURS = np.array([[0.3, 0.59, 0.11], [0.7, -0.7, 0], [0.35, 0.35, -0.7]]).T / 255


@dataclass(frozen=True)
class Control:
    """The caller's wishes, by position among the photos used."""

    hero: int | None = None
    weights: Sequence[float] | None = None
    focus: Sequence[np.ndarray | None] | None = None
    keep_order: bool = False


@dataclass(frozen=True)
class Brief:
    """All that laying out one collage needs to know."""

    photos: Sequence[Analysis]
    importance: Importance
    wishes: np.ndarray  # [N, 49]
    pinned: np.ndarray  # [N]: has a focus box, so stays upright and uncovered
    control: Control
    seed: int


def make_brief(photos: Sequence[Analysis], look: Look, size: int, seed: int, control: Control | None = None) -> Brief:
    control, count, seed = control or Control(), len(photos), seed % 2**64
    sizes = np.array([photo.size for photo in photos], float)
    aspects, canvas_area = sizes[:, 0] / sizes[:, 1], math.prod(look.canvas)
    # How many equal shares of the output each photo's pixels would fill.
    resolutions = sizes.prod(1) / (canvas_area * size**2 / count)
    boxes = control.focus or [None] * count
    pinned = np.array([box is not None for box in boxes])
    focus = np.array([np.zeros((MAP_SIDE, MAP_SIDE)) if box is None else focus_map(box) for box in boxes])
    least_zooms = 1 / (LARGEST_ENLARGEMENT * np.sqrt(resolutions)) if count > 1 else np.ones(1)
    importance = weigh(np.array([photo.maps for photo in photos]), aspects, least_zooms, focus)

    merits = np.array([photo.quality for photo in photos]) + 0.8 * np.log1p(np.minimum(importance.people, 6))
    merits += 0.25 * np.random.default_rng(seed).standard_normal(count)  # so that "try again" can feature another
    # A photo with far fewer pixels than its place and than the others asks for less.
    coarseness = np.clip(resolutions / min(np.sort(resolutions)[count // 2], 0.5), 0.15, 1)
    hero = int(np.argmax(merits + 3 * np.log(coarseness))) if control.hero is None else control.hero
    shares, hero = _shares(merits, coarseness, hero, control)

    wishes = np.zeros((count, 8 + _native.SHAPES), np.float32)
    wishes[:, LOG_ASPECT] = np.log(aspects)
    wishes[:, LOG_AREA] = np.log(shares * canvas_area)
    tolerance = math.log(0.85 if control.weights else SMALLEST_SHARE)
    wishes[:, LEAST_LOG_AREA] = wishes[:, LOG_AREA] + tolerance
    wishes[:, MOST_LOG_AREA] = wishes[:, LOG_AREA] - tolerance * (1 if control.weights else 1.6 * coarseness)
    if control.hero is not None and count > 1:
        runner_up = np.delete(wishes[:, LOG_AREA], hero).max()
        lead = wishes[hero, LOG_AREA] - runner_up
        wishes[:, MOST_LOG_AREA] = np.minimum(wishes[:, MOST_LOG_AREA], runner_up + 0.15 * lead)
        wishes[hero, [LEAST_LOG_AREA, MOST_LOG_AREA]] = runner_up + 0.85 * lead, 0
    wishes[hero, CENTRE_PULL] = 1.5
    wishes[:, COLOUR] = np.array([photo.signature for photo in photos]).mean((1, 2)) @ _OPPONENT_COLOURS
    wishes[:, CROP_COSTS] = _crop_costs(importance.profiles) if look.crop else UNCROPPED_COST * np.abs(_SHAPES)
    if look.crop:  # a very long photo would shrink to a line to stay whole
        wishes[~pinned, CROP_COSTS] *= np.minimum(LONGEST_WHOLE / np.maximum(aspects, 1 / aspects), 1)[~pinned, None]
    if look.crop and pinned.any():  # gutters and overlaps change a cell's shape, so a focus box needs a step's slack
        nearby = np.pad(wishes[pinned, CROP_COSTS], ((0, 0), (1, 1)), "edge")
        wishes[pinned, CROP_COSTS] = np.maximum(nearby[:, :-2], nearby[:, 2:])
    if control.hero is not None or control.weights:
        wishes[~pinned, CROP_COSTS] *= YIELD_TO_SIZES
    return Brief(photos, importance, wishes, pinned, control, seed)


def _shares(merits: np.ndarray, coarseness: np.ndarray, hero: int, control: Control) -> tuple[np.ndarray, int]:
    """Each photo's share of the canvas, and the photo that goes to the centre."""
    count = len(merits)
    if control.weights:
        weights = np.array(control.weights)
        if weights.max() > 100 * weights.min():
            raise OptionError("the largest weight may be at most 100 times the smallest")
        if control.hero is not None and weights[hero] < weights.max():
            raise OptionError("the hero must be the largest photo, but another has a larger weight")
        hero = int(weights.argmax()) if control.hero is None else hero
    else:
        weights = np.exp(0.1 * np.clip(merits - merits.mean(), -1.2, 1.5)) * np.sqrt(coarseness)
        if count > 2:
            weights[hero] = min(1.3 + 0.1 * count, 3.5)
    if control.hero is not None and count > 1:
        lead = HERO_LEAD**2 if control.weights else max(HERO_LEAD**3, min(1.5 + 0.1 * count, 4))
        weights[hero] = max(weights[hero], lead * np.delete(weights, hero).max())
    return weights / weights.sum(), hero


def _crop_costs(profiles: np.ndarray) -> np.ndarray:
    aspects = profiles[:, ASPECT, None] * np.exp(_SHAPES)
    return best_crops(np.repeat(profiles, len(_SHAPES), 0), aspects)[..., 4]
