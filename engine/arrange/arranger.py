"""The stage's entry point: problems in, layouts out."""

from collections.abc import Sequence
from dataclasses import dataclass

from collage_engine.arrange.agent.environment import Environment, Scored
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.policy import GreedyPolicy
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start.search import find_start
from collage_engine.layout.record import LayoutRecord
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.manifest import Models
from collage_engine.runtime.timing import Stopwatch


@dataclass(frozen=True)
class Solution:
    problem: Problem
    visited: Sequence[Scored]
    row: int

    def layout(self) -> LayoutRecord:
        """Raises an OptionError if a wish could not be met."""
        return self.problem.layout(self.visited[self.problem.best_step(self.visited, self.row)], self.row)


class Arranger:
    def __init__(self, backend: Backend, models: Models) -> None:
        self._backend = backend
        self._scorer = Scorer(backend, models.calibration)

    def solve(self, problems: Sequence[Problem], threads: int, watch: Stopwatch) -> list[Solution]:
        """Solves problems of one batch key together."""
        briefs, look = [problem.brief for problem in problems], problems[0].look
        state = find_start(briefs, look, threads)
        watch.lap("start")
        environment = Environment(briefs, look, self._scorer)
        start = environment.score(state)
        steps = play(environment, start, GreedyPolicy(self._backend, len(problems)), problems[0].options.steps)
        visited = [start, *(scored for _, _, scored in steps)]
        watch.lap("refine")
        return [Solution(problem, visited, row) for row, problem in enumerate(problems)]
