"""The caller's wishes. A new one is a subclass of Constraint and a line in CONSTRAINTS."""

from collage_engine.arrange.constraints.base import Constraint
from collage_engine.arrange.constraints.focus import Focus
from collage_engine.arrange.constraints.grid import Grid
from collage_engine.arrange.constraints.hero import Hero
from collage_engine.arrange.constraints.order import Order
from collage_engine.arrange.constraints.weights import Weights

# Each shapes the targets in this order, and the first that has cells gives them.
CONSTRAINTS: list[type[Constraint]] = [Weights, Hero, Focus, Grid, Order]
