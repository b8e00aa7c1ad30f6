"""The actor-critic: a token for each photo, and a four-layer LSTM over the episode."""

import itertools

import torch
from torch import nn
from torch.nn import functional

from collage_engine.arrange.agent.arrangement import CHOICES, HEADS
from collage_engine.arrange.agent.observation import Observation
from collage_engine.runtime.policy_shapes import COLLAGE_COLUMNS, LSTM_LAYERS, LSTM_WIDTH, PAIR_COLUMNS, TOKEN_COLUMNS

TOKEN_WIDTH = 128
LOGIT_GAIN = 5.0  # useful logits are large, and small weights would take long to reach them


def _layers(*widths: int) -> nn.Sequential:
    layers = [module for pair in itertools.pairwise(widths) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class LstmStep(nn.Module):
    """Spelled out: TensorRT turns ONNX's LSTM operator into loops, even for one step."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(nn.Linear(2 * LSTM_WIDTH, 4 * LSTM_WIDTH) for _ in range(LSTM_LAYERS))

    def forward(self, x: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """`memory` [B, 2 x layers, width] holds each layer's hidden and cell state."""
        states, remembered = memory.unbind(1), []
        for layer, gates in enumerate(self.gates):
            admit, forget, emit, candidate = gates(torch.cat([x, states[2 * layer]], 1)).chunk(4, 1)
            cell = forget.sigmoid() * states[2 * layer + 1] + admit.sigmoid() * candidate.tanh()
            hidden = emit.sigmoid() * cell.tanh()
            remembered += [hidden, cell]
            x = x + hidden  # four plain layers learn too slowly
        return x, torch.stack(remembered, 1)


class PolicyNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read_token = _layers(TOKEN_COLUMNS, TOKEN_WIDTH, TOKEN_WIDTH)
        self.read_collage = nn.Linear(COLLAGE_COLUMNS + TOKEN_WIDTH, LSTM_WIDTH)
        self.lstm = LstmStep()
        self.broadcast = nn.Linear(LSTM_WIDTH, TOKEN_WIDTH)
        self.details = _layers(TOKEN_WIDTH, TOKEN_WIDTH, len(HEADS) * CHOICES)
        self.pair_key = nn.Linear(TOKEN_WIDTH, 16)
        self.swap = _layers(2 * 16 + PAIR_COLUMNS, 32, 1)
        self.swap_prior = nn.Linear(PAIR_COLUMNS, 1)
        self.stop = nn.Linear(LSTM_WIDTH, 1)
        self.value = _layers(LSTM_WIDTH, 64, 1)
        self.photo_value = _layers(TOKEN_WIDTH, 64, 1)

    def blank_memory(self, batch: int) -> torch.Tensor:
        return self.stop.weight.new_zeros(batch, 2 * LSTM_LAYERS, LSTM_WIDTH)

    def inputs(self, observation: Observation) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array).to(self.stop.weight.device) for name, array in vars(observation).items()}

    def act_and_value(
        self,
        collage: torch.Tensor,
        tokens: torch.Tensor,
        pair_members: torch.Tensor,
        pair_facts: torch.Tensor,
        memory: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        photos = self.read_token(tokens)
        summary = torch.cat([collage, functional.relu(photos).mean(1)], 1)
        thought, memory = self.lstm(self.read_collage(summary).tanh(), memory)
        photos = functional.relu(photos + 0.3 * self.broadcast(thought)[:, None])

        keys = self.pair_key(photos)
        first, second = pair_members[:, :, 0] @ keys, pair_members[:, :, 1] @ keys
        pairs = torch.cat([first + second, (first - second).abs(), pair_facts], 2)  # the same in either order
        swaps = torch.cat([(self.swap(pairs) + self.swap_prior(pair_facts))[..., 0], self.stop(thought)], 1)
        details = self.details(photos).unflatten(2, (len(HEADS), CHOICES))
        return (
            LOGIT_GAIN * swaps,
            LOGIT_GAIN * details,
            memory,
            self.value(thought)[:, 0],
            self.photo_value(photos)[..., 0],
        )

    def forward(
        self,
        collage: torch.Tensor,
        tokens: torch.Tensor,
        pair_members: torch.Tensor,
        pair_facts: torch.Tensor,
        memory: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        """An Observation -> logits of the swaps and of stop [B, P + 1], of the details [B, N, 4, 4], and the memory."""
        return self.act_and_value(collage, tokens, pair_members, pair_facts, memory)[:3]
