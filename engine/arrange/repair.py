"""The last repairs, which guarantee what a search cannot: no hole, and no hidden face or focus box."""

import numpy as np

from collage_engine import _native
from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.targets import FACE_WEIGHT
from collage_engine.layout import geometry

FACE_CUT_FROM = 0.1  # of its size; its box is only known to about this


def repair(problem: Problem, board: _native.Board, faces: bool) -> np.ndarray:
    """Closes the last holes, and widens each crop that still hides a focus box or, if asked, a face."""
    if problem.look.on_backdrop:
        board = _centred(problem, board)
    else:
        board.close_holes()
    return uncovered(problem, board, faces)


def uncovered(problem: Problem, board: _native.Board, faces: bool = True) -> np.ndarray:
    if problem.look.may_crop:
        for card in np.flatnonzero(has_cut(problem, board, faces)):
            board.uncover_kept_boxes(int(card))
    return board.poses


def _centred(problem: Problem, board: _native.Board) -> _native.Board:
    """Prints lie in the middle of their canvas, unless a shape says where."""
    if problem.look.mask is not None:
        return board
    poses = board.poses
    corners = geometry.corners(cards_of(poses, problem.aspects)).reshape(-1, 2)
    shift = (problem.look.canvas - corners.min(0) - corners.max(0) - (0, problem.look.caption_band)) / 2
    poses["x"] += shift[0]
    poses["y"] += shift[1]
    return _native.Board(problem.native, poses)


def has_cut(problem: Problem, board: _native.Board, faces: bool = True) -> np.ndarray:
    """[N]. A box of more weight, such as a focus box, bears less."""
    weights = problem.targets["kept"]["weight"]
    return ((board.cut_depths() * weights > FACE_CUT_FROM) & (faces | (weights > FACE_WEIGHT))).any(-1)
