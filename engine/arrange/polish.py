"""After the agent: a short native search, and then the repairs that guarantee the engine's promises."""

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent.actions import Actions
from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.targets import FACE_WEIGHT
from collage_engine.layout import geometry

MOVES_A_PHOTO = 120
TEMPERATURES = (0.5, 0.05)
SCALES = (1.0, 0.3)  # of the moves, in single steps
FIRST_STRICTNESS, STRICTNESS = 3.0, 30.0  # how much more blank costs at the start and the end of a search

# While a face is cut, a blur is needed or a wish is not met, the search goes on in hotter and bolder rounds.
RESCUE_ROUNDS = 4
RESCUE_MOVES_A_PHOTO = 300
MOST_RESCUE_MOVES = 20_000
RESCUE_TEMPERATURES = (10.0, 0.1)
RESCUE_SCALES = (3.0, 0.4)
FACE_CUT_FROM = 0.12  # of its size; its box is only known to about this


def polish(problem: Problem, board: _native.Board, actions: Actions) -> None:
    count = len(problem.photos)
    steps = actions.steps(may_swap=not problem.keeps_places)

    def search(moves: int, temperatures: tuple[float, float], scales: tuple[float, float], seed: int) -> None:
        if problem.look.on_backdrop:
            return board.anneal(steps, moves, temperatures, scales, seed)
        board.strictness = FIRST_STRICTNESS
        board.anneal(steps, moves, temperatures, scales, seed, STRICTNESS)
        board.close_holes()

    search(MOVES_A_PHOTO * count, TEMPERATURES, SCALES, problem.seed)
    for attempt in range(1, RESCUE_ROUNDS + 1):
        if not _needs_rescue(problem, board):
            break
        moves = min(RESCUE_MOVES_A_PHOTO * max(count, 8), MOST_RESCUE_MOVES)
        search(moves, RESCUE_TEMPERATURES, RESCUE_SCALES, problem.seed + attempt)


def repair(problem: Problem, board: _native.Board, faces: bool) -> np.ndarray:
    """Closes the last holes, and widens each crop that still hides a focus box or, if asked, a face."""
    if problem.look.on_backdrop:
        board = _centred(problem, board)
    else:
        board.close_holes()
    return uncovered(problem, board, faces)


def uncovered(problem: Problem, board: _native.Board, faces: bool = True) -> np.ndarray:
    if problem.look.may_crop:
        for card in np.flatnonzero(_has_cut(problem, board, faces)):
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


def _has_cut(problem: Problem, board: _native.Board, faces: bool = True) -> np.ndarray:
    """[N]. A box of more weight, such as a focus box, bears less."""
    weights = problem.targets["kept"]["weight"]
    return ((board.cut_depths() * weights > FACE_CUT_FROM) & (faces | (weights > FACE_WEIGHT))).any(-1)


def _needs_rescue(problem: Problem, board: _native.Board) -> bool:
    poses = board.poses
    is_extended = np.maximum(poses["width"], poses["height"] * problem.aspects) > 1.001 * poses["photo_width"]
    return bool(is_extended.any() or _has_cut(problem, board).any() or problem.violation(poses))
