"""The one episode loop. Training, inference and the baselines differ only in the policy that they hand in."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from collage_engine.refine.arrangement import STAY
from collage_engine.refine.environment import Action, Environment, Scored
from collage_engine.refine.observation import Observation, Observer, offer_swaps

PATIENCE = 2
WORTHWHILE = 0.5  # a step that adds less to the best score does not pay for its time


class Policy(Protocol):
    def __call__(self, observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns [B], which of the `allowed` [B, P] swaps to make, P meaning stop; and the details [B, N, 4]."""


def play(
    environment: Environment, start: Scored, policy: Policy, steps: int, patience: int = PATIENCE
) -> Iterator[tuple[Action, np.ndarray, Scored]]:
    """Yields each step's action, which collages are still playing, and where the action led.

    A collage swaps until its policy says stop. From that same step on, it adjusts details, until it
    changes nothing, or has gained and then spent `patience` steps in a row for little.
    """
    batch, overlaps = len(start.score), environment.look.overlaps
    if not steps or not (environment.may_swap or overlaps):
        return
    observe, now, rows = Observer(environment, start), start, np.arange(batch)
    offer = offer_swaps(environment, start.state.grid)
    swapping, playing = np.full(batch, environment.may_swap), np.ones(batch, bool)
    best, fruitless = start.score, np.zeros(batch)
    for step in range(steps):
        pick, choices = policy(observe(now, offer, step, swapping), offer.allowed & swapping[:, None])
        swapping = pick < offer.allowed.shape[1]
        playing = playing & (swapping | (overlaps & (choices != STAY).any((1, 2))))
        if not playing.any():
            return
        action = Action(swapping, offer.pairs[rows, pick * swapping], np.where(playing[:, None, None], choices, STAY))
        now = environment.score(environment.act(now.state, action))
        if swapping.any():
            offer = offer_swaps(environment, now.state.grid, action.pairs)
        yield action, playing, now
        fruitless = (fruitless + ~swapping) * (now.score < best + WORTHWHILE)
        best = np.maximum(best, now.score)
        playing = playing & ((fruitless < patience) | (best <= start.score))
        if not playing.any():
            return
