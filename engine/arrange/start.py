"""The first cards of a collage, as a style lays them."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.arrange.problem import Problem


@dataclass(frozen=True, eq=False)
class Start:
    poses: np.ndarray
    # [N, 4]: the grid that the cards came from, if they must fill the page. They hold on to its junctions as they move.
    cells: np.ndarray | None = None

    def board(self, problem: Problem) -> _native.Board:
        return _native.Board(problem.native, self.poses, self.cells)
