"""A one-step search that warm-starts the policy.

From a strong start nearly every random action is harmful, so A2C alone learns to do nothing. The teacher
tries each action by itself, and the policy first learns to predict what each one gains.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from collage_engine.arrange.agent.arrangement import (
    CHOICES,
    HEADS,
    IS_STAY,
    PADDING,
    STAY,
    Arrangement,
    adjusted,
    swapped,
)
from collage_engine.arrange.agent.environment import Environment, Scored
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.observation import Observation, offer_swaps
from collage_engine.train import checkpoint
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.run import Run
from collage_engine.train.settings import Settings

LESSON_SETS, LESSON_STEPS, LESSON_PASSES = 16, 6, 24
# A logit is a gain over its temperature. Details are in a photo's cost, and swaps in the score.
DETAIL_TEMPERATURE, LARGEST_DETAIL_GAIN = 0.02, 0.3
LARGEST_DETAIL_LOSS = 0.12  # how much worse than that an action is does not matter
SWAP_TEMPERATURE, LARGEST_SWAP_GAIN = 0.25, 3.0
# Taken off the gains, since a step costs time, and one spent on a swap is lost to the details.
DETAIL_PRICE, SWAP_PRICE = 0.02, 0.6


@dataclass(frozen=True)
class Lesson:
    """One batch of episodes, with the logits that the policy should give."""

    observations: list[Observation]
    details: np.ndarray  # [steps, B, N, 4, 4]
    swaps: np.ndarray  # [B, P], at the first step
    overlaps: bool


def detail_gains(environment: Environment, state: Arrangement) -> np.ndarray:
    """[B, N, 4, 4]: what each choice of each head would save of the photos' costs, if all else stayed."""
    batch, count = state.tilts.shape
    before, gains = environment.photo_costs(state).sum(1), np.zeros((batch, count, len(HEADS), CHOICES))
    for photo, head, choice in np.ndindex(gains.shape[1:]):
        if environment.look.overlaps and choice < HEADS[head] and choice != STAY[head]:
            choices = np.tile(STAY, (batch, count, 1))
            choices[:, photo, head] = choice
            gains[:, photo, head, choice] = before - environment.photo_costs(
                adjusted(state, choices, environment.pinned)
            ).sum(1)
    return gains


def swap_gains(environment: Environment, start: Scored) -> np.ndarray:
    offer, everyone = offer_swaps(environment, start.state.grid), np.ones(len(start.score), bool)
    states = (swapped(start.state, environment.wishes, pairs, everyone) for pairs in offer.pairs.swapaxes(0, 1))
    return np.where(
        offer.allowed, np.array([environment.score(state).score - start.score for state in states]).T, -np.inf
    )


def teach(environment: Environment, start: Scored, steps: int, rng: np.random.Generator) -> Lesson:
    """Plays with some noise, so that the lesson also has states to recover from."""
    observations, details, now = [], [], start

    def teacher(observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains = np.clip(detail_gains(environment, now.state), -LARGEST_DETAIL_LOSS, LARGEST_DETAIL_GAIN)
        observations.append(observation)
        details.append((gains - DETAIL_PRICE * ~IS_STAY) / DETAIL_TEMPERATURE)
        return np.full(len(allowed), allowed.shape[1]), details[-1] + rng.gumbel(size=gains.shape)

    for _, _, scored in play(environment, start, teacher, steps, explore=True):
        now = scored
    swaps = (
        np.clip(swap_gains(environment, start) - SWAP_PRICE, -LARGEST_SWAP_GAIN, LARGEST_SWAP_GAIN) / SWAP_TEMPERATURE
    )
    return Lesson(observations, np.array(details, np.float32), swaps.astype(np.float32), environment.look.overlaps)


def lesson_loss(network: PolicyNetwork, lesson: Lesson) -> torch.Tensor:
    memory, outputs = network.blank_memory(len(lesson.swaps)), []
    for observation in lesson.observations:
        *logits, memory = network(**network.inputs(observation), memory=memory)
        outputs.append(logits)
    swaps, details = outputs[0][0], torch.stack([details for _, details in outputs])
    # Logits matter only against those of stop and stay.
    swaps, details = swaps[:, :-1] - swaps[:, -1:], details - details[..., range(len(HEADS)), STAY, None]
    errors = (details - details.new_tensor(lesson.details))[..., torch.from_numpy(~PADDING)]
    return errors.square().mean() * lesson.overlaps + 0.1 * functional.mse_loss(swaps, swaps.new_tensor(lesson.swaps))


def warm_start(
    network: PolicyNetwork,
    new_episode: Callable[[np.random.Generator, int], tuple[Environment, Scored]],
    settings: PolicySettings,
    trained_against: dict[str, str],
    out: Path,
) -> None:
    """Kept in `out`, so that a resumed or repeated training does not search again."""
    path, recipe = (
        out / "warm_start.safetensors",
        [trained_against, settings.lessons, settings.seed, settings.eta, settings.attention, settings.objective],
    )
    if path.exists():
        weights, facts = checkpoint.load(path)
        if facts["recipe"] == recipe:
            network.load_state_dict(weights)
            return
    rng, steps = np.random.default_rng(settings.seed), min(LESSON_STEPS, settings.steps)
    lessons = [
        teach(*new_episode(rng, LESSON_SETS), steps, rng)
        for _ in tqdm(range(settings.lessons), "searching", leave=False, disable=None)
    ]
    run = Run(path.stem, network, Settings(LESSON_PASSES, 1, 3e-3, 0.01, settings.seed), out)
    for _ in run.epochs():
        for [index] in run.batches(len(lessons)):
            run.descend(lesson_loss(network, lessons[index]))
    run.finish(recipe=recipe)
