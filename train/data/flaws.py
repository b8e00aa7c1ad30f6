"""Worse copies of a photo, which label themselves. Each flaw takes a strength from 0, barely visible, to 1."""

from collections.abc import Callable

import cv2
import numpy as np

Flaw = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]

# cv2's area filter enlarges as the engine's own patches do.
ENLARGING_FILTERS = (cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)


def blur(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Out of focus, or shaken along one axis."""
    sigma = 0.8 + 2.5 * strength
    across, down = rng.permutation([sigma, sigma if rng.random() < 0.6 else 0.3])
    return cv2.GaussianBlur(pixels, (0, 0), sigmaX=across, sigmaY=down)


def noise(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    return _with_grain(pixels, 5 + 22 * strength, rng)


def blocks(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    return _as_jpeg(pixels, round(55 * 0.13**strength))


def enlargement(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """A small copy, often compressed too, brought back to the original's size."""
    height, width = pixels.shape[:2]
    small = _resized(pixels, 1 / (1.4 + 2.6 * strength), cv2.INTER_AREA)
    if rng.random() < 0.6:
        small = _as_jpeg(small, int(rng.integers(20, 95)))
    return cv2.resize(small, (width, height), interpolation=int(rng.choice(ENLARGING_FILTERS)))


def murk(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Underexposed, washed out, or anything between."""
    contrast = 0.55 - 0.35 * strength
    floor = rng.choice([0, rng.random()]) * (1 - contrast) * 255
    return cv2.convertScaleAbs(pixels, alpha=contrast, beta=floor)


# With its share of the pairs: the subtle kinds need more.
FLAWS: dict[Flaw, float] = {blur: 0.15, noise: 0.15, blocks: 0.3, enlargement: 0.28, murk: 0.12}


def at_camera_scale(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A middle part, enlarged. Training photos are small and crisp, but a camera's pixels are soft and a bit grainy."""
    zoom = rng.uniform(1, 3)
    top, left = (np.array(pixels.shape[:2]) * (1 - 1 / zoom) / 2).astype(int)
    middle = pixels[top : len(pixels) - top, left : pixels.shape[1] - left]
    return _with_grain(_resized(middle, zoom, cv2.INTER_CUBIC), rng.uniform(0, 3), rng)


def saved_again(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a good JPEG, which is no flaw."""
    return _as_jpeg(pixels, int(rng.integers(85, 97)))


def _with_grain(pixels: np.ndarray, levels: float, rng: np.random.Generator) -> np.ndarray:
    channels = int(rng.choice([1, 3]))  # grey or coloured
    grain = rng.standard_normal((*pixels.shape[:2], channels), np.float32) * levels
    return (pixels + grain + 0.5).clip(0, 255).astype(np.uint8)


def _as_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, content = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR_RGB))


def _resized(pixels: np.ndarray, factor: float, interpolation: int) -> np.ndarray:
    height, width = (max(round(side * factor), 1) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=interpolation)
