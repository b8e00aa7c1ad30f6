"""Ways to make room among whole photos, which cannot change their shapes. Each keeps the gaps even.

As in room.py, each way is a box for every card, and a `factor` of 0 removes the card.
"""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from collage_engine.arrange.edits import slicing
from collage_engine.arrange.edits.slicing import Slice
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.reopen import SAME_POSE
from collage_engine.layout import geometry

MOST_REGRAFTED = 16  # photos; among more, one uneven row hardly shows
MOVERS = 2  # the photos nearest to the edit, which may move within the tree
MOST_GROWTH = 2.0  # of the other photos' sides
HALVINGS = 20


def pushed_apart(problem: Problem, tree: Slice, boxes: np.ndarray, card: int, factor: float) -> Iterator[np.ndarray]:
    """The card gets exactly its size, and all others the largest common scale that fits. The outline may be ragged."""
    look = problem.look
    sizes = geometry.sizes(boxes)
    gap = look.gap + 2 * look.frame + look.caption_band + math.sqrt(max(factor, 1)) * sizes.mean() * math.sin(look.tilt)
    is_resized = (np.arange(len(boxes)) == card)[:, None]
    trees = [tree if factor else tree.without(card)]
    if factor > 1 and tree.parts:
        # A photo that outgrows its place may still fit beside all the others.
        rest = tree.without(card)
        trees += _beside(rest, card, [rest])

    for own in trees:
        fits, too_large = 0.0, 1.0 if factor > 1 else MOST_GROWTH
        for _ in range(HALVINGS):
            scale = (fits + too_large) / 2
            extent = slicing.extent_of(own, sizes * np.where(is_resized, math.sqrt(factor), scale), gap)
            if (extent + 2 * gap <= np.array(look.canvas) + SAME_POSE).all():
                fits = scale
            else:
                too_large = scale
        yield _laid_out(problem, own, sizes * np.where(is_resized, math.sqrt(factor), fits), gap)


def flush(problem: Problem, tree: Slice, boxes: np.ndarray, card: int, factor: float) -> Iterator[np.ndarray]:
    """Solid blocks. A tree that ends flush has no sizes to choose, so for other sizes a photo moves within it."""
    gap = problem.look.gap
    room = np.array(problem.look.canvas) - 2 * gap
    tree = tree if factor else tree.without(card)
    trees = [tree]
    if 1 < len(tree.cards) <= MOST_REGRAFTED:
        distances = np.abs(geometry.centres(boxes) - geometry.centres(boxes[card])).sum(-1)
        for mover in sorted(tree.cards, key=lambda own: distances[own])[:MOVERS]:
            rest = tree.without(mover)
            trees += _beside(rest, mover, rest.pieces())

    # Photos that have one size still have one after a removal.
    kept = list(tree.cards)
    old_sizes = geometry.sizes(boxes[kept])
    twins = np.isclose(old_sizes[:, None], old_sizes).all(-1).argmax(-1)
    for own in trees:
        sizes = slicing.flush_sizes(own, problem.aspects, gap, room)
        if factor or np.allclose(sizes[kept], sizes[kept][twins]):
            yield _laid_out(problem, own, sizes, gap)


def _beside(tree: Slice, card: int, pieces: Iterable[Slice]) -> Iterator[Slice]:
    """The trees with a new card at each side of each of these pieces."""
    for piece, axis, is_first in itertools.product(pieces, (0, 1), (True, False)):
        yield tree.with_card(card, piece, axis, is_first)


def _laid_out(problem: Problem, tree: Slice, sizes: np.ndarray, gap: float) -> np.ndarray:
    boxes = np.zeros((len(sizes), 4))
    boxes[list(tree.cards)] = slicing.pushed_together(tree, sizes, gap, np.array(problem.look.canvas) / 2)
    return boxes
