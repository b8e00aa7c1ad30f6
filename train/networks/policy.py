"""The actor-critic: a token for each card, messages between cards that overlap, and an LSTM over the episode."""

import itertools
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from collage_engine.arrange.agent.actions import MULTIPLES, STAY
from collage_engine.runtime.policy_shapes import (
    CARD_COLUMNS,
    CHOICES,
    COLLAGE_COLUMNS,
    LSTM_LAYERS,
    LSTM_WIDTH,
    MOVE_KINDS,
)

KINDS = len(MOVE_KINDS)
TOKEN_WIDTH = 96
MESSAGE_WIDTH = 24
OVERLAP_GAIN = 5.0  # overlaps are about a fifth of a card
# Before any training, a card mostly stays, and leans toward the moves that it has seen gain.
FIRST_STAY_LOGIT = 3.5
FIRST_GAIN_WEIGHT = 5.0


def _layers(*widths: int) -> nn.Sequential:
    layers = [module for pair in itertools.pairwise(widths) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class LstmStep(nn.Module):
    """One step, spelled out: TensorRT turns ONNX's LSTM operator into loops, even for one step."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(nn.Linear(2 * LSTM_WIDTH, 4 * LSTM_WIDTH) for _ in range(LSTM_LAYERS))

    def forward(self, x: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """`memory` [B, 2 x layers, width] holds each layer's hidden and cell state."""
        states = memory.flatten(1).chunk(2 * LSTM_LAYERS, 1)
        remembered = []
        for layer, gates in enumerate(self.gates):
            admit, forget, emit, candidate = gates(torch.cat([x, states[2 * layer]], 1)).sigmoid().chunk(4, 1)
            cell = forget * states[2 * layer + 1] + admit * (2 * candidate - 1)  # a tanh, from the shared sigmoid
            hidden = emit * cell.tanh()
            remembered += [hidden, cell]
            x = x + hidden  # four layers learn too slowly without this
        return x, torch.cat(remembered, 1).reshape(-1, 2 * LSTM_LAYERS, LSTM_WIDTH)


class Decision(NamedTuple):
    logits: torch.Tensor  # [B, N, KINDS, CHOICES]
    memory: torch.Tensor
    values: torch.Tensor  # [B, N]: the critic's


class PolicyNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read_card = _layers(CARD_COLUMNS, TOKEN_WIDTH, TOKEN_WIDTH)
        self.message = nn.Linear(TOKEN_WIDTH, MESSAGE_WIDTH)
        self.read_messages = nn.Linear(2 * MESSAGE_WIDTH, TOKEN_WIDTH)
        self.read_collage = nn.Linear(COLLAGE_COLUMNS + MESSAGE_WIDTH, LSTM_WIDTH)
        self.lstm = LstmStep()
        self.broadcast = nn.Linear(LSTM_WIDTH, TOKEN_WIDTH)
        self.actor = _layers(TOKEN_WIDTH, TOKEN_WIDTH, KINDS * CHOICES)
        self.critic = _layers(TOKEN_WIDTH, 64, 1)

        # Each kind's own two gains also reach its logits directly: forward and backward, above and below zero.
        forward, backward = (torch.tensor(side, dtype=torch.float32) for side in (MULTIPLES > 0, MULTIPLES < 0))
        self.from_gains = nn.Parameter(torch.stack([forward, backward, forward, backward]).repeat(KINDS, 1, 1))
        self.stay = nn.Parameter((torch.arange(CHOICES) == STAY).float().repeat(KINDS, 1))

    def blank_memory(self, batch: int) -> torch.Tensor:
        return self.stay.new_zeros(batch, 2 * LSTM_LAYERS, LSTM_WIDTH)

    def decide(
        self, collage: torch.Tensor, cards: torch.Tensor, covering: torch.Tensor, memory: torch.Tensor
    ) -> Decision:
        tokens = self.read_card(cards)
        messages = self.message(functional.relu(tokens))
        # Each is scaled before they are joined: in fp16, TensorRT cannot build a join of two bare products.
        from_above = OVERLAP_GAIN * (covering @ messages)
        from_below = OVERLAP_GAIN * (covering.transpose(1, 2) @ messages)
        thought, memory = self.lstm(self.read_collage(torch.cat([collage, messages.mean(1)], 1)).tanh(), memory)
        heard = self.read_messages(torch.cat([from_above, from_below], 2))
        tokens = functional.relu(tokens + heard + 0.3 * self.broadcast(thought)[:, None])

        gains = cards[..., : 2 * KINDS]
        signed_gains = torch.cat([gains.clamp(min=0), gains.clamp(max=0)], 2)
        direct = FIRST_GAIN_WEIGHT * signed_gains @ self._gain_matrix() + FIRST_STAY_LOGIT * self.stay.flatten()
        logits = (direct + 3 * self.actor(tokens)).unflatten(2, (KINDS, CHOICES))
        return Decision(logits, memory, self.critic(tokens)[..., 0])

    def _gain_matrix(self) -> torch.Tensor:
        """[4 x KINDS, KINDS x CHOICES], in which each kind's gains feed only its own choices."""
        same_kind = torch.eye(KINDS, dtype=self.stay.dtype, device=self.stay.device)
        return (self.from_gains.transpose(0, 1)[:, :, None] * same_kind[..., None]).reshape(4 * KINDS, -1)

    def forward(
        self, collage: torch.Tensor, cards: torch.Tensor, covering: torch.Tensor, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """An Observation and the memory -> the logits of each card's choices, and the next memory."""
        decision = self.decide(collage, cards, covering, memory)
        return decision.logits, decision.memory
