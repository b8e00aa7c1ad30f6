"""Grids of rows, for photos that must stay in their order."""

import numpy as np

from collage_engine import _native
from collage_engine.arrange.look import Look
from collage_engine.arrange.targets import sizes_matter, wished_areas

MOST_TRIALS = 64
MOST_TO_ENUMERATE = 7


def best_rows(search: _native.GridSearch, targets: np.ndarray, look: Look, seed: int) -> np.ndarray:
    """[N, 4]: the cells of the cheapest of many ways to break the rows."""
    areas = wished_areas(targets)
    widths = np.sqrt(areas * targets["aspect"])
    has_firm_sizes = sizes_matter(targets)
    grids = [
        search.fit_seams(*_rows(areas, areas if has_firm_sizes else widths, breaks, look))
        for breaks in row_breaks(widths, widths.sum() / look.canvas[0], np.random.default_rng(seed))
    ]
    return min(grids, key=search.price)


def row_breaks(widths: np.ndarray, rows: float, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Ways to break photos of these widths into about this many rows. Each lists the photos that begin a new row."""
    count = len(widths)
    if count <= MOST_TO_ENUMERATE:
        return [tuple(k + 1 for k in range(count - 1) if choice >> k & 1) for choice in range(2 ** (count - 1))]
    middles = np.cumsum(widths) - widths / 2
    ways = set()
    for trial in range(min(MOST_TRIALS, 8 + 1000 // count)):
        row_count = max(1, round(rows * np.exp(rng.normal(0, 0.2))))
        shaken = np.sort(middles + trial % 2 * rng.normal(0, 0.5, count) * widths.mean())
        row_of = np.clip((shaken / widths.sum() * row_count).astype(int), 0, row_count - 1)
        ways.add(tuple((np.flatnonzero(np.diff(row_of)) + 1).tolist()))
    return sorted(ways)


def _rows(
    areas: np.ndarray, widths: np.ndarray, breaks: tuple[int, ...], look: Look
) -> tuple[list[list[int]], list[float]]:
    """Each cell's sides, as indices into the seams; and the seams, of which the first four are the outer sides."""
    edge = look.gap / 2
    seams = [edge, edge, look.canvas[0] - edge, look.canvas[1] - edge]

    def cut(lengths: np.ndarray, axis: int) -> list[int]:
        """Adds the seams between parts of these lengths, and returns them between the two outer ones."""
        first = len(seams)
        seams.extend(edge + np.cumsum(lengths[:-1]) / lengths.sum() * (look.canvas[axis] - look.gap))
        return [axis, *range(first, len(seams)), axis + 2]

    down = cut(np.add.reduceat(areas, [0, *breaks]), 1)
    sides = []
    for row, row_widths in enumerate(np.split(widths, breaks)):
        across = cut(row_widths, 0)
        sides += [[across[k], down[row], across[k + 1], down[row + 1]] for k in range(len(row_widths))]
    return sides, seams
