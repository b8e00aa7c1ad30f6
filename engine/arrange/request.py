"""From the photos and the options to the problem that the search and the agent solve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from collage_engine.analyse.album import Photo
from collage_engine.analyse.importance import Importance, weigh
from collage_engine.analyse.products import Download
from collage_engine.arrange import styles
from collage_engine.arrange.constraints import CONSTRAINTS
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.products import with_products
from collage_engine.arrange.settings import FRAMES_PRODUCTS, settings_of
from collage_engine.arrange.sizes import choose_sizes
from collage_engine.arrange.stored import least_zooms_of, screen_shares, stored_photos
from collage_engine.arrange.styles.base import Style
from collage_engine.arrange.targets import FOCUS_WEIGHT, keep_boxes, make_targets, wish_for
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.layout.page import Page
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Buffer

OWN_SHAPE = 0.01  # in the log of the aspect
WHOLE_BLANK = 30.0  # the least weight of blank, where whole photos are packed


@dataclass(frozen=True, eq=False)
class Request:
    """A problem, with what is needed to solve it and to store its solution. It holds none of the caller's images."""

    problem: Problem
    style: Style
    page: Page  # the part of the page that the photos get
    steps: int
    inputs: int | None  # how many images were given; None for a video
    importance: Importance
    miniatures: Sequence[Buffer]
    settings: dict[str, float]  # for the layout

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Requests with equal keys can share an environment."""
        return len(self.miniatures), self.style.name, self.steps, self.problem.keeps_places


def make_request(
    photos: Sequence[Photo], inputs: int | None, options: Options, page: Page, download: Download = np.asarray
) -> Request:
    """`download` is the backend's, where the photos may lie on a GPU."""
    count = len(photos)
    seed = options.seed % 2**63
    rng = np.random.default_rng(seed)
    style = styles.check(options).stand_in(options, count)
    look = style.look(options, page, count)

    importance = weigh(np.array([photo.analysis.maps for photo in photos]))
    pixels = screen_shares(photos, count)
    stored = stored_photos(photos, importance, least_zooms_of(pixels), options.focus_boxes)
    settings = settings_of(options)
    if FRAMES_PRODUCTS in settings:
        stored = with_products(stored, photos, download)
    targets = make_targets(stored, look.tilt, options.crop is True, rng)
    qualities = np.array([photo.analysis.quality for photo in photos])
    # In a shape, a large print would hide the outline, so none is featured unasked.
    sizes = choose_sizes(qualities, importance.people, pixels, rng, may_feature=look.mask is None)
    wish_for(targets, sizes.shares * math.prod(look.canvas), sizes.least, sizes.most)
    targets["wish"]["centre_pull"] = np.arange(count) == sizes.hero

    # Subjects are zoomed into because cards are small. A lone photo is cropped for its composition alone.
    targets["zoom_reward"] *= min((count - 1) / 2, 1)
    # A lone photo that already has the page's shape needs no crop.
    if count == 1 and abs(math.log(stored[0].aspect / page.ratio)) < OWN_SHAPE:
        targets["least_zoom"] = 1
    objective = style.objective
    if not look.may_crop:
        targets["least_zoom"] = 1
        targets["kept"]["weight"] = 0
        for k in range(count):
            keep_boxes(targets, k, [UNIT_BOX.tolist()], FOCUS_WEIGHT)
        wish_for(targets, np.full(count, math.prod(look.canvas) / count), 0.6, 1.8)
        objective = replace(objective, blank=max(objective.blank, WHOLE_BLANK))

    constraints = [constraint for kind in CONSTRAINTS if (constraint := kind.requested(options, stored))]
    for constraint in constraints:
        constraint.shape(targets)
    maps = np.array([photo.importance_map() for photo in stored])
    problem = Problem(stored, targets, maps, look, objective, constraints, seed)
    miniatures = [photo.analysis.miniature for photo in photos]
    return Request(problem, style, page, options.steps, inputs, importance, miniatures, settings)
