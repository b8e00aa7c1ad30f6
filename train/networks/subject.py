"""The subject and face network: an ImageNet trunk with a feature pyramid down to stride 8."""

from typing import Any

import timm
import torch
from torch import nn
from torch.nn import functional

from collage_engine.shapes import MAPS, MEANING
from collage_engine.train.networks.pixels import Standardize

TRUNK = "mobilenetv4_conv_small.e2400_r224_in1k"
PYRAMID_WIDTH = 48


def _pointwise(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, PYRAMID_WIDTH, 1, bias=False), nn.BatchNorm2d(PYRAMID_WIDTH), nn.ReLU())


def _separable(kernel: int) -> nn.Module:
    spatial = nn.Conv2d(PYRAMID_WIDTH, PYRAMID_WIDTH, kernel, padding=kernel // 2, groups=PYRAMID_WIDTH, bias=False)
    return nn.Sequential(spatial, _pointwise(PYRAMID_WIDTH))


def _moments(stage: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    mean = stage.mean((2, 3), keepdim=True)
    return mean.flatten(1), (stage - mean).abs().mean((2, 3))


class SubjectNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        trunk: Any = timm.create_model(TRUNK, pretrained=pretrained)
        self.stem = nn.Sequential(Standardize(), trunk.conv_stem, trunk.bn1, trunk.blocks[0])
        self.to_8, self.to_16, self.to_32, self.widen = trunk.blocks[1:]
        self.context = nn.Linear(MEANING, PYRAMID_WIDTH)
        self.lateral_8, self.lateral_16, self.lateral_32 = _pointwise(64), _pointwise(96), _pointwise(128)
        self.merge_32, self.merge_16 = _separable(5), _separable(5)
        self.merge_8 = nn.Sequential(_separable(3), _separable(3))
        self.head = nn.Conv2d(PYRAMID_WIDTH, len(MAPS), 1)

    def logits(self, photos: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        at_4 = self.stem(photos)
        at_8 = self.to_8(at_4)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        meaning = self.widen(at_32).mean((2, 3))
        x = self.merge_32(self.lateral_32(at_32) + self.context(meaning)[:, :, None, None])
        x = self.merge_16(self.lateral_16(at_16) + functional.interpolate(x, scale_factor=2.0))
        x = self.merge_8(self.lateral_8(at_8) + functional.interpolate(x, scale_factor=2.0))
        moments = [moment for stage in (at_4, at_8, at_16, at_32) for moment in _moments(stage.detach())]
        return self.head(x), torch.cat([meaning, *moments], 1)

    def forward(self, photos: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """[B, 192, 192, 3] -> maps [B, 4, 24, 24] from 0 to 1, and an embedding [B, 1600]."""
        logits, embedding = self.logits(photos)
        return logits.sigmoid(), embedding
