"""What makes one collage better than another: named terms over one table of weights.

The grid search, the annealer, the agent and its trainer all price by this table, through csrc/arrange/price.h.
Losing a hundredth of one subject costs about 15.
"""

from dataclasses import dataclass, replace

import numpy as np

from collage_engine import _native


@dataclass(frozen=True)
class Objective:
    """score = aesthetic x the soft number of proposals - the mean cost of a photo"""

    aesthetic: float = 0.05  # for each window that the aesthetic network proposes (eq. 5)

    # Of one card's crop.
    importance: float = 1.0  # the part of its importance map that is cropped, covered or off the page
    cut: float = 1500.0  # a face, a focus box or a caption that is not whole
    extension: float = 900.0  # the share of the card that is filled with a blur, to keep those whole
    composition: float = 3.0  # how far the aesthetic network rates what shows below the photo's best
    subject_size: float = 8.0  # the log of the share kept, where the photo has one clear subject

    # Of one card's place.
    area: float = 2.0  # the squared log of its visible area over its wish
    area_bounds: float = 35.0  # how far that lies outside its bounds
    shape: float = 0.6  # the squared log of its aspect, against one halfway between a square and the photo's
    sliver: float = 200.0  # how far it is longer than 2:1, and than its photo
    centre: float = 4.0  # the hero's squared distance from the centre
    buried: float = 150.0  # how much more than a third of it is hidden
    tilt: float = 0.0  # how far its angle is from its wish, in typical tilts, squared
    outside: float = 0.0  # its area outside the shape, in average cards

    # Of two neighbours, by the length that they share.
    level_seam: float = 0.0  # how far the upper one's edge, which is the seam, falls short of a bold tilt
    parallel: float = 0.0  # almost the same angle
    alike: float = 0.25  # almost the same colour
    near_miss: float = 0.0  # seams that almost line up

    # Of the whole canvas.
    balance: float = 25.0  # colours that lean to one side
    blank: float = 0.0  # the area that no card covers, in average cards (eq. 5)
    blank_edge: float = 0.0  # the length of that area's edge, in sides of an average card

    def for_whole_photos(self) -> "Objective":
        """With no crop for the sizes to yield to, they count in full."""
        return replace(
            self, area=max(self.area, Objective.area), area_bounds=max(self.area_bounds, Objective.area_bounds)
        )

    def weights(self) -> np.ndarray:
        """As the record that the native code takes."""
        return np.array(tuple(getattr(self, name) for name in TERMS), _native.TERMS)

    def breakdown(self, prices: np.ndarray, proposals: float = 0.0) -> dict[str, float]:
        """What each term adds to the score, from the prices of one arrangement's cards."""
        costs = np.ascontiguousarray(prices["costs"]).view(np.float32).reshape(len(prices), -1).mean(0)
        terms = {"aesthetic": self.aesthetic * proposals} | dict(zip(TERMS, (-costs).tolist(), strict=True))
        return {name: round(value, 5) for name, value in terms.items() if round(value, 5)}


TERMS: tuple[str, ...] = _native.TERMS.names or ()

# Eq. 5 alone: the proposals, less the blank. It does not mind a hidden photo.
PAPER_OBJECTIVE = Objective(**dict.fromkeys(TERMS, 0.0) | {"aesthetic": 1.0, "blank": 1.0})
