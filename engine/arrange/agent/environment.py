"""A batch of collages of one count, whose cards are free: observe, act, AutoCrop, score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent.actions import HORIZON, SINGLE_STEP, Actions, as_moves, second_try
from collage_engine.arrange.agent.autocrop import best_views, zoomed
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start import Start
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.runtime.backends.base import Buffer
from collage_engine.runtime.policy_shapes import COLLAGE_FACTS, MOVE_KINDS
from collage_engine.runtime.shapes import CANVAS_SIDE


@dataclass(frozen=True)
class Observation:
    collage: np.ndarray  # [B, COLLAGE_COLUMNS]
    cards: np.ndarray  # [B, N, CARD_COLUMNS]
    covering: np.ndarray  # [B, N, N]: the share of each card, by row, that each card above it overlaps


@dataclass(frozen=True)
class Rating:
    """The aesthetic network's view of each collage."""

    window_scores: np.ndarray  # [B, K], calibrated
    features: np.ndarray  # [B, F]: eq. 4
    views: np.ndarray  # [B, 4]: the part of the canvas that AutoCrop kept, in shares

    @property
    def proposals(self) -> np.ndarray:
        """[B]: the soft proposal number."""
        return self.window_scores.sum(-1)


class Environment:
    def __init__(
        self,
        problems: Sequence[Problem],
        starts: Sequence[Start],
        miniatures: Sequence[Sequence[Buffer]],
        actions: Actions,
        scorer: Scorer,
        crew: _native.Crew | None = None,
    ) -> None:
        self.problems = problems
        self.actions = actions
        self.scorer = scorer
        self._crew = crew or _native.Crew(1)
        self.boards = [start.board(problem) for problem, start in zip(problems, starts, strict=True)]
        self._miniatures = [miniature for of_collage in miniatures for miniature in of_collage]
        self._may_swap = not any(problem.keeps_places for problem in problems)
        self._facts = np.array([_facts_of(problem) for problem in problems], np.float32)

    def poses(self) -> list[np.ndarray]:
        return [board.poses for board in self.boards]

    def mean_costs(self) -> np.ndarray:
        """[B]: the mean cost of a photo."""
        return np.array([board.cost for board in self.boards]) / len(self.problems[0].photos)

    def scores(self, rating: Rating) -> np.ndarray:
        """[B]: eq. 5, with the objective's other terms."""
        return self.problems[0].objective.aesthetic * rating.proposals - self.mean_costs()

    def amounts(self, step: int) -> np.ndarray:
        return self.actions.at_step(step, self._may_swap)

    def observe(self, step: int, rating: Rating) -> Observation:
        probes = as_moves(self.amounts(step)[:, SINGLE_STEP])
        features, covering = zip(*(board.observe(probes, crew=self._crew) for board in self.boards), strict=True)
        self._facts[:, COLLAGE_FACTS.index("progress")] = step % HORIZON / HORIZON
        cards = np.array([own.view(np.float32).reshape(len(own), -1) for own in features])
        return Observation(np.concatenate([self._facts, rating.features], -1), cards, np.array(covering))

    def act(self, step: int, choices: np.ndarray) -> np.ndarray:
        """Moves each card in turn by its `choices` [B, N, kinds], and returns what each move gained [B, N].

        A move that loses is taken back. Then each card tries a shorter move the same way: it finishes one that gained,
        or stands in for one that went too far. If both lose, the first loss is returned, for the policy to learn from.
        """
        amounts = self.amounts(step)[np.arange(len(MOVE_KINDS)), choices]
        gains = self._attempt(amounts)
        second_gains = self._attempt(second_try(amounts, gains > 0))
        return np.where(second_gains > 0, gains.clip(0) + second_gains, gains)

    def _attempt(self, amounts: np.ndarray) -> np.ndarray:
        return np.array([board.attempt(moves) for board, moves in zip(self.boards, as_moves(amounts), strict=True)])

    def rate(self, autocrop: bool = False) -> Rating:
        """Draws each collage small for the aesthetic network. With `autocrop`, each first moves to its best view."""
        rows = np.arange(len(self.problems))
        if autocrop and not any(problem.look.on_backdrop for problem in self.problems):
            shortlists = [
                best_views(*pair, self.scorer.backend) for pair in zip(self.problems, self.poses(), strict=True)
            ]
            views, costs = (np.array(part) for part in zip(*shortlists, strict=True))
        else:
            views, costs = np.tile(UNIT_BOX, (len(rows), 1, 1)), np.zeros((len(rows), 1))
        window_scores, features = self.scorer(self.draw_small(), views)
        best = (self.problems[0].objective.aesthetic * window_scores.sum(-1) - costs).argmax(-1)
        for row, (problem, view) in enumerate(zip(self.problems, views[rows, best], strict=True)):
            if (view != UNIT_BOX).any():
                poses = zoomed(self.boards[row].poses, view[None], problem.look.canvas)[0]
                self.boards[row] = _native.Board(problem.native, poses)
        return Rating(window_scores[rows, best], features[rows, best], views[rows, best])

    def draw_small(self) -> Buffer:
        """The canvases as the aesthetic network sees them."""
        backend = self.scorer.backend
        cards = np.array(
            [cards_of(board.poses, problem.aspects) for problem, board in zip(self.problems, self.boards, strict=True)]
        )
        cards["crop"] = cards["crop"].clip(0, 1)  # at this size, a stretch serves for an extension
        views = np.array([(0.0, 0.0, *problem.look.canvas) for problem in self.problems])
        canvases = backend.empty((len(cards), CANVAS_SIDE, CANVAS_SIDE, 3), np.uint8)
        _native.rasterize(self._miniatures, cards, views, canvases, draft=True, launch=backend.launch())
        return canvases


def _facts_of(problem: Problem) -> list[float]:
    """Each is scaled to lie between about -2 and 2."""
    look, count = problem.look, len(problem.photos)
    card_side = math.sqrt(math.prod(look.canvas) / count)
    facts = {
        "progress": 0.0,
        "log_count": min(math.log(count / 8), 1.0),
        "tilt": min(10 * look.tilt, 2.0),
        "frame": min(30 * look.frame / card_side, 2.0),
        "overlap": min(5 * look.overlap / card_side, 2.0),
        "on_backdrop": look.on_backdrop,
        "has_shape": look.mask is not None,
    }
    return [facts[name] for name in COLLAGE_FACTS]
