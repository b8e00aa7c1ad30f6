"""`hero`: the photo that is plainly the largest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from collage_engine.arrange.constraints.base import FIRM, Constraint, Outcome
from collage_engine.arrange.sizes import SMALLEST_SHARE, hero_share
from collage_engine.arrange.targets import wish_for, wished_areas
from collage_engine.layout.photo import StoredPhoto
from collage_engine.options import Options

# The hero's area over that of any other photo.
AIMED_LEAD = 1.4
AIMED_LEAD_WITH_WEIGHTS = 1.15  # the weights must hold too
LEAST_LEAD = 1.04


@dataclass(frozen=True)
class Hero(Constraint):
    photo: int  # its position among the photos
    has_weights: bool

    @classmethod
    def requested(cls, options: Options, photos: Sequence[StoredPhoto]) -> Self | None:
        # A grid has its own sizes, and gives the hero its largest cell.
        if options.hero_index is None or options.grid is not None or len(photos) == 1:
            return None
        return cls([photo.index for photo in photos].index(options.hero_index), options.weights is not None)

    def shape(self, targets: np.ndarray) -> None:
        wishes = targets["wish"]
        is_hero = np.arange(len(targets)) == self.photo
        if not self.has_weights:
            areas = wished_areas(targets)
            shares = np.minimum(areas / np.median(areas), 1)  # nobody else is featured
            shares[is_hero] = 1.1 * hero_share(len(targets))
            wish_for(targets, shares / shares.sum() * areas.sum(), SMALLEST_SHARE**2, 2, FIRM)

        # One level parts the hero from the rest, so each photo can be held to its own side of it.
        half_lead = math.log(AIMED_LEAD_WITH_WEIGHTS if self.has_weights else AIMED_LEAD) / 2
        level = (wishes["log_area"][self.photo] + wishes["log_area"][~is_hero].max()) / 2
        least, most = wishes["least_log_area"], wishes["most_log_area"]
        least[is_hero] = np.maximum(least[is_hero], level + half_lead)
        most[~is_hero] = np.minimum(most[~is_hero], level - half_lead)
        most[is_hero] = np.maximum(most[is_hero], level + 3 * half_lead)
        wishes["log_area"] = wishes["log_area"].clip(least, most)  # so that a hero leads a photo of the same weight
        wishes["centre_pull"] = is_hero

    def violation(self, outcome: Outcome) -> str | None:
        areas = outcome.visible_areas
        if areas[self.photo] >= LEAST_LEAD * np.delete(areas, self.photo).max():
            return None
        return f"{outcome.photos[self.photo].name} cannot be made the largest photo with these options"
