"""Simple drawn figures, which label themselves. The photo sets hold almost no drawings."""

import numpy as np
from PIL import Image, ImageDraw

from collage_engine.train.data.boxes import NO_BOXES, labels_of
from collage_engine.train.data.labelled import KEPT_SIDE, LabelledPhoto, labelled_photo, picture_label

Colour = tuple[int, ...]
Point = tuple[float, float]

SKINS = ((255, 226, 200), (240, 195, 150), (200, 145, 100), (125, 80, 50), (255, 255, 255), (255, 215, 50))
INK, PAPER = (20, 20, 20), (255, 255, 255)
FIGURE_COUNTS = (0, 1, 1, 1, 1, 2, 2, 3, 4)  # with none, the shapes teach that not every drawing is a figure
MOST_SHAPES = 7


class Pen:
    """Draws on a picture and on its subject mask, in units of a head's radius, from the head's centre."""

    def __init__(self, picture: Image.Image, mask: Image.Image, centre: Point, radius: float, outline: int) -> None:
        self._picture, self._mask = ImageDraw.Draw(picture), ImageDraw.Draw(mask)
        self._centre, self._radius, self._outline = np.array(centre), radius, outline

    def at(self, *points: Point) -> list[float]:
        return (self._centre + self._radius * np.array(points)).ravel().tolist()

    def oval(self, centre: Point, radii: Point, colour: Colour, start: int = 0, end: int = 360) -> None:
        """The angles, clockwise from the right, cut a segment from it."""
        (x, y), (across, down) = centre, radii
        box = self.at((x - across, y - down), (x + across, y + down))
        self._picture.chord(box, start, end, colour, INK, self._outline)
        self._mask.chord(box, start, end, 255)

    def polygon(self, points: list[Point], colour: Colour) -> None:
        self._picture.polygon(self.at(*points), colour, INK if self._outline else None)
        self._mask.polygon(self.at(*points), 255)

    def line(self, points: list[Point], width: float, colour: Colour) -> None:
        pixels = max(1, round(width * self._radius))
        self._picture.line(self.at(*points), colour, pixels)
        self._mask.line(self.at(*points), 255, pixels)


def drawing(rng: np.random.Generator) -> LabelledPhoto:
    """Figures side by side, among shapes that are nobody."""
    count = rng.choice(FIGURE_COUNTS)
    aspect = np.exp(rng.uniform(-0.9, 0.6)) if count < 2 else rng.uniform(1, 1.9)
    size = np.round(1.5 * KEPT_SIDE * np.array([aspect**0.5, aspect**-0.5])).astype(int)
    width, height = size.tolist()
    picture = Image.new("RGB", (width, height), PAPER if rng.random() < 0.25 else _colour(rng, least=130))
    _draw_shapes(picture, rng)

    mask = Image.new("L", picture.size)
    faces, people = [], []
    for place in range(count):
        radius = min(height * np.exp(rng.uniform(np.log(0.05), np.log(0.24))), width / count / 2.6)
        body_length = rng.uniform(2.5, 9)
        room_below = max(height - (body_length + 2.3) * radius, 0.15 * height)
        centre = width * (place + rng.uniform(0.35, 0.65)) / count, 1.3 * radius + rng.random() * room_below
        pen = Pen(picture, mask, centre, radius, outline=int(rng.integers(3)))
        skin = SKINS[rng.integers(len(SKINS))] if rng.random() < 0.9 else _colour(rng)
        reach = _draw_body(pen, body_length, skin, rng)
        _draw_head(pen, skin, rng)
        faces.append(pen.at((-0.8, -0.45), (0.8, 1)))
        people.append(pen.at((-reach, -1.2), (reach, 1 + body_length)))

    def certain(boxes: list[list[float]]) -> np.ndarray:
        shares = (np.reshape(boxes, (-1, 4)) / np.tile(size, 2)).clip(0, 1)
        return np.column_stack([shares, np.ones(len(shares))])

    labels = labels_of({"faces": certain(faces), "people": certain(people), "text": NO_BOXES}, aspect)
    if count:
        labels["subject"] = picture_label(np.asarray(mask))
    return labelled_photo(np.asarray(picture), labels)


def _colour(rng: np.random.Generator, least: int = 0) -> Colour:
    return tuple(rng.integers(least, 256, 3).tolist())


def _draw_shapes(picture: Image.Image, rng: np.random.Generator) -> None:
    draw = ImageDraw.Draw(picture)
    if rng.random() < 0.4:  # the ground
        draw.rectangle((0, picture.height * rng.uniform(0.5, 0.9), *picture.size), _colour(rng, least=60))
    for _ in range(rng.integers(MOST_SHAPES + 1)):
        centre = rng.random(2) * picture.size
        radii = rng.uniform(0.03, 0.15) * rng.uniform(0.7, 1.3, 2) * picture.height
        shape = draw.ellipse if rng.random() < 0.6 else draw.rectangle
        shape([*(centre - radii), *(centre + radii)], _colour(rng, least=60), INK, int(rng.integers(3)))


def _draw_body(pen: Pen, length: float, skin: Colour, rng: np.random.Generator) -> float:
    """Returns how far it reaches to each side."""
    is_stick = rng.random() < 0.15
    shoulder, hem = (0.04, 0.04) if is_stick else rng.uniform([0.45, 0.5], [1.2, 1.5])
    limb = 0.08 if is_stick else rng.uniform(0.2, 0.5)
    shirt, trousers = (INK, INK) if is_stick else (_colour(rng), skin if rng.random() < 0.4 else _colour(rng))
    sleeve = shirt if is_stick or rng.random() < 0.5 else skin
    hips, feet = 1 + length * rng.uniform(0.42, 0.68), 1 + length
    reach = max(1, hem)
    for side in (-1, 1):
        foot = side * rng.uniform(0.3, 0.9)
        pen.line([(side * hem / 2.5, hips - 0.2), (foot, feet)], limb, trousers)
        pen.oval((foot, feet), (1.1 * limb, 0.6 * limb), shirt)
        angle = rng.triangular(0.1, 0.3, 2.2)  # from hanging down
        hand = side * (shoulder + 0.35 * length * np.sin(angle)), 1.3 + 0.35 * length * np.cos(angle)
        pen.line([(side * shoulder, 1.3), hand], limb, sleeve)
        pen.oval(hand, (0.65 * limb, 0.65 * limb), skin)
        reach = max(reach, abs(hand[0]))
    pen.line([(0, 0.8), (0, 1.3)], limb, skin)
    pen.polygon([(-shoulder, 1.1), (shoulder, 1.1), (hem, hips), (-hem, hips)], shirt)
    return reach


def _draw_head(pen: Pen, skin: Colour, rng: np.random.Generator) -> None:
    hair = _colour(rng) if rng.random() < 0.5 else tuple(round(level * rng.random()) for level in (130, 80, 40))
    half_width = rng.uniform(0.8, 1.1)
    if rng.random() < 0.55:  # hair behind the face
        drop = rng.uniform(-0.25, 0.3)
        pen.oval((0, drop), (half_width + rng.uniform(0.05, 0.3), 1.25 + drop), hair)
    pen.oval((0, 0), (half_width, 1), skin)
    top = rng.random()
    if top < 0.6:  # a fringe
        raised = int(rng.integers(10, 35))
        pen.oval((0, 0), (half_width + 0.08, 1.15), hair, 180 + raised, 360 - raised)
    elif top < 0.8:  # spikes, or a hat
        spikes = [(x, rng.uniform(-1.5, -0.8)) for x in np.linspace(-half_width, half_width, rng.integers(2, 9))]
        pen.polygon([(-half_width, -0.45), *spikes, (half_width, -0.45)], hair)

    turn = rng.normal(0, 0.12)
    eye_x, eye_y = rng.uniform([0.28, -0.15], [0.45, 0.2])
    eye = rng.uniform(0.07, 0.24)
    tallness = rng.uniform(0.7, 1.5)
    iris = INK if rng.random() < 0.5 else _colour(rng)
    has_brows = rng.random() < 0.4
    for x in (turn - eye_x, turn + eye_x):
        pen.oval((x, eye_y), (eye, eye * tallness), PAPER if eye > 0.13 else INK)
        pen.oval((x, eye_y), (0.55 * eye, 0.6 * eye * tallness), iris)
        if has_brows:
            brow = eye_y - eye * tallness - 0.1
            pen.line([(x - 0.17, brow), (x + 0.17, brow + rng.normal(0, 0.05))], 0.06, INK)
    if rng.random() < 0.4:  # a nose
        pen.line([(turn, eye_y + 0.1), (turn + 0.08, 0.38), (turn - 0.05, 0.4)], 0.04, INK)
    mouth_width, mouth_y = rng.uniform([0.15, 0.45], [0.45, 0.62])
    if rng.random() < 0.4:
        pen.oval((turn, mouth_y), (mouth_width, rng.uniform(0.1, 0.3)), (170, 40, 50), 0, 180)
    else:
        smile = rng.uniform(-0.08, 0.22)
        pen.line([(turn + x * mouth_width, mouth_y + smile * (1 - x * x)) for x in np.linspace(-1, 1, 7)], 0.06, INK)
