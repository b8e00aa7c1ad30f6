"""Each kernel again in plain NumPy, written for clarity, and helpers that make their inputs."""

import itertools

import numpy as np

SIDE = 24


def make_card(x, y, width, height, angle=0.0, layer=0, crop=(0, 0, 1, 1), feather=(0, 0, 0, 0)):
    return np.array([x, y, width, height, np.radians(angle), layer, *crop, *feather], float)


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
    cos, sin, dx, dy = np.cos(card[4]), np.sin(card[4]), x - card[0], y - card[1]
    return cos * dx + sin * dy, cos * dy - sin * dx


def covers(card, x, y, border=0.0):
    u, v = in_card(card, x, y)
    return (np.abs(u) <= card[2] / 2 + border) & (np.abs(v) <= card[3] / 2 + border)


def lanczos_weights(positions, step, length):
    offsets = (np.arange(length) + 0.5 - np.clip(positions, 0.5, length - 0.5)[:, None]) / max(step, 1)
    weights = np.sinc(offsets) * np.sinc(offsets / 3) * (np.abs(offsets) < 3)
    return weights / weights.sum(1, keepdims=True)


def rasterize(photos, cards, view, width, height):
    """On white. Returns the pixels, the owners, and which pixels are clear of every edge."""
    unit = (view[2] - view[0]) / width
    y, x = np.mgrid[:height, :width]
    x, y = view[0] + (x + 0.5) * unit, view[1] + (y + 0.5) * unit
    pixels, owners, clear = (
        np.full((height, width, 3), 255.0),
        np.full((height, width), -1),
        np.ones((height, width), bool),
    )
    for k in np.argsort(cards[:, 5], kind="stable"):
        card, photo, inside = cards[k], photos[k], covers(cards[k], x, y)
        weights = []
        for axis, along in enumerate(in_card(card, x[inside], y[inside])):
            length, low, high = photo.shape[1 - axis], card[6 + axis], card[8 + axis]
            scale = (high - low) * length / card[2 + axis]
            weights.append(lanczos_weights((low + high) / 2 * length + along * scale, scale * unit, length))
        pixels[inside] = np.einsum("px,py,yxc->pc", *weights, photo.astype(float), optimize=True).clip(0, 255)
        owners[inside] = k
        clear &= covers(card, x, y, 1.5 * unit) == covers(card, x, y, -1.5 * unit)
    return pixels, owners, clear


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


def measure_views(cards, maps, views, border=0.0, samples=12):
    """By dropping points of each photo on the canvas."""
    v, u = (np.mgrid[: SIDE * samples, : SIDE * samples] + 0.5) / (SIDE * samples)
    shown = np.zeros((len(cards), len(views), 2))
    for k, card in enumerate(cards):
        across = ((u - card[6]) / (card[8] - card[6]) - 0.5) * card[2]
        down = ((v - card[7]) / (card[9] - card[7]) - 0.5) * card[3]
        x = card[0] + np.cos(card[4]) * across - np.sin(card[4]) * down
        y = card[1] + np.sin(card[4]) * across + np.cos(card[4]) * down
        visible = covers(card, x, y)
        for other in cards[cards[:, 5] > card[5]]:
            visible &= ~covers(other, x, y, border)
        for j, view in enumerate(views):
            seen = visible & (x >= view[0]) & (y >= view[1]) & (x <= view[2]) & (y <= view[3])
            shown[k, j] = (seen.reshape(SIDE, samples, SIDE, samples).mean((1, 3)) * maps[k]).sum(), seen.mean()
    return shown


def make_profile(importance, aspect, zoom_reward, least_zoom):
    sums = [np.r_[0, importance.sum(axis).cumsum()] for axis in (0, 1)]
    return np.r_[aspect, zoom_reward, least_zoom, *sums]


def fit_crop(profile, aspect, hidden):
    """The cost of the best of all zooms and positions."""
    reward, least, edges = profile[1], profile[2], np.linspace(0, 1, SIDE + 1)
    shape, costs = aspect / profile[0], []
    for zoom in np.linspace(1, least, 7):
        lengths = zoom * np.minimum([shape, 1 / shape], 1)
        cost = reward * np.log(max(lengths.prod(), least**2) if reward > 0 else lengths.prod())
        for sums, length, low, high in zip(profile[3:].reshape(2, -1), lengths, hidden[:2], hidden[2:], strict=True):
            starts = np.linspace(0, 1 - length, 16)
            kept = np.interp(starts + length * (1 - high), edges, sums) - np.interp(starts + length * low, edges, sums)
            centre = np.diff(sums) @ (edges[1:] + edges[:-1]) / 2 / sums[-1]
            drift = starts - centre + length * (low + (1 - low - high) * (0.5 + 0.7 * (centre - 0.5)))
            cost += (sums[-1] - kept + 0.6 * drift**2 * (length < 1)).min()
        costs.append(cost)
    return min(costs)


def make_wishes(aspects, canvas):
    """Photos that want equal areas, and pay 5 for each unit of log aspect that they are cropped by."""
    area = np.log(np.prod(canvas) / len(aspects))
    table = 5 * np.abs(np.arange(-20, 21) * 0.06)
    return np.array([[np.log(aspect), area, area - 0.5, area + 0.7, 0, 0, 0, 0, *table] for aspect in aspects])


def cell_cost(wish, cell, canvas):
    width, height = cell[2] - cell[0], cell[3] - cell[1]
    aspect, area = np.log(width / height), np.log(width * height)
    at = (aspect - wish[0]) / 0.06 + 20
    crop = np.interp(at, np.arange(41), wish[8:]) + 0.5 * abs(at - np.clip(at, 0, 40))
    beyond = max(wish[2] - area, area - wish[3], 0)
    thin = max(aspect - max(wish[0], 0.7), min(wish[0], -0.7) - aspect, 0)
    off_centre = (((np.add(cell[:2], cell[2:])) / canvas - 1) ** 2).sum()
    return (
        crop
        + 0.5 * (area - wish[1]) ** 2
        + 25 * beyond * (1 + beyond)
        + 0.15 * aspect**2
        + 6 * thin**2
        + wish[4] * off_centre
    )


def search_grid(wishes, box, canvas):
    """The least cost over every slicing tree, for a few photos."""
    if len(wishes) == 1:
        return cell_cost(wishes[0], box, canvas)
    best, everyone = np.inf, range(len(wishes))
    subsets = [list(some) for size in everyone[1:] for some in itertools.combinations(everyone, size)]
    for first, axis, cut in itertools.product(subsets, (0, 1), np.linspace(0.2, 0.8, 13)):
        a, b = np.array(box, float), np.array(box, float)
        a[axis + 2] = b[axis] = box[axis] + cut * (box[axis + 2] - box[axis])
        best = min(best, search_grid(wishes[first], a, canvas) + search_grid(np.delete(wishes, first, 0), b, canvas))
    return best
