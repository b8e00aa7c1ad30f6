"""The starting grid for photos that must stay in their order: rows, read left to right and down."""

import numpy as np

from collage_engine.arrange.start.grid import Grid
from collage_engine.arrange.start.wishes import LOG_AREA, LOG_ASPECT

TRIALS = 48


def search_rows(wishes: np.ndarray, canvas: tuple[float, float], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """One collage's sides and seams: the cheapest of several ways to break the rows."""
    count, rng = len(wishes), np.random.default_rng(seed)
    areas = np.exp(wishes[:, LOG_AREA])
    widths = np.sqrt(areas * np.exp(wishes[:, LOG_ASPECT]))
    middles = np.cumsum(widths) - widths / 2
    breaks = set()
    for _ in range(min(TRIALS, 8 + 1000 // count)):
        rows = max(1, round(widths.sum() / canvas[0] * np.exp(rng.normal(0, 0.2))))
        blurred = np.sort(middles + rng.normal(0, 0.4, count) * widths.mean())
        row_of = np.clip((blurred / widths.sum() * rows).astype(int), 0, rows - 1)
        breaks.add(tuple((np.flatnonzero(np.diff(row_of)) + 1).tolist()))
    sides, seams = zip(*(_rows(areas, widths, at, canvas) for at in sorted(breaks)), strict=True)
    grid = Grid.fitted(np.tile(wishes, (len(sides), 1, 1)), np.array(sides), np.array(seams))
    best = grid.costs.argmin()
    return grid.sides[best], grid.seams[best]


def _rows(
    areas: np.ndarray, widths: np.ndarray, breaks: tuple[int, ...], canvas: tuple[float, float]
) -> tuple[list[list[int]], list[float]]:
    seams = [0.0, 0.0, *canvas]

    def cut(lengths: np.ndarray, axis: int) -> list[int]:
        """Adds the seams between parts of these lengths, and returns them between the canvas's own two."""
        first = len(seams)
        seams.extend(np.cumsum(lengths[:-1]) / lengths.sum() * canvas[axis])
        return [axis, *range(first, len(seams)), axis + 2]

    down = cut(np.add.reduceat(areas, [0, *breaks]), 1)
    sides = []
    for row, row_widths in enumerate(np.split(widths, breaks)):
        across = cut(row_widths, 0)
        sides += [[across[k], down[row], across[k + 1], down[row + 1]] for k in range(len(row_widths))]
    return sides, seams
