"""`weights`: a relative area for each photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from collage_engine.arrange.constraints.base import FIRM, Constraint, Outcome
from collage_engine.arrange.targets import wish_for, wished_areas
from collage_engine.errors import OptionError
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options

WIDEST_RANGE = 100
AIMED_WITHIN = 1.17  # of each wished area
AIMED_WITHIN_WHOLE = 1.33  # whole photos need more play to pack tightly
MET_WITHIN = 1.45


@dataclass(frozen=True)
class Weights(Constraint):
    shares: np.ndarray
    aimed_within: float

    @classmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        if options.input_weights is None:
            return None
        weights = np.array([options.input_weights[photo.index] for photo in photos])
        if weights.max() > WIDEST_RANGE * weights.min():
            raise OptionError(f"the largest weight may be at most {WIDEST_RANGE} times the smallest")
        if options.hero_index is not None and options.input_weights[options.hero_index] < weights.max():
            raise OptionError("the hero must be the largest photo, but another has a larger weight")
        return cls(weights / weights.sum(), AIMED_WITHIN if options.crop else AIMED_WITHIN_WHOLE)

    def shape(self, targets: np.ndarray) -> None:
        wish_for(targets, self.shares * wished_areas(targets).sum(), 1 / self.aimed_within, self.aimed_within, FIRM)
        is_largest = self.shares == self.shares.max()
        targets["wish"]["centre_pull"] = is_largest & (is_largest.sum() == 1)

    def violation(self, outcome: Outcome) -> str | None:
        factors = outcome.visible_areas / outcome.visible_areas.sum() / self.shares
        worst = int(np.abs(np.log(factors)).argmax())
        if 1 / MET_WITHIN < factors[worst] < MET_WITHIN:
            return None
        name = outcome.photos[worst].name
        return f"weights cannot be met with these options: {name} would get {factors[worst]:.2f} times its area"
