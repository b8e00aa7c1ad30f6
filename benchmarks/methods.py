"""The ways of improving a start that ablation.py compares. Each takes a Trial, and returns the cards' poses.

All end with the part of the engine's last repair that concerns blank.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np

from collage_engine import _native
from collage_engine.arrange import polish
from collage_engine.arrange.agent import autocrop
from collage_engine.arrange.agent.actions import SINGLE_STEP, STAY, TABLE_ONE
from collage_engine.arrange.agent.environment import Environment, Observation
from collage_engine.arrange.agent.episode import Policy, play
from collage_engine.arrange.agent.policy import GreedyPolicy
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.arranger import Arranger
from collage_engine.arrange.objective import PAPER_OBJECTIVE
from collage_engine.arrange.repair import repair
from collage_engine.arrange.request import Request
from collage_engine.arrange.start import Start
from collage_engine.runtime.timing import Stopwatch

# Temperatures, and sizes of the moves, from first to last. Each budget is reported at the one that suits it best.
SCHEDULES = (
    (polish.TEMPERATURES, polish.SCALES),
    (polish.RESCUE_TEMPERATURES, polish.RESCUE_SCALES),
)
BACKWARD_STEP = 2 * STAY - SINGLE_STEP


@dataclass(frozen=True)
class Trial:
    request: Request
    start: Start
    scorer: Scorer

    def environment(self, start: Start) -> Environment:
        request = self.request
        return Environment([request.problem], [start], [request.miniatures], request.style.actions, self.scorer)

    def board(self) -> _native.Board:
        return self.start.board(self.request.problem)

    def repaired(self, board: _native.Board) -> np.ndarray:
        return repair(self.request.problem, board, faces=False)


Method = Callable[[Trial], np.ndarray]


def start(trial: Trial) -> np.ndarray:
    return trial.repaired(trial.board())


def policy(trial: Trial) -> np.ndarray:
    return _played(trial, trial.environment(trial.start), GreedyPolicy(trial.scorer.backend, 1))


def other_policy(trial: Trial, scorer: Scorer, papers_objective: bool, papers_actions: bool) -> np.ndarray:
    """The policy of the scorer's backend, in the environment that it was trained in."""
    request = trial.request
    problem = replace(request.problem, objective=PAPER_OBJECTIVE) if papers_objective else request.problem
    actions = TABLE_ONE if papers_actions else request.style.actions
    environment = Environment([problem], [trial.start], [request.miniatures], actions, scorer)
    return _played(trial, environment, GreedyPolicy(scorer.backend, 1))


def greedy_rule(trial: Trial, only_the_best: bool) -> np.ndarray:
    """No network: each card makes the probed move that gained most, or all of those that gained."""

    def choose(observation: Observation) -> np.ndarray:
        features = observation.cards.view(_native.CARD_FEATURES)
        forward, backward = (features[name].copy().view(np.float32) for name in ("gain_forward", "gain_backward"))
        gains = np.maximum(forward, backward)
        is_made = gains > 0
        if only_the_best:
            is_made &= gains == gains.max(-1, keepdims=True)
        return np.where(is_made, np.where(forward >= backward, SINGLE_STEP, BACKWARD_STEP), STAY)

    return _played(trial, trial.environment(trial.start), choose)


def annealing(trial: Trial, moves: int, schedule: int) -> np.ndarray:
    problem, board = trial.request.problem, trial.board()
    steps = trial.request.style.actions.steps(may_swap=True)
    board.anneal(steps, moves, *SCHEDULES[schedule], problem.seed)
    return trial.repaired(board)


def shipped(trial: Trial, arranger: Arranger, with_autocrop: bool = True, with_aesthetic: bool = True) -> np.ndarray:
    """The engine's own code, handed the same start as the other methods."""
    style = copy.copy(trial.request.style)
    style.start = lambda problem, threads: trial.start
    problem = trial.request.problem
    if not with_aesthetic:
        problem = replace(problem, objective=replace(problem.objective, aesthetic=0))
    with mock.patch.object(autocrop, "VIEWS", autocrop.VIEWS if with_autocrop else autocrop.VIEWS[:1]):
        [solution] = arranger.solve([replace(trial.request, problem=problem, style=style)], 1, Stopwatch())
    return solution.poses


def _played(trial: Trial, environment: Environment, choose: Policy) -> np.ndarray:
    for _ in play(environment, choose, trial.request.steps, environment.rate()):
        pass
    return trial.repaired(_native.Board(trial.request.problem.native, environment.boards[0].poses))
