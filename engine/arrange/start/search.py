"""The paper's quick initialization, made strong: a searched grid, and a first guess at tilts and layers."""

from collections.abc import Sequence

import numpy as np

from collage_engine import _native
from collage_engine.analyse.importance import best_crops, edge_costs
from collage_engine.arrange.agent.arrangement import TILT_STEP, Arrangement, ranks, wanted_tilts
from collage_engine.arrange.agent.objective import TILT_COST
from collage_engine.arrange.look import Look
from collage_engine.arrange.start.grid import Grid, facing
from collage_engine.arrange.start.rows import search_rows
from collage_engine.arrange.start.wishes import CENTRE_PULL, Brief
from collage_engine.layout.geometry import centres, for_sides

STRIP = 0.03  # how deep a tilt hides, about


def find_start(briefs: Sequence[Brief], look: Look, threads: int = 1) -> Arrangement:
    """For collages of one count, all in order or all free."""
    wishes = np.array([brief.wishes for brief in briefs])
    if briefs[0].control.keep_order:
        rows = [search_rows(brief.wishes, look.canvas, brief.seed) for brief in briefs]
        sides, seams = (np.array(part) for part in zip(*rows, strict=True))
    else:
        seeds = [brief.seed for brief in briefs]
        sides, seams = _native.search_grid(wishes, look.canvas, seeds, launch=_native.Launch(threads))
    grid = Grid.fitted(wishes, sides, seams)
    flat = np.zeros(wishes.shape[:2])
    if not look.overlaps:
        return Arrangement(grid, np.zeros((*flat.shape, 2)), flat, flat.astype(int))

    # A photo with its subject at an edge lies higher. It tilts as far as the look is worth the wedges that hides.
    profiles = np.array([brief.importance.profiles for brief in briefs])
    pinned = np.array([brief.pinned for brief in briefs])
    size = grid.sizes
    crops = best_crops(profiles, size[..., 0] / size[..., 1])[..., :4]
    per_depth = edge_costs(profiles, crops, STRIP) / (STRIP * for_sides(size))
    layers = ranks((per_depth * ~grid.outer).sum(-1) + 2 * wishes[..., CENTRE_PULL] + 1e9 * pinned)
    hidden = np.where(layers[:, None, None, :] > layers[..., None, None], per_depth[..., None], facing(per_depth))
    at_stake = (grid.contact * hidden).sum(-1) + per_depth * grid.outer
    per_degree = (at_stake * for_sides(size[..., ::-1]) * np.radians(0.5)).sum(-1)
    tilts = np.maximum(wanted_tilts(grid) - per_degree / (2 * TILT_COST), 0) * ~pinned
    tilts = np.round(tilts / TILT_STEP) * TILT_STEP
    directions = np.array([_alternate(grid, k, brief.seed) for k, brief in enumerate(briefs)])
    return Arrangement(grid, np.zeros((*flat.shape, 2)), tilts * directions, layers)


def _alternate(grid: Grid, collage: int, seed: int) -> np.ndarray:
    """Plus or minus one for each photo, against most of its neighbours: a common tilt looks like a crooked page."""
    contact = grid.neighbours[collage]
    directions = np.zeros(len(contact))
    for photo in np.argsort(centres(grid.cells[collage]).sum(-1)):
        directions[photo] = -1 if contact[photo] @ directions > 0 else 1
    return directions if seed % 2 else -directions
