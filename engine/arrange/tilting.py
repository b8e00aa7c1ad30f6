"""From a grid to free cards: the paper's quick initialization, which already has the style's look."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from collage_engine import _native
from collage_engine.arrange.look import Look
from collage_engine.arrange.poses import ranks, upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start import Start
from collage_engine.layout.geometry import OUTWARD, centres, for_sides, sizes

OPPOSITE_SIDES = [2, 3, 0, 1]
AXIS_ALONG_SIDE = [1, 0, 1, 0]  # the left and right sides run along y, and the top and bottom along x
SAME_SEAM = 1e-5
HALF_TILT_AT = 4.0  # a photo that would lose this many times the tilt's weights by its tilt gets half of it
LEAST_CONTACT = 0.05  # of a side; a neighbour that touches less of it hides nothing that matters
MOST_HIDDEN = 0.35
HERO_STAKE = 2.0  # lifts the hero above photos that have as much to lose

# A tilted edge reaches twice its mean depth at one end, so a crop allows for this much more than the mean.
WEDGE_ALLOWANCE = 0.4
BLEND_KEEPS = 0.25  # of the overlap: a blended card shows in part of what its neighbour covers


class Reach(NamedTuple):
    """How far each side [N, 4] of a card lies past its cell's."""

    overhang: np.ndarray  # of its window
    off_canvas: np.ndarray  # what it loses, if it is at the canvas's edge
    over: np.ndarray  # what it hides of a neighbour below
    under: np.ndarray  # what it loses to a neighbour above, beside what that one reaches in


# From the look, the cells, the depth of each side's wedge, and whether each side is at the canvas's edge.
ReachOf = Callable[[Look, np.ndarray, np.ndarray, np.ndarray], Reach]


def covering_start(problem: Problem, cells: np.ndarray) -> Start:
    """Cards that fill the whole page."""
    return Start(tilted_cards(problem, cells, _covering_reach), cells)


def _covering_reach(look: Look, cells: np.ndarray, wedges: np.ndarray, on_edge: np.ndarray) -> Reach:
    # Neighbours share the overlap, and the upper one's frame may stand in for part of it.
    overhang = wedges + np.where(on_edge, look.bleed, (look.overlap - look.frame) / 2)
    lost = overhang + WEDGE_ALLOWANCE * wedges
    under = lost - (BLEND_KEEPS * look.overlap if look.seam else 0)
    return Reach(overhang, off_canvas=lost, over=under + look.frame, under=under)


def tilted_cards(problem: Problem, cells: np.ndarray, reach_of: ReachOf) -> np.ndarray:
    """Each cell becomes a card at its tilt, which is cropped for the part of it that will show."""
    contact = _contact(cells)
    size = sizes(cells)
    squareness = size.min(-1) / size.max(-1)
    tilts = problem.targets["tilt"] * np.minimum(squareness / _native.FULL_TILT_FROM, 1)

    # A photo with much to lose at its sides lies higher, and tilts less.
    _, whole_costs = problem.native.fit_crops(upright_poses(cells, problem.aspects), np.zeros_like(cells))
    _, buried_costs = _cropped_cards(problem, cells, reach_of, tilts, contact > LEAST_CONTACT)
    at_stake = np.maximum(buried_costs - whole_costs, 0)
    layers = ranks(at_stake + HERO_STAKE * problem.targets["wish"]["centre_pull"])
    lies_under = (contact > LEAST_CONTACT) & ((layers > layers[:, None, None]) | (problem.look.seam > 0))
    _, layered_costs = _cropped_cards(problem, cells, reach_of, tilts, lies_under)
    still_at_stake = np.maximum(layered_costs - whole_costs, 0)
    tilt_weight = problem.objective.tilt + problem.objective.level_seam / 2
    tilts = tilts / (1 + still_at_stake / (HALF_TILT_AT * tilt_weight + 1e-9))

    poses, _ = _cropped_cards(problem, cells, reach_of, tilts, lies_under)
    poses["angle"] = tilts * alternating(contact.sum(1), centres(cells), problem.seed)
    poses["layer"] = layers
    return poses


def alternating(closeness: np.ndarray, places: np.ndarray, seed: int) -> np.ndarray:
    """Plus or minus one for each card, against most of its neighbours: a common tilt looks like a crooked page."""
    directions = np.zeros(len(places))
    for card in np.argsort(places.sum(-1), kind="stable"):
        directions[card] = -1 if closeness[card] @ directions > 0 else 1
    return directions if seed % 2 else -directions


def _contact(cells: np.ndarray) -> np.ndarray:
    """[N, 4, N]: the share of each side of a cell that each other cell touches."""
    mine, theirs = cells[:, :, None], cells.T[None]
    shared_starts = np.maximum(mine[:, :2], theirs[:, :2])
    shared_ends = np.minimum(mine[:, 2:], theirs[:, 2:])
    shared_lengths = np.maximum(shared_ends - shared_starts, 0)[:, AXIS_ALONG_SIDE]
    is_on_same_seam = np.abs(mine - theirs[:, OPPOSITE_SIDES]) < SAME_SEAM
    return shared_lengths / _side_lengths(cells)[..., None] * is_on_same_seam


def _side_lengths(cells: np.ndarray) -> np.ndarray:
    """[N, 4]: of the left, top, right and bottom side."""
    return sizes(cells)[:, AXIS_ALONG_SIDE]


def _cropped_cards(
    problem: Problem, cells: np.ndarray, reach_of: ReachOf, tilts: np.ndarray, lies_under: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The poses, still upright, and their crops' costs. `lies_under` [N, 4, N] says who covers each side of a card."""
    look = problem.look
    on_edge = np.abs(cells - (0, 0, *look.canvas)) < SAME_SEAM
    # A tilted side leaves its cell's side by a wedge, which is this deep at its end.
    wedges = _side_lengths(cells) * np.sin(tilts)[:, None] / 2
    reach = reach_of(look, cells, wedges, on_edge)

    # A side that lies under others loses what the deepest of them reaches in, and its own reach under them.
    from_neighbours = (reach.over[:, OPPOSITE_SIDES].T * lies_under).max(-1)
    covered = np.where(lies_under.any(-1), from_neighbours + reach.under, 0).clip(0)
    boxes = cells + OUTWARD * np.maximum(reach.overhang, -MOST_HIDDEN * for_sides(sizes(cells)))
    hidden = np.where(on_edge, reach.off_canvas, covered) / for_sides(sizes(boxes))
    return problem.native.fit_crops(upright_poses(boxes, problem.aspects), np.minimum(hidden, MOST_HIDDEN))
