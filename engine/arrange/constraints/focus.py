"""`focus`: boxes that must stay visible. They are stored with their photos, and reach the targets from there."""

from collections.abc import Sequence
from typing import Self

from collage_engine.arrange.constraints.base import Constraint, Outcome
from collage_engine.arrange.targets import FOCUS_WEIGHT
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options

TOLERANCE = 0.005  # the share of a box that may be lost to rounding


class Focus(Constraint):
    @classmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        return cls() if any(photo.focus for photo in photos) else None

    def violation(self, outcome: Outcome) -> str | None:
        is_cut = (outcome.cut_depths > TOLERANCE) & (outcome.targets["kept"]["weight"] == FOCUS_WEIGHT)
        for photo, cuts in zip(outcome.photos, is_cut, strict=True):
            if cuts.any():
                advice = "" if outcome.targets["may_extend"].any() else ': try without crop="always"'
                return f"the focus box of {photo.name} cannot be kept whole with these options{advice}"
        return None
