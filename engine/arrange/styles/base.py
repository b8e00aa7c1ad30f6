"""A style has its defaults, its weights in the objective, its actions, and a way to lay the first cards."""

from abc import ABC, abstractmethod

from collage_engine.arrange.agent.actions import Actions
from collage_engine.arrange.look import Look
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.start import Start
from collage_engine.errors import OptionError
from collage_engine.layout.page import Page
from collage_engine.options import Options

# The options that only some styles have.
STYLE_OPTIONS = ("gap", "corner", "shadow", "feather", "tilt", "frame", "shape", "grid")


def needs_extensions(options: Options, count: int) -> bool:
    """Free cards can nearly always take the shapes that their faces need, unless they are few or held to a wish."""
    return count <= 2 or bool(options.focus or options.weights or options.keep_order) or options.hero is not None


class Style(ABC):
    name: str
    objective: Objective
    options: tuple[str, ...]  # those of STYLE_OPTIONS that it has
    actions: Actions | None = None  # without any, the first cards are the result
    people_weight = 1.0  # of heads and shoulders in the importance maps
    heat = 1.0  # scales the temperatures of the search that follows the agent

    def check(self, options: Options) -> None:
        """Raises OptionError for an option that would have no effect."""
        for name in STYLE_OPTIONS:
            value = getattr(options, name)
            is_given = value is not None and not (isinstance(value, int | float) and value == 0)
            if is_given and name not in self.options:
                raise OptionError(f'{name} does not apply here: style="{self.name}" has no {name}')

    def stand_in(self, options: Options, count: int) -> "Style":
        """The style that really lays these photos out. One photo, say, has nothing to overlap."""
        return self

    @abstractmethod
    def look(self, options: Options, page: Page, count: int) -> Look: ...

    @abstractmethod
    def start(self, problem: Problem, threads: int) -> Start: ...
