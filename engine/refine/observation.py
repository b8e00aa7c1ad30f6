"""What the policy sees: the collage's features now and at the start, a token for each photo, and the swaps on offer."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.cards import ANGLE, CROP, areas, centres, photo_areas, sizes
from collage_engine.refine.arrangement import LARGEST_SHIFT, wanted_tilts
from collage_engine.refine.dress import Dressed, inward
from collage_engine.refine.environment import Environment, Scored
from collage_engine.refine.objective import OVERLAP_DEPTH, overhangs_of
from collage_engine.see.importance import ZOOM_LIMIT, ZOOM_REWARD, best_crops
from collage_engine.shapes import COLLAGE_COLUMNS
from collage_engine.start.grid import OPPOSITE, Grid
from collage_engine.start.wishes import CENTRE_PULL, COLOUR, LEAST_LOG_AREA, LOG_ASPECT

SWAPS_OFFERED = 6
HORIZON = 12  # the episode length that the policy's clock is scaled to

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

    @property
    def gain(self) -> np.ndarray:
        """[B]: over the start, squashed."""
        return self.collage[:, -1]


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
    def __init__(self, environment: Environment, start: Scored) -> None:
        self._environment, self._start = environment, start
        self._is_hero = np.repeat(environment.wishes[..., CENTRE_PULL, None] > 0, 4, -1)
        photos = [brief.photos for brief in environment.briefs]
        self._qualities = np.array([[photo.quality for photo in group] for group in photos])
        wishes, profiles = environment.wishes, environment.profiles
        self._profiles = np.repeat(profiles, len(_ASPECTS), 1)
        facts = [self._qualities, wishes[..., CENTRE_PULL], profiles[..., ZOOM_REWARD], environment.pinned]
        descriptors = np.array([[photo.descriptor for photo in group] for group in photos])
        self._fixed = np.concatenate([descriptors, wishes[..., COLOUR], np.stack(facts, -1)], -1)

    def __call__(self, now: Scored, offer: Offer, step: int, swapping: np.ndarray) -> Observation:
        look = self._environment.look
        batch, count = self._qualities.shape
        collage = np.empty((batch, COLLAGE_COLUMNS), np.float32)
        collage[:, :-6] = np.concatenate([now.features, self._start.features], -1)
        collage[:, -6:-2] = min(step / HORIZON, 1), np.log(count / 8), look.overlaps, 100 * look.border
        collage[:, -2], collage[:, -1] = swapping, np.tanh((now.score - self._start.score) / 3)

        cells = now.state.grid.cells
        off_centre = np.abs(2 * centres(cells) / look.canvas - 1)
        tokens = np.concatenate([self._fixed, self._geometry(now, off_centre), self._sides(now)], -1, dtype=np.float32)

        members = (offer.pairs[..., None] == np.arange(count)).astype(np.float32)
        traits = np.stack([self._qualities, off_centre.sum(-1), np.log(areas(cells))], -1)
        apart = (members[:, :, 0] - members[:, :, 1]) @ traits
        facts = np.stack(
            [np.log1p(np.maximum(offer.costs, 0)), apart[..., 0] * apart[..., 1], apart[..., 0] * apart[..., 2]], -1
        )
        return Observation(collage, tokens, members, facts.astype(np.float32))

    def _geometry(self, now: Scored, off_centre: np.ndarray) -> np.ndarray:
        environment, state, cards = self._environment, now.state, now.dressed.cards
        wishes, profiles, grid = environment.wishes, environment.profiles, state.grid
        size, crop = sizes(grid.cells), sizes(cards[..., CROP])
        tilts, log_aspect = np.degrees(cards[..., ANGLE]), np.log(size[..., 0] / size[..., 1])
        spare_area = np.log(now.shown[..., 1] * photo_areas(cards) + 1e-9) - wishes[..., LEAST_LOG_AREA]
        columns = [
            np.clip(log_aspect, -2, 2),
            np.clip(2 * (log_aspect - wishes[..., LOG_ASPECT]), -2, 2),
            np.tanh(4 * spare_area),
            np.log1p(4 * np.maximum(profiles[..., -1] - now.shown[..., 0], 0)),
            np.tanh(8 * (np.sqrt(crop.prod(-1)) - profiles[..., ZOOM_LIMIT])),
            tilts / 2,
            np.sign(tilts),
            np.abs(tilts) - wanted_tilts(grid),
            np.einsum("bnsm,bm->bn", grid.contact, np.clip(tilts, -1, 1)) / 2,
            2 * state.layers / state.layers.shape[1] - 1,
            np.log(areas(grid.cells) / areas(grid.cells).mean(-1, keepdims=True)),
        ]
        return np.concatenate(
            [np.stack(columns, -1), off_centre, np.tanh(8 * (1 - crop)), state.shifts * (2 / LARGEST_SHIFT)], -1
        )

    def _sides(self, now: Scored) -> np.ndarray:
        """What each side has to lose and to gain, and the same of its neighbours. Inner sides come first."""
        environment, state, dressed = self._environment, now.state, now.dressed
        grid, hidden = state.grid, dressed.hidden
        deeper, uncovered, grown = self._what_ifs(dressed)
        overlaps = np.tanh(overhangs_of(dressed.cards, grid) / OVERLAP_DEPTH)
        own = np.stack([deeper, uncovered, 4 * overlaps, self._is_hero], -1, dtype=np.float32)
        facing = own[:, :, OPPOSITE].swapaxes(1, 2)
        over = (grid.contact * state.covering).swapaxes(1, 2)
        under = grid.contact.swapaxes(1, 2) - over
        above, below = ((contact @ facing).swapaxes(1, 2) for contact in (over, under))
        covered = over.sum(-1).swapaxes(1, 2)
        more = np.stack([grown, 20 * hidden, grid.outer, covered, 4 * overlaps * covered], -1)
        sides = np.concatenate([own[..., :3], above, below, more], -1)
        low, high, flip = sides[:, :, :2], sides[:, :, 2:], inward(grid, environment.look)[..., None] > 0
        return np.concatenate([np.where(flip, high, low), np.where(flip, low, high)], 2).reshape(
            *state.layers.shape, -1
        )

    def _what_ifs(self, dressed: Dressed) -> np.ndarray:
        """[3, B, N, 4]: how the best crop's cost changes if a side is covered deeper, uncovered, or grows outward."""
        aspects = dressed.places[..., :1] / dressed.places[..., 1:] * _ASPECTS
        hidden = dressed.hidden[:, :, None] * _STAYS_HIDDEN + _ALSO_HIDDEN
        costs = best_crops(self._profiles, aspects, hidden)[..., 4]
        changes = np.arcsinh(10 * (costs[..., 1:] - costs[..., :1]))
        return np.moveaxis(changes.reshape(*costs.shape[:2], 3, 4), 2, 0)
