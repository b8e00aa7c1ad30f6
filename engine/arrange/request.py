"""From the photos and the options to the problem that the search and the agent solve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from collage_engine.analyse.album import Photo
from collage_engine.analyse.importance import FEW_PHOTOS, Importance, weigh
from collage_engine.analyse.products import Download
from collage_engine.arrange import styles
from collage_engine.arrange.constraints import CONSTRAINTS
from collage_engine.arrange.look import Look
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.products import with_products
from collage_engine.arrange.settings import FRAMES_PRODUCTS, settings_of
from collage_engine.arrange.sizes import Sizes, choose_sizes
from collage_engine.arrange.stored import least_zooms_of, screen_shares, stored_photos
from collage_engine.arrange.styles.base import Style
from collage_engine.arrange.targets import FOCUS_WEIGHT, keep_boxes, make_targets, sizes_matter, wish_for
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.layout.page import Page
from collage_engine.layout.record import FIRM_AREAS
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Buffer

FIRMNESS_OF_PORTRAITS = 150.0
OWN_SHAPE = 0.01  # in the log of the aspect
LONE_COMPOSITION = 100.0  # how much more a lone photo's composition counts, as the crop is then the whole collage
ASKED_TILT_WEIGHT = 14.0  # for each degree
WHOLE_AREA_BOUNDS = (0.6, 1.8)  # in equal shares
FEW_CUT, FEW_EXTENSION = 8000.0, 1100.0  # the weights of those terms among few photos
FEW_FIRMNESS = 2.5  # of their sizes, or one of a pair is cut to a strip to spare the other
FEW_SEAMS_BELOW = 5  # photos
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

    importance = weigh([photo.analysis for photo in photos], style.people_weight)
    pixels = screen_shares(photos, count)
    stored = stored_photos(photos, importance, least_zooms_of(pixels), options.focus_boxes)
    settings = settings_of(options)
    if FRAMES_PRODUCTS in settings:
        stored = with_products(stored, photos, download)
    targets = make_targets(stored, look.tilt, options.crop is True, rng)
    _limit_zooms(targets, page)
    maps = np.array([photo.importance_map() for photo in stored])
    if look.may_crop:
        qualities = np.array([photo.analysis.quality for photo in photos])
        # In a shape, a large print would hide the outline, so none is featured unasked.
        sizes = choose_sizes(qualities, importance.people, pixels, rng, may_feature=look.mask is None)
        _wish_for_sizes(targets, look, sizes, importance.people)
    else:
        _keep_whole(targets, look)

    constraints = [constraint for kind in CONSTRAINTS if (constraint := kind.requested(options, stored))]
    for constraint in constraints:
        constraint.shape(targets)
    if look.seam and sizes_matter(targets):
        settings[FIRM_AREAS] = 1.0
    problem = Problem(stored, targets, maps, look, _objective(style, look, options, count), constraints, seed)
    miniatures = [photo.analysis.miniature for photo in photos]
    return Request(problem, style, page, options.steps, inputs, importance, miniatures, settings)


def _limit_zooms(targets: np.ndarray, page: Page) -> None:
    # Subjects are zoomed into because cards are small. A lone photo is cropped for its composition alone.
    targets["zoom_reward"] *= min((len(targets) - 1) / 2, 1)
    # If it already has the page's shape, it needs no crop.
    if len(targets) == 1 and abs(math.log(targets["aspect"][0] / page.ratio)) < OWN_SHAPE:
        targets["least_zoom"] = 1


def _wish_for_sizes(targets: np.ndarray, look: Look, sizes: Sizes, people: np.ndarray) -> None:
    # Portraits are dear to crop, so one would take most of the page. Among equals, that would feature one person.
    firmness = FIRMNESS_OF_PORTRAITS if sizes.are_equals and (people == 1).all() else 1
    wish_for(targets, sizes.shares * math.prod(look.canvas), sizes.least, sizes.most, firmness)
    targets["wish"]["centre_pull"] = np.arange(len(targets)) == sizes.hero


def _keep_whole(targets: np.ndarray, look: Look) -> None:
    count = len(targets)
    targets["least_zoom"] = 1
    targets["kept"]["weight"] = 0
    for photo in range(count):
        keep_boxes(targets, photo, [UNIT_BOX.tolist()], FOCUS_WEIGHT)
    wish_for(targets, np.full(count, math.prod(look.canvas) / count), *WHOLE_AREA_BOUNDS)


def _objective(style: Style, look: Look, options: Options, count: int) -> Objective:
    objective = style.objective
    if count == 1:
        objective = replace(objective, composition=objective.composition * LONE_COMPOSITION)
    if count <= FEW_PHOTOS:  # with no other layout to turn to, a blur is the lesser harm much sooner
        area_bounds = objective.area_bounds * FEW_FIRMNESS
        objective = replace(objective, cut=FEW_CUT, extension=FEW_EXTENSION, area_bounds=area_bounds)
    if count < FEW_SEAMS_BELOW:  # one level seam among so few makes the whole page look like tiles
        objective = replace(objective, level_seam=objective.level_seam * FEW_SEAMS_BELOW / count)
    if not look.may_crop:
        objective = replace(objective.for_whole_photos(), blank=max(objective.blank, WHOLE_BLANK))
    if options.tilt:  # a tilt that was asked for must outweigh the wedges that it hides, which grow with it
        objective = replace(objective, tilt=options.tilt * ASKED_TILT_WEIGHT)
    return objective
