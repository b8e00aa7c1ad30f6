"""The stage's entry point: the first cards, the agent, AutoCrop, a short search, and the last repairs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent.environment import Environment
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.policy import GreedyPolicy, environment_hash
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.polish import polish
from collage_engine.arrange.repair import repair
from collage_engine.arrange.request import Request
from collage_engine.arrange.solution import Solution
from collage_engine.arrange.styles.blend import Blend
from collage_engine.arrange.styles.overlay import Overlay
from collage_engine.arrange.styles.prints import Prints
from collage_engine.errors import ModelError
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.manifest import Models
from collage_engine.runtime.timing import Stopwatch

TRAINED_STYLES = (Overlay, Prints, Blend)


def trained_environment() -> str:
    return environment_hash((style.objective, style.actions) for style in TRAINED_STYLES)


class Arranger:
    def __init__(self, backend: Backend, models: Models) -> None:
        self._backend = backend
        self._scorer = Scorer(backend, models.calibration)
        policy = models.manifest.networks.get("policy")
        if policy and policy.environment != trained_environment():
            raise ModelError(
                f"the policy in {models.folder} was trained with other features or weights: train it again"
            )

    def solve(self, requests: Sequence[Request], threads: int, watch: Stopwatch) -> list[Solution]:
        """Solves requests of one batch key together."""
        style, steps = requests[0].style, requests[0].steps
        problems = [request.problem for request in requests]
        starts = [style.first_poses(problem, threads) for problem in problems]
        watch.lap("start")
        if style.actions is None:
            return [Solution(request, [("start", poses)]) for request, poses in zip(requests, starts, strict=True)]

        miniatures = [request.miniatures for request in requests]
        environment = Environment(problems, starts, miniatures, style.actions, self._scorer, threads)
        history = [("start", environment.poses())]
        if steps:
            policy = GreedyPolicy(self._backend, len(problems))
            for step, _ in enumerate(play(environment, policy, steps, environment.rate()), 1):
                history.append((f"step {step}", environment.poses()))

        # AutoCrop seldom trims, so the whole canvas is finished on another thread while the network rates the views.
        _, placed = history[-1]
        jobs: list[Callable[[], Any]] = [partial(environment.rate, autocrop=steps > 0)]
        jobs += [partial(_finished, request, poses) for request, poses in zip(requests, placed, strict=True)]
        rating, *results = Cores(threads).map(lambda job: job(), jobs)
        for row in np.flatnonzero((rating.views != UNIT_BOX).any(-1)).tolist():
            results[row] = _finished(requests[row], environment.boards[row].poses)
        history.append(("result", results))
        watch.lap("refine")
        return [
            Solution(
                request, [(name, poses[row]) for name, poses in history], rating.window_scores[row], rating.views[row]
            )
            for row, request in enumerate(requests)
        ]


def _finished(request: Request, poses: np.ndarray) -> np.ndarray:
    """With no steps, the start is left as it is, unless a wish needs the search."""
    problem = request.problem
    board = _native.Board(problem.native, poses)
    if request.steps or problem.violation(poses):
        board = polish(problem, poses, request.style)
    return repair(problem, board, faces=request.steps > 0)
