"""Pairs of views, the better one first, that teach the aesthetic network without labels of collages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from collage_engine import _native
from collage_engine.analyse.crop_scores import score_boxes
from collage_engine.analyse.importance import weigh
from collage_engine.layout import geometry
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import CANVAS_SIDE
from collage_engine.train.data.crops import RatedCrops, careless_crop, is_clear
from collage_engine.train.data.folders import TrainingPhoto, read_photo
from collage_engine.train.data.ratings import RatedPhoto
from collage_engine.train.data.sets import starting_cards

FRAMING_TRIES = 4
MOST_TRIM = 0.025  # of each side of the canvas
TILT_FACTORS = (0.3, 1.5)  # the least and the most

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sheet:
    """A starting layout, to draw clean or damaged."""

    miniatures: list[np.ndarray]
    costs: np.ndarray  # [N, MAP_SIDE, MAP_SIDE]
    cards: np.ndarray
    canvas: tuple[float, float]
    trim: np.ndarray | float = 0.0

    def draw(self, cards: np.ndarray | None = None, miniatures: Sequence[np.ndarray] | None = None) -> np.ndarray:
        view = geometry.grown(geometry.UNIT_BOX, -self.trim) * np.tile(self.canvas, 2)
        return _draw(miniatures or self.miniatures, self.cards if cards is None else cards, view)

    def jittered(self, rng: np.random.Generator) -> "Sheet":
        """Twins differ a little in their view and their tilts, so that the network learns to ignore both."""
        cards = self.cards.copy()
        cards["angle"] *= rng.uniform(*TILT_FACTORS)
        return replace(self, cards=cards, trim=rng.uniform(0, MOST_TRIM, 4))


def starting_sheets(
    photos: Sequence[TrainingPhoto], count: int, backend: Backend, rng: np.random.Generator
) -> list[Sheet]:
    sheets = []
    for used, cards, canvas in starting_cards(photos, count, rng):
        miniatures = [backend.download(photo.analysis.miniature) for photo in used]
        costs = weigh([photo.analysis for photo in used]).costs
        sheets.append(Sheet(miniatures, costs, cards, canvas))
    return sheets


def hole(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """A card, most likely a large one, shrinks and bares the background."""
    cards = sheet.cards.copy()
    areas = cards["size"].prod(1)
    shrunk = rng.choice(len(cards), p=areas / areas.sum())
    _shrink(cards[shrunk], int(rng.integers(2)), rng.uniform(0.5, 0.78), rng.choice([-1, 1]))
    return sheet.draw(cards)


def sliver(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Thin strips of other photos lie along some cards' sides."""
    count = len(sheet.cards)
    strips = []
    miniatures = list(sheet.miniatures)
    for k in rng.choice(count, 1 + count // 3, replace=False):
        strip = sheet.cards[k].copy()
        _shrink(strip, int(strip["size"].argmin()), rng.uniform(0.14, 0.28), rng.choice([-1, 1]))
        strip["layer"] = sheet.cards["layer"].max() + 1
        strips.append(strip)
        miniatures.append(miniatures[(k + rng.integers(1, count)) % count])
    return sheet.draw(np.array([*sheet.cards, *strips]), miniatures)


def covered(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Cards grow over their neighbours' subjects."""
    cards = sheet.cards.copy()
    for k in rng.choice(len(cards), 1 + len(cards) // 5, replace=False):
        cards["size"][k] *= rng.uniform(1.5, 1.9)
        cards["centre"][k] += rng.uniform(-0.15, 0.15, 2) * cards["size"][k]
        cards["layer"][k] = cards["layer"].max() + 1
    return sheet.draw(cards)


def cut(sheet: Sheet, rng: np.random.Generator) -> np.ndarray:
    """Some cards' crops lose their subjects."""
    cards = sheet.cards.copy()
    for k in rng.choice(len(cards), 1 + len(cards) // 3, replace=False):
        cards["crop"][k] = careless_crop(cards["crop"][k], sheet.costs[k], rng)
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
        angle = np.radians(rng.uniform(15, 30)) * rng.choice([-1, 1])
        cards["angle"][k] = angle
        size = cards["size"][k]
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
    boxes = geometry.grown(geometry.UNIT_BOX, -rng.uniform(0, 0.15, (2, 4)))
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
    return _draw([pixels], geometry.WHOLE_PHOTO[None], box)


def _shrink(card: np.ndarray, axis: int, share: float, toward: int) -> None:
    """Keeps a share of one card along one of its own axes, at the end that `toward`, -1 or 1, points to."""
    size = card["size"]
    crop = card["crop"]
    card["centre"] += geometry.rotations(card)[:, axis] * toward * size[axis] * (1 - share) / 2
    size[axis] *= share
    moved_side = axis if toward > 0 else axis + 2
    crop[moved_side] += toward * geometry.sizes(crop)[axis] * (1 - share)
