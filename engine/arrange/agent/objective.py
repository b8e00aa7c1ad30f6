"""What makes one collage better than another: eq. 5, and what keeps the agent from hiding a photo to please it."""

from dataclasses import dataclass

import numpy as np

from collage_engine.analyse.importance import ZOOM_LIMIT, ZOOM_REWARD
from collage_engine.arrange.agent.arrangement import Arrangement
from collage_engine.arrange.agent.dress import Dressed
from collage_engine.arrange.start.grid import Grid
from collage_engine.arrange.start.wishes import CENTRE_PULL, LEAST_LOG_AREA, MOST_LOG_AREA
from collage_engine.layout.geometry import areas

BOUNDS_COST = 10.0  # for each unit of log area that a photo shows too little or too much
TILT_COST = 0.6  # for each squared degree away from the overlay's look
SAME_TILT_COST = 0.35  # for leaning the way that the neighbours do
OVERLAP_REWARD = 0.5  # for each side that lies over a neighbour


@dataclass(frozen=True)
class Objective:
    """score = aesthetic x soft proposal number - blank x percent blank - content x the photos' mean cost"""

    aesthetic: float = 0.5
    blank: float = 10.0
    content: float = 10.0


OBJECTIVES = {"default": Objective(), "paper": Objective(aesthetic=1.0, blank=0.01, content=0.0)}


def content_costs(
    dressed: Dressed, shown: np.ndarray, views: np.ndarray, grid: Grid, profiles: np.ndarray, wishes: np.ndarray
) -> np.ndarray:
    """[B, N, V]: the starting search's cost of each photo, measured on what each view really shows."""
    lost = profiles[..., -1, None] - shown[..., 0]
    canvas_area = (grid.seams[:, 2] * grid.seams[:, 3])[:, None, None]
    magnified = dressed.photo_areas[..., None] * (canvas_area / areas(views)[:, None])
    # The share of the photo that would fill its cell: covering a photo does not make its subject larger.
    kept = grid.areas[..., None] / magnified
    reward = profiles[..., ZOOM_REWARD, None]
    zoom = reward * np.log(np.maximum(kept, (reward > 0) * profiles[..., ZOOM_LIMIT, None] ** 2))
    log_area = np.log(np.maximum(shown[..., 1] * magnified, 1e-9))
    beyond = np.maximum(wishes[..., LEAST_LOG_AREA, None] - log_area, log_area - wishes[..., MOST_LOG_AREA, None])
    return lost + zoom + BOUNDS_COST * np.maximum(beyond, 0) + grid.cell_costs[..., None]


def look_costs(dressed: Dressed, state: Arrangement, wishes: np.ndarray) -> np.ndarray:
    """[B, N]: without these, the cheapest overlay is a set of tiles."""
    lean, lean_around = state.leans
    # The hero earns more by lying on others, and they earn nothing by lying on it.
    is_hero = wishes[..., CENTRE_PULL] > 0
    on_top = ((state.grid.contact - state.covered) @ ~is_hero[:, None, :, None])[..., 0]
    overlaps = (dressed.overlaps * on_top).sum(-1) * (1 + is_hero)
    return TILT_COST * state.excess_tilts**2 + SAME_TILT_COST / 4 * lean * lean_around - OVERLAP_REWARD * overlaps
