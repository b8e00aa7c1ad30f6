"""After the agent, a short native search. It goes on for as long as a promise is not yet kept."""

from dataclasses import replace

import numpy as np

from collage_engine import _native
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.repair import has_cut
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.base import Style

MOVES_A_PHOTO = 100
LEAST_MOVES = 800  # few photos have time to spare, and each of their cards matters more
TEMPERATURES = (12.0, 0.5)
SCALES = (0.6, 0.15)  # of the moves, in single steps

# While a face is cut, a blur is needed or a wish is not met, longer searches follow. Every other one begins afresh,
# from upright cards in another grid: those hide the least, and the search tilts the ones that can bear it.
RESCUE_ROUNDS = 4
RESCUE_MOVES_A_PHOTO = 180
LEAST_RESCUE_MOVES, MOST_RESCUE_MOVES = 1440, 12_000
RESCUE_TEMPERATURES = (10.0, 0.4)
RESCUE_SCALES = (2.0, 0.2)


def polish(problem: Problem, board: _native.Board, style: Style) -> _native.Board:
    """`board` is changed, and the result may be another one."""
    assert style.actions is not None
    count = len(problem.photos)
    sizes = style.actions.steps(may_swap=not problem.keeps_places)
    temperatures = [style.heat * temperature for temperature in TEMPERATURES]
    board.anneal(sizes, max(MOVES_A_PHOTO * count, LEAST_MOVES), temperatures, SCALES, problem.seed)

    best = board
    wanted_moves = max(RESCUE_MOVES_A_PHOTO * count, LEAST_RESCUE_MOVES)
    rescue_moves = min(wanted_moves, MOST_RESCUE_MOVES)
    can_afford_a_fresh_start = wanted_moves <= MOST_RESCUE_MOVES
    for attempt in range(1, RESCUE_ROUNDS + 1):
        if not _needs_rescue(problem, best):
            break
        begins_afresh = attempt % 2 == 0 and can_afford_a_fresh_start
        rescued = _upright_start(problem, style, attempt).board(problem) if begins_afresh else best
        rescued.anneal(sizes, rescue_moves, RESCUE_TEMPERATURES, RESCUE_SCALES, problem.seed + attempt)
        best = min(best, rescued, key=lambda board: board.cost)
    return best


def _upright_start(problem: Problem, style: Style, attempt: int) -> Start:
    targets = problem.targets.copy()
    targets["tilt"] = 0
    upright = replace(problem, targets=targets, look=replace(problem.look, tilt=0), seed=problem.seed + attempt)
    return style.start(upright, 1)


def _needs_rescue(problem: Problem, board: _native.Board) -> bool:
    poses = board.poses
    is_extended = np.maximum(poses["width"], poses["height"] * problem.aspects) > 1.001 * poses["photo_width"]
    return bool(is_extended.any() or has_cut(problem, board).any() or problem.violation(poses))
