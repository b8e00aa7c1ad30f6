"""Text drawn onto photos, which labels itself: captions, titles and signs."""

import string
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAPS
from collage_engine.train.data.boxes import LABEL_SIDE, LARGE_TEXT, covered
from collage_engine.train.data.labelled import KEPT_SIDE, KNOWN_SIDE, LabelledPhoto, squared

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
Colour = tuple[int, ...]
Box = tuple[int, int, int, int]

FONT_SIZE = 32  # lines are drawn at this size, and then scaled
FONT_SUFFIXES = (".ttf", ".otf")
TALLEST_LINE = 0.2  # of the photo's height
LONGEST_LINE = 0.96  # of its width
MOST_BLOCKS, MOST_LINES = 2, 3
LETTERS = list("eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllccuummwfgypbvkjxqz")  # about as often as in English
BANNER_ODDS, OUTLINE_ODDS = 0.35, 0.3
LEAST_CONTRAST = 70  # in grey levels, between the letters and what lies behind them


def load_fonts(folder: Path | None) -> list[Font]:
    """Pillow's own font, and those anywhere under the folder."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in FONT_SUFFIXES) if folder else []
    if folder and not paths:
        raise OptionError(f"{folder} holds no .ttf or .otf font")
    return [ImageFont.load_default(FONT_SIZE), *(ImageFont.truetype(path, FONT_SIZE) for path in paths)]


def captioned(photo: LabelledPhoto, fonts: Sequence[Font], rng: np.random.Generator) -> LabelledPhoto:
    """The photo with a block or two of text on it."""
    picture = Image.fromarray(photo.pixels)
    lines = []
    for _ in range(rng.integers(1, MOST_BLOCKS + 1)):
        lines += _draw_block(picture, photo.aspect, fonts[int(rng.integers(len(fonts)))], rng)
    drawn = np.array(lines).reshape(-1, 4) / KEPT_SIDE
    text = covered(drawn)

    channel = MAPS.index("text")
    maps, known = photo.maps.copy(), photo.known.copy()
    maps[..., channel] = np.maximum(maps[..., channel], 255 * text)
    # The text hides what the other labels describe.
    under_text = squared(text, KNOWN_SIDE) > KNOWN_SIDE / LABEL_SIDE
    known[under_text] = 0
    known[under_text, channel] = 255
    boxes = {**photo.boxes, "text": np.vstack([photo.boxes.get("text", drawn[:0]), drawn])}
    return replace(photo, pixels=np.asarray(picture), maps=maps, known=known, boxes=boxes)


def _draw_block(picture: Image.Image, aspect: float, font: Font, rng: np.random.Generator) -> list[Box]:
    """Draws centred lines in one style, and returns their boxes in pixels. The picture is a squeezed photo."""
    height = round(KEPT_SIDE * np.exp(rng.uniform(np.log(LARGE_TEXT), np.log(TALLEST_LINE))))
    pitch = round(height * rng.uniform(1.15, 1.5))
    outline = int(rng.integers(1, 4)) if rng.random() < OUTLINE_ODDS else 0
    # A letter is about half as wide as the line is high.
    most_letters = max(3, int(2 * LONGEST_LINE * KEPT_SIDE * aspect / height))
    case = (str.upper, str.title, str.capitalize)[rng.integers(3)]
    count = 1 if rng.random() < 0.6 else int(rng.integers(2, MOST_LINES + 1))
    stencils = [_stencils(case(_words(most_letters, rng)), font, outline) for _ in range(count)]
    widths = [
        int(np.clip(letters.width / letters.height * height / aspect, 1, LONGEST_LINE * KEPT_SIDE))
        for letters, _ in stencils
    ]

    block_width, block_height = max(widths), pitch * (count - 1) + height
    # Captions are often centred, and often near the top or the bottom.
    left = round((KEPT_SIDE - block_width) * (0.5 if rng.random() < 0.4 else rng.random()))
    top = round((KEPT_SIDE - block_height) * rng.beta(0.6, 0.5))
    block = (left, top, left + block_width, top + block_height)
    if rng.random() < BANNER_ODDS:
        margin_x = KEPT_SIDE if rng.random() < 0.4 else height * rng.uniform(0.2, 1.5)
        margin_y = height * rng.uniform(0.2, 1)
        banner = np.add(block, [-margin_x, -margin_y, margin_x, margin_y]).tolist()
        ImageDraw.Draw(picture, "RGBA").rectangle(banner, (*_colour(rng), int(rng.choice([150, 255]))))
    behind = float(np.asarray(picture.crop(block)).mean())
    ink = _colour(rng) if outline else _contrasting(behind, rng)
    outline_ink = _contrasting(float(np.mean(ink)), rng)

    boxes = []
    for row, ((letters, outlined), width) in enumerate(zip(stencils, widths, strict=True)):
        x, y = left + (block_width - width) // 2, top + row * pitch
        boxes.append((x, y, x + width, y + height))
        if outline:
            picture.paste(outline_ink, boxes[-1], outlined.resize((width, height)))
        picture.paste(ink, boxes[-1], letters.resize((width, height)))
    return boxes


def _words(most_letters: int, rng: np.random.Generator) -> str:
    letters = rng.choice(LETTERS, rng.integers(3, min(most_letters, 36) + 1))
    if rng.random() < 0.25:
        letters[-4:] = rng.choice(list(string.digits), len(letters[-4:]))
    letters[2:-2][rng.random(len(letters[2:-2])) < 0.17] = " "
    return "".join(letters)


def _stencils(text: str, font: Font, outline: int) -> tuple[Image.Image, Image.Image]:
    """The letters, and the letters with their outline, cut to the ink."""
    left, top, right, bottom = map(round, font.getbbox(text))
    letters = Image.new("L", (right - left + 2 * outline + 1, bottom - top + 2 * outline + 1))
    ImageDraw.Draw(letters).text((outline - left, outline - top), text, 255, font)
    brush = np.ones((2 * outline + 1, 2 * outline + 1), np.uint8)
    return letters, Image.fromarray(cv2.dilate(np.asarray(letters), brush))


def _colour(rng: np.random.Generator) -> Colour:
    """White, black or any other."""
    return [(255, 255, 255), (0, 0, 0), tuple(rng.integers(256, size=3).tolist())][rng.integers(3)]


def _contrasting(grey: float, rng: np.random.Generator) -> Colour:
    colour = _colour(rng)
    while abs(np.mean(colour) - grey) < LEAST_CONTRAST:
        colour = _colour(rng)
    return colour
