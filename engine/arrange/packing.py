"""Packs whole photos: tightly, with even gaps, and with what is left over as one margin around them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collage_engine import _native
from collage_engine.arrange import shelves
from collage_engine.arrange.poses import upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.targets import sizes_matter
from collage_engine.layout import geometry

SAME_SHAPE = 0.01  # in the log of the aspect
SAME_SIZE = 1e-3  # of a height
EMPTY_PLACES = 0.15  # how much a contact sheet minds them: the power of the share of its places that are filled
LEAST_SIDE = 1e-8

# Whole photos cannot meet a wished size exactly. They aim for it less firmly, and what the wish forbids is passed over.
FIRMNESS = 6.0
RAGGEDNESS = 2.5  # blank between the photos counts this many times more
TREES = 3
MOST_TO_ENUMERATE = 4  # the search tries every tree of this many photos, so a second would find the same
CHAINS_A_TREE = 4
CARDS_PRICED = 100  # of each kind of packing, those that fill the most are priced, up to this many cards
LEAST_PRICED = 2
EFFORT_FOR_SIZES = 4  # few packings have the sizes that a caller asked for, so this many times more are tried


def pack(problem: Problem, threads: int) -> np.ndarray:
    """[N, 4]: a box of each photo's own shape."""
    cells = problem.given_cells(_native.GridSearch(problem.native)) if problem.keeps_places else None
    if cells is not None:
        return _fitted_in(cells, problem)
    has_firm_sizes = sizes_matter(problem.targets)
    if not has_firm_sizes and np.ptp(np.log(problem.aspects)) < SAME_SHAPE:
        return _contact_sheet(problem)

    targets = problem.targets.copy()
    targets["wish"]["firmness"] = targets["wish"]["firmness"].clip(max=FIRMNESS)
    lenient = replace(problem, targets=targets)
    most = max(CARDS_PRICED // len(targets), LEAST_PRICED) * (EFFORT_FOR_SIZES if has_firm_sizes else 1)
    packings = np.concatenate([_fullest(kind, most) for kind in _kinds_of_packing(lenient, has_firm_sizes, threads)])
    ranked = packings[_costs(lenient, packings).argsort(kind="stable")]
    allowed = (boxes for boxes in ranked if not problem.violation(upright_poses(boxes, problem.aspects)))
    return next(allowed, ranked[0])


def _kinds_of_packing(problem: Problem, has_firm_sizes: bool, threads: int) -> Iterator[np.ndarray]:
    """Several packings [K, N, 4] of each kind."""
    look, aspects = problem.look, problem.aspects
    count = len(aspects)
    rng = np.random.default_rng(problem.seed)
    # Photos of one size come out at one size, unless the caller asked for other sizes.
    twins = np.arange(count) if has_firm_sizes else _first_of_same_size(problem)

    wishes = problem.targets["wish"]
    areas = np.exp(wishes["log_area"].clip(wishes["least_log_area"], wishes["most_log_area"]).astype(float))
    heights = np.sqrt(areas / aspects)
    level = np.ones(count)
    if problem.keeps_places:
        rows = shelves.in_order(np.arange(count), heights, aspects, look, rng)
    else:
        rows = shelves.by_height(heights, aspects, look, rng)
        yield shelves.justified(shelves.balanced(aspects, look, rng), level, twins, aspects, look)
    yield shelves.justified(rows, level, twins, aspects, look)
    if has_firm_sizes:
        # Rows with uneven tops come nearer to the sizes. The second kind has uneven ends too, and is always exact.
        yield shelves.justified(rows, heights, twins, aspects, look)
        yield shelves.justified(rows, heights, np.zeros(count, int), aspects, look)
    if problem.keeps_places:
        return
    if count <= _native.MOST_WHOLE_PHOTOS:
        searches = TREES * (EFFORT_FOR_SIZES if has_firm_sizes else 1)
        yield _trees(problem, twins, searches if count > MOST_TO_ENUMERATE else 1, threads)
    elif has_firm_sizes:
        yield shelves.stacked(heights, aspects, look, rng)


def _first_of_same_size(problem: Problem) -> np.ndarray:
    """[N]: for each photo, the index of the first one with its size in pixels."""
    sizes = [photo.size for photo in problem.photos]
    return np.array([sizes.index(size) for size in sizes])


def _trees(problem: Problem, twins: np.ndarray, searches: int, threads: int) -> np.ndarray:
    search = _native.GridSearch(problem.native)
    seeds = np.random.default_rng(problem.seed).integers(2**62, size=searches).tolist()
    with _native.Crew(threads) as crew:
        trees = _fitted_in(np.array([search.search(seed, CHAINS_A_TREE, crew=crew) for seed in seeds]), problem)
    heights = geometry.sizes(trees)[..., 1]
    return trees[(np.abs(heights - heights[:, twins]) <= SAME_SIZE * heights).all(-1)]


def _fullest(packings: np.ndarray, most: int) -> np.ndarray:
    packings = packings[(geometry.sizes(packings) > LEAST_SIDE).all((1, 2))]
    return packings[np.argsort(-geometry.areas(packings).sum(-1), kind="stable")[:most]]


def _costs(problem: Problem, packings: np.ndarray) -> np.ndarray:
    """The objective's price of each packing, with its blank apart: the wished areas are shares of what it fills."""
    count = packings.shape[1]
    canvas = math.prod(problem.look.canvas)
    filled = geometry.areas(packings).sum(-1)
    bounds = np.concatenate([packings[..., :2].min(1), packings[..., 2:].max(1)], -1)
    # The log counts a small margin by its area, and a wide one for more.
    blank = np.log(canvas / filled) + RAGGEDNESS * (geometry.areas(bounds) - filled) / canvas

    # Shrunk about the middle until they all fill the same area, the packings can be priced in one call.
    middle = geometry.for_sides(np.array(problem.look.canvas)) / 2
    shrunk = middle + (packings - middle) * np.sqrt(filled.min() / filled)[:, None, None]
    poses = upright_poses(shrunk.reshape(-1, 4), np.tile(problem.aspects, len(packings))).reshape(-1, count)
    look = replace(problem.look, coverage=filled.min() / canvas)
    objective = replace(problem.objective, blank=0.0, blank_edge=0.0, tilt=0.0, parallel=0.0)
    prices = replace(problem, look=look, objective=objective).native.price(poses)
    return prices["total"].sum(-1) + problem.objective.blank * count * blank


def _contact_sheet(problem: Problem) -> np.ndarray:
    """Photos of one shape, at one size, in the grid that shows them largest."""
    look, aspects = problem.look, problem.aspects
    count = len(aspects)
    columns = np.arange(1, count + 1)
    rows = np.ceil(count / columns)
    by_width = (look.canvas[0] - (columns + 1) * look.gap) / columns / aspects.max()
    by_height = (look.canvas[1] - (rows + 1) * look.gap) / rows
    heights = np.minimum(by_width, by_height)
    best = (heights * (count / (columns * rows)) ** EMPTY_PLACES).argmax()

    # A video's frames are read in order, as text is, and so their last row starts at the left.
    is_read = problem.keeps_places or problem.photos[0].time is not None
    places = np.arange(count) if is_read else np.random.default_rng(problem.seed).permutation(count)
    row, column = np.divmod(places, columns[best])
    in_row = columns[best] if is_read else np.bincount(row)[row]
    steps = np.stack([column - (in_row - 1) / 2, row - (rows[best] - 1) / 2], -1)
    pitch = heights[best] * np.array([aspects.max(), 1]) + look.gap
    sizes = heights[best] * np.stack([aspects, np.ones(count)], -1)
    return geometry.boxes_around(np.array(look.canvas) / 2 + steps * pitch, sizes)


def _fitted_in(cells: np.ndarray, problem: Problem) -> np.ndarray:
    """Each photo in the middle of its cell, with half a gap around it."""
    cells = cells.astype(float)
    room = np.maximum(geometry.sizes(cells) - problem.look.gap, LEAST_SIDE)
    return geometry.boxes_around(geometry.centres(cells), geometry.contained(room, problem.aspects))
