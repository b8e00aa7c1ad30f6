"""The one episode loop. Training, inference and the baselines differ only in the policy that they hand in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from collage_engine.arrange.agent.environment import Environment, Observation, Rating


class Policy(Protocol):
    def __call__(self, observation: Observation) -> np.ndarray:
        """[B, N, kinds]: each card's choice for each kind of move."""


@dataclass(frozen=True)
class Step:
    observation: Observation
    gains: np.ndarray  # [B, N]: of each card's move; one that loses was taken back


def play(environment: Environment, policy: Policy, steps: int, start: Rating) -> Iterator[Step]:
    """Every card moves at every step. `start` is the aesthetic network's rating of the first state."""
    for step in range(steps):
        observation = environment.observe(step, start)
        yield Step(observation, environment.act(step, policy(observation)))
