"""The masks of a blend: seams that wander around the subjects, wide through background and narrow near a face.

Each card makes a claim to every cell of a coarse grid that it can reach. The strongest claim wins the cell, and claims
within 1 of it get a share. A claim rises by 1 for each seam's width into the card, so two plain photos fade over one
seam's width. A subject adds to the claim, which pushes the seam away, and narrows the seam over itself.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from collage_engine.draw.blur import gaussian_weights
from collage_engine.layout import geometry as card
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import FIRM_AREAS, LayoutRecord

CELLS_PER_CARD = 56  # along the side of an average card
MOST_CELLS = 600_000

# Lengths here are in sides of an average card.
NARROWEST_SEAM = 1e-3
REACH = 0.3  # how far past its card a photo may show; where it ends sooner, its blurred extension does
EDGE_FADE = 0.1  # a claim dies away over the last of that reach
CORNER_SOFTNESS = 0.2  # how round a claim's corners are
WANDER = 0.11  # how far a seam typically strays from a straight line
WANDER_STEP = 0.42  # between the random values that it follows
SUBJECT_PUSH = 0.35  # how far a subject moves a seam
PUSH_FADE = 0.15  # a subject pushes less and less over this length past the end of its photo
KEPT_PUSH = 0.5  # around a face or a focus box
KEPT_FADE = 0.06
FAR = 10.0  # where a side that does not count is taken to lie

SUBJECT_NARROWING = 1.0  # over a subject, a seam's width is divided by one plus this
EXTENSION_PENALTY = 0.9  # how much faster a claim falls past the end of its photo

# What a cell of a photo's importance map holds on the background, on a subject, and on a head, which counts double.
SUBJECT_LEVELS = (0.7, 3.5, 24.0)
MAP_BLUR = 1.0  # cells of that map

# These outweigh all other claims, and the caller's focus outweighs a face.
FACE_CLAIM = 1e8
FOCUS_CLAIM = 1e12

# Where the caller asked for sizes, the wandering seams must not change them.
AREA_ROUNDS = 10
AREA_TOLERANCE = 0.02

ALL_SIDES = np.ones(4, bool)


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
    extents = card.grown(boxes, REACH * grid.card_side)

    cells = [grid.cells_of(extent) for extent in extents]
    shown = [k for k, (rows, columns) in enumerate(cells) if rows.start < rows.stop and columns.start < columns.stop]
    claims = {}
    strongest = np.full(grid.shape[::-1], -np.inf)
    subjects = np.zeros_like(strongest)
    for k in shown:
        claims[k], subject = _claim(layout.cards[k].photo, boxes[k], wholes[k], extents[k], grid, layout.seam)
        subjects[cells[k]] = np.maximum(subjects[cells[k]], subject)
    if FIRM_AREAS in layout.settings:
        _restore_areas(claims, cells, boxes, grid, layout.seam)
    for k in shown:
        strongest[cells[k]] = np.maximum(strongest[cells[k]], claims[k])

    narrowing = 1 + SUBJECT_NARROWING * subjects
    weights = {}
    total = np.zeros_like(strongest)
    for k in shown:
        weights[k] = _weight(narrowing[cells[k]] * (strongest[cells[k]] - claims[k]))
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


def _restore_areas(
    claims: dict[int, np.ndarray], cells: list[tuple[slice, slice]], boxes: np.ndarray, grid: _Grid, seam: float
) -> None:
    """Raises or lowers each card's claims until it wins as much as it would with straight seams."""

    def areas_won(bids: dict[int, np.ndarray]) -> np.ndarray:
        highest = np.full(grid.shape[::-1], -np.inf)
        for k, bid in bids.items():
            highest[cells[k]] = np.maximum(highest[cells[k]], bid)
        return np.array([np.count_nonzero(bid >= highest[cells[k]]) for k, bid in bids.items()])

    straight = {}
    for k in claims:
        rows, columns = cells[k]
        straight[k] = _depth(boxes[k], _inner_sides(boxes[k], grid), grid.centres(columns, 0), grid.centres(rows, 1))
    wanted = areas_won(straight)
    perimeters = 2 * (card.sizes(boxes[list(claims)]) / grid.cell).sum(-1)
    claim_a_cell = grid.cell.mean() / max(seam, NARROWEST_SEAM * grid.card_side)
    for _ in range(AREA_ROUNDS):
        missing = wanted - areas_won(claims)
        if (np.abs(missing) <= AREA_TOLERANCE * wanted).all():
            break
        for claim, cells_outward in zip(claims.values(), missing / perimeters, strict=True):
            claim += 2 * cells_outward * claim_a_cell  # a seam moves by half of what one side's claim gains


def _inner_sides(box: np.ndarray, grid: _Grid) -> np.ndarray:
    """Which sides of a box lie inside the canvas, and so have a neighbour."""
    return card.OUTWARD * (grid.box - box) > grid.cell.min() / 2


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
) -> tuple[np.ndarray, np.ndarray]:
    """The claim and the subject, over the cells of `extent`. `box` is the card, and `whole` its uncropped photo."""
    rows, columns = grid.cells_of(extent)
    # From here on, lengths are in sides of an average card.
    x = grid.centres(columns, 0) / grid.card_side
    y = grid.centres(rows, 1) / grid.card_side
    is_inner = _inner_sides(box, grid)
    is_exposed = _inner_sides(extent, grid)
    box, whole, extent = (part / grid.card_side for part in (box, whole, extent))
    seam = max(seam / grid.card_side, NARROWEST_SEAM)

    subject = np.interp(photo.importance_map(), SUBJECT_LEVELS, (0, 1, 2))
    subject = _spread(subject, whole, x, y, MAP_BLUR)
    steps = np.ceil(card.sizes(extent) / WANDER_STEP).clip(1, CELLS_PER_CARD).astype(int) + 1
    noise = np.random.default_rng(photo.index).normal(size=steps[::-1])
    wander = _spread(noise, extent, x, y, 0.5)

    past_photo = np.maximum(-_depth(whole, ALL_SIDES, x, y), 0)
    subject *= (1 - past_photo / PUSH_FADE).clip(0)
    depth = _depth(box, is_inner, x, y, CORNER_SOFTNESS)
    claim = depth + WANDER * wander + SUBJECT_PUSH * subject - EXTENSION_PENALTY * past_photo

    # A smooth fall to minus infinity, so that the photo has faded out where its reach ends.
    room = (_depth(extent, is_exposed, x, y) / EDGE_FADE).clip(1e-6, 1)
    claim += np.log(room * (2 - room)) * max(seam, EDGE_FADE) / 3

    kept = np.zeros_like(claim)
    for boxes, strength in ((photo.faces, FACE_CLAIM), (photo.focus, FOCUS_CLAIM)):
        for shares in boxes:
            # What the card itself does not show is not brought back. Interpolation reaches one cell further.
            held = card.intersection(card.box_within(whole, np.array(shares)), box)
            if (card.sizes(held) > 0).all():
                inside = _depth(card.grown(held, grid.cell.max() / grid.card_side), ALL_SIDES, x, y)
                around = KEPT_PUSH * room * np.exp(np.minimum(inside, 0) / KEPT_FADE)
                kept = np.maximum(kept, np.where(inside >= 0, strength * (1 + inside), around))
    return (claim + kept) / seam, subject


def _depth(box: np.ndarray, counts: np.ndarray, x: np.ndarray, y: np.ndarray, softness: float = 0) -> np.ndarray:
    """[y, x]: how far each point is inside the box, from those of its sides that count. Softness rounds the corners."""
    left, top, right, bottom = np.where(counts, box, card.grown(box, FAR))
    across = np.minimum(x - left, right - x)
    down = np.minimum(y - top, bottom - y)[:, None]
    return (across + down - np.sqrt((across - down) ** 2 + (2 * softness) ** 2)) / 2


def _spread(values: np.ndarray, box: np.ndarray, x: np.ndarray, y: np.ndarray, blur: float) -> np.ndarray:
    """[y, x]: a small map that covers `box`, interpolated smoothly. `blur` is in the map's cells."""
    rows, columns = values.shape
    left, top, right, bottom = box
    across = gaussian_weights((x - left) / (right - left) * columns, np.arange(columns) + 0.5, blur)
    down = gaussian_weights((y - top) / (bottom - top) * rows, np.arange(rows) + 0.5, blur)
    # Row by row: for one large product, NumPy would start threads of its own.
    return ((down @ values)[:, None] @ across.T)[:, 0]
