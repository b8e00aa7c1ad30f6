"""Packs whole photos: tightly, with even gaps, and with what is left over as one margin around them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collage_engine import _native
from collage_engine.arrange.poses import upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.rows import row_breaks
from collage_engine.arrange.targets import wished_areas
from collage_engine.layout import geometry

SAME_SHAPE = 0.01  # in the log of the aspect
SHUFFLES = 3
TREE_CHAINS = 8


def pack(problem: Problem, threads: int) -> np.ndarray:
    """[N, 4]: a box of each photo's own shape."""
    look, aspects = problem.look, problem.aspects
    cells = problem.given_cells(_native.GridSearch(problem.native))
    if cells is not None:
        return _fitted_in(cells - geometry.OUTWARD * look.gap / 2, aspects)
    sizes_matter = (problem.targets["wish"]["firmness"] > 1).any()
    if not sizes_matter and np.ptp(np.log(aspects)) < SAME_SHAPE:
        return _contact_sheet(problem)
    return min(_packings(problem, sizes_matter, threads), key=lambda boxes: _cost(problem, boxes))


def _packings(problem: Problem, sizes_matter: bool, threads: int) -> Iterator[np.ndarray]:
    aspects, look = problem.aspects, problem.look
    count = len(aspects)
    rng = np.random.default_rng(problem.seed)
    heights = np.sqrt(wished_areas(problem.targets) / aspects)
    # Rows in which all photos have one height also give photos of one shape one size.
    has_twins = len(np.unique(np.round(np.log(aspects) / SAME_SHAPE))) < count

    orders = [np.arange(count)]
    if not problem.keeps_places:
        orders = [np.argsort(-heights, kind="stable"), *(rng.permutation(count) for _ in range(SHUFFLES))]
        if count <= _native.MOST_WHOLE_PHOTOS:
            cells = _native.GridSearch(problem.native).search(problem.seed, TREE_CHAINS, launch=_native.Launch(threads))
            if (geometry.sizes(cells) > look.gap).all():
                yield _fitted_in(cells - geometry.OUTWARD * look.gap / 2, aspects)
    for order in orders:
        widths = (heights * aspects)[order]
        for breaks in row_breaks(widths, widths.sum() / look.canvas[0], rng):
            rows = np.split(order, breaks)
            yield _justified_rows(problem, rows)
            if sizes_matter or has_twins:
                yield _centred_rows(problem, rows, heights)


def _cost(problem: Problem, boxes: np.ndarray) -> float:
    """The objective, with the wished areas scaled to what these boxes fill."""
    if not (geometry.sizes(boxes) > 1e-8).all():
        return math.inf
    coverage = geometry.areas(boxes).sum() / math.prod(problem.look.canvas)
    scaled = replace(problem, look=replace(problem.look, coverage=coverage))
    return float(scaled.price(upright_poses(boxes, problem.aspects))["total"].sum())


def _contact_sheet(problem: Problem) -> np.ndarray:
    """Photos of one shape, at one size, in the rows that show them largest."""
    count = len(problem.aspects)
    look, aspect = problem.look, problem.aspects.max()
    columns = np.arange(1, count + 1)
    rows = np.ceil(count / columns)
    by_width = (look.canvas[0] - (columns + 1) * look.gap) / columns / aspect
    by_height = (look.canvas[1] - (rows + 1) * look.gap) / rows
    # Of two grids that are about as good, the one with fewer empty places looks better.
    best = int(columns[(np.minimum(by_width, by_height) * (count / (columns * rows)) ** 0.1).argmax()])
    order = np.arange(count) if problem.keeps_places else np.random.default_rng(problem.seed).permutation(count)
    return _centred_rows(problem, np.split(order, range(best, count, best)), np.ones(count))


def _justified_rows(problem: Problem, rows: list[np.ndarray]) -> np.ndarray:
    """Rows of one width, each as high as that makes it."""
    look, aspects = problem.look, problem.aspects
    row_aspects = np.array([aspects[row].sum() for row in rows])
    row_gaps = np.array([(len(row) - 1) * look.gap for row in rows])
    height_for_photos = look.canvas[1] - (len(rows) + 1) * look.gap
    width_that_fits = (height_for_photos + (row_gaps / row_aspects).sum()) / (1 / row_aspects).sum()
    width = min(look.canvas[0] - 2 * look.gap, width_that_fits)
    heights = np.empty(len(aspects))
    for row, height in zip(rows, (width - row_gaps) / row_aspects, strict=True):
        heights[row] = height
    return _laid_in_rows(problem, rows, heights)


def _centred_rows(problem: Problem, rows: list[np.ndarray], heights: np.ndarray) -> np.ndarray:
    """Rows of photos whose heights keep these proportions."""
    look, widths = problem.look, heights * problem.aspects
    by_width = min((look.canvas[0] - (len(row) + 1) * look.gap) / widths[row].sum() for row in rows)
    by_height = (look.canvas[1] - (len(rows) + 1) * look.gap) / sum(heights[row].max() for row in rows)
    return _laid_in_rows(problem, rows, heights * min(by_width, by_height))


def _laid_in_rows(problem: Problem, rows: list[np.ndarray], heights: np.ndarray) -> np.ndarray:
    """Each row is centred, and its photos stand on one baseline."""
    look, widths = problem.look, heights * problem.aspects
    baselines = np.cumsum([heights[row].max() + look.gap for row in rows]) - look.gap
    baselines += (look.canvas[1] - baselines[-1]) / 2
    boxes = np.empty((len(heights), 4))
    for row, baseline in zip(rows, baselines, strict=True):
        rights = np.cumsum(widths[row] + look.gap) - look.gap
        rights += (look.canvas[0] - rights[-1]) / 2
        boxes[row] = np.stack([rights - widths[row], baseline - heights[row], rights, np.full(len(row), baseline)], -1)
    return boxes


def _fitted_in(boxes: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    boxes = boxes.astype(float)
    halves = geometry.contained(geometry.sizes(boxes), aspects) / 2
    return geometry.for_sides(geometry.centres(boxes)) + geometry.OUTWARD * geometry.for_sides(halves)
