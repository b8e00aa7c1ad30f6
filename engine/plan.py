"""From an album and the options to a layout: choose, start, refine, and check the caller's wishes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine import cards as card
from collage_engine.album import FRAMES_BY_DEFAULT, Album, Entry
from collage_engine.cores import Cores
from collage_engine.errors import OptionError
from collage_engine.layout import Card, Layout, Photo, Place, rounded
from collage_engine.load.sources import Source
from collage_engine.look import Look, look_of
from collage_engine.options import Options
from collage_engine.refine.environment import Scored
from collage_engine.see.choose import SHARPNESS_SIDE, choose, sharpness
from collage_engine.see.photo import squeeze
from collage_engine.shapes import MAP_SIDE
from collage_engine.start.wishes import Brief, Control, make_brief

FOCUS_TOLERANCE = 0.01  # the share of a focus box that may be lost to rounding


@dataclass(frozen=True)
class Plan:
    """One collage's photos and what is asked of them."""

    options: Options
    indices: Sequence[int]
    sources: Sequence[Source]
    inputs: int | None
    look: Look
    brief: Brief

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Plans with equal keys can share an environment."""
        return len(self.sources), self.look, self.options.steps, self.options.keep_order

    def photos(self) -> list[Photo]:
        return list(map(Photo.of, self.indices, self.sources, self.brief.photos, self.brief.importance.profiles))

    def best_step(self, visited: Sequence[Scored], row: int) -> int:
        """The best of the states in which the caller's wishes hold."""
        ranking = sorted(range(len(visited)), key=lambda step: -visited[step].score[row])
        for step in ranking:
            if not self._unmet_wish(visited[step], row):
                return step
        raise OptionError(self._unmet_wish(visited[ranking[0]], row))

    def layout(self, scored: Scored, row: int) -> Layout:
        look, page, dressed, importance = self.look, self.options.page, scored.dressed, self.brief.importance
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
        return Layout(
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


def make_plan(album: Album, options: Options, cores: Cores) -> Plan:
    named = sorted({*options.focus_boxes, *([] if options.hero is None else [options.hero])})
    if album.video and (named or options.weights):
        raise OptionError("hero, weights and focus name photos by index, and do not apply to a video")
    positions = {entry.index: k for k, entry in enumerate(album.entries)}
    for index in named:
        if index not in positions:
            cause = (
                "was skipped"
                if 0 <= index < (album.inputs or 0)
                else f"does not exist: there are {album.inputs}, from 0"
            )
            raise OptionError(f"photo {index}, named by hero or focus, {cause}")
    if options.weights is not None and len(options.weights) != album.inputs:
        raise OptionError(f"there are {len(options.weights)} weights for {album.inputs} photos")

    entries, count = album.entries, options.count or (FRAMES_BY_DEFAULT if album.video else len(album))
    if len(named) > count:
        raise OptionError(f"hero and focus name {len(named)} photos, but count is {count}")
    if count < len(album) or album.video:
        backend = album.backend

        def sharpness_of(entry: Entry) -> float:
            return sharpness(
                backend.download(squeeze(backend.upload(entry.decoded.pixels), SHARPNESS_SIDE, backend))[0]
            )

        sharpnesses = cores.map(sharpness_of, entries)
        times = np.array([entry.source.time for entry in entries]) if album.video else None
        chosen = choose([e.seen for e in entries], np.array(sharpnesses), count, [positions[i] for i in named], times)
        entries = [entries[k] for k in chosen]

    indices = [entry.index for entry in entries]
    control = Control(
        hero=None if options.hero is None else indices.index(options.hero),
        weights=options.weights and [options.weights[index] for index in indices],
        focus=[options.focus_boxes.get(index) for index in indices],
        keep_order=options.keep_order,
    )
    look = look_of(options, len(entries))
    brief = make_brief([entry.seen for entry in entries], look, options.page.size, options.seed, control)
    return Plan(options, indices, [entry.source for entry in entries], album.inputs, look, brief)
