"""Each kernel again in plain NumPy, written for clarity, and helpers that make their inputs."""

import numpy as np

from collage_engine import _native


def make_card(x, y, width, height, angle=0.0, layer=0, crop=(0, 0, 1, 1), feather=(0, 0, 0, 0)):
    return np.array(((x, y), (width, height), np.radians(angle), layer, crop, feather), _native.CARD)


def smooth_photo(rng, height, width):
    y, x = np.mgrid[:height, :width] / max(height, width)
    waves = [np.sin(x * rng.uniform(5, 25) + y * rng.uniform(-25, 25) + rng.uniform(0, 6)) for _ in range(3)]
    return (128 + 100 * np.dstack(waves)).astype(np.uint8)


def random_cards(rng, count):
    def crop():
        return (*rng.uniform(0, 0.2, 2), *rng.uniform(0.8, 1, 2))

    layers = rng.permutation(count)
    return np.array(
        [
            make_card(*rng.uniform(0.1, 0.7, 2), *rng.uniform(0.3, 0.6, 2), rng.uniform(-8, 8), layers[k], crop())
            for k in range(count)
        ]
    )


def in_card(card, x, y):
    """Canvas points along the card's own axes, from its centre."""
    cos, sin, dx, dy = np.cos(card["angle"]), np.sin(card["angle"]), x - card["centre"][0], y - card["centre"][1]
    return cos * dx + sin * dy, cos * dy - sin * dx


def covers(card, x, y, margin=0.0):
    u, v = in_card(card, x, y)
    return (np.abs(u) <= card["size"][0] / 2 + margin) & (np.abs(v) <= card["size"][1] / 2 + margin)


def lanczos_weights(positions, step, length):
    offsets = (np.arange(length) + 0.5 - np.clip(positions, 0.5, length - 0.5)[:, None]) / max(step, 1)
    weights = np.sinc(offsets) * np.sinc(offsets / 3) * (np.abs(offsets) < 3)
    return weights / weights.sum(1, keepdims=True)


def rasterize(photos, cards, view, width, height):
    """On white. Returns the pixels, and which pixels are clear of every edge."""
    unit = (view[2] - view[0]) / width
    y, x = np.mgrid[:height, :width]
    x, y = view[0] + (x + 0.5) * unit, view[1] + (y + 0.5) * unit
    pixels = np.full((height, width, 3), 255.0)
    clear = np.ones((height, width), bool)
    for k in np.argsort(cards["layer"], kind="stable"):
        card, photo, inside = cards[k], photos[k], covers(cards[k], x, y)
        weights = []
        for axis, along in enumerate(in_card(card, x[inside], y[inside])):
            length, low, high = photo.shape[1 - axis], *card["crop"][axis::2]
            scale = (high - low) * length / card["size"][axis]
            weights.append(lanczos_weights((low + high) / 2 * length + along * scale, scale * unit, length))
        pixels[inside] = np.einsum("px,py,yxc->pc", *weights, photo.astype(float), optimize=True).clip(0, 255)
        clear &= covers(card, x, y, 1.5 * unit) == covers(card, x, y, -1.5 * unit)
    return pixels, clear


def cut_windows(source, windows, rows, columns):
    def shares(low, high, cells, length):
        edges, pixels = np.linspace(low, high, cells + 1)[:, None] * length, np.arange(length)
        overlaps = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
        return overlaps / overlaps.sum(1, keepdims=True)

    height, width = source.shape[:2]
    return np.array(
        [
            np.einsum("ry,kx,yxc->rkc", shares(t, b, rows, height), shares(a, r, columns, width), source, optimize=True)
            for a, t, r, b in windows
        ]
    )
