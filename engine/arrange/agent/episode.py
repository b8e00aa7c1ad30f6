"""The one episode loop. Training, inference and the baselines differ only in the policy that they hand in."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, Protocol

import numpy as np

from collage_engine.arrange.agent.arrangement import IS_STAY, PADDING, STAY
from collage_engine.arrange.agent.environment import Action, Environment, Scored
from collage_engine.arrange.agent.observation import Observation, Observer, offer_swaps

WORTHWHILE = 0.5  # a step that adds less to the best score does not pay for its time
TRIES = 4  # adjustments that a collage gets to gain anything at all


class Policy(Protocol):
    def __call__(self, observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns [B], which of the `allowed` [B, P] swaps to make, P meaning stop.

        Also how much it likes each detail [B, N, heads, CHOICES].
        """


def play(
    environment: Environment, start: Scored, policy: Policy, steps: int, explore: bool = False
) -> Iterator[tuple[Action, np.ndarray, Scored]]:
    """Yields each step's action, which collages are still playing, and where the action led.

    A collage swaps until its policy says stop. From that same step on, it adjusts details until it changes nothing.
    Unless it is to `explore`, it also takes back a step that loses, and ends when its steps stop paying.
    """
    batch, overlaps = len(start.score), environment.look.overlaps
    if not steps or not (environment.may_swap or overlaps):
        return
    observe, rows, offer = Observer(environment, start), np.arange(batch), offer_swaps(environment, start.state.grid)
    swapping, playing = np.full(batch, environment.may_swap), np.ones(batch, bool)
    now, tries = start, np.zeros(batch, int)
    spent = np.tile(IS_STAY | PADDING, (*start.photo_costs.shape, 1, 1))
    for step in range(steps):
        pick, likes = policy(observe(now, offer, step, swapping), offer.allowed & swapping[:, None])
        swapping, choices = pick < offer.allowed.shape[1], np.where(PADDING, -np.inf, likes).argmax(-1)
        if overlaps and not explore:
            for row in np.flatnonzero(playing & ~swapping & (now.score <= start.score)):
                choices[row] = _first_gain(choices[row], likes[row], spent[row], tries[row] > 0)
        playing = playing & (swapping | (overlaps & (choices != STAY).any((1, 2))))
        if not playing.any():
            return
        action = Action(swapping, offer.pairs[rows, pick * swapping], np.where(playing[:, None, None], choices, STAY))
        reached = environment.score(environment.act(now.state, action))
        if swapping.any():
            offer = offer_swaps(environment, reached.state.grid, action.pairs)
        yield action, playing, reached
        if explore:
            now = reached
            continue

        gain, tries = reached.score - now.score, tries + ~swapping
        now = _merged(gain > 0, reached, now)
        goes_on = np.where(now.score > start.score, gain >= WORTHWHILE, tries < TRIES)
        playing = playing & np.where(swapping, overlaps | (gain > 0), goes_on)
        swapping = swapping & (gain > 0)
        if not playing.any():
            return


def _first_gain(choices: np.ndarray, likes: np.ndarray, spent: np.ndarray, has_failed: bool) -> np.ndarray:
    """A collage that has gained nothing does not give up: it tries the likeliest moves, one at a time."""
    if (choices != STAY).sum() > 1 and not has_failed:
        return choices
    leads = np.where(spent, -np.inf, likes - likes[:, IS_STAY, None])
    photo, head, choice = move = np.unravel_index(leads.argmax(), leads.shape)
    single, spent[move] = np.tile(STAY, (len(likes), 1)), True
    if np.isfinite(leads[move]):
        single[photo, head] = choice
    return single


def _merged(where: np.ndarray, chosen: Any, others: Any) -> Any:
    """`np.where` over the collages of a batch, through nested dataclasses."""
    if where.all() or not where.any():
        return chosen if where[0] else others
    if not is_dataclass(chosen):
        return np.where(where.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, others)
    return type(others)(*(_merged(where, getattr(chosen, f.name), getattr(others, f.name)) for f in fields(chosen)))
