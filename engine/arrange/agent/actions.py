"""What the agent may do to a card in one step: one choice for each kind of move in csrc/arrange/moves.h."""

import math
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.runtime.policy_shapes import CHOICES, MOVE_KINDS

# The choices, as multiples of a kind's step. The agent observes what the single step would gain, either way.
MULTIPLES = np.array([-2.5, -1, -0.35, 0, 0.35, 1, 2.5], np.float32)
STAY = CHOICES // 2
SINGLE_STEP = STAY + 2

DISCRETE_KINDS = ("mirror", "layer", "swap")  # their amounts are no lengths, so they do not shrink
SWAP_STEPS = 2  # as in the paper, photos change places before their details are settled
HORIZON = 12  # the steps over which the moves shrink
FIRST_SCALE, LAST_SCALE = 2.2, 0.35
# Where no blank may remain, it is cheap at first, so that cards can move, and dear at last, so that holes are closed.
FIRST_STRICTNESS, LAST_STRICTNESS = 0.2, 5.0


def between(first: float, last: float, step: int) -> float:
    """Goes from the first to the last by equal factors over the horizon, and then begins again."""
    return first * (last / first) ** (step % HORIZON / (HORIZON - 1))


def strictness_at(step: int) -> float:
    return between(FIRST_STRICTNESS, LAST_STRICTNESS, step)


@dataclass(frozen=True, eq=False)
class Actions:
    amounts: np.ndarray  # [kinds, CHOICES]; all 0 for a kind that is not allowed
    shrinks: bool = True

    @classmethod
    def with_steps(cls, **steps: float) -> "Actions":
        return cls(np.array([steps.get(kind, 0) for kind in MOVE_KINDS], np.float32)[:, None] * MULTIPLES)

    def at_step(self, step: int, may_swap: bool) -> np.ndarray:
        """[kinds, CHOICES]: the amounts on offer. They start coarse, and end fine."""
        scale = between(FIRST_SCALE, LAST_SCALE, step) if self.shrinks else 1
        amounts = self.amounts * np.where(_IS_DISCRETE, np.float32(1), np.float32(scale))
        amounts[_SWAP] *= may_swap and step < SWAP_STEPS
        return amounts

    def steps(self, may_swap: bool) -> np.ndarray:
        """The single step of each kind, as one move."""
        steps = self.amounts[:, SINGLE_STEP].copy()
        steps[_SWAP] *= may_swap
        return as_moves(steps)


def as_moves(amounts: np.ndarray) -> np.ndarray:
    """[..., kinds] -> [..., 1] of _native.MOVE"""
    return np.ascontiguousarray(amounts, np.float32).view(_native.MOVE)


_IS_DISCRETE = np.isin(MOVE_KINDS, DISCRETE_KINDS)[:, None]
_SWAP = MOVE_KINDS.index("swap")
_UPRIGHT_STEPS = {
    **dict.fromkeys(("shift_x", "shift_y", "left", "top", "right", "bottom", "pan_x", "pan_y"), 0.035),
    "zoom": 0.05,
    "swap": 1.0,
}

UPRIGHT = Actions.with_steps(**_UPRIGHT_STEPS)
FULL_BLEED = Actions.with_steps(**_UPRIGHT_STEPS, tilt=math.radians(1), lean=math.radians(1.2), mirror=1.0, layer=1.0)
LOOSE = Actions.with_steps(**_UPRIGHT_STEPS, tilt=math.radians(1.2), scale=0.04, mirror=1.0, layer=1.0)


def _table_one() -> Actions:
    """The paper's own actions. Its pixels are those of a 900x540 photo."""
    half_degree = math.radians(0.5)
    rows = {
        "shift_x": np.array([-15, -5, 0, 0, 0, 5, 0]) / 900,
        "shift_y": np.array([-15, -5, 0, 0, 0, 5, 0]) / 540,
        "tilt": [0, -half_degree, 0, 0, 0, half_degree, 0],
        "layer": [0, -1, 0, 0, 0, 1, 0],
        "swap": [0, 0, 0, 0, 0, 1, 0],
    }
    return Actions(np.array([rows.get(kind, np.zeros(CHOICES)) for kind in MOVE_KINDS], np.float32), shrinks=False)


TABLE_ONE = _table_one()
