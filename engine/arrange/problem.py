"""From an album and the options to a layout: choose, start, refine, and check the caller's wishes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.analyse.album import Photo
from collage_engine.arrange.agent.environment import Scored
from collage_engine.arrange.look import Look, look_of
from collage_engine.arrange.start.wishes import Brief, Control, make_brief
from collage_engine.arrange.stored import stored_photo
from collage_engine.errors import OptionError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import Card, LayoutRecord, Place, rounded
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.runtime.shapes import MAP_SIDE

FOCUS_TOLERANCE = 0.01  # the share of a focus box that may be lost to rounding


@dataclass(frozen=True)
class Problem:
    """One collage's photos and what is asked of them."""

    options: Options
    page: Page
    indices: Sequence[int]
    sources: Sequence[Source]
    inputs: int | None
    look: Look
    brief: Brief

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Problems with equal keys can share an environment."""
        return len(self.sources), self.look, self.options.steps, self.options.keep_order

    def photos(self) -> list[StoredPhoto]:
        return list(map(stored_photo, self.indices, self.sources, self.brief.photos, self.brief.importance.profiles))

    def best_step(self, visited: Sequence[Scored], row: int) -> int:
        """The best of the states in which the caller's wishes hold."""
        ranking = sorted(range(len(visited)), key=lambda step: -visited[step].score[row])
        for step in ranking:
            if not self._unmet_wish(visited[step], row):
                return step
        raise OptionError(self._unmet_wish(visited[ranking[0]], row))

    def layout(self, scored: Scored, row: int) -> LayoutRecord:
        look, page, dressed, importance = self.look, self.page, scored.dressed, self.brief.importance
        subjects, faces = (self._visible(maps, scored, row) for maps in (importance.subjects, importance.faces))
        cards = []
        for k, (photo, values) in enumerate(zip(self.photos(), dressed.cards[row], strict=True)):
            centre, crop, feather = (rounded(values[part]) for part in (card.CENTRE, card.CROP, card.FEATHER))
            angle, layer = round(float(np.degrees(values[card.ANGLE])), 9), int(values[card.LAYER])
            place = Place(
                centre, rounded(dressed.places[row, k]), angle, layer, feather, rounded(dressed.hidden[row, k], 4)
            )
            cards.append(Card(photo, place, crop, subjects[k], faces[k]))
        view = scored.view[row] + card.OUTWARD * look.bleed * card.sizes(scored.view[row]).max()
        gap, corner, shadow = rounded(np.minimum([look.gap, look.corner, look.shadow], 1) / (1 + 2 * look.bleed))
        return LayoutRecord(
            ratio=page.ratio,
            size=page.size,
            millimetres=page.millimetres,
            style=look.style,
            cropped=look.crop,
            gap=gap,
            corner=corner,
            shadow=shadow,
            background=self.options.background_rgb,
            view=rounded(view),
            score=float(scored.score[row]),
            inputs=self.inputs,
            cards=tuple(cards),
        )

    def _shown(self, cards: np.ndarray, maps: np.ndarray, view: np.ndarray) -> np.ndarray:
        return _native.measure_views(cards[None], maps[None], view[None, None], border=self.look.border)[0][0, :, 0]

    def _visible(self, maps: np.ndarray, scored: Scored, row: int) -> list[float | None]:
        shown, totals = self._shown(scored.dressed.cards[row], maps, scored.view[row])[:, 0], maps.sum((1, 2))
        return [
            min(round(float(part / total), 4), 1.0) if total > 0.3 else None
            for part, total in zip(shown, totals, strict=True)
        ]

    def _unmet_wish(self, scored: Scored, row: int) -> str | None:
        control, cards = self.brief.control, scored.dressed.cards[row]
        areas = scored.shown[row, :, 1] * card.photo_areas(cards)
        if control.hero is not None and np.delete(areas, control.hero).max(initial=0) > 0.97 * areas[control.hero]:
            return f"{self.sources[control.hero].name} cannot be made the largest photo with these options"
        for k, boxes in enumerate(control.focus or ()):
            for box in () if boxes is None else boxes:
                if self._box_visible(cards, k, box, scored.view[row]) < 1 - FOCUS_TOLERANCE:
                    name = self.sources[k].name
                    return f"the focus box {box.tolist()} of {name} cannot be kept whole at this ratio: try crop=False"
        return None

    def _box_visible(self, cards: np.ndarray, k: int, box: np.ndarray, view: np.ndarray) -> float:
        """Measured on a stand-in card that is just the box, since a map's cells are too coarse. Card k is upright."""
        crop = cards[k, card.CROP]
        scale = cards[k, card.SIZE] / card.sizes(crop)
        kept = np.clip(box, card.for_sides(crop[:2]), card.for_sides(crop[2:]))
        if not (card.sizes(kept) * scale > 1e-8).all():
            return 0.0
        cards = cards.copy()
        cards[k, card.CENTRE] += (card.centres(kept) - card.centres(crop)) * scale
        cards[k, card.SIZE], cards[k, card.CROP] = card.sizes(kept) * scale, card.UNIT_BOX
        uncovered = self._shown(cards, np.zeros((len(cards), MAP_SIDE, MAP_SIDE), np.float32), view)[k, 1]
        return float(uncovered * card.areas(kept) / card.areas(box))


def make_problem(entries: Sequence[Photo], inputs: int | None, options: Options, page: Page) -> Problem:
    indices = [entry.index for entry in entries]
    control = Control(
        hero=None if options.hero is None else indices.index(options.hero),
        weights=options.weights and [options.weights[index] for index in indices],
        focus=[options.focus_boxes.get(index) for index in indices],
        keep_order=options.keep_order,
    )
    look = look_of(options, len(entries), page)
    brief = make_brief([entry.analysis for entry in entries], look, page.size, options.seed, control)
    return Problem(options, page, indices, [entry.source for entry in entries], inputs, look, brief)
