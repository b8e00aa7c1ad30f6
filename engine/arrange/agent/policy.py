"""The exported policy, played greedily."""

import numpy as np

from collage_engine.arrange.agent.observation import Observation
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.policy_shapes import LSTM_LAYERS, LSTM_WIDTH


class GreedyPolicy:
    """For one episode: it holds the LSTM's memory."""

    def __init__(self, backend: Backend, batch: int) -> None:
        self._backend = backend
        self._memory: Buffer = np.zeros((batch, 2 * LSTM_LAYERS, LSTM_WIDTH), np.float32)

    def __call__(self, observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        swaps, details, self._memory = self._backend.run("policy", **vars(observation), memory=self._memory)
        swaps, details = self._backend.download(swaps), self._backend.download(details)
        swaps[:, :-1][~allowed] = -np.inf
        return swaps.argmax(-1), details
