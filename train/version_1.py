"""Checkpoints of format 1 as networks. The export takes the graphs that they cannot give from the shipped models."""

from typing import Any

import torch
from torch import nn

from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import VERSION_1_MAPS
from collage_engine.runtime.shapes import MAPS
from collage_engine.train.networks.aesthetic import Head, Trunk
from collage_engine.train.networks.pixels import Standardize
from collage_engine.train.networks.subject import SubjectNetwork

SILENT_LOGIT = -6.0  # far below a map's noise, yet near enough to learn from


def network_of(name: str, tensors: dict[str, torch.Tensor], facts: dict[str, Any]) -> nn.Module:
    """Raises RuntimeError if the tensors are not that network's."""
    network: nn.Module
    if name == "subject":
        network = SubjectNetwork()
        untrained_densities = {name: own for name, own in network.state_dict().items() if name.startswith("densities.")}
        tensors = tensors | untrained_densities | _with_silent_maps(tensors)
    elif name == "quality":
        network = QualityNetwork(facts["settings"]["aggregation"])
    elif name == "aesthetic":
        network = nn.ModuleDict({"trunk": Trunk(pretrained=False), "head": Head()})
    else:  # a policy, whose actions and features no longer exist
        return nn.Module()
    network.load_state_dict(tensors)
    return network


def _with_silent_maps(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The last layer, widened by the new maps. Fine-tuning teaches them; until then the shipped network gives them."""
    weight, bias = tensors["head.weight"], tensors["head.bias"]
    added = len(MAPS) - VERSION_1_MAPS
    return {
        "head.weight": torch.cat([weight, weight.new_zeros(added, *weight.shape[1:])]),
        "head.bias": torch.cat([bias, bias.new_full([added], SILENT_LOGIT)]),
    }


class QualityNetwork(nn.Module):
    """The quality network of format 1, whose weights fit no later one."""

    PATCHES, PATCH_FEATURES, EMBEDDING, DESCRIPTOR = 5, 32, 480, 16

    embedding_mean: torch.Tensor
    embedding_gain: torch.Tensor

    def __init__(self, aggregation: str) -> None:
        super().__init__()
        self.uses_statistics = aggregation == "statistics"
        layers: list[nn.Module] = [Standardize()]
        for inputs, outputs in ((3, 16), (16, 16), (16, self.PATCH_FEATURES)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.patch_trunk = nn.Sequential(*layers)
        rows = 4 if self.uses_statistics else self.PATCHES
        self.from_bag = nn.Sequential(nn.Linear(rows * self.PATCH_FEATURES, 32), nn.ReLU(), nn.Linear(32, 1))
        self.register_buffer("embedding_mean", torch.zeros(self.EMBEDDING))
        self.register_buffer("embedding_gain", torch.ones(self.EMBEDDING))
        self.from_embedding = nn.Linear(self.EMBEDDING, 1)
        self.describe = nn.Linear(self.EMBEDDING, self.DESCRIPTOR, bias=False)

    def forward(
        self,
        patches: torch.Tensor,
        embedding: torch.Tensor,
        features: torch.Tensor | None = None,
        miniature: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, ...]:
        """It has no use for the present graph's last two inputs."""
        described = self.patch_trunk(patches.flatten(0, 1)).mean((2, 3))
        bag = described.reshape(-1, self.PATCHES, self.PATCH_FEATURES).topk(self.PATCHES, dim=1).values
        if self.uses_statistics:  # min, max, median and mean
            bag = torch.stack([bag[:, -1], bag[:, 0], bag[:, self.PATCHES // 2], bag.mean(1)], 1)
        embedding = ((embedding + 1e-3).sqrt() - self.embedding_mean) * self.embedding_gain
        quality = self.from_bag(bag.flatten(1)) + self.from_embedding(embedding)
        return (quality[:, 0], self.describe(embedding))[: len(GRAPHS["quality"].outputs)]
