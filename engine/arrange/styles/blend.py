"""Photos that fade into each other. They only overlap here: the renderer lets the seams wander through the overlaps."""

from collage_engine.arrange.agent.actions import UPRIGHT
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

# In sides of an average card.
SEAM = 0.3
WIDEST_SEAM = 0.6
LEAST_OVERLAP = 0.02
OVERLAP_OF_SEAM = 0.36  # the rest of a seam runs over the parts of the photos outside their cards
CHAINS = 12
HIDDEN = 0.05  # the share of a card that the grid search expects to lose at each side


class Blend(Style):
    name = "blend"
    objective = Objective(importance=0.4, subject_size=16.0, extension=4000.0, blank=800.0, blank_edge=5.0, buried=40.0)
    options = ("feather",)
    actions = UPRIGHT
    # Importance is most of a blend's cost. It weighs less than in an overlay, so the search runs that much cooler.
    heat = objective.importance
    people_weight = 4.0  # the seams steer by the importance maps, and must not fade anyone out

    def check(self, options: Options) -> None:
        super().check(options)
        if not options.crop:
            raise OptionError('crop=False does not apply here: style="blend" fades the edges of its photos')

    def stand_in(self, options: Options, count: int) -> Style:
        return self if count > 1 else Tiles()

    def look(self, options: Options, page: Page, count: int) -> Look:
        ruler = Ruler(page, count)
        seam = ruler.length("feather", options.feather, SEAM, WIDEST_SEAM)
        return Look(
            page.canvas,
            seam=seam,
            overlap=max(OVERLAP_OF_SEAM * seam, LEAST_OVERLAP * ruler.card_side),
            bleed=page.bleed,
            may_extend=needs_extensions(options, count),
        )

    def start(self, problem: Problem, threads: int) -> Start:
        return covering_start(problem, problem.first_cells(CHAINS, threads, HIDDEN))
