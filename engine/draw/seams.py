"""The masks of a blend: seams that wander around the subjects, wide through background and narrow near a face.

Each card makes a claim to every cell of a coarse grid that it can reach. The strongest claim wins the cell, and claims
within 1 of it get a share. A claim rises by 1 for each seam's width into the card, so two plain photos fade over one
seam's width. A subject adds to it steeply, which both pushes the seam away and narrows it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from collage_engine.draw.blur import gaussian_weights
from collage_engine.layout import geometry as card
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import LayoutRecord

CELLS_PER_CARD = 56  # along the side of an average card
MOST_CELLS = 600_000

# Lengths here are in sides of an average card.
REACH = 0.25  # how far past its card a photo may show, where it has the pixels
CORNER_SOFTNESS = 0.13  # how round a claim's corners are
WANDER = 0.085  # how far a seam typically strays from a straight line
WANDER_STEP = 0.3  # between the random values that it follows
EDGE_FADE = 0.12  # a claim dies away over this length before the photo ends
SUBJECT_PUSH = 0.17  # how far a subject moves a seam
HEAD_PUSH = 0.7

# In importance for each cell of a photo's map.
SUBJECT_LEVEL = 0.5
HEAD_LEVELS = (2.5, 6.0)
MAP_BLUR = 0.8  # cells of that map

FOCUS_CLAIM = 1e4
FOCUS_FADE = 0.06


class BlendedCard(NamedTuple):
    position: int  # among the layout's cards
    card: np.ndarray  # cut down or extended to where its mask is above zero
    mask: np.ndarray  # [h, w] uint8
    mask_box: np.ndarray  # in shares of that card


@dataclass(frozen=True)
class _Grid:
    box: np.ndarray  # on the canvas
    card_side: float  # of an average card
    shape: np.ndarray  # columns, rows

    @property
    def cell(self) -> np.ndarray:
        return card.sizes(self.box) / self.shape

    def cells_of(self, box: np.ndarray) -> tuple[slice, slice]:
        """The rows and the columns that a box touches."""
        left, top = np.floor((box[:2] - self.box[:2]) / self.cell).clip(0, self.shape).astype(int)
        right, bottom = np.ceil((box[2:] - self.box[:2]) / self.cell).clip(0, self.shape).astype(int)
        return slice(top, max(top, bottom)), slice(left, max(left, right))

    def centres(self, cells: slice, axis: int) -> np.ndarray:
        return self.box[axis] + (np.arange(cells.start, cells.stop) + 0.5) * self.cell[axis]


def blend_masks(layout: LayoutRecord) -> Iterator[BlendedCard]:
    """The masks add up to 255 in every cell. A card that shows nowhere is left out."""
    cards = layout.card_array()
    grid = _grid_of(layout)
    boxes = card.upright_boxes(cards)
    wholes = card.box_within(boxes, card.photo_boxes(cards))
    # A card that is filled past its photo reaches as far as the fill.
    extents = card.grown(boxes, (card.OUTWARD * (wholes - boxes)).clip(0, REACH * grid.card_side))

    cells = [grid.cells_of(extent) for extent in extents]
    shown = [k for k, (rows, columns) in enumerate(cells) if rows.start < rows.stop and columns.start < columns.stop]
    claims = {}
    strongest = np.full(grid.shape[::-1], -np.inf)
    for k in shown:
        claims[k] = _claim(layout.cards[k].photo, boxes[k], wholes[k], extents[k], grid, layout.seam)
        strongest[cells[k]] = np.maximum(strongest[cells[k]], claims[k])

    weights = {}
    total = np.zeros_like(strongest)
    for k in shown:
        weights[k] = _weight(strongest[cells[k]] - claims[k])
        total[cells[k]] += weights[k]

    for k in shown:
        mask = (255 * weights[k] / total[cells[k]]).round().astype(np.uint8)
        rows, columns = cells[k]
        mask_box = card.box_within(
            grid.box, np.array([columns.start, rows.start, columns.stop, rows.stop]) / card.for_sides(grid.shape)
        )
        used_rows = np.flatnonzero(mask.any(1))
        used_columns = np.flatnonzero(mask.any(0))
        if len(used_rows):
            used = np.array([used_columns[0], used_rows[0], used_columns[-1], used_rows[-1]]) + 0.5
            used_box = card.box_within(mask_box, card.grown(used, 1) / card.for_sides(np.array(mask.shape[::-1])))
            box = card.intersection(used_box, extents[k])
            yield BlendedCard(k, card.reshaped(cards[k], box), mask, card.shares_of(box, mask_box))


def _weight(shortfall: np.ndarray) -> np.ndarray:
    """Beside the strongest claim's weight of 1. Between two cards, the shares then follow a smooth step."""
    step = (1 - shortfall).clip(0, 1) / 2
    share = step * step * (3 - 2 * step)
    return share / (1 - share)


def _grid_of(layout: LayoutRecord) -> _Grid:
    box = layout.photo_view
    area = float(card.areas(box))
    card_side = min(math.sqrt(area / len(layout.cards)), card.sizes(box).min())
    cell = max(card_side / CELLS_PER_CARD, math.sqrt(area / MOST_CELLS))
    return _Grid(box, card_side, np.ceil(card.sizes(box) / cell).clip(1, MOST_CELLS).astype(int))


def _claim(
    photo: StoredPhoto, box: np.ndarray, whole: np.ndarray, extent: np.ndarray, grid: _Grid, seam: float
) -> np.ndarray:
    """Over the cells of `extent`. `box` is the card, and `whole` its uncropped photo."""
    rows, columns = grid.cells_of(extent)
    # From here on, lengths are in sides of an average card.
    x = grid.centres(columns, 0) / grid.card_side
    y = grid.centres(rows, 1) / grid.card_side
    is_inner = card.OUTWARD * (grid.box - box) > grid.cell.min() / 2
    is_exposed = card.OUTWARD * (grid.box - extent) > grid.cell.min() / 2
    box, whole, extent = (part / grid.card_side for part in (box, whole, extent))
    seam /= grid.card_side

    importance = _spread(photo.importance_map(), whole, x, y, MAP_BLUR)
    subject = importance / (importance + SUBJECT_LEVEL)
    head = np.interp(importance, HEAD_LEVELS, (0, 1))
    steps = np.ceil(card.sizes(extent) / WANDER_STEP).clip(1, CELLS_PER_CARD).astype(int) + 1
    noise = np.random.default_rng(photo.index).normal(size=steps[::-1])
    wander = _spread(noise, extent, x, y, 0.5)

    # A photo that ends must have faded out by then. Only a head holds on to the last.
    room = (_depth(extent, is_exposed, x, y, EDGE_FADE / 4) / EDGE_FADE).clip(1e-3, 1)
    depth = _depth(box, is_inner, x, y, CORNER_SOFTNESS)
    claim = (
        depth + WANDER * wander * (1 - subject) + SUBJECT_PUSH * subject * room + HEAD_PUSH * head * room**0.25
    ) / seam
    claim += np.log(room * (2 - room)) * max(1, EDGE_FADE / seam) / 3

    for focus in photo.focus:
        # Interpolation reaches one cell, so the box is held that much further.
        held = card.grown(card.box_within(whole, np.array(focus)), grid.cell.max() / grid.card_side)
        outside = -_depth(held, np.ones(4, bool), x, y, 0)
        claim += np.where(outside <= 0, FOCUS_CLAIM, HEAD_PUSH * room * np.exp(-np.abs(outside) / FOCUS_FADE) / seam)
    return claim


def _depth(box: np.ndarray, counts: np.ndarray, x: np.ndarray, y: np.ndarray, softness: float) -> np.ndarray:
    """[y, x]: how far each point is inside the box, from those of its sides that count. Softness rounds the corners."""
    far = 10.0
    left, top, right, bottom = np.where(counts, box, card.grown(box, far))
    across = np.minimum(x - left, right - x)
    down = np.minimum(y - top, bottom - y)[:, None]
    return (across + down - np.sqrt((across - down) ** 2 + (2 * softness) ** 2)) / 2


def _spread(values: np.ndarray, box: np.ndarray, x: np.ndarray, y: np.ndarray, blur: float) -> np.ndarray:
    """[y, x]: a small map that covers `box`, interpolated smoothly. `blur` is in the map's cells."""
    rows, columns = values.shape
    left, top, right, bottom = box
    across = gaussian_weights((x - left) / (right - left) * columns, np.arange(columns) + 0.5, blur)
    down = gaussian_weights((y - top) / (bottom - top) * rows, np.arange(rows) + 0.5, blur)
    return down @ values @ across.T
