"""The stage's entry point: the first cards, the agent, a short search, AutoCrop, and the last repairs."""

from collections.abc import Sequence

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
        starts = [style.start(problem, threads) for problem in problems]
        watch.lap("start")
        if style.actions is None:
            return [
                Solution(request, [("start", start.poses)]) for request, start in zip(requests, starts, strict=True)
            ]

        miniatures = [request.miniatures for request in requests]
        with _native.Crew(threads) as crew:
            environment = Environment(problems, starts, miniatures, style.actions, self._scorer, crew)
            history = [("start", environment.poses())]
            if steps:
                policy = GreedyPolicy(self._backend, len(problems))
                for step, _ in enumerate(play(environment, policy, steps, environment.rate()), 1):
                    history.append((f"step {step}", environment.poses()))

        placed = list(zip(requests, environment.boards, strict=True))
        environment.boards = Cores(threads).map(lambda pair: _polished(*pair), placed)
        rating = environment.rate(autocrop=steps > 0)
        results = [repair(*pair, faces=steps > 0) for pair in zip(problems, environment.boards, strict=True)]
        history.append(("result", results))
        watch.lap("refine")
        return [
            Solution(
                request, [(name, poses[row]) for name, poses in history], rating.window_scores[row], rating.views[row]
            )
            for row, request in enumerate(requests)
        ]


def _polished(request: Request, board: _native.Board) -> _native.Board:
    """With no steps, the start is left as it is, unless a wish needs the search."""
    if request.steps or request.problem.violation(board.poses):
        return polish(request.problem, board, request.style)
    return board
