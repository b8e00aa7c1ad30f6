"""Upright photos side by side, with even gaps. The searched grid is the result."""

import math

import numpy as np

from collage_engine import _native
from collage_engine.arrange.look import Look, Ruler
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.packing import pack
from collage_engine.arrange.poses import upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.products import framed_products
from collage_engine.arrange.repair import uncovered
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.base import Style
from collage_engine.layout.geometry import OUTWARD, for_sides, sizes
from collage_engine.layout.page import Page
from collage_engine.options import Options

GAP = 0.02  # in sides of an average card
CHAINS = 12
ON_THE_EDGE = 1e-5


class Tiles(Style):
    name = "tiles"
    # A tile cannot give way as a free card can, so its size and shape must yield more to its crop.
    objective = Objective(
        cut=6000.0,
        extension=4000.0,
        subject_size=50.0,
        composition=5.0,
        area=1.5,
        area_bounds=24.0,
        shape=0.2,
        sliver=160.0,
        centre=1.5,
        near_miss=2.2,
    )
    options = ("gap", "corner", "shadow", "grid")

    def look(self, options: Options, page: Page, count: int) -> Look:
        ruler = Ruler(page, count)
        gap = ruler.length("gap", options.gap, GAP) if count > 1 else 0.0  # a gap lies between photos
        width, height = page.canvas
        return Look(
            page.canvas,
            gap=gap,
            corner=ruler.length("corner", options.corner, most=math.inf),
            shadow=ruler.length("shadow", options.shadow) if count > 1 else 0.0,
            bleed=0.0 if gap else page.bleed,  # with a gap, the background fills the bleed
            coverage=(1 - gap / math.sqrt(width * height / count)) ** 2,
            may_crop=bool(options.crop),
        )

    def start(self, problem: Problem, threads: int) -> Start:
        look = problem.look
        if not look.may_crop:
            return Start(upright_poses(pack(problem, threads), problem.aspects))
        cells = problem.first_cells(CHAINS, threads)
        gaps = np.minimum(look.gap / 2, 0.4 * for_sides(sizes(cells)))
        bleeds = look.bleed * (np.abs(cells - (0, 0, *look.canvas)) < ON_THE_EDGE)
        boxes = cells + OUTWARD * (bleeds - gaps)
        hidden = np.minimum(bleeds / for_sides(sizes(boxes)), 0.4)
        poses, _ = problem.native.fit_crops(upright_poses(boxes, problem.aspects), hidden)
        if look.bleed:  # a box at a photo's edge stays out of the bleed only if the crop reaches past the photo
            poses = uncovered(problem, _native.Board(problem.native, poses))
        return Start(framed_products(problem, poses))
