"""An arranged collage, and the layout that stores it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.request import Request
from collage_engine.errors import OptionError
from collage_engine.layout import geometry
from collage_engine.layout.record import WHITE, Card, LayoutRecord, Place, rounded

LEAST_REPORTED_MASS = 0.3  # in map cells; less than this is no subject or face


@dataclass(frozen=True, eq=False)
class Solution:
    request: Request
    history: Sequence[
        tuple[str, np.ndarray]
    ]  # what each stage was called, and the poses after it; the last is the result
    window_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the aesthetic network's, if it was asked
    view: np.ndarray = field(default_factory=geometry.UNIT_BOX.copy)  # what AutoCrop kept, in shares

    @property
    def poses(self) -> np.ndarray:
        return self.history[-1][1]

    def layout(self) -> LayoutRecord:
        """Raises OptionError if one of the caller's wishes could not be met."""
        if violation := self.request.problem.violation(self.poses):
            raise OptionError(violation)
        return self.layout_of(self.poses)

    def layout_of(self, poses: np.ndarray) -> LayoutRecord:
        request, problem = self.request, self.request.problem
        look, page = problem.look, request.page
        subjects = self._visible_shares("subject", poses)
        faces = self._visible_shares("face", poses)
        terms = problem.objective.breakdown(problem.price(poses), float(self.window_scores.sum()))
        view = np.array([0, 0, *page.canvas]) + geometry.OUTWARD * page.bleed
        gap, corner, shadow = rounded(
            np.minimum([look.gap or look.frame, look.corner, look.shadow], 1) / (1 + 2 * page.bleed)
        )
        return LayoutRecord(
            ratio=page.ratio,
            size=page.size,
            millimetres=page.millimetres,
            style=request.style.name,
            cropped=look.may_crop,
            gap=gap,
            corner=corner,
            shadow=shadow,
            background=WHITE,
            view=rounded(view),
            clip=rounded(view) if look.overlap else None,
            frame=look.frame,
            caption_band=look.caption_band,
            seam=look.seam,
            on_backdrop=look.on_backdrop,
            score=round(sum(terms.values()), 5),
            terms=terms,
            settings=request.settings,
            inputs=request.inputs,
            cards=stored_cards(problem, poses, subjects, faces),
        )

    def _visible_shares(self, region: str, poses: np.ndarray) -> list[float | None]:
        """The objective measures what is hidden of any map, so it is given the region's."""
        problem = self.request.problem
        coverage = self.request.importance.regions[region].coverage
        hidden = (
            problem.native.price(poses[None], maps=coverage)[0]["costs"]["importance"] / problem.objective.importance
        )
        return [
            round(max(1 - part / total, 0), 4) if total > LEAST_REPORTED_MASS else None
            for part, total in zip(hidden.tolist(), coverage.sum((1, 2)).tolist(), strict=True)
        ]


def stored_cards(
    problem: Problem, poses: np.ndarray, subjects: Sequence[float | None], faces: Sequence[float | None]
) -> tuple[Card, ...]:
    rows = cards_of(poses, problem.aspects)
    rows["centre"] += problem.look.origin
    cards = []
    for photo, row, subject, face in zip(problem.photos, rows, subjects, faces, strict=True):
        degrees = round(math.degrees(row["angle"]), 11) + 0.0
        place = Place(rounded(row["centre"]), rounded(row["size"]), degrees, int(row["layer"]))
        cards.append(Card(photo, place, rounded(row["crop"]), subject, face))
    return tuple(cards)
