"""Framed cards, tilted both ways, that overlap and fill the whole page."""

import math

from collage_engine.arrange.agent.actions import FULL_BLEED
from collage_engine.arrange.look import Look, Ruler
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.base import Style, needs_extensions
from collage_engine.arrange.styles.tiles import Tiles
from collage_engine.arrange.tilting import covering_start
from collage_engine.errors import OptionError
from collage_engine.layout.page import Page
from collage_engine.options import Options

TILT = 6.5  # degrees
# In sides of an average card.
FRAME = 0.024
SHADOW = 0.075
OVERLAP = 0.006
CHAINS = 16


class Overlay(Style):
    name = "overlay"
    objective = Objective(
        extension=4000.0,
        area_bounds=26.0,
        buried=70.0,
        tilt=32.0,
        level_seam=130.0,
        parallel=18.0,
        subject_size=57.0,
        composition=4.5,
        blank=1500.0,
        blank_edge=8.0,
    )
    options = ("gap", "corner", "shadow", "tilt", "frame")
    actions = FULL_BLEED
    people_weight = 5.3  # a tilt hides a wedge at every side, which is where heads and shoulders often are

    def check(self, options: Options) -> None:
        super().check(options)
        if options.corner and options.crop:
            raise OptionError('corner needs style="tiles" or style="prints": in an overlay it would open holes')

    def stand_in(self, options: Options, count: int) -> Style:
        # One photo has nothing to overlap, and whole photos may not overlap.
        return self if count > 1 and options.crop else Tiles()

    def look(self, options: Options, page: Page, count: int) -> Look:
        ruler = Ruler(page, count)
        frame = ruler.length("gap", options.gap, FRAME)
        return Look(
            page.canvas,
            frame=frame,
            shadow=ruler.length("shadow", options.shadow, SHADOW if frame else 0),
            tilt=math.radians(TILT if options.tilt is None else options.tilt),
            overlap=OVERLAP * ruler.card_side,
            bleed=page.bleed,
            may_extend=needs_extensions(options, count),
            coverage=max(1 - 1.5 * frame / ruler.card_side, 0.5),
        )

    def start(self, problem: Problem, threads: int) -> Start:
        return covering_start(problem, problem.first_cells(CHAINS, threads))
