"""Finds the slicing tree that a set of cards lies in, so that an edit can slide its seams."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from collage_engine.layout import geometry

LEAST_PART = 0.01  # of a cell, on each side of its seam


@dataclass(frozen=True)
class Slice:
    """A cell with one card in it, or with two parts."""

    cards: tuple[int, ...]  # their positions, those of the first part first
    cell: np.ndarray = field(compare=False)
    axis: int = 0  # 0 where the parts lie side by side, and 1 where one is above the other
    parts: tuple["Slice", ...] = ()

    def pieces(self) -> Iterator["Slice"]:
        """This slice and all inside it. Those with one card come in the order of `cards`."""
        yield self
        for part in self.parts:
            yield from part.pieces()

    def around(self, card: int) -> list["Slice"]:
        """The slices that hold a card and others too, from the smallest to this one."""
        if not self.parts or card not in self.cards:
            return []
        return [*(inner for part in self.parts for inner in part.around(card)), self]

    def without(self, card: int) -> "Slice":
        """The card's neighbour in the tree takes its cell."""
        if card not in self.cards:
            return self
        parts = tuple(part.without(card) for part in self.parts if part.cards != (card,))
        if len(parts) == 1:
            return Slice(parts[0].cards, self.cell, parts[0].axis, parts[0].parts)
        return Slice(parts[0].cards + parts[1].cards, self.cell, self.axis, parts)

    def with_card(self, card: int, beside: "Slice", axis: int, is_first: bool) -> "Slice":
        """With a new card at one side of a slice of this tree."""
        if self is beside:
            leaf = Slice((card,), self.cell)
            parts = (leaf, self) if is_first else (self, leaf)
            return Slice(parts[0].cards + parts[1].cards, self.cell, axis, parts)
        if beside.cards[0] not in self.cards:
            return self
        first, second = (part.with_card(card, beside, axis, is_first) for part in self.parts)
        return Slice(first.cards + second.cards, self.cell, self.axis, (first, second))


def slices_of(boxes: np.ndarray, cell: np.ndarray, first_axis: int, slack: float) -> Slice:
    """Boxes may overlap a seam by `slack`. Where both axes have a seam, as in a plain grid, `first_axis` is cut."""

    def sliced(cards: np.ndarray, cell: np.ndarray) -> Slice:
        if len(cards) == 1:
            return Slice((int(cards[0]),), cell)
        seams = []
        for axis in (first_axis, 1 - first_axis):
            order = cards[geometry.centres(boxes[cards])[:, axis].argsort(kind="stable")]
            first_ends = np.maximum.accumulate(boxes[order, axis + 2])[:-1]
            second_starts = np.minimum.accumulate(boxes[order[::-1], axis])[::-1][1:]
            overlaps = np.maximum(first_ends - second_starts, slack)
            unevenness = np.abs(np.arange(1, len(cards)) - len(cards) / 2)
            best = np.lexsort((unevenness, overlaps))[0]
            position = (first_ends[best] + second_starts[best]) / 2
            seams.append((overlaps[best], axis, np.split(order, [best + 1]), position))
        _, axis, groups, position = min(seams, key=lambda seam: seam[0])
        share = np.clip((position - cell[axis]) / geometry.sizes(cell)[axis], LEAST_PART, 1 - LEAST_PART)
        parts = tuple(map(sliced, groups, _halves(cell, axis, share)))
        return Slice(parts[0].cards + parts[1].cards, cell, axis, parts)

    return sliced(np.arange(len(boxes)), cell)


def grid_of(tree: Slice, cell: np.ndarray, areas: np.ndarray) -> tuple[list[list[int]], list[float]]:
    """The sides and seams that GridSearch.fit_seams takes, for cells that share `cell` by these areas."""
    sides: list[list[int]] = []
    seams = cell.tolist()

    def cut(piece: Slice, outer: list[int]) -> None:
        if not piece.parts:
            sides.append(outer)
            return
        low, high = seams[outer[piece.axis]], seams[outer[piece.axis + 2]]
        share = areas[list(piece.parts[0].cards)].sum() / areas[list(piece.cards)].sum()
        first, second = outer.copy(), outer.copy()
        first[piece.axis + 2] = second[piece.axis] = len(seams)
        seams.append(low + share * (high - low))
        cut(piece.parts[0], first)
        cut(piece.parts[1], second)

    cut(tree, [0, 1, 2, 3])
    return sides, seams


def extent_of(tree: Slice, sizes: np.ndarray, gap: float) -> np.ndarray:
    """The width and height of cards of these sizes, pushed together until `gap` parts them."""
    if not tree.parts:
        return sizes[tree.cards[0]]
    first, second = (extent_of(part, sizes, gap) for part in tree.parts)
    extent = np.maximum(first, second)
    extent[tree.axis] = first[tree.axis] + gap + second[tree.axis]
    return extent


def pushed_together(tree: Slice, sizes: np.ndarray, gap: float, centre: np.ndarray) -> np.ndarray:
    """Their boxes, in the order of the tree's cards."""
    extent = extent_of(tree, sizes, gap)
    if not tree.parts:
        return geometry.boxes_around(centre, extent)[None]
    boxes = []
    for part, direction in zip(tree.parts, (-1, 1), strict=True):
        own_centre = centre.copy()
        own_centre[tree.axis] += direction * (extent - extent_of(part, sizes, gap))[tree.axis] / 2
        boxes.append(pushed_together(part, sizes, gap, own_centre))
    return np.concatenate(boxes)


def flush_sizes(tree: Slice, aspects: np.ndarray, gap: float, room: np.ndarray) -> np.ndarray:
    """[N, 2]: the largest sizes at which whole photos fit `room`, and both parts of every slice end flush."""
    sizes = np.zeros((len(aspects), 2))

    def assign(piece: Slice, height: float) -> None:
        slope, offset = _width_by_height(piece, aspects, gap)
        width = slope * height + offset
        if not piece.parts:
            sizes[piece.cards[0]] = width, height
        for part in piece.parts:
            slope, offset = _width_by_height(part, aspects, gap)
            assign(part, (width - offset) / slope if piece.axis else height)

    slope, offset = _width_by_height(tree, aspects, gap)
    assign(tree, min(room[1], (room[0] - offset) / slope))
    return sizes


def _width_by_height(tree: Slice, aspects: np.ndarray, gap: float) -> tuple[float, float]:
    """The slope and the offset of a flush slice's width, as a function of its height."""
    if not tree.parts:
        return aspects[tree.cards[0]], 0.0
    slopes, offsets = np.array([_width_by_height(part, aspects, gap) for part in tree.parts]).T
    if tree.axis == 0:
        return slopes.sum(), offsets.sum() + gap
    slope = 1 / (1 / slopes).sum()
    return slope, slope * ((offsets / slopes).sum() - gap)


def _halves(cell: np.ndarray, axis: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    first, second = cell.copy(), cell.copy()
    first[axis + 2] = second[axis] = cell[axis] + share * geometry.sizes(cell)[axis]
    return first, second
