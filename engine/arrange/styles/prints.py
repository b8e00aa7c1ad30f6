"""Framed, tilted prints that lie wholly on a backdrop, and may form a shape."""

import math
from dataclasses import replace

import numpy as np

from collage_engine.arrange import masks
from collage_engine.arrange.agent.actions import LOOSE
from collage_engine.arrange.look import Look, Ruler
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.packing import pack
from collage_engine.arrange.poses import upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.base import Style, needs_extensions
from collage_engine.arrange.targets import wished_areas
from collage_engine.arrange.tilting import Reach, alternating, tilted_cards
from collage_engine.layout import geometry
from collage_engine.layout.page import Page
from collage_engine.options import Options

TILT = 6.0  # degrees
MARGIN = 0.025  # of the page's short side
# In sides of an average print.
FRAME = 0.03
SHADOW = 0.09
CAPTION_BAND = 0.12
# The share of the canvas, or of the shape, that the photos fill without their frames.
COVERAGE = 0.86
SHAPE_COVERAGE = 1.0
WHOLE_COVERAGE = 0.55  # of photos that may not be cropped, and so may not overlap
CHAINS = 8
INTRUSION = 0.7  # of its wedge: how deep a print lies on its neighbour at first
MOST_SHRINK = 0.3  # of its cell, at each side


class Prints(Style):
    name = "prints"
    objective = Objective(
        subject_size=10.0,
        tilt=16.0,
        parallel=2.0,
        blank=65.0,
        outside=140.0,
        area=8.0,
        shape=2.0,
        buried=400.0,
    )
    options = ("gap", "corner", "shadow", "tilt", "frame", "shape")
    actions = LOOSE
    heat = 0.2  # prints hide little, so their costs are far smaller than an overlay's

    def look(self, options: Options, page: Page, count: int) -> Look:
        # A margin that the caller gave has already been taken off the page.
        margin = MARGIN * min(page.canvas) if options.margin is None else 0.0
        canvas = np.array(page.canvas) - 2 * margin
        mask, filled = None, COVERAGE
        if options.shape is not None:
            shape = masks.read_shape(options.shape, options.font)
            canvas = geometry.contained(canvas, np.array(shape.width / shape.height))
            mask = masks.sampled(shape)
            filled = SHAPE_COVERAGE * float(mask.mean())
        if not options.crop:
            filled *= WHOLE_COVERAGE / COVERAGE

        ruler = Ruler(page, count, filled * canvas.prod())
        frame = ruler.length("gap", options.gap, FRAME)
        caption_band = ruler.length("captions", None, CAPTION_BAND if options.captions else 0)
        origin = (page.canvas - canvas) / 2
        return Look(
            (float(canvas[0]), float(canvas[1])),
            (float(origin[0]), float(origin[1])),
            frame=frame,
            caption_band=caption_band,
            corner=ruler.length("corner", options.corner, most=math.inf),
            shadow=ruler.length("shadow", options.shadow, SHADOW if frame else 0),
            tilt=math.radians(TILT if options.tilt is None else options.tilt),
            coverage=filled / (1 + (3 * frame + caption_band) / ruler.card_side),
            on_backdrop=True,
            may_crop=bool(options.crop),
            may_extend=needs_extensions(options, count),
            mask=mask,
        )

    def start(self, problem: Problem, threads: int) -> Start:
        if problem.look.mask is not None:
            return Start(_scattered(problem, _boxes_in_shape(problem, problem.look.mask)))
        if not problem.look.may_crop:
            return Start(_scattered(problem, _whole_boxes(problem, threads)))
        return Start(tilted_cards(problem, problem.first_cells(CHAINS, threads), _reach))


def _reach(look: Look, cells: np.ndarray, wedges: np.ndarray, on_edge: np.ndarray) -> Reach:
    """Prints need not cover their cells. They give way at the canvas's edge, where their corners must stay inside."""
    frames = look.frame + look.caption_band * np.array([0, 0, 0, 1])
    most_shrink = MOST_SHRINK * geometry.for_sides(geometry.sizes(cells))
    overhang = np.maximum(-frames - wedges * on_edge, -most_shrink)
    intrusion = INTRUSION * wedges
    return Reach(overhang, off_canvas=np.zeros_like(wedges), over=intrusion, under=intrusion - look.frame)


def _boxes_in_shape(problem: Problem, mask: np.ndarray) -> np.ndarray:
    look = problem.look
    areas = wished_areas(problem.targets) * look.coverage
    places = masks.spread_over(mask, look.canvas, areas, np.random.default_rng(problem.seed))
    if problem.keeps_places:
        rows = np.floor(places[:, 1] / np.sqrt(areas.mean()))
        places = places[np.lexsort((places[:, 0], rows))]
    aspects = np.sqrt(problem.aspects).clip(0.5, 2) if look.may_crop else problem.aspects  # squarer ones pack better
    halves = np.sqrt(areas[:, None] * np.stack([aspects, 1 / aspects], -1)) / 2
    return geometry.for_sides(places) + geometry.OUTWARD * geometry.for_sides(halves)


def _whole_boxes(problem: Problem, threads: int) -> np.ndarray:
    """Packed with gaps that leave room for the frames and the tilts."""
    look = problem.look
    side = math.sqrt(math.prod(look.canvas) * look.coverage / max(len(problem.photos), 4))
    gap = 2 * look.frame + look.caption_band + min(side, *look.canvas) * math.sin(look.tilt)
    return pack(replace(problem, look=replace(look, gap=gap, frame=0, caption_band=0)), threads)


def _scattered(problem: Problem, boxes: np.ndarray) -> np.ndarray:
    poses = upright_poses(boxes, problem.aspects)
    if problem.look.may_crop:
        poses, _ = problem.native.fit_crops(poses, np.zeros_like(boxes))
    places = geometry.centres(boxes)
    closeness = 1 / (np.square(places[:, None] - places).sum(-1) + 1e-9) ** 2
    poses["angle"] = problem.targets["tilt"] * alternating(closeness, places, problem.seed)
    poses["layer"] = np.random.default_rng(problem.seed).permutation(len(poses))
    return poses
