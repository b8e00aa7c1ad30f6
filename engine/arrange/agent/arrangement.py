"""The agent's state, and the actions of the paper's Table I that change it."""

from dataclasses import dataclass

import numpy as np

from collage_engine.arrange.start.grid import Grid
from collage_engine.runtime.cached import cached

FRAME = np.array([900, 540])  # the paper's pixels are those of its photos
TILT_STEP = 0.5

# Each photo takes one choice from each head. A negative shift goes inward, over the neighbour.
SHIFTS = np.array([-15, -5, 0, 5])
LAYER_MOVES = np.array([1, -1, 0])  # to the top, to the bottom, stay
TILTS = np.array([-TILT_STEP, 0, TILT_STEP])
HEADS = (len(SHIFTS), len(SHIFTS), len(LAYER_MOVES), len(TILTS))
STAY = np.array([2, 2, 2, 1])
# As the policy lays them out: [heads, CHOICES], of which the shorter heads lack the last.
CHOICES = max(HEADS)
PADDING = np.arange(CHOICES) >= np.array(HEADS)[:, None]
IS_STAY = np.arange(CHOICES) == STAY[:, None]

LARGEST_SHIFT = 0.12  # of the cell
LARGEST_TILT = 3.5
WANTED_TILT = 2.0


@dataclass(frozen=True)
class Arrangement:
    grid: Grid
    shifts: np.ndarray  # [B, N, 2], in shares of the cell
    tilts: np.ndarray  # [B, N], in degrees
    layers: np.ndarray  # [B, N], from 0 to N - 1; all 0 in a style that does not overlap

    @cached
    def covering(self) -> np.ndarray:
        """[B, N, 1, N]: whether the second photo lies above the first, to go with `Grid.contact`."""
        return self.layers[:, None, None, :] > self.layers[..., None, None]

    @cached
    def covered(self) -> np.ndarray:
        """[B, N, 4, N]: the contact with those that lie above."""
        return self.grid.contact * self.covering

    @cached
    def angles(self) -> np.ndarray:
        """[B, N]: the tilts, as far as their cells bear them."""
        limits = tilt_limits(self.grid)
        return np.minimum(np.maximum(self.tilts, -limits), limits)

    @cached
    def excess_tilts(self) -> np.ndarray:
        return np.abs(self.angles) - wanted_tilts(self.grid)

    @cached
    def leans(self) -> tuple[np.ndarray, np.ndarray]:
        """[B, N] twice: which way each photo leans, from -1 to 1, and the sum of that over its neighbours."""
        own = self.angles.clip(-1, 1)
        return own, (self.grid.neighbours @ own[..., None])[..., 0]


def swapped(state: Arrangement, wishes: np.ndarray, pairs: np.ndarray, where: np.ndarray) -> Arrangement:
    """Exchanges the places of `pairs` [B, 2] in the collages `where`, and fits their seams again."""
    rows, pairs = np.flatnonzero(where)[:, None], pairs[where]
    grid = state.grid
    sides, seams, cell_costs, costs = (part.copy() for part in (grid.sides, grid.seams, grid.cell_costs, grid.costs))
    sides[rows, pairs] = sides[rows, pairs[:, ::-1]]
    fitted = Grid.fitted(wishes[where], sides[where], seams[where])
    seams[where], cell_costs[where], costs[where] = fitted.seams, fitted.cell_costs, fitted.costs
    # A photo keeps how far it tilts; the direction belongs to the place.
    tilts = state.tilts.copy()
    tilts[rows, pairs] = np.copysign(tilts[rows, pairs], tilts[rows, pairs[:, ::-1]])
    return Arrangement(Grid(sides, seams, cell_costs, costs), state.shifts, tilts, state.layers)


def adjusted(state: Arrangement, choices: np.ndarray, pinned: np.ndarray) -> Arrangement:
    """Applies `choices` [B, N, 4]. Pinned photos stay upright and on top."""
    choices = np.where(pinned[..., None], STAY, choices)
    count = pinned.shape[1]
    shifts = (state.shifts + SHIFTS[choices[..., :2]] / FRAME).clip(-LARGEST_SHIFT, LARGEST_SHIFT)
    layers = ranks(state.layers + count * (LAYER_MOVES[choices[..., 2]] + 3 * pinned))
    tilts = (state.tilts + TILTS[choices[..., 3]]).clip(-LARGEST_TILT, LARGEST_TILT)
    return Arrangement(state.grid, shifts, tilts, layers)


def ranks(values: np.ndarray) -> np.ndarray:
    return values.argsort(-1, kind="stable").argsort(-1)


def tilt_limits(grid: Grid) -> np.ndarray:
    """A long cell tilts less, or its ends would swing far over its neighbours."""
    return np.minimum(LARGEST_TILT, 5 * grid.squareness)


def wanted_tilts(grid: Grid) -> np.ndarray:
    return tilt_limits(grid) * (WANTED_TILT / LARGEST_TILT)
