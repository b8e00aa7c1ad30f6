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
FIRST_SCALE, LAST_SCALE = 2.5, 0.35
# Probing the moves takes most of a step's time, so the drastic kinds are on offer only early, and the finest only late.
EARLY_KINDS, EARLY_STEPS = ("mirror", "layer"), range(4)
LATE_KINDS, LATE_STEPS = ("slant_left", "slant_top", "slant_right", "slant_bottom"), range(10, HORIZON)
AFTER_A_GAIN, AFTER_A_LOSS = 0.7, 0.4  # the length of a second try, in that of the first


@dataclass(frozen=True, eq=False)
class Actions:
    amounts: np.ndarray  # [kinds, CHOICES]; all 0 for a kind that is not allowed
    shrinks: bool = True

    @classmethod
    def with_steps(cls, **steps: float) -> "Actions":
        return cls(np.array([steps.get(kind, 0) for kind in MOVE_KINDS], np.float32)[:, None] * MULTIPLES)

    def at_step(self, step: int, may_swap: bool) -> np.ndarray:
        """[kinds, CHOICES]: the amounts on offer. They start coarse, and end fine."""
        amounts = self.amounts * (SCALES[step % HORIZON] if self.shrinks else np.float32(1))
        amounts[_SWAP] *= may_swap and step < SWAP_STEPS
        return amounts

    def steps(self, may_swap: bool) -> np.ndarray:
        """The single step of each kind, as one move."""
        steps = self.amounts[:, SINGLE_STEP].copy()
        steps[_SWAP] *= may_swap
        return as_moves(steps)


def second_try(amounts: np.ndarray, has_gained: np.ndarray) -> np.ndarray:
    """Amounts [..., kinds] for a shorter move the same way."""
    return amounts * ~_IS_DISCRETE[:, 0] * np.where(has_gained, AFTER_A_GAIN, AFTER_A_LOSS)[..., None]


def as_moves(amounts: np.ndarray) -> np.ndarray:
    """[..., kinds] -> [..., 1] of _native.MOVE"""
    return np.ascontiguousarray(amounts, np.float32).view(_native.MOVE)


_IS_DISCRETE = np.isin(MOVE_KINDS, DISCRETE_KINDS)[:, None]
_SWAP = MOVE_KINDS.index("swap")


def _scales_at(step: int) -> np.ndarray:
    """[kinds, 1]. Lengths shrink by equal factors over the horizon."""
    scale = FIRST_SCALE * (LAST_SCALE / FIRST_SCALE) ** (step / (HORIZON - 1))
    scales = np.where(_IS_DISCRETE, 1, scale)
    scales[np.isin(MOVE_KINDS, EARLY_KINDS)] *= step in EARLY_STEPS
    scales[np.isin(MOVE_KINDS, LATE_KINDS)] *= step in LATE_STEPS
    return scales


SCALES = np.array([_scales_at(step) for step in range(HORIZON)], np.float32)  # a longer episode goes round again

_SIDES = ("left", "top", "right", "bottom")
_COMMON_STEPS = {**dict.fromkeys((*_SIDES, "pan_x", "pan_y"), 0.035), "zoom": 0.05, "swap": 1.0}
_SLANTS = {f"slant_{side}": 0.025 for side in _SIDES}
_TURNS = {"tilt": math.radians(1.2), "mirror": 1.0, "layer": 1.0}

UPRIGHT = Actions.with_steps(**_COMMON_STEPS)
FULL_BLEED = Actions.with_steps(**_COMMON_STEPS, **_TURNS, **_SLANTS, lean=math.radians(1.2))
LOOSE = Actions.with_steps(**_COMMON_STEPS, **_TURNS, shift_x=0.035, shift_y=0.035, scale=0.04)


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
