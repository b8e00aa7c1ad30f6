"""Reads the `grid` option: columns by rows, as "3x2", or a mosaic, as "AAB;AAC"."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from collage_engine.errors import OptionError
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.options.values import shown

EMPTY = "."  # in a mosaic, a square that no photo covers
LONGEST_MOSAIC = 20_000  # characters

_COLUMNS_BY_ROWS = re.compile(r"(\d{1,9}) ?[xX\u00d7] ?(\d{1,9})")


def parse_grid(grid: Any) -> tuple[np.ndarray, tuple[int, int]]:
    """The cells as [N, 4] boxes in shares and in reading order, and the grid's (columns, rows)."""
    if not isinstance(grid, str) or not grid.strip() or len(grid) > LONGEST_MOSAIC:
        raise OptionError(f"grid must be columns by rows, as '3x2', or a mosaic, as 'AAB;AAC', not {shown(grid)}")
    if match := _COLUMNS_BY_ROWS.fullmatch(grid.strip()):
        columns, rows = int(match[1]), int(match[2])
        _check_cell_count(grid, columns * rows)
        boxes = [(column, row, column + 1, row + 1) for row in range(rows) for column in range(columns)]
    else:
        lines = ["".join(line.split()) for line in re.split(r"[;\n]", grid) if line.strip()]
        boxes = _mosaic_boxes(grid, lines)
        _check_cell_count(grid, len(boxes))
        columns, rows = len(lines[0]), len(lines)
    return np.array(boxes, float) / (columns, rows, columns, rows), (columns, rows)


def _mosaic_boxes(grid: str, lines: list[str]) -> list[tuple[int, int, int, int]]:
    """One box for each letter, in the order in which the letters first appear."""
    if not lines or len({len(line) for line in lines}) > 1:
        raise OptionError(f"the rows of the grid {shown(grid)} differ in length")
    squares = defaultdict(list)
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            # Digits on a single line are a mistyped "3x2" rather than a mosaic.
            if not (letter.isalpha() or letter == EMPTY or (letter.isdigit() and len(lines) > 1)):
                raise OptionError(f"cannot read the grid {shown(grid)}: give '3x2', or letters, as 'AAB;AAC'")
            squares[letter].append((column, row))
    squares.pop(EMPTY, None)

    boxes = []
    for letter, own in squares.items():
        columns, rows = zip(*own, strict=True)
        left, top, right, bottom = min(columns), min(rows), max(columns) + 1, max(rows) + 1
        if (right - left) * (bottom - top) != len(own):
            raise OptionError(f"in the grid {shown(grid)}, the letter {letter} does not form a rectangle")
        boxes.append((left, top, right, bottom))
    return boxes


def _check_cell_count(grid: str, cells: int) -> None:
    if not 1 <= cells <= MAX_PHOTOS:
        raise OptionError(f"the grid {shown(grid)} has {cells} cells: it needs from 1 to {MAX_PHOTOS}")
