"""A batch of grids, each of which cuts the canvas into one cell a photo."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.layout.geometry import areas, centres, for_sides, sizes
from collage_engine.runtime.cached import cached

OPPOSITE = np.array([2, 3, 0, 1])


@dataclass(frozen=True)
class Grid:
    sides: np.ndarray  # [B, N, 4]: the seam at each side of each photo's cell; seams 0 to 3 are the canvas's sides
    seams: np.ndarray  # [B, N + 3]: their positions
    cell_costs: np.ndarray  # [B, N]: of size, shape, place and neighbours
    costs: np.ndarray  # [B]: those and the crops'

    @classmethod
    def fitted(cls, wishes: np.ndarray, sides: np.ndarray, seams: np.ndarray) -> "Grid":
        return cls(sides, *_native.fit_seams(wishes, sides, seams))

    def at_sides(self, per_seam: np.ndarray) -> np.ndarray:
        return per_seam[np.arange(len(per_seam))[:, None, None], self.sides]

    @cached
    def cells(self) -> np.ndarray:
        return self.at_sides(self.seams).astype(float)

    @cached
    def sizes(self) -> np.ndarray:
        return sizes(self.cells)

    @cached
    def areas(self) -> np.ndarray:
        return areas(self.cells)

    @cached
    def squareness(self) -> np.ndarray:
        return self.sizes.min(-1) / self.sizes.max(-1)

    @cached
    def off_centre(self) -> np.ndarray:
        """[B, N, 2]: from -1 at the canvas's left or top to 1."""
        return 2 * centres(self.cells) / self.seams[:, None, 2:4] - 1

    @cached
    def inward(self) -> np.ndarray:
        """[B, N, 2]: plus or minus one, toward the middle of the canvas."""
        return np.where(self.off_centre <= 0, 1.0, -1.0)

    @cached
    def outer(self) -> np.ndarray:
        """[B, N, 4]: which sides lie on the canvas's edge."""
        return self.sides < 4

    @cached
    def contact(self) -> np.ndarray:
        """[B, N, 4, N]: the share of each side of a cell that each other cell touches."""
        cells = self.cells.astype(np.float32)
        mine, theirs = cells[:, :, :, None], cells.swapaxes(1, 2)[:, None]
        shared = np.minimum(mine[:, :, 2:], theirs[:, :, 2:]) - np.maximum(mine[:, :, :2], theirs[:, :, :2])
        along = np.maximum(shared, 0)[:, :, [1, 0, 1, 0]] / for_sides(sizes(cells)[..., ::-1])[..., None]
        return along * (self.sides[..., None] == self.sides[..., OPPOSITE].swapaxes(1, 2)[:, None])

    @cached
    def neighbours(self) -> np.ndarray:
        """[B, N, N]: the contact over all four sides."""
        return self.contact.sum(2)


def facing(per_side: np.ndarray) -> np.ndarray:
    """[B, N, 4] -> [B, 1, 4, N]: each cell's value on the side that faces ours, to go with `Grid.contact`."""
    return per_side.take(OPPOSITE, 2).swapaxes(1, 2)[:, None]
