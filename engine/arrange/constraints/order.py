"""`keep_order`: rows, read left to right and down."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from collage_engine import _native
from collage_engine.arrange.constraints.base import Constraint
from collage_engine.arrange.look import Look
from collage_engine.arrange.rows import best_rows
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options


class Order(Constraint):
    keeps_places = True

    @classmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        return cls() if options.keep_order else None

    def cells(self, search: _native.GridSearch, targets: np.ndarray, look: Look, seed: int) -> np.ndarray | None:
        # Whole photos are packed in rows by `packing`, which keeps the order where a constraint keeps places.
        return best_rows(search, targets, look, seed) if look.may_crop else None
