"""Rows of whole photos. Many ways to fill the rows are laid out at once: K ways, of N photos."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from collage_engine.arrange.look import Look
from collage_engine.arrange.rows import row_breaks
from collage_engine.layout import geometry

ROW_COUNTS = (0.8, 0.9, 1.0, 1.1, 1.25)  # as multiples of the number of rows that would fill the canvas
PHOTOS_DEALT = 120  # for each number of rows, the photos are dealt again until this many have been
MOST_DEALS = 6
DEAL_NOISE = 0.35  # of a width, in the order of dealing
ABOUT_AS_TALL = 0.005  # in the log of the height: the seed orders such photos
SHELF_WIDTHS = np.linspace(0.8, 1.2, 9)  # as shares of the canvas's width


class Rows(NamedTuple):
    photos: np.ndarray  # [K, N]: in reading order
    row: np.ndarray  # [K, N]: the row of each of those, from 0


def in_order(order: np.ndarray, heights: np.ndarray, aspects: np.ndarray, look: Look, rng: np.random.Generator) -> Rows:
    """Ways to break one order of the photos into rows. At these heights they would fill the canvas."""
    widths = (heights * aspects)[order]
    ways = row_breaks(widths, widths.sum() / look.canvas[0], rng)
    row = np.array([np.searchsorted(breaks, np.arange(len(order)), "right") for breaks in ways])
    return Rows(np.tile(order, (len(ways), 1)), row)


def balanced(aspects: np.ndarray, look: Look, rng: np.random.Generator) -> Rows:
    """Ways to fill rows of one height to about one width: each photo, the widest first, joins the shortest row."""
    count = len(aspects)
    ideal = math.sqrt(aspects.sum() * look.canvas[1] / look.canvas[0])
    row_counts = {
        min(max(rounding(ideal * share), 1), count) for share in ROW_COUNTS for rounding in (math.floor, math.ceil)
    }
    widths = aspects.tolist()
    ways = []
    for row_count in sorted(row_counts):
        for deal in range(min(1 + PHOTOS_DEALT // count, MOST_DEALS)):
            noise = rng.normal(0, DEAL_NOISE if deal else ABOUT_AS_TALL, count)
            lengths = [(0.0, row) for row in rng.permutation(row_count).tolist()]
            heapq.heapify(lengths)
            row_of = [0] * count
            for photo in np.argsort(noise - np.log(aspects)).tolist():
                length, row_of[photo] = lengths[0]
                heapq.heapreplace(lengths, (length + widths[photo], row_of[photo]))
            # As in a paragraph, the short rows come last.
            longest_first = [row for _, row in sorted(lengths, reverse=True)]
            ways.append(np.argsort(longest_first)[row_of])
    rows = np.array(ways)
    return _shuffled(Rows(np.tile(np.arange(count), (len(rows), 1)), rows), rng)


def by_height(heights: np.ndarray, aspects: np.ndarray, look: Look, rng: np.random.Generator) -> Rows:
    """Ways to fill each row with photos that want about the same height."""
    rows = in_order(_tallest_first(heights, rng), heights, aspects, look, rng)
    # The last row may be short, and stays last.
    last = rows.row[:, -1:]
    step = rng.integers(1, len(heights) + 1)
    return _shuffled(Rows(rows.photos, np.where(rows.row < last, (rows.row + step) % last.clip(1), last)), rng)


def _tallest_first(heights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.argsort(rng.normal(0, ABOUT_AS_TALL, len(heights)) - np.log(heights))


def _shuffled(rows: Rows, rng: np.random.Generator) -> Rows:
    """Sorted by row, and within a row by chance."""
    order = np.argsort(rows.row + rng.random(rows.row.shape))
    return Rows(np.take_along_axis(rows.photos, order, 1), np.take_along_axis(rows.row, order, 1))


def justified(rows: Rows, heights: np.ndarray, groups: np.ndarray, aspects: np.ndarray, look: Look) -> np.ndarray:
    """[K, N, 4]. In a row the photos keep the proportions of `heights`, and stand on one baseline.

    Each row is scaled to the common width. Rows with photos of one group share a scale, and the shorter are centred.
    """
    ways, count = rows.photos.shape
    way = np.arange(ways)[:, None]
    at = (way, rows.row)
    heights = heights[rows.photos]
    widths = heights * aspects[rows.photos]

    def by_row(combine: np.ufunc, values: np.ndarray | float) -> np.ndarray:
        totals = np.zeros((ways, count))
        combine.at(totals, at, values)
        return totals

    photo_counts = by_row(np.add, 1.0)
    row_gaps = (photo_counts - 1) * look.gap
    row_widths = np.where(photo_counts, by_row(np.add, widths), np.inf)
    row_heights = by_row(np.maximum, heights)
    room = look.canvas[1] - (rows.row[:, -1:] + 2) * look.gap

    def scales_at(width: np.ndarray | float) -> np.ndarray:
        scales = (width - row_gaps) / row_widths
        while True:
            of_group = np.full((ways, count), np.inf)
            np.minimum.at(of_group, (way, groups[rows.photos]), scales[at])
            shared = of_group[way, groups[rows.photos]]
            if (shared == scales[at]).all():
                return scales
            np.minimum.at(scales, at, shared)

    def height_at(scales: np.ndarray) -> np.ndarray:
        return (scales * row_heights).sum(-1, keepdims=True)

    # The rows' height is a straight line in their width, so two widths tell which one fits.
    widest = look.canvas[0] - 2 * look.gap
    tallest = height_at(scales_at(widest))
    slope = (tallest - height_at(scales_at(widest / 2))) / (widest / 2)
    scales = scales_at(widest - np.maximum(tallest - room, 0) / slope)
    scales *= np.minimum(room / np.maximum(height_at(scales), 1e-12), 1)

    widths = widths * scales[at]
    heights = heights * scales[at]
    baselines = np.cumsum(scales * row_heights + look.gap, -1)[at] - look.gap
    baselines += (look.canvas[1] - baselines[:, -1:]) / 2
    lengths = by_row(np.add, widths + look.gap)
    row_middles = np.cumsum(lengths, -1) - lengths / 2
    rights = np.cumsum(widths + look.gap, -1) - row_middles[at] + (look.canvas[0] - look.gap) / 2
    boxes = np.empty((ways, count, 4))
    boxes[way, rows.photos] = np.stack([rights - widths, baselines - heights, rights, baselines], -1)
    return boxes


def stacked(heights: np.ndarray, aspects: np.ndarray, look: Look, rng: np.random.Generator) -> np.ndarray:
    """[K, N, 4]: justified rows in which low photos are stacked beside tall ones, so that all keep about their size."""
    order = _tallest_first(heights, rng)
    return np.array(
        [
            _laid_out(_shelves(order, heights, aspects, share * look.canvas[0]), aspects, look, rng)
            for share in SHELF_WIDTHS
        ]
    )


def _shelves(order: np.ndarray, heights: np.ndarray, aspects: np.ndarray, width: float) -> list[list[np.ndarray]]:
    """The stacks of each row. The first photo of a row is its tallest, and sets its height."""
    shelves: list[list[np.ndarray]] = []
    used, tallest = math.inf, 1.0
    while len(order):
        own_width = heights[order[0]] * aspects[order[0]]
        if used + own_width / 2 > width:
            shelves.append([])
            used, tallest = 0.0, heights[order[0]]
        stack, order = np.split(order, [round(tallest / heights[order[0]])])
        shelves[-1].append(stack)
        used += tallest / (1 / aspects[stack]).sum()
    if len(shelves) > 1 and used < width / 2:
        # A short last row would be scaled up too far.
        last = shelves.pop()
        shelves[-1] += last
    return shelves


def _laid_out(
    shelves: Sequence[Sequence[np.ndarray]], aspects: np.ndarray, look: Look, rng: np.random.Generator
) -> np.ndarray:
    gap = look.gap
    # A stack of height h is (h - its gaps) x its aspect wide, so a row's width is slope x h + offset.
    stack_aspects = [np.array([1 / (1 / aspects[stack]).sum() for stack in shelf]) for shelf in shelves]
    stack_gaps = [gap * np.array([len(stack) - 1 for stack in shelf]) for shelf in shelves]
    slopes = np.array([own.sum() for own in stack_aspects])
    offsets = np.array([gap * (len(own) - 1) - own @ gaps for own, gaps in zip(stack_aspects, stack_gaps, strict=True)])
    room = look.canvas[1] - (len(shelves) + 1) * gap
    width = min(look.canvas[0] - 2 * gap, (room + (offsets / slopes).sum()) / (1 / slopes).sum())
    row_heights = (width - offsets) / slopes

    boxes = np.empty((len(aspects), 4))
    top = (look.canvas[1] - (row_heights + gap).sum() + gap) / 2
    for row in rng.permutation(len(shelves)):
        left = (look.canvas[0] - width) / 2
        for k in rng.permutation(len(shelves[row])):
            stack = shelves[row][k]
            stack_width = (row_heights[row] - stack_gaps[row][k]) * stack_aspects[row][k]
            sizes = stack_width / np.stack([np.ones(len(stack)), aspects[stack]], -1)
            middles = top + np.cumsum(sizes[:, 1] + gap) - gap - sizes[:, 1] / 2
            centres = np.stack([np.full(len(stack), left + stack_width / 2), middles], -1)
            boxes[stack] = geometry.boxes_around(centres, sizes)
            left += stack_width + gap
        top += row_heights[row] + gap
    return boxes
