"""One collage's problem: its photos, its canvas, its objective and the caller's wishes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from collage_engine import _native
from collage_engine.arrange.constraints.base import Constraint, Outcome
from collage_engine.arrange.look import Look
from collage_engine.arrange.objective import Objective
from collage_engine.layout.photo import StoredPhoto


@dataclass(frozen=True, eq=False)
class Problem:
    """It needs no pixels and no network, so a saved layout can be made into one again."""

    photos: Sequence[StoredPhoto]
    targets: np.ndarray  # [N] of _native.TARGET
    maps: np.ndarray  # [N, MAP_SIDE, MAP_SIDE]: what it costs to lose each cell
    look: Look
    objective: Objective
    constraints: Sequence[Constraint] = ()
    seed: int = 0

    @cached_property
    def native(self) -> _native.Problem:
        return _native.Problem(self.targets, self.maps, self.look.rules(), self.objective.weights(), self.look.mask)

    @property
    def aspects(self) -> np.ndarray:
        return self.targets["aspect"]

    @property
    def keeps_places(self) -> bool:
        return any(constraint.keeps_places for constraint in self.constraints)

    def price(self, poses: np.ndarray) -> np.ndarray:
        """[N]: each card's `costs` by term, their `total`, and its `visible_area`."""
        return self.native.price(poses[None])[0]

    def given_cells(self, search: _native.GridSearch) -> np.ndarray | None:
        """The first grid, if a constraint decides it."""
        for constraint in self.constraints:
            if (cells := constraint.cells(search, self.targets, self.look, self.seed)) is not None:
                return cells
        return None

    def first_cells(self, chains: int, threads: int, hidden: float = 0.0) -> np.ndarray:
        """[N, 4]: the best grid that was found. `hidden` is the share of a card that will not show, at each side."""
        with _native.Crew(threads) as crew:
            search = _native.GridSearch(self.native, hidden, crew=crew)
            cells = self.given_cells(search)
            return (search.search(self.seed, chains, crew=crew) if cells is None else cells).astype(float)

    def violation(self, poses: np.ndarray) -> str | None:
        """Why an arrangement does not meet the caller's wishes, if it does not."""
        if not self.constraints:
            return None
        depths = _native.Board(self.native, poses).cut_depths()
        outcome = Outcome(self.photos, self.targets, poses, self.price(poses)["visible_area"], depths)
        return next(filter(None, (constraint.violation(outcome) for constraint in self.constraints)), None)
