"""Multi-patch aggregation: a photo's quality from an orderless bag of its patches, fused with its embedding."""

import torch
from torch import nn

from collage_engine.runtime.shapes import DESCRIPTOR, EMBEDDING, PATCHES
from collage_engine.train.networks.pixels import Standardize
from collage_engine.train.settings import Aggregation

PATCH_FEATURES = 32


def sort_bag(features: torch.Tensor) -> torch.Tensor:
    """Sorts each feature over the bag: [B, K, F] -> [B, K, F]. TopK is the sort that every runtime has."""
    return features.topk(PATCHES, dim=1).values


def statistics(features: torch.Tensor) -> torch.Tensor:
    """[B, K, F] -> [B, 4, F]: min, max, median and mean."""
    ordered = sort_bag(features)
    return torch.stack([ordered[:, -1], ordered[:, 0], ordered[:, PATCHES // 2], ordered.mean(1)], 1)


class QualityNetwork(nn.Module):
    embedding_mean: torch.Tensor
    embedding_gain: torch.Tensor

    def __init__(self, aggregation: Aggregation = "statistics") -> None:
        super().__init__()
        self.aggregate, rows = (statistics, 4) if aggregation == "statistics" else (sort_bag, PATCHES)
        layers: list[nn.Module] = [Standardize()]
        for inputs, outputs in ((3, 16), (16, 16), (16, PATCH_FEATURES)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.patch_trunk = nn.Sequential(*layers)
        self.from_bag = nn.Sequential(nn.Linear(rows * PATCH_FEATURES, 32), nn.ReLU(), nn.Linear(32, 1))
        self.register_buffer("embedding_mean", torch.zeros(EMBEDDING))
        self.register_buffer("embedding_gain", torch.ones(EMBEDDING))
        # Some hundred ratings support no more than a linear term.
        self.from_embedding = nn.Linear(EMBEDDING, 1).requires_grad_(False)
        # Set to the embeddings' principal components.
        self.describe = nn.Linear(EMBEDDING, DESCRIPTOR, bias=False).requires_grad_(False)

    def standardize(self, embedding: torch.Tensor) -> torch.Tensor:
        return ((embedding + 1e-3).sqrt() - self.embedding_mean) * self.embedding_gain

    def forward(self, patches: torch.Tensor, embedding: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """[B, K, 32, 32, 3] and [B, EMBEDDING] -> the quality [B] and the policy's descriptor [B, 16]."""
        features = self.patch_trunk(patches.flatten(0, 1)).mean((2, 3)).reshape(-1, PATCHES, PATCH_FEATURES)
        embedding = self.standardize(embedding)
        quality = self.from_bag(self.aggregate(features).flatten(1)) + self.from_embedding(embedding)
        return quality[:, 0], self.describe(embedding)
