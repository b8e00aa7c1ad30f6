"""A constraint is one of the caller's wishes. It shapes the problem, and measures its own violation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from collage_engine import _native
from collage_engine.arrange.look import Look
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options

# How much more it costs to leave the bounds of an area that the caller asked for.
FIRM = 400.0


@dataclass(frozen=True)
class Outcome:
    """What an arrangement shows."""

    photos: Sequence[StoredPhoto]
    targets: np.ndarray
    poses: np.ndarray
    visible_areas: np.ndarray  # [N], in canvas units
    cut_depths: np.ndarray  # [N, MAX_KEPT_BOXES]: how much of each kept box is lost


class Constraint(ABC):
    keeps_places = False  # whether photos must stay in the cells that `cells` gave them

    @classmethod
    @abstractmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        """The constraint, if the options ask for it. Raises OptionError if they contradict each other."""

    def shape(self, targets: np.ndarray) -> None:  # noqa: B027
        """Changes the photos' targets, in place."""

    def cells(self, search: _native.GridSearch, targets: np.ndarray, look: Look, seed: int) -> np.ndarray | None:
        """[N, 4], if the constraint decides the first grid in place of the search."""
        return None

    def violation(self, outcome: Outcome) -> str | None:
        """Why the wish is not met, for the caller to read."""
        return None
