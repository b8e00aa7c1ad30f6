"""What the policy sees: the collage's features now and at the start, a token for each photo, and the swaps on offer."""

import math
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.analyse.importance import ZOOM_LIMIT, ZOOM_REWARD, best_crops
from collage_engine.arrange.agent.arrangement import LARGEST_SHIFT
from collage_engine.arrange.agent.dress import Dressed
from collage_engine.arrange.agent.environment import Environment, Scored
from collage_engine.arrange.start.grid import OPPOSITE, Grid, facing
from collage_engine.arrange.start.wishes import CENTRE_PULL, COLOUR, LEAST_LOG_AREA, LOG_ASPECT
from collage_engine.layout.geometry import CROP, for_sides, sizes
from collage_engine.runtime.policy_shapes import COLLAGE_COLUMNS, TOKEN_COLUMNS

SWAPS_OFFERED = 6
HORIZON = 12  # the episode length that the policy's clock is scaled to
_SIDE_COLUMNS = 16

# Thirteen frames of each card: as it is, then each side in turn covered deeper, uncovered, and grown.
_STRIP, _SIDES = 0.03, np.eye(4)
_ASPECTS = np.r_[np.ones(9), (1 + _STRIP) ** np.array([1, -1, 1, -1])]
_STAYS_HIDDEN = np.r_[np.ones((5, 4)), 1 - _SIDES, np.ones((4, 4))]
_ALSO_HIDDEN = np.r_[np.zeros((1, 4)), _STRIP * _SIDES, np.zeros((8, 4))]


@dataclass(frozen=True)
class Offer:
    """The cheapest swaps of a grid. The rest would cut subjects, and masking them lets the policy serve any count."""

    pairs: np.ndarray  # [B, P, 2]
    allowed: np.ndarray  # [B, P]
    costs: np.ndarray  # [B, P]: what the swap adds to the score's content term, before the seams move


@dataclass(frozen=True)
class Observation:
    collage: np.ndarray  # [B, COLLAGE_COLUMNS]
    tokens: np.ndarray  # [B, N, TOKEN_COLUMNS]
    pair_members: np.ndarray  # [B, P, 2, N], one-hot
    pair_facts: np.ndarray  # [B, P, PAIR_COLUMNS]


def offer_swaps(environment: Environment, grid: Grid, last_pairs: np.ndarray | None = None) -> Offer:
    batch, count = grid.sides.shape[:2]
    moves = _native.tabulate_moves(environment.wishes, grid.cells, environment.look.canvas)
    change = moves - np.diagonal(moves, axis1=1, axis2=2)[..., None]
    change = np.where(np.tri(count, dtype=bool), np.inf, change + change.swapaxes(1, 2))
    if last_pairs is not None:  # never undo the last swap
        change[np.arange(batch), last_pairs[:, 0], last_pairs[:, 1]] = np.inf
    change = change.reshape(batch, -1)
    cheapest = np.argpartition(change, np.arange(min(SWAPS_OFFERED, count**2)), 1)[:, :SWAPS_OFFERED]
    costs = np.take_along_axis(change, cheapest, 1)
    return Offer(np.stack(np.divmod(cheapest, count), -1), np.isfinite(costs), np.minimum(10 * costs / count, 20))


class Observer:
    """Columns are written in place, and those of the grid only after a swap: a step is mostly NumPy's overhead."""

    def __init__(self, environment: Environment, start: Scored) -> None:
        self._environment, self._start = environment, start
        wishes, profiles = environment.wishes, environment.profiles
        photos = [brief.photos for brief in environment.briefs]
        self._qualities = np.array([[photo.quality for photo in group] for group in photos])
        self._profiles = np.repeat(profiles, len(_ASPECTS), 1)
        facts = [self._qualities, wishes[..., CENTRE_PULL], profiles[..., ZOOM_REWARD], environment.pinned]
        descriptors = np.array([[photo.descriptor for photo in group] for group in photos])
        fixed = np.concatenate([descriptors, wishes[..., COLOUR], np.stack(facts, -1)], -1)

        self._tokens = np.empty((*self._qualities.shape, TOKEN_COLUMNS), np.float32)
        own, self._geometry, self._sides = np.split(self._tokens, [fixed.shape[-1], -4 * _SIDE_COLUMNS], -1)
        own[:] = fixed
        self._grid: Grid | None = None

    def __call__(self, now: Scored, offer: Offer, step: int, swapping: np.ndarray) -> Observation:
        look = self._environment.look
        batch, count = self._qualities.shape
        collage = np.empty((batch, COLLAGE_COLUMNS), np.float32)
        np.concatenate([now.features, self._start.features], -1, out=collage[:, :-6])
        collage[:, -6:-2] = min(step / HORIZON, 1), math.log(count / 8), look.overlaps, 100 * look.border
        collage[:, -2], collage[:, -1] = swapping, np.tanh((now.score - self._start.score) / 3)
        if now.state.grid is not self._grid:
            self._see_grid(now.state.grid, offer)
        self._see_cards(now)
        self._see_sides(now)
        return Observation(collage, self._tokens.copy(), self._members, self._pair_facts)

    def _see_grid(self, grid: Grid, offer: Offer) -> None:
        columns, off_centre = self._geometry, np.abs(grid.off_centre)
        log_aspect = np.log(grid.sizes[..., 0] / grid.sizes[..., 1])
        columns[..., 0] = log_aspect.clip(-2, 2)
        columns[..., 1] = (2 * (log_aspect - self._environment.wishes[..., LOG_ASPECT])).clip(-2, 2)
        columns[..., 10] = np.log(grid.areas / grid.areas.mean(-1, keepdims=True))
        columns[..., 11:13] = off_centre

        members = (offer.pairs[..., None] == np.arange(columns.shape[1])).astype(np.float32)
        traits = np.stack([self._qualities, off_centre.sum(-1), np.log(grid.areas)], -1)
        apart = (members[:, :, 0] - members[:, :, 1]) @ traits
        facts = [np.log1p(np.maximum(offer.costs, 0))[..., None], apart[..., :1] * apart[..., 1:]]
        self._grid, self._members, self._pair_facts = grid, members, np.concatenate(facts, -1, dtype=np.float32)

    def _see_cards(self, now: Scored) -> None:
        columns, state, crop = self._geometry, now.state, sizes(now.dressed.cards[..., CROP])
        wishes, profiles = self._environment.wishes, self._environment.profiles
        spare_area = np.log(now.shown[..., 1] * now.dressed.photo_areas + 1e-9) - wishes[..., LEAST_LOG_AREA]
        columns[..., 2] = np.tanh(4 * spare_area)
        columns[..., 3] = np.log1p(4 * np.maximum(profiles[..., -1] - now.shown[..., 0], 0))
        columns[..., 4] = np.tanh(8 * (np.sqrt(crop[..., 0] * crop[..., 1]) - profiles[..., ZOOM_LIMIT]))
        columns[..., 5], columns[..., 6], columns[..., 7] = state.angles / 2, np.sign(state.angles), state.excess_tilts
        columns[..., 8] = state.leans[1] / 2
        columns[..., 9] = state.layers * (2 / state.layers.shape[1]) - 1
        columns[..., 13:15], columns[..., 15:17] = np.tanh(8 - 8 * crop), state.shifts * (2 / LARGEST_SHIFT)

    def _see_sides(self, now: Scored) -> None:
        """What each side has to lose and to gain, and the same of its neighbours. Inner sides come first."""
        state, dressed, grid = now.state, now.dressed, now.state.grid
        sides = np.empty((*grid.outer.shape, _SIDE_COLUMNS), np.float32)
        sides[..., 0], sides[..., 1], sides[..., 11] = self._what_ifs(dressed)
        sides[..., 2], sides[..., 3] = 4 * dressed.overlaps, self._environment.wishes[..., CENTRE_PULL, None] > 0
        theirs = facing(sides[..., :4])[:, 0]
        for first, contact in ((3, state.covered), (7, grid.contact - state.covered)):
            sides[..., first : first + 4] = (contact.swapaxes(1, 2) @ theirs).swapaxes(1, 2)
        sides[..., 12], sides[..., 13], sides[..., 14] = 20 * dressed.hidden, grid.outer, state.covered.sum(-1)
        sides[..., 15] = sides[..., 2] * sides[..., 14]
        flipped = np.where(for_sides(grid.inward)[..., None] > 0, sides.take(OPPOSITE, 2), sides)
        self._sides[:] = flipped.reshape(self._sides.shape)

    def _what_ifs(self, dressed: Dressed) -> np.ndarray:
        """[3, B, N, 4]: how the best crop's cost changes if a side is covered deeper, uncovered, or grows outward."""
        aspects = dressed.places[..., :1] / dressed.places[..., 1:] * _ASPECTS
        hidden = dressed.hidden[:, :, None] * _STAYS_HIDDEN + _ALSO_HIDDEN
        costs = best_crops(self._profiles, aspects, hidden)[..., 4]
        changes = np.arcsinh(10 * (costs[..., 1:] - costs[..., :1]))
        return changes.reshape(*costs.shape[:2], 3, 4).transpose(2, 0, 1, 3)
