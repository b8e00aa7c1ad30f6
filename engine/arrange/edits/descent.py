"""A search that changes as little as it can: a move is made only if it gains in proportion to its length."""

from collections.abc import Sequence

import numpy as np

from collage_engine import _native

CROP_MOVES = ("pan_x", "pan_y", "zoom")
PLACE_MOVES = ("left", "top", "right", "bottom", "shift_x", "shift_y", "scale")
STEPS = (0.16, 0.08, 0.04, 0.02, 0.01)  # in sides of the card
MOST_PASSES = 4  # at each step
STIFFNESS = 5.0  # what a move of one whole side must gain


def descend(board: _native.Board, is_free: np.ndarray, kinds: Sequence[str]) -> None:
    """Tries each kind of move both ways on the cards that are free [N], in ever smaller steps."""
    for step in STEPS:
        least_gain = STIFFNESS * step
        for _ in range(MOST_PASSES):
            has_gained = False
            for kind in kinds:
                for amount in (step, -step):
                    moves = np.zeros(len(is_free), _native.MOVE)
                    moves[kind][is_free] = amount
                    has_gained |= bool((board.attempt(moves, least_gain) > least_gain).any())
            if not has_gained:
                break
