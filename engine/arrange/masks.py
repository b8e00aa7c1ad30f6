"""The `shape` option as a mask, and a first place in it for each print."""

import math
from typing import Any

import numpy as np
from PIL import Image

from collage_engine import _native
from collage_engine.errors import OptionError, PhotoError
from collage_engine.load.sources import source_of

DRAWN_SIDE = 512
TEXT_PREFIX = "text:"
LONGEST_TEXT = 40
LEAST_FILL = 0.005  # of a mask's area
K_MEANS_ROUNDS = 12
POINTS_A_PRINT = 40


def read_shape(shape: Any, font: Any) -> Image.Image:
    """White inside the shape, and black outside."""
    if isinstance(shape, str) and shape in ("heart", "circle"):
        return _outline(shape)
    if isinstance(shape, str) and shape.startswith(TEXT_PREFIX):
        return _text(shape.removeprefix(TEXT_PREFIX).strip(), font)
    return _from_picture(shape)


def sampled(shape: Image.Image) -> np.ndarray:
    """The mask as the objective takes it."""
    square = shape.resize((_native.MASK_SIDE, _native.MASK_SIDE), Image.Resampling.BOX)
    mask = np.asarray(square, np.float32) / 255
    if (mask > 0.5).mean() < LEAST_FILL:
        raise OptionError("shape is empty, or too thin to fill with photos")
    return mask


def spread_over(
    mask: np.ndarray, canvas: tuple[float, float], areas: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """[N, 2]: centres for prints of these areas, by k-means over the shape's points."""
    rows, columns = np.nonzero(mask > 0.5)
    chosen = rng.choice(len(rows), POINTS_A_PRINT * len(areas))
    points = (np.stack([columns[chosen], rows[chosen]], -1) + rng.random((len(chosen), 2))) / len(mask) * canvas
    # The squared distance from a point p to a centre c is p.p - 2 p.c + c.c. With each point as [p.p, x, y, 1] and each
    # centre as [1, -2x, -2y, c.c], one matrix product gives them all.
    point_terms = np.column_stack([np.square(points).sum(-1), points, np.ones(len(points))]).astype(np.float32)
    point_terms = point_terms.reshape(-1, POINTS_A_PRINT, 4)  # many small products, so that NumPy starts no threads

    def squared_distances(centres: np.ndarray, units: np.ndarray | float = 1.0) -> np.ndarray:
        """[points, centres], each divided by its centre's unit."""
        x, y = centres.T
        centre_terms = np.array([np.ones(len(centres)), -2 * x, -2 * y, x * x + y * y]) / units
        return (point_terms @ centre_terms.astype(np.float32)).reshape(len(points), -1)

    # Starting far apart leaves no part of the shape without a print. The largest starts nearest the middle.
    centres = np.empty((len(areas), 2))
    distances = -np.square(points - points.mean(0)).sum(-1)
    for turn, card in enumerate(np.argsort(-areas, kind="stable")):
        centres[card] = points[distances.argmax()]
        from_new = squared_distances(centres[[card]])[:, 0]
        distances = np.minimum(distances, from_new) if turn else from_new

    for _ in range(K_MEANS_ROUNDS):
        nearest = squared_distances(centres, areas).argmin(-1)
        members = np.bincount(nearest, minlength=len(areas))
        for axis in (0, 1):
            sums = np.bincount(nearest, points[:, axis], len(areas))
            centres[:, axis] = np.where(members, sums / np.maximum(members, 1), centres[:, axis])
    return centres


def _outline(name: str) -> Image.Image:
    from PIL import ImageDraw

    t = np.linspace(0, 2 * math.pi, 360)
    if name == "heart":
        points = np.stack(
            [16 * np.sin(t) ** 3, 5 * np.cos(2 * t) + 2 * np.cos(3 * t) + np.cos(4 * t) - 13 * np.cos(t)], -1
        )
    else:
        points = np.stack([np.cos(t), np.sin(t)], -1)
    points -= points.min(0)
    points *= DRAWN_SIDE / points.max()
    picture = Image.new("L", tuple(points.max(0).round().astype(int)))
    ImageDraw.Draw(picture).polygon(points.ravel().tolist(), fill=255)
    return picture


def _text(text: str, font_file: Any) -> Image.Image:
    from PIL import ImageDraw

    from collage_engine.load.font import Font

    if not 0 < len(text) <= LONGEST_TEXT:
        raise OptionError(f"shape takes from 1 to {LONGEST_TEXT} characters after {TEXT_PREFIX!r}")
    size = DRAWN_SIDE // 2
    font = Font(font_file)
    text = font.checked(text, "the shape")
    # Strokes must be as thick as a print, and letters far enough apart that the prints do not join them.
    stroke, spacing = size // 28, size // 9
    picture = Image.new("L", ((len(text) + 1) * 2 * size, 3 * size))
    left = size / 2
    for letter in text:
        ImageDraw.Draw(picture).text((left, size / 2), letter, 255, font.at(size), stroke_width=stroke)
        left += font.at(size).getlength(letter) + spacing
    return picture.crop(picture.getbbox())


def _from_picture(picture: Any) -> Image.Image:
    """The shape is what is opaque, or else what is white. A dark drawing on white paper is told by its border."""
    is_array = isinstance(picture, np.ndarray)
    if is_array and picture.ndim == 2:
        picture = np.uint8(255) * (picture > picture.max(initial=0) / 2)
    try:
        decoded = source_of(picture, 0).decode(DRAWN_SIDE**2, (0, 0, 0))
    except PhotoError as error:
        raise OptionError(f"shape must be 'heart', 'circle', 'text:...' or a mask: {error}") from error
    if decoded.alpha is not None and decoded.alpha.min() < 128:
        return Image.fromarray(np.ascontiguousarray(decoded.alpha))
    grey = decoded.pixels.mean(-1)
    inside = grey > (grey.min() + grey.max()) / 2 if np.ptp(grey) else grey > 0
    border = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
    is_drawing = not is_array and border.mean() > 0.9 and not inside.all()
    return Image.fromarray(np.uint8(255) * (inside ^ is_drawing))
