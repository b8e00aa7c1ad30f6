"""What makes one collage better than another: eq. 5, and what keeps the agent from hiding a photo to please it."""

from dataclasses import dataclass

import numpy as np

from collage_engine.cards import ANGLE, CENTRE, OUTWARD, SIZE, areas, for_sides, photo_areas
from collage_engine.refine.arrangement import Arrangement, wanted_tilts
from collage_engine.see.importance import ZOOM_LIMIT, ZOOM_REWARD
from collage_engine.start.grid import Grid
from collage_engine.start.wishes import CENTRE_PULL, LEAST_LOG_AREA, MOST_LOG_AREA

BOUNDS_COST = 10.0  # for each unit of log area that a photo shows too little or too much
TILT_COST = 0.6  # for each squared degree away from the overlay's look
SAME_TILT_COST = 0.35  # for leaning the way that the neighbours do
OVERLAP_REWARD = 0.5  # for each side that lies over a neighbour
OVERLAP_DEPTH = 0.08  # in sides of the cell; deeper earns little more


@dataclass(frozen=True)
class Objective:
    """score = aesthetic x soft proposal number - blank x percent blank - content x the photos' mean cost"""

    aesthetic: float = 0.5
    blank: float = 10.0
    content: float = 10.0


OBJECTIVES = {"default": Objective(), "paper": Objective(aesthetic=1.0, blank=0.01, content=0.0)}


def content_costs(
    cards: np.ndarray, shown: np.ndarray, views: np.ndarray, grid: Grid, profiles: np.ndarray, wishes: np.ndarray
) -> np.ndarray:
    """[B, N, V]: the starting search's cost of each photo, measured on what each view really shows."""
    lost = profiles[..., -1, None] - shown[..., 0]
    canvas_area = (grid.seams[:, 2] * grid.seams[:, 3])[:, None, None]
    magnified = photo_areas(cards)[..., None] * (canvas_area / areas(views)[:, None])
    # The share of the photo that would fill its cell: covering a photo does not make its subject larger.
    kept = areas(grid.cells)[..., None] / magnified
    reward = profiles[..., ZOOM_REWARD, None]
    zoom = reward * np.log(np.maximum(kept, (reward > 0) * profiles[..., ZOOM_LIMIT, None] ** 2))
    log_area = np.log(np.maximum(shown[..., 1] * magnified, 1e-9))
    beyond = np.maximum(wishes[..., LEAST_LOG_AREA, None] - log_area, log_area - wishes[..., MOST_LOG_AREA, None])
    return lost + zoom + BOUNDS_COST * np.maximum(beyond, 0) + grid.cell_costs[..., None]


def look_costs(cards: np.ndarray, state: Arrangement, wishes: np.ndarray) -> np.ndarray:
    """[B, N]: without these, the cheapest overlay is a set of tiles."""
    grid = state.grid
    tilts = np.degrees(cards[..., ANGLE])
    lean = np.clip(tilts, -1, 1)
    alike = lean * np.einsum("bnsm,bm->bn", grid.contact, lean) / 4
    # The hero earns more by lying on others, and they earn nothing by lying on it.
    is_hero = wishes[..., CENTRE_PULL] > 0
    on_top = (grid.contact * (~state.covering & ~is_hero[:, None, None])).sum(-1) * (1 + is_hero[..., None])
    overlaps = np.tanh(overhangs_of(cards, grid) / OVERLAP_DEPTH) * on_top
    return (
        TILT_COST * (np.abs(tilts) - wanted_tilts(grid)) ** 2
        + SAME_TILT_COST * alike
        - OVERLAP_REWARD * overlaps.sum(-1)
    )


def overhangs_of(cards: np.ndarray, grid: Grid) -> np.ndarray:
    """[B, N, 4]: how far each side of a card lies outside its cell, in sides of a square of the cell's area."""
    overhangs = OUTWARD * (for_sides(cards[..., CENTRE]) - grid.cells) + for_sides(cards[..., SIZE]) / 2
    return overhangs / np.sqrt(areas(grid.cells))[..., None]
