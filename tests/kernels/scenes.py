"""Small problems for the layout kernels, and plain NumPy twins of what those measure."""

from dataclasses import dataclass, field

import numpy as np

from collage_engine import _native

MAP_SIDE = 24
CANVAS = (1.0, 0.75)
TERMS = _native.TERMS.names
# These are the tests' own, so that tuning the engine's weights changes nothing here.
WEIGHTS = dict.fromkeys(TERMS, 1.0) | {"cut": 100, "extension": 60, "area_bounds": 25, "sliver": 30, "blank": 20}


def record(dtype, **fields):
    result = np.zeros((), dtype)
    for name, value in fields.items():
        result[name] = value
    return result


@dataclass
class Scene:
    """The arguments of a native Problem, which a test may change before it asks for one."""

    targets: np.ndarray
    maps: np.ndarray
    rules: np.ndarray
    weights: dict = field(default_factory=WEIGHTS.copy)
    mask: np.ndarray | None = None

    def problem(self):
        return _native.Problem(self.targets, self.maps, self.rules, record(_native.TERMS, **self.weights), self.mask)

    def price(self, poses):
        return self.problem().price(poses[None])[0]

    def keep(self, photo, box):
        """Gives a photo a box that must stay whole."""
        kept = self.targets["kept"][photo]
        entry = np.count_nonzero(kept["weight"])
        for name, value in zip(("left", "top", "right", "bottom", "weight"), (*box, 1), strict=True):
            kept[name][entry] = value

    def wish_for(self, areas, within=1.5):
        wishes = self.targets["wish"]
        wishes["log_area"] = np.log(areas)
        wishes["least_log_area"] = np.log(np.divide(areas, within))
        wishes["most_log_area"] = np.log(np.multiply(areas, within))


def plain_scene(aspects, canvas=CANVAS, **rules):
    """Photos that want equal areas, and in which every part matters equally. Losing all of one costs 1."""
    count = len(aspects)
    targets = np.zeros(count, _native.TARGET)
    targets["aspect"] = aspects
    targets["least_zoom"] = 0.6
    targets["wish"]["log_aspect"] = np.log(aspects)
    targets["wish"]["firmness"] = 1
    maps = np.full((count, MAP_SIDE, MAP_SIDE), 1 / MAP_SIDE**2, np.float32)
    rules = {"width": canvas[0], "height": canvas[1], "may_crop": 1, "may_extend": 1} | rules
    scene = Scene(targets, maps, record(_native.RULES, **rules))
    scene.wish_for(np.prod(canvas) / count)
    return scene


def busy_scene(rng, count, canvas=CANVAS, **rules):
    """A scene in which every term has something to price."""
    scene = plain_scene(rng.uniform(0.5, 2, count), canvas, **rules)
    scene.maps *= 40 * rng.random(scene.maps.shape, np.float32) ** 3
    targets = scene.targets
    targets["tilt"] = scene.rules["tilt"]
    targets["zoom_reward"] = rng.random(count)
    targets["colour"] = rng.uniform(0, 0.25, (count, 3))
    scores = targets["crop_scores"]
    scores[:] = -rng.random(scores.shape)
    scores[:, -1] = scores[:, -1, :1]  # a crop of the full height or width has only one position
    scores[:, :, :, -1] = scores[:, :, :, -1, :1]
    targets["wish"]["centre_pull"][0] = 1
    for photo in range(0, count, 2):
        corner = rng.uniform(0.1, 0.7, 2)
        scene.keep(photo, (*corner, *corner + 0.2))
        targets["may_extend"][photo] = 1
    return scene


def poses_in(boxes, aspects, degrees=0):
    """Cards that fill these boxes, each with the largest crop from the middle of its photo. The last lies on top."""
    left, top, right, bottom = np.array(boxes, float).T
    poses = np.zeros(len(left), _native.POSE)
    poses["x"], poses["y"] = (left + right) / 2, (top + bottom) / 2
    poses["width"], poses["height"] = right - left, bottom - top
    poses["angle"] = np.radians(degrees)
    poses["layer"] = np.arange(len(poses))
    poses["photo_width"] = np.maximum(poses["width"], poses["height"] * aspects)
    poses["crop_x"] = poses["crop_y"] = 0.5
    return poses


def scattered(rng, scene):
    """Tilted cards that overlap, leave holes and reach past the canvas, with crops off their photos' centres."""
    count = len(scene.targets)
    canvas = np.array([scene.rules["width"], scene.rules["height"]])
    centres = rng.uniform(0.05, 0.95, (count, 2)) * canvas
    halves = rng.uniform(0.4, 0.7, (count, 2)) * np.sqrt(canvas.prod() / count)
    poses = poses_in(np.c_[centres - halves, centres + halves], scene.targets["aspect"], rng.uniform(-15, 15, count))
    poses["layer"] = rng.permutation(count)
    poses["photo_width"] *= 1.2
    for name in ("crop_x", "crop_y"):
        poses[name] += rng.uniform(-0.08, 0.08, count)
    return poses


def crops_of(poses, aspects):
    half_width = poses["width"] / poses["photo_width"] / 2
    half_height = poses["height"] * aspects / poses["photo_width"] / 2
    x, y = poses["crop_x"], poses["crop_y"]
    return np.stack([x - half_width, y - half_height, x + half_width, y + half_height], -1)


def covers(pose, x, y, frame=0.0):
    cos, sin = np.cos(pose["angle"]), np.sin(pose["angle"])
    across = cos * (x - pose["x"]) + sin * (y - pose["y"])
    down = cos * (y - pose["y"]) - sin * (x - pose["x"])
    return (np.abs(across) <= pose["width"] / 2 + frame) & (np.abs(down) <= pose["height"] / 2 + frame)


def what_is_hidden(scene, poses, points_a_cell=10):
    """Each photo's hidden importance and its visible area, by dropping points of it on the canvas."""
    side = MAP_SIDE * points_a_cell
    v, u = (np.mgrid[:side, :side] + 0.5) / side
    hidden, areas = [], []
    for pose, aspect, importance in zip(poses, scene.targets["aspect"], scene.maps, strict=True):
        across = (u - pose["crop_x"]) * pose["photo_width"]
        down = (v - pose["crop_y"]) * pose["photo_width"] / aspect
        x = pose["x"] + np.cos(pose["angle"]) * across - np.sin(pose["angle"]) * down
        y = pose["y"] + np.sin(pose["angle"]) * across + np.cos(pose["angle"]) * down
        shows = covers(pose, x, y) & (x >= 0) & (y >= 0) & (x <= scene.rules["width"]) & (y <= scene.rules["height"])
        for other in poses[poses["layer"] > pose["layer"]]:
            shows &= ~covers(other, x, y, scene.rules["frame"])
        shown_cells = shows.reshape(MAP_SIDE, points_a_cell, MAP_SIDE, points_a_cell).mean((1, 3))
        hidden.append(((1 - shown_cells) * importance).sum())
        areas.append(shows.mean() * pose["photo_width"] ** 2 / aspect)
    return np.array(hidden), np.array(areas)


def blank_share(scene, poses, side=500):
    """The share of the canvas and its bleed that no card or frame covers, by dropping points on it."""
    bleed = scene.rules["bleed"]
    down, across = (np.mgrid[:side, :side] + 0.5) / side
    x = across * (scene.rules["width"] + 2 * bleed) - bleed
    y = down * (scene.rules["height"] + 2 * bleed) - bleed
    return 1 - np.any([covers(pose, x, y, scene.rules["frame"]) for pose in poses], axis=0).mean()
