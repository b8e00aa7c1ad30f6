"""A batch of collages of one count and look: act, draw small, AutoCrop, score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent.arrangement import STAY, Arrangement, adjusted, swapped
from collage_engine.arrange.agent.dress import Dressed, dress
from collage_engine.arrange.agent.objective import Objective, content_costs, look_costs
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.look import Look
from collage_engine.arrange.start.wishes import Brief
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.shapes import CANVAS_SIDE

# AutoCrop's candidates, in shares of the canvas: all of it, and two zooms toward its corners and middle.
VIEWS = np.array(
    [UNIT_BOX]
    + [
        (x * trim, y * trim, 1 - (1 - x) * trim, 1 - (1 - y) * trim)
        for trim in (0.015, 0.035)
        for x, y in ((0.5, 0.5), (0, 0), (1, 0), (0, 1), (1, 1))
    ]
)
SCORED_VIEWS = 2


@dataclass(frozen=True)
class Action:
    swaps: np.ndarray  # [B]: whether each collage swaps its pair
    pairs: np.ndarray  # [B, 2]
    choices: np.ndarray  # [B, N, 4]: the details, for those that do not swap


@dataclass(frozen=True)
class Scored:
    """An arrangement, seen through its best view."""

    state: Arrangement
    dressed: Dressed
    view: np.ndarray  # [B, 4], in canvas units
    score: np.ndarray  # [B]
    photo_costs: np.ndarray  # [B, N]
    shown: np.ndarray  # [B, N, 2]: the importance that shows, and the share of the photo
    window_scores: np.ndarray  # [B, K]
    features: np.ndarray  # [B, F]: eq. 4


class Environment:
    def __init__(
        self,
        briefs: Sequence[Brief],
        look: Look,
        scorer: Scorer,
        objective: Objective | None = None,
        autocrop: bool = True,
    ) -> None:
        self.briefs, self.look, self.scorer, self.objective = briefs, look, scorer, objective or Objective()
        self.wishes = np.array([brief.wishes for brief in briefs])
        self.profiles = np.array([brief.importance.profiles for brief in briefs])
        self.pinned = np.array([brief.pinned for brief in briefs])
        self.may_swap = self.pinned.shape[1] > 1 and not briefs[0].control.keep_order
        self._miniatures = [photo.miniature for brief in briefs for photo in brief.photos]
        self._costs = scorer.backend.upload(np.array([brief.importance.costs for brief in briefs]))
        self._canvas = np.array([*look.canvas, *look.canvas])
        # In other styles the crops already do all that a view could, and it would cut into the margin.
        views = VIEWS if autocrop and look.overlaps else VIEWS[:1]
        self._views = np.tile(views * self._canvas, (len(briefs), 1, 1))
        self._rows = np.arange(len(briefs))

    def act(self, state: Arrangement, action: Action) -> Arrangement:
        if action.swaps.any():
            state = swapped(state, self.wishes, action.pairs, action.swaps)
        if self.look.overlaps and not action.swaps.all():
            state = adjusted(state, np.where(action.swaps[:, None, None], STAY, action.choices), self.pinned)
        return state

    def photo_costs(self, state: Arrangement) -> np.ndarray:
        """[B, N], in the whole canvas: the part of the score that needs no network."""
        return self._measure(state, dress(state, self.look, self.profiles, self.pinned), self._views[:, :1])[0][..., 0]

    def score(self, state: Arrangement) -> Scored:
        rows, dressed = self._rows, dress(state, self.look, self.profiles, self.pinned)
        canvases, owners = draw_small(self._miniatures, dressed.cards, self.look, self.scorer.backend)
        # Gutters and the space around uncropped photos are meant, and are no blank.
        costs, shown, blank = self._measure(state, dressed, self._views, owners if self.look.overlaps else None)
        values = -self.objective.content * costs.sum(1) / costs.shape[1] - self.objective.blank * 100 * blank

        # AutoCrop: the views that cut or leave blank the least go to the aesthetic network.
        shortlist = rows[:, None], (-values).argsort(1, kind="stable")[:, :SCORED_VIEWS]
        window_scores, features = self.scorer(canvases, self._views[shortlist] / self._canvas)
        scores = values[shortlist] + self.objective.aesthetic * window_scores.sum(-1)
        best = rows, scores.argmax(1)
        view = shortlist[1][best]
        return Scored(
            state,
            dressed,
            self._views[rows, view],
            scores[best],
            costs[rows, :, view],
            shown[rows, :, view],
            window_scores[best],
            features[best],
        )

    def _measure(
        self, state: Arrangement, dressed: Dressed, views: np.ndarray, owners: Buffer | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        look, launch = self.look, self.scorer.backend.launch()
        shown, blank = _native.measure_views(
            dressed.cards, self._costs, views, owners=owners, canvas=look.canvas, border=look.border, launch=launch
        )
        costs = content_costs(dressed, shown, views, state.grid, self.profiles, self.wishes)
        if look.overlaps:
            costs += look_costs(dressed, state, self.wishes)[..., None]
        return costs, shown, blank


def draw_small(miniatures: Sequence[Buffer], cards: np.ndarray, look: Look, backend: Backend) -> tuple[Buffer, Buffer]:
    """The canvases as the aesthetic network sees them, and which photo shows at each of their pixels."""
    canvases = backend.empty((len(cards), CANVAS_SIDE, CANVAS_SIDE, 3), np.uint8)
    owners = backend.empty((len(cards), CANVAS_SIDE, CANVAS_SIDE), np.int16)
    views = np.array([(0.0, 0.0, *look.canvas)] * len(cards))
    _native.rasterize(miniatures, cards, views, canvases, owners=owners, draft=True, launch=backend.launch())
    return canvases, owners
