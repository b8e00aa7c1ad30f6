"""`grid`: exact cells. The engine chooses which photo goes where, unless the order is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from collage_engine import _native
from collage_engine.arrange.constraints.base import Constraint
from collage_engine.arrange.look import Look
from collage_engine.layout import geometry
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options

FORBIDDEN = 1e9


@dataclass(frozen=True)
class Grid(Constraint):
    shares: np.ndarray  # [N, 4]: the cells in reading order, in shares of the canvas
    in_order: bool
    hero: int | None  # its position among the photos

    keeps_places = True

    @classmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        if options.grid_cells is None:
            return None
        indices = [photo.index for photo in photos]
        hero = None if options.hero_index is None else indices.index(options.hero_index)
        # A video's frames make a contact sheet, which is read in order.
        return cls(options.grid_cells, bool(options.keep_order) or photos[0].time is not None, hero)

    def cells(self, search: _native.GridSearch, targets: np.ndarray, look: Look, seed: int) -> np.ndarray:
        cells = look.gap / 2 + self.shares * (geometry.for_sides(np.array(look.canvas)) - look.gap)
        areas = geometry.areas(self.shares)
        largest = int((areas > areas.max() - 1e-9).argmax())
        order = np.arange(len(cells))
        if self.hero is not None:
            order = np.insert(np.delete(order, largest), self.hero, largest)
        if self.in_order:
            return cells[order]
        costs = search.estimate(cells).astype(float)
        costs += np.random.default_rng(seed).uniform(0, 0.1, costs.shape)  # so that another seed reorders equals
        if self.hero is not None:
            costs[self.hero, np.arange(len(cells)) != largest] = FORBIDDEN
        return cells[_improved_by_swaps(order, costs)]


def _improved_by_swaps(cell_of: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Swaps each photo with its best partner until no swap gains. `costs` is by photo and cell."""
    photos = np.arange(len(cell_of))
    has_gained = True
    while has_gained:
        has_gained = False
        for photo in photos:
            before = costs[photo, cell_of[photo]] + costs[photos, cell_of]
            gains = before - costs[photo, cell_of] - costs[photos, cell_of[photo]]
            partner = gains.argmax()
            if gains[partner] > 1e-3:
                cell_of[[photo, partner]] = cell_of[[partner, photo]]
                has_gained = True
    return cell_of
