"""The aesthetic network, which judges collages and crops.

For a collage it has one trunk, shared by the agent's features and the evaluation, and a head for each window. For a
photo's crops it has a head on the subject network's features, which the engine already has.
"""

from typing import Any

import timm
import torch
from torch import nn

from collage_engine.runtime.shapes import AESTHETIC_FEATURES, CANVAS_SIDE, TRUNK_CHANNELS, WINDOW_CELLS
from collage_engine.train.networks.crop_head import CropHead
from collage_engine.train.networks.pixels import Standardize

TRUNK = "mobilenetv3_small_100.lamb_in1k"
TRUNK_SIDE = CANVAS_SIDE // 16


class Trunk(nn.Module):
    """The stem and eight blocks: the paper's nine."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        trunk: Any = timm.create_model(TRUNK, pretrained=pretrained)
        self.blocks = nn.Sequential(Standardize(), trunk.conv_stem, trunk.bn1, *trunk.blocks[:4])
        # A window's cells are means. After a rectifier, a flaw in one spot survives the averaging.
        self.out = nn.Sequential(
            nn.Conv2d(TRUNK_CHANNELS, TRUNK_CHANNELS, 1, bias=False), nn.BatchNorm2d(TRUNK_CHANNELS), nn.ReLU()
        )

    def forward(self, canvases: torch.Tensor) -> torch.Tensor:
        """[B, 112, 112, 3] -> [B, 7, 7, 48]"""
        features: torch.Tensor = self.out(self.blocks(canvases))
        return features.permute(0, 2, 3, 1)


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.Linear(WINDOW_CELLS**2 * TRUNK_CHANNELS, AESTHETIC_FEATURES), nn.ReLU())
        self.rate = nn.Linear(AESTHETIC_FEATURES, 1)

    def forward(self, windows: torch.Tensor, attention: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """[B, K, 3, 3, 48] and [K] -> each window's score [B, K], and the fused feature of eq. 4 [B, 64]."""
        features = self.describe(windows.flatten(2))
        return self.rate(features)[..., 0], (features * attention[:, None]).sum(1)


class AestheticNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.trunk = Trunk(pretrained)
        self.head = Head()
        self.crops = CropHead()
