"""Drawn screenshots, receipts and pages, which label themselves, and pictures that only look a bit like them."""

import functools
import itertools
import string
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

Box = tuple[int, int, int, int]
Colour = tuple[int, int, int]
Content = Callable[[Image.Image, Box, Colour, int, np.random.Generator], None]  # fills a box, in an ink and a text size

SCREENS = ((640, 360), (640, 400), (560, 420), (300, 650), (360, 640), (480, 480))
SHEETS = ((420, 594), (594, 420), (260, 640), (300, 520))
LETTERS = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits * 2 + ".,:/-_$()=")
TEXT_SIZES = range(6, 23)
MID_GREY = 380  # the sum of its three channels
SMALLEST_PANEL = 60  # pixels
LARGEST_PICTURE = 0.45  # of the screen; with more, it counts as a photo


def document(photos: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A screenshot or a page, as a file or as a camera sees it."""
    is_screen = rng.random() < 0.65
    picture = _screenshot(photos, rng) if is_screen else _page(rng)
    if is_screen and rng.random() < 0.2:
        return _on_desktop(picture, _any(photos, rng), rng)
    if rng.random() < (0.25 if is_screen else 0.7):
        return _photographed(picture, _any(photos, rng), rng)
    return picture


def look_alike(photos: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A photo with loud colours, plain areas, straight edges or words: cut out, bordered, or captioned."""
    photo = Image.fromarray(_any(photos, rng)[..., rng.permutation(3)])
    photo = ImageEnhance.Color(photo).enhance(rng.uniform(0, 3))
    if rng.random() < 0.5:
        return np.asarray(ImageEnhance.Brightness(photo).enhance(rng.uniform(0.6, 1.5)))
    margins = (rng.uniform(0, 0.2, 2) * photo.size).astype(int)
    ground = _background(rng, dark=rng.random() < 0.3)
    picture = Image.new("RGB", tuple(photo.size + 2 * margins), ground)
    outline = Image.new("L", photo.size)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    corners = (0.5 + rng.uniform(0.25, 0.5, (12, 1)) * np.c_[np.cos(angles), np.sin(angles)]) * photo.size
    ImageDraw.Draw(outline).polygon(corners.ravel().tolist(), 255)
    picture.paste(photo, tuple(margins), outline if rng.random() < 0.5 else None)
    if rng.random() < 0.4:
        top = int(rng.choice([0.03, 0.85]) * picture.height)
        _text(picture, (picture.width // 8, top, picture.width, top + 30), _ink(ground, rng), TEXT_SIZES[-1], rng)
    return np.asarray(picture)


def _screenshot(photos: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    width, height = SCREENS[rng.integers(len(SCREENS))]
    dark = rng.random() < 0.4
    ground = _background(rng, dark)
    screen = Image.new("RGB", (width, height), ground)
    bar = int(rng.integers(0, 45))
    _panel(screen, (0, 0, width, bar), _accent(rng) if rng.random() < 0.5 else ground, _icons, rng)
    for box in _split((0, bar, width, height), int(rng.integers(0, 4)), rng):
        left, top, right, bottom = box
        is_small = (right - left) * (bottom - top) < LARGEST_PICTURE * width * height
        if is_small and rng.random() < 0.15:
            screen.paste(Image.fromarray(_any(photos, rng)).resize((right - left, bottom - top)), (left, top))
            continue
        colour = (ground, _background(rng, dark), _accent(rng))[rng.choice(3, p=[0.55, 0.33, 0.12])]
        _panel(screen, box, colour, CONTENTS[rng.integers(len(CONTENTS))], rng)
    return np.asarray(screen)


def _on_desktop(window: np.ndarray, wallpaper: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = np.array(window.shape[1::-1])
    desktop = Image.fromarray(wallpaper).resize((int(rng.choice([1, 3, 8, 200])),) * 2).resize(tuple(size))
    shown = (size * rng.uniform(0.6, 0.95, 2)).astype(int)
    desktop.paste(Image.fromarray(window).resize(tuple(shown)), tuple(rng.integers(size - shown)))
    return np.asarray(desktop)


def _page(rng: np.random.Generator) -> np.ndarray:
    width, height = SHEETS[rng.integers(len(SHEETS))]
    paper = _background(rng, dark=False)
    page = Image.new("RGB", (width, height), paper)
    margin = int(rng.integers(8, 45))
    for box in _split((margin, margin, width - margin, height - margin), int(rng.integers(0, 3)), rng):
        PAGE_CONTENTS[rng.integers(len(PAGE_CONTENTS))](page, box, _ink(paper, rng), int(rng.integers(6, 17)), rng)
    return np.asarray(page)


def _photographed(picture: np.ndarray, scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In perspective and uneven light, in front of a scene or on a table."""
    height, width = picture.shape[:2]
    frame = np.array([480, 360] if width > height else [360, 480])
    behind = cv2.resize(cv2.resize(scene, (8, 8)) if rng.random() < 0.6 else scene, tuple(frame))
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    size = np.array([width, height]) * min(frame / [width, height]) * rng.uniform(0.72, 1.25)
    corners = frame / 2 + (square - 0.5 + rng.normal(0, 0.045, (4, 2))) * size
    warp = cv2.getPerspectiveTransform((square * [width, height]).astype(np.float32), corners.astype(np.float32))
    seen = cv2.warpPerspective(picture, warp, tuple(frame), behind, borderMode=cv2.BORDER_TRANSPARENT)
    light = rng.uniform(0.65, 1, (3, 3, 1)) * rng.uniform(0.85, 1, 3)
    lit = seen * cv2.resize(light.astype(np.float32), tuple(frame)) + rng.uniform(0, 25)
    return cv2.GaussianBlur(lit.clip(0, 255).astype(np.uint8), (0, 0), rng.uniform(0.3, 1.2))


def _split(box: Box, depth: int, rng: np.random.Generator) -> list[Box]:
    left, top, right, bottom = box
    if depth == 0 or min(right - left, bottom - top) < 2 * SMALLEST_PANEL:
        return [box]
    share = rng.uniform(0.2, 0.8)
    if rng.random() < (right - left) / (right - left + bottom - top):
        middle = int(left + share * (right - left))
        halves = (left, top, middle, bottom), (middle, top, right, bottom)
    else:
        middle = int(top + share * (bottom - top))
        halves = (left, top, right, middle), (left, middle, right, bottom)
    return [part for half in halves for part in _split(half, depth - 1, rng)]


def _panel(screen: Image.Image, box: Box, colour: Colour, content: Content, rng: np.random.Generator) -> None:
    left, top, right, bottom = box
    ink = _ink(colour, rng)
    ImageDraw.Draw(screen).rectangle(box, colour, ink if rng.random() < 0.25 else None)
    padding = int(rng.integers(2, 20))
    used = int((bottom - top) * rng.choice([1, rng.uniform(0.3, 1)]))
    size = int(rng.choice(TEXT_SIZES[: rng.choice([7, len(TEXT_SIZES)])]))
    content(screen, (left + padding, top + padding // 2, right - padding, top + used), ink, size, rng)


def _text(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    """Prose, or ragged lines as in a terminal or a list."""
    left, top, right, bottom = box
    line = _line(size)
    shortest = rng.choice([0.1, 0.4, 0.9])
    is_coloured = rng.random() < 0.2
    for y in range(top, bottom - size, int(size * rng.uniform(1.15, 2.2))):
        length = int((right - left) * rng.uniform(shortest, 1))
        if length > 0 and (y == top or rng.random() > 0.1):
            start = int(rng.integers(line.width - length))
            words = line.crop((start, 0, start + length, line.height))
            picture.paste(_accent(rng) if is_coloured and rng.random() < 0.5 else ink, (left, y), words)


def _table(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    left, top, right, bottom = box
    edges = np.linspace(left, right, rng.integers(3, 8)).astype(int).tolist()
    for start, end in itertools.pairwise(edges):
        _text(picture, (start + 3, top, end - 2 * size, bottom), ink, size, rng)
    if rng.random() < 0.6:
        draw = ImageDraw.Draw(picture)
        grey = (int(rng.integers(90, 210)),) * 3
        for x in edges:
            draw.line((x, top, x, bottom), grey)
        for y in range(top, bottom, 2 * size):
            draw.line((left, y, right, y), grey)


def _bubbles(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    """A chat, or a form's buttons and fields."""
    left, top, right, bottom = box
    colours = _accent(rng), _background(rng, dark=sum(ink) > MID_GREY)
    while top + 2 * size < bottom and right > left:
        side = int(rng.integers(2))
        width = int((right - left) * rng.uniform(0.3, 0.85))
        height = min(int(size * rng.uniform(2, 5)), bottom - top)
        x = right - width if side else left
        ImageDraw.Draw(picture).rounded_rectangle((x, top, x + width, top + height), size // 2, colours[side])
        _text(picture, (x + 5, top + 3, x + width - 5, top + height), _ink(colours[side], rng), size, rng)
        top += height + size


def _icons(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    """A grid or a list of icons, each with its label."""
    left, top, right, bottom = box
    side = int(size * rng.uniform(1.2, 3))
    pitch = int(side * rng.choice([2, 5, 20]))
    for y in range(top, bottom - side, side + 2 * size):
        for x in range(left, right - side, pitch):
            ImageDraw.Draw(picture).rounded_rectangle((x, y, x + side, y + side), side // 3, _accent(rng))
            _text(picture, (x + side + 4, y, min(x + pitch, right), y + size + 1), ink, size, rng)


def _chart(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    left, top, right, bottom = box
    draw = ImageDraw.Draw(picture)
    colour = _accent(rng)
    xs = np.linspace(left + 3 * size, right - size, rng.integers(5, 25))
    ys = top + (bottom - top) * rng.random(len(xs))
    if rng.random() < 0.5:
        draw.line(np.c_[xs, ys].ravel().tolist(), colour, 2)
    else:
        for x, y in zip(xs, ys, strict=True):
            draw.line((x, y, x, bottom), colour, size)
    draw.line((left + 2 * size, top, left + 2 * size, bottom, right, bottom), ink)
    _text(picture, (left, top, left + 2 * size, bottom), ink, size, rng)


def _diagram(picture: Image.Image, box: Box, ink: Colour, size: int, rng: np.random.Generator) -> None:
    """Labelled boxes, joined by lines."""
    draw = ImageDraw.Draw(picture)
    centres = (box[:2] + rng.random((rng.integers(3, 10), 2)) * np.subtract(box[2:], box[:2])).astype(int)
    draw.line(centres.ravel().tolist(), ink, int(rng.integers(1, 4)))
    for x, y in centres.tolist():
        node = x - 4 * size, y - size, x + 4 * size, y + 2 * size
        draw.rounded_rectangle(node, int(rng.integers(size)), _background(rng, dark=sum(ink) > MID_GREY), ink, 2)
        _text(picture, (x - 3 * size, y, x + 3 * size, y + size + 1), ink, size, rng)


PAGE_CONTENTS: tuple[Content, ...] = (_text, _text, _text, _text, _table, _table, _diagram)
CONTENTS: tuple[Content, ...] = (_text, _text, _text, _table, _bubbles, _icons, _chart)


@functools.cache
def _line(size: int) -> Image.Image:
    """A long line of made-up words, as a mask. Cutting pieces from it is much faster than setting each line."""
    rng = np.random.default_rng(size)
    words = " ".join("".join(rng.choice(LETTERS, rng.integers(1, 10))) for _ in range(200))
    font = ImageFont.load_default(size)
    line = Image.new("L", (int(font.getlength(words)), size * 3 // 2))
    ImageDraw.Draw(line).text((0, 0), words, 255, font)
    return line


def _background(rng: np.random.Generator, dark: bool) -> Colour:
    shade = rng.choice([0, rng.uniform(0, 45)]) + rng.choice([0, 20]) * rng.random(3)
    return _colour(shade if dark else 255 - shade)


def _ink(ground: Colour, rng: np.random.Generator) -> Colour:
    shade = rng.uniform(0, 80) + rng.choice([0, 0, 120]) * rng.random(3)
    return _colour(shade if sum(ground) > MID_GREY else 255 - shade)


def _accent(rng: np.random.Generator) -> Colour:
    return _colour(rng.uniform(0, 255, 3))


def _colour(levels: np.ndarray) -> Colour:
    red, green, blue = levels.astype(int).tolist()
    return red, green, blue


def _any(photos: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return photos[int(rng.integers(len(photos)))]
