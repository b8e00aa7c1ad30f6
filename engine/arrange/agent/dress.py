"""From an arrangement to cards, in each style.

A card always contains its cell, however it shifts and tilts, so no action can open a hole. The
photo is then cropped for the part of the card that will show.
"""

from dataclasses import dataclass

import numpy as np

from collage_engine.analyse.importance import ASPECT, best_crops, edge_costs
from collage_engine.arrange.agent.arrangement import Arrangement
from collage_engine.arrange.look import Look
from collage_engine.arrange.start.grid import Grid, facing
from collage_engine.layout import geometry as card
from collage_engine.layout.geometry import OUTWARD, centres, for_sides, sizes
from collage_engine.runtime.cached import cached

OVERLAP_DEPTH = 0.08  # in sides of the cell; deeper shows little more


@dataclass(frozen=True)
class Dressed:
    cards: np.ndarray  # [B, N, 14]
    places: np.ndarray  # [B, N, 2]: the size that each card may take; an uncropped photo takes less
    hidden: np.ndarray  # [B, N, 4]: the share of each card that is covered or off the page, at each side
    overlaps: np.ndarray  # [B, N, 4]: how plainly each side reaches past its cell, up to 1

    @cached
    def photo_areas(self) -> np.ndarray:
        return card.photo_areas(self.cards)


def dress(state: Arrangement, look: Look, profiles: np.ndarray, pinned: np.ndarray) -> Dressed:
    grid = state.grid
    cards = np.zeros((*state.tilts.shape, card.COLUMNS))
    cards[..., card.LAYER] = state.layers
    # How far each side of the card lies outside its cell, and how far in from that side it is hidden.
    overhang = hidden = look.bleed * grid.outer
    if look.overlaps:
        cards[..., card.ANGLE] = np.radians(state.angles)
        # A pinned card keeps half its border inside its cell, so that two of them cover nothing of each other.
        margin = overhang - look.border / 2 * (pinned[..., None] & ~grid.outer)
        overhang, hidden = _overlay(state, look, cards[..., card.ANGLE], margin)
    elif look.feather:
        cards[..., card.FEATHER] = feather = _feathers(grid, look, profiles)
        overhang, hidden = overhang + feather / 2, hidden + feather
    elif look.gap or not look.crop:
        overhang = -np.minimum(look.gap * np.where(grid.outer, 1, 0.5), 0.4 * for_sides(grid.sizes))
        hidden = np.zeros_like(overhang)

    box = grid.cells + OUTWARD * overhang
    size = sizes(box)
    hidden = (hidden / for_sides(size)).clip(0, 0.4)
    if look.crop:
        cards[..., card.CROP] = best_crops(profiles, size[..., 0] / size[..., 1], hidden)[..., :4]
    else:
        cards[..., card.CROP] = card.UNIT_BOX
    cards[..., card.CENTRE] = centres(box)
    cards[..., card.SIZE] = size if look.crop else card.contained(size, profiles[..., ASPECT])
    return Dressed(cards, size, hidden, np.tanh(overhang / (OVERLAP_DEPTH * np.sqrt(grid.areas))[..., None]))


def _overlay(state: Arrangement, look: Look, angles: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grid = state.grid
    cell = grid.sizes
    slid = margin + np.maximum(OUTWARD * for_sides(state.shifts * cell * -grid.inward), 0)
    upright = cell + slid[..., :2] + slid[..., 2:]
    wedges = for_sides(upright[..., ::-1] * np.abs(np.sin(angles))[..., None]) / 2
    # A tilted edge hides twice its mean depth at one end, so the crop allows for more than the mean.
    reach = slid + 1.4 * wedges
    covered = (((reach + look.border)[..., None] + facing(reach)) * (state.covered > 0.1)).max(-1)
    return slid + wedges, np.where(grid.outer, reach, covered)


def _feathers(grid: Grid, look: Look, profiles: np.ndarray) -> np.ndarray:
    """Each seam fades over one width, narrow where a subject or a face comes near it."""
    size = grid.sizes
    widest = np.minimum(look.feather, 0.35 * for_sides(size))
    depth = widest / for_sides(size) * ~grid.outer
    crops = best_crops(profiles, size[..., 0] / size[..., 1], depth)[..., :4]
    bearable = widest / (1 + np.minimum(edge_costs(profiles, crops, depth) / 5, 1.6))
    widths = np.full(grid.seams.shape, np.inf)
    np.minimum.at(widths, (np.arange(len(widths))[:, None, None], grid.sides), bearable)
    return grid.at_sides(widths) * ~grid.outer
