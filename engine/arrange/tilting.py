"""From a grid to free cards: the paper's quick initialization, which already has the style's look."""

import numpy as np

from collage_engine.arrange.poses import ranks, upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.layout.geometry import OUTWARD, centres, for_sides, sizes

OPPOSITE_SIDES = [2, 3, 0, 1]
AXIS_ALONG_SIDE = [1, 0, 1, 0]  # the left and right sides run along y, and the top and bottom along x
SAME_SEAM = 1e-5
FULL_TILT_FROM = 0.55  # a card that is less square than this tilts less, as in csrc/arrange/price.h
HALF_TILT_AT = 5.0  # a photo that would lose this many times the tilt's weight by its tilt gets half of it
LEAST_CONTACT = 0.05  # of a side; a neighbour that touches less of it hides nothing that matters
MOST_HIDDEN = 0.35
HERO_STAKE = 2.0  # lifts the hero above photos that have as much to lose

# A tilted edge reaches twice its mean depth at one end, so a crop allows for this much more than the mean.
WEDGE_ALLOWANCE = 0.4
# In overlaps: how far a card reaches past the canvas's edge, and past a seam.
PAST_THE_EDGE, PAST_A_SEAM = 0.15, 0.6
BLEND_KEEPS = 0.25  # of the overlap: a blended card shows in part of what its neighbour covers
PRINT_INTRUSION = 0.7  # of its wedge: how deep a print lies on its neighbour
MOST_PRINT_SHRINK = 0.3  # of its cell, at each side


def tilted_cards(problem: Problem, cells: np.ndarray) -> np.ndarray:
    """Each card grows to cover its cell at its tilt, and is cropped for the part of it that will show."""
    contact = _contact(cells)
    size = sizes(cells)
    squareness = size.min(-1) / size.max(-1)
    tilts = problem.targets["tilt"] * np.minimum(squareness / FULL_TILT_FROM, 1)

    # A photo with much to lose at its sides lies higher, and tilts less.
    _, whole_costs = problem.native.fit_crops(upright_poses(cells, problem.aspects), np.zeros_like(cells))
    _, buried_costs = _covering_cards(problem, cells, tilts, contact > LEAST_CONTACT)
    at_stake = np.maximum(buried_costs - whole_costs, 0)
    layers = ranks(at_stake + HERO_STAKE * problem.targets["wish"]["centre_pull"])
    lies_under = (contact > LEAST_CONTACT) & ((layers > layers[:, None, None]) | (problem.look.seam > 0))
    _, layered_costs = _covering_cards(problem, cells, tilts, lies_under)
    still_at_stake = np.maximum(layered_costs - whole_costs, 0)
    tilt_weights = problem.objective.tilt * problem.targets["tilt_firmness"]
    tilts = tilts / (1 + still_at_stake / (HALF_TILT_AT * tilt_weights + 1e-9))

    poses, _ = _covering_cards(problem, cells, tilts, lies_under)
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


def _covering_cards(
    problem: Problem, cells: np.ndarray, tilts: np.ndarray, lies_under: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The poses, still upright, and their crops' costs. `lies_under` [N, 4, N] says who covers each side of a card."""
    look = problem.look
    on_edge = np.abs(cells - (0, 0, *look.canvas)) < SAME_SEAM
    # A tilted side leaves its cell's side by a wedge, which is this deep at its end.
    wedges = _side_lengths(cells) * np.sin(tilts)[:, None] / 2
    if look.on_backdrop:
        # Prints need not cover their cells. They give way at the canvas's edge, where their corners must stay inside.
        frames = look.frame + look.caption_band * np.array([0, 0, 0, 1])
        overhang = np.maximum(-frames - wedges * on_edge, -MOST_PRINT_SHRINK * for_sides(sizes(cells)))
        intrusion = PRINT_INTRUSION * wedges
        past_canvas = np.zeros_like(wedges)
    else:
        overhang = wedges + np.where(on_edge, look.bleed + PAST_THE_EDGE * look.overlap, PAST_A_SEAM * look.overlap)
        past_canvas = overhang + WEDGE_ALLOWANCE * wedges
        intrusion = past_canvas + look.frame - (BLEND_KEEPS * look.overlap if look.seam else 0)

    # A side that lies under others loses what the deepest of them reaches in, and its own reach under them.
    from_neighbours = (intrusion[:, OPPOSITE_SIDES].T * lies_under).max(-1)
    covered = np.where(lies_under.any(-1), from_neighbours + intrusion - look.frame, 0).clip(0)
    boxes = cells + OUTWARD * overhang
    hidden = np.where(on_edge, past_canvas, covered) / for_sides(sizes(boxes))
    return problem.native.fit_crops(upright_poses(boxes, problem.aspects), np.minimum(hidden, MOST_HIDDEN))
