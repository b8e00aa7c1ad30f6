"""The exported policy, played greedily."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent import actions
from collage_engine.arrange.agent.environment import Observation
from collage_engine.arrange.objective import Objective
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.policy_shapes import COLLAGE_FACTS, LSTM_LAYERS, LSTM_WIDTH


class GreedyPolicy:
    """For one episode, since it holds the LSTM's memory."""

    def __init__(self, backend: Backend, batch: int) -> None:
        self._backend = backend
        self._memory: Buffer = np.zeros((batch, 2 * LSTM_LAYERS, LSTM_WIDTH), np.float32)

    def __call__(self, observation: Observation) -> np.ndarray:
        logits, self._memory = self._backend.run("policy", **vars(observation), memory=self._memory)
        return self._backend.download(logits).argmax(-1)


def environment_hash(styles: Iterable[tuple[Objective, actions.Actions]]) -> str:
    """Of all that gives a policy's inputs and outputs their meaning. The manifest has the one from its training."""
    features = np.empty(0, _native.CARD_FEATURES).dtype
    described = {
        "cards": [[name, features[name].names or features[name].shape] for name in features.names or ()],
        "collage": COLLAGE_FACTS,
        "schedule": [actions.SWAP_STEPS, actions.AFTER_A_GAIN, actions.AFTER_A_LOSS],
        "scales": np.round(1e3 * actions.SCALES).astype(int).tolist(),
        "styles": [[vars(objective), np.round(1e5 * own.amounts).astype(int).tolist()] for objective, own in styles],
    }
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()
