"""The one episode loop. Training, inference and the baselines differ only in the policy that they hand in."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, Protocol

import numpy as np

from collage_engine.refine.arrangement import IS_STAY, PADDING, STAY
from collage_engine.refine.environment import Action, Environment, Scored
from collage_engine.refine.observation import Observation, Observer, offer_swaps

WORTHWHILE = 0.5  # a step that adds less to the best score does not pay for its time
PATIENCE = 2  # such steps in a row end an episode
TRIES = 4  # or this many, if it has gained nothing at all
LONGEST_DETOUR = 2  # swaps in a row below the best score; a good order may lie behind a bad one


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
    Unless it is to `explore`, it also goes back from steps that lose, and ends when they stop paying.
    """
    batch, overlaps = len(start.score), environment.look.overlaps
    if not steps or not (environment.may_swap or overlaps):
        return
    observe, rows, offer = Observer(environment, start), np.arange(batch), offer_swaps(environment, start.state.grid)
    swapping, playing = np.full(batch, environment.may_swap), np.ones(batch, bool)
    now = best = start
    fruitless, detour = np.zeros((2, batch), int)
    spent = np.tile(IS_STAY | PADDING, (*start.photo_costs.shape, 1, 1))
    for step in range(steps):
        pick, likes = policy(observe(now, offer, step, swapping), offer.allowed & swapping[:, None])
        swapping, choices = pick < offer.allowed.shape[1], np.where(PADDING, -np.inf, likes).argmax(-1)
        if overlaps and not explore:
            for row in np.flatnonzero(playing & ~swapping & (best.score <= start.score) & (detour == 0)):
                choices[row] = _first_gain(choices[row], likes[row], spent[row], fruitless[row] > 0)
        playing = playing & (swapping | (overlaps & (choices != STAY).any((1, 2))))
        if not playing.any():
            return
        action = Action(swapping, offer.pairs[rows, pick * swapping], np.where(playing[:, None, None], choices, STAY))
        now = environment.score(environment.act(now.state, action))
        if swapping.any():
            offer = offer_swaps(environment, now.state.grid, action.pairs)
        yield action, playing, now
        if explore:
            continue

        gained = now.score > best.score
        fruitless = (fruitless + ~swapping) * (now.score < best.score + WORTHWHILE)
        # From the same state, the policy would only make the same mistake again.
        is_done = (fruitless >= PATIENCE) | (~gained & ~swapping & (detour == 0))
        best = _merged(gained, now, best)
        playing = playing & ~np.where(best.score > start.score, is_done, fruitless >= TRIES)
        if not playing.any():
            return
        goes_on = ~gained & swapping & (detour + 1 < LONGEST_DETOUR)
        now, detour, swapping = _merged(goes_on, now, best), (detour + 1) * goes_on, swapping & (gained | goes_on)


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
