"""AutoCrop: views of the canvas at its own ratio, of which the best trims the collage's ragged outline."""

import numpy as np

from collage_engine.arrange.problem import Problem
from collage_engine.layout.geometry import UNIT_BOX, sizes
from collage_engine.runtime.backends.base import Backend

TRIMS = (0.004, 0.012, 0.03)
ANCHORS = ((0.5, 0.5), (0, 0), (1, 0), (0, 1), (1, 1))
# In shares of the canvas: all of it, and each trim toward its middle and its corners.
VIEWS = np.array(
    [UNIT_BOX] + [(x * trim, y * trim, 1 - (1 - x) * trim, 1 - (1 - y) * trim) for trim in TRIMS for x, y in ANCHORS]
)
SHORTLIST = 2  # the views that go on to the aesthetic network


def zoomed(poses: np.ndarray, views: np.ndarray, canvas: tuple[float, float]) -> np.ndarray:
    """[V, N]: the poses that fill the canvas with each view."""
    zooms = 1 / sizes(views)[:, :1]
    result = np.tile(poses, (len(views), 1))
    result["x"] -= views[:, :1] * canvas[0]
    result["y"] -= views[:, 1:2] * canvas[1]
    for name in ("x", "y", "width", "height", "photo_width"):
        result[name] *= zooms
    return result


def best_views(problem: Problem, poses: np.ndarray, backend: Backend) -> tuple[np.ndarray, np.ndarray]:
    """The views that the objective's other terms like best, and their mean cost of a photo."""
    candidates = zoomed(poses, VIEWS, problem.look.canvas)
    prices = problem.native.price(candidates, maps=backend.upload(problem.maps), launch=backend.launch())
    costs = prices["total"].mean(-1)
    best = costs.argsort(kind="stable")[:SHORTLIST]
    return VIEWS[best], costs[best]
