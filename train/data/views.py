"""Pairs of views, the better one first, that teach the aesthetic network without labels of collages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from collage_engine import _native
from collage_engine.analyse.crop_scores import score_boxes
from collage_engine.arrange.agent.dress import dress
from collage_engine.arrange.look import Look
from collage_engine.arrange.start.search import find_start
from collage_engine.layout import geometry as card
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import CANVAS_SIDE
from collage_engine.train.data.crops import RatedCrops, careless_crop, is_clear
from collage_engine.train.data.folders import TrainingPhoto, read_photo
from collage_engine.train.data.ratings import RatedPhoto
from collage_engine.train.data.sets import draw_sets

FRAMING_TRIES = 4

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sheet:
    """A starting layout, to draw clean or damaged."""

    miniatures: list[np.ndarray]
    costs: np.ndarray  # [N, MAP_SIDE, MAP_SIDE]
    cards: np.ndarray
    look: Look
    trim: np.ndarray | float = 0.0

    def draw(self, cards: np.ndarray | None = None, miniatures: Sequence[np.ndarray] | None = None) -> np.ndarray:
        cards = self.cards if cards is None else cards
        return _draw(
            miniatures or self.miniatures, cards, (card.UNIT_BOX - card.OUTWARD * self.trim) * (2 * self.look.canvas)
        )

    def jittered(self, rng: np.random.Generator) -> "Sheet":
        """Twins are jittered apart, or the network would learn to care about a pixel's shift, as noise to the agent."""
        return replace(self, trim=rng.uniform(0, 0.025, 4))


def starting_sheets(
    photos: Sequence[TrainingPhoto], count: int, backend: Backend, rng: np.random.Generator
) -> list[Sheet]:
    sheets: list[Sheet] = []
    while len(sheets) < count:
        briefs, look = draw_sets(photos, 4, rng, "overlay" if rng.random() < 0.75 else "tiles")
        profiles = np.array([brief.importance.profiles for brief in briefs])
        for brief, cards in zip(
            briefs,
            dress(find_start(briefs, look), look, profiles, np.zeros(profiles.shape[:2], bool)).cards,
            strict=True,
        ):
            miniatures = [backend.download(photo.miniature) for photo in brief.photos]
            sheets.append(Sheet(miniatures, brief.importance.costs, cards, look))
    return sheets


def hole(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    cards = sheet.cards.copy()
    k, axis = _large_card(cards, rng), int(rng.integers(2))
    _shrink(cards[k], axis, rng.uniform(0.55, 0.85), rng.choice([-1, 1]))
    return sheet.draw(cards)


def sliver(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Thin strips of other photos lie along some cards' sides."""
    count, strips, miniatures = len(sheet.cards), [], list(sheet.miniatures)
    for k in rng.choice(count, 1 + count // 3, replace=False):
        strip = sheet.cards[k].copy()
        _shrink(strip, int(strip[card.SIZE].argmin()), rng.uniform(0.14, 0.28), rng.choice([-1, 1]))
        strip[card.LAYER] = count
        strips.append(strip)
        miniatures.append(miniatures[(k + rng.integers(1, count)) % count])
    return sheet.draw(np.vstack([sheet.cards, *strips]), miniatures)


def covered(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Cards grow over their neighbours' subjects."""
    cards = sheet.cards.copy()
    for k in rng.choice(len(cards), 1 + len(cards) // 5, replace=False):
        cards[k, card.SIZE] *= rng.uniform(1.5, 1.9)
        cards[k, card.CENTRE] += rng.uniform(-0.15, 0.15, 2) * cards[k, card.SIZE]
        cards[k, card.LAYER] = len(cards)
    return sheet.draw(cards)


def cut(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    cards = sheet.cards.copy()
    for k in rng.choice(len(cards), 1 + len(cards) // 3, replace=False):
        cards[k, card.CROP] = careless_crop(cards[k, card.CROP], sheet.costs[k], rng)
    return sheet.draw(cards)


def blurred(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    miniatures = list(sheet.miniatures)
    for k in rng.choice(len(miniatures), 1 + len(miniatures) // 4, replace=False):
        miniatures[k] = cv2.GaussianBlur(miniatures[k], (0, 0), rng.uniform(1.5, 3))
    return sheet.draw(miniatures=miniatures)


def askew(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Some cards lie at a steep angle, grown so that they open no hole. Never trained on."""
    cards = sheet.cards.copy()
    for k in rng.choice(len(cards), 1 + len(cards) // 4, replace=False):
        angle = cards[k, card.ANGLE] = np.radians(rng.uniform(15, 30)) * rng.choice([-1, 1])
        size = cards[k, card.SIZE]
        size *= np.cos(angle) + abs(np.sin(angle)) * size.max() / size.min()
    return sheet.draw(cards)


Damage = Callable[[Sheet, np.random.Generator], np.ndarray]
# With its share of the pairs: the subtle kinds need more.
TRAINED_DAMAGE: dict[Damage, float] = {hole: 0.1, sliver: 0.35, covered: 0.27, cut: 0.22, blurred: 0.06}
UNSEEN_DAMAGE: list[Damage] = [askew]


def damaged_pair(sheet: Sheet, rng: np.random.Generator) -> Pair:
    damages, shares = zip(*TRAINED_DAMAGE.items(), strict=True)
    damage = damages[rng.choice(len(damages), p=shares)]
    return sheet.jittered(rng).draw(), damage(sheet.jittered(rng), rng)


def framing_pair(photo: TrainingPhoto, rng: np.random.Generator) -> Pair:
    """The best and the worst of a few crops, by the crop head. So the windows learn from every photo what it knows."""
    sizes = rng.uniform(0.5, 1, (FRAMING_TRIES, 1))
    corners = rng.random((FRAMING_TRIES, 2)) * (1 - sizes)
    boxes = np.hstack([corners, corners + sizes])
    scores = score_boxes(photo.analysis.crop_scores, boxes)
    return _view(photo.decoded.pixels, boxes[scores.argmax()]), _view(photo.decoded.pixels, boxes[scores.argmin()])


def beauty_pair(photos: Sequence[RatedPhoto], rng: np.random.Generator) -> Pair:
    worst, *_, best = sorted((photos[k] for k in rng.integers(len(photos), size=3)), key=lambda photo: photo.rating)
    boxes = card.UNIT_BOX - rng.uniform(0, 0.15, (2, 4)) * card.OUTWARD
    return _view(best.pixels, boxes[0]), _view(worst.pixels, boxes[1])


def voted_pair(photo: RatedCrops, pixels: np.ndarray, rng: np.random.Generator) -> Pair:
    """The clearer a pair's vote, the more often it is drawn."""
    clarity = (photo.preferences - 0.5) ** 2 + 1e-9
    return _winner_first(photo, pixels, int(rng.choice(len(clarity), p=clarity / clarity.sum())))


def clear_pairs(photo: RatedCrops) -> list[Pair]:
    pixels = read_photo(photo.path)
    return [_winner_first(photo, pixels, pair) for pair in np.flatnonzero(is_clear(photo.preferences)).tolist()]


def maybe_mirrored(pair: Pair, rng: np.random.Generator) -> np.ndarray:
    return np.array(pair)[:, :, :: rng.choice([-1, 1])]


def _winner_first(photo: RatedCrops, pixels: np.ndarray, pair: int) -> Pair:
    first, second = (_view(pixels, box) for box in photo.pairs[pair])
    return (first, second) if photo.preferences[pair] > 0.5 else (second, first)


def _draw(photos: Sequence[np.ndarray], cards: np.ndarray, view: np.ndarray) -> np.ndarray:
    canvas = np.empty((1, CANVAS_SIDE, CANVAS_SIDE, 3), np.uint8)
    _native.rasterize(photos, cards[None], view[None], canvas, draft=True)
    return np.asarray(canvas[0])


def _view(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    return _draw([pixels], card.WHOLE_PHOTO[None], box)


def _large_card(cards: np.ndarray, rng: np.random.Generator) -> int:
    areas = cards[:, card.SIZE].prod(1)
    return int(rng.choice(len(cards), p=areas / areas.sum()))


def _shrink(row: np.ndarray, axis: int, share: float, toward: int) -> None:
    """Keeps a share of one card along an axis, at one of its ends."""
    centre, size, crop = row[card.CENTRE], row[card.SIZE], row[card.CROP]
    centre[axis] += toward * size[axis] * (1 - share) / 2
    size[axis] *= share
    crop[axis + (0 if toward > 0 else 2)] += toward * (crop[axis + 2] - crop[axis]) * (1 - share)
