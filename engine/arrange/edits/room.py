"""Ways to make room for one card, or to take up the room that it leaves. Each is a box for every card.

A `factor` is of that card's area. Where it is 0 the card goes, and its own box means nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from collage_engine import _native
from collage_engine.arrange.constraints.base import FIRM
from collage_engine.arrange.edits import slicing, whole
from collage_engine.arrange.edits.slicing import Slice
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.reopen import SAME_POSE, part_of
from collage_engine.arrange.targets import wish_for
from collage_engine.layout import geometry

AIMED_WITHIN = 1.03  # of the area that was asked for
AIMED_WITHIN_WHOLE = 1.12  # whole photos need more play to pack tightly
OTHERS_WITHIN = 1.3  # of their share of the change
LEAST_LEFT = 0.08  # of their area, to the cards that give way
SEAM_SLACK = 0.2  # how far free cards may overlap a seam, in sides of an average card
MANY_CARDS = 48  # no more than this move, once they have room enough
MOST_REARRANGED = 6  # up to this many neighbours may also get a new grid
CHAINS = 4


def ways_to_resize(problem: Problem, boxes: np.ndarray, card: int, factor: float) -> Iterator[np.ndarray]:
    look = problem.look
    is_tiled = not (look.overlap or look.on_backdrop)
    if not is_tiled and (factor or look.may_crop or look.mask is not None):
        # A free card may simply grow over its neighbours, or they into its place.
        alone = boxes.copy()
        alone[card] = geometry.boxes_around(geometry.centres(boxes[card]), factor**0.5 * geometry.sizes(boxes[card]))
        yield alone

    padded = geometry.grown(boxes, look.gap / 2)
    slack = SAME_POSE if is_tiled else SEAM_SLACK * math.sqrt(math.prod(look.canvas) / len(boxes))
    region = np.r_[padded[:, :2].min(0), padded[:, 2:].max(0)] if is_tiled else np.array([0, 0, *look.canvas])
    trees = dict.fromkeys(slicing.slices_of(padded, region, axis, slack) for axis in (1, 0))
    if not look.may_crop:
        for tree in trees:
            yield from whole.pushed_apart(problem, tree, boxes, card, factor)
            if is_tiled:
                yield from whole.flush(problem, tree, boxes, card, factor)
        if is_tiled:
            return

    tried = set()
    for tree in trees:
        cells = np.empty_like(boxes)
        cells[list(tree.cards)] = [piece.cell for piece in tree.pieces() if not piece.parts]
        overhangs = geometry.OUTWARD * (padded - cells)
        groups = tree.around(card)
        if is_tiled and overhangs.max() > SAME_POSE:
            # No straight seam crosses a mosaic such as a pinwheel, so all its tiles move to the nearest grid.
            overhangs[:] = 0
            groups = [tree]
        for group in groups:
            if group not in tried:
                tried.add(group)
                for cards, new_cells in _new_cells(problem, group, cells, card, factor):
                    # An overhang keeps its width, and an empty part of a cell keeps its share.
                    stretch = geometry.for_sides(geometry.sizes(new_cells) / geometry.sizes(cells[cards]))
                    growth = np.where(overhangs[cards] > 0, overhangs[cards], stretch * overhangs[cards])
                    moved = boxes.copy()
                    moved[cards] = geometry.grown(new_cells, growth - look.gap / 2)
                    yield moved
            if len(group.cards) > max(MANY_CARDS, 4 * factor):
                break


def wish_for_change(problem: Problem, areas: np.ndarray, is_resized: np.ndarray, shared: float) -> None:
    """`areas` has the resized card's new area, and the others' old ones. Theirs change by `shared` on average."""
    targets = problem.targets
    within = AIMED_WITHIN if problem.look.may_crop else AIMED_WITHIN_WHOLE
    least = np.where(is_resized, 1 / within, min(shared, 1) / OTHERS_WITHIN / shared)
    most = np.where(is_resized, within, max(shared, 1) * OTHERS_WITHIN / shared)
    wish_for(targets, np.where(is_resized, areas, shared * areas), least, most)
    targets["wish"]["firmness"][is_resized] = FIRM


def _new_cells(
    problem: Problem, group: Slice, cells: np.ndarray, card: int, factor: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some cards' positions and their new cells. All cards outside the group stay where they are."""
    gap = problem.look.gap
    areas = geometry.areas(geometry.grown(cells, -gap / 2)).clip(SAME_POSE**2)
    others = sum(areas[k] for k in group.cards if k != card)
    shared = 1 - (factor - 1) * areas[card] / others
    if shared < LEAST_LEFT:
        return
    areas[card] *= factor
    group = group if factor else group.without(card)
    cards = np.array(group.cards)

    # The group is a problem of its own, whose canvas has half a gap around its cells.
    canvas = geometry.grown(group.cell, gap / 2)
    origin = geometry.for_sides(canvas[:2])
    width, height = geometry.sizes(canvas).tolist()
    own = replace(part_of(problem, cards), look=replace(problem.look, canvas=(width, height), mask=None))
    wish_for_change(own, areas[cards], cards == card, shared)
    search = _native.GridSearch(own.native)

    areas[cards[cards != card]] *= shared
    sides, seams = slicing.grid_of(group, group.cell - origin, areas)
    yield cards, origin + np.array(seams)[sides]
    yield cards, origin + _on_exact_seams(search.fit_seams(sides, seams), group.cell - origin)
    if 1 < len(cards) <= MOST_REARRANGED and problem.look.may_crop:
        yield cards, origin + _on_exact_seams(search.search(0, CHAINS), group.cell - origin)


def _on_exact_seams(cells: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """The search works in single precision, and the group must still meet its neighbours exactly."""
    return np.where(np.abs(cells - outer) < SAME_POSE, outer, cells)
