"""The subject network: a narrowed ImageNet trunk, with a feature pyramid back up to stride 8.

It runs on every photo, so its shape follows what a CPU does fast: no work above stride 4, widths in
multiples of 16, and only operations that fold into a convolution.
"""

from typing import Any

import timm
import torch
from torch import nn
from torch.nn import functional

from collage_engine.runtime.shapes import EMBEDDING, MAPS
from collage_engine.train.networks.densities import DensityHead
from collage_engine.train.networks.pixels import Standardize

TRUNK = "mobilenetv4_conv_small.e2400_r224_in1k"
STAGES = (64, 96, 128)  # its widths at strides 8, 16 and 32
# The hidden units that each of the trunk's blocks keeps, from stride 16 on: a half to two thirds.
KEPT_UNITS = (96, 128, 128, 128, 128, 192, 288, 320, 320, 256, 320, 320)
COARSE, FINE = 64, 32  # the pyramid's widths


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, relu: bool = True) -> nn.Sequential:
    padding = kernel // 2 if kernel % 2 else 0  # an even kernel cuts the picture into patches
    layers = nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))
    return layers.append(nn.ReLU()) if relu else layers


def _depthwise(width: int, kernel: int) -> nn.Sequential:
    conv = nn.Conv2d(width, width, kernel, padding=kernel // 2, groups=width, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(width))


class Block(nn.Module):
    """Mixes each channel with its neighbourhood, then the channels with each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_depthwise(width, 5), _conv(width, 2 * width), _conv(2 * width, width, relu=False))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.change(x)


def _keep_outputs(layers: nn.Module, units: torch.Tensor) -> None:
    """Drops all other output channels from these convolutions and their batch norms."""
    for layer in layers.modules():
        for name, tensor in (*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)):
            if tensor.ndim:
                setattr(layer, name, nn.Parameter(tensor[units]) if tensor.requires_grad else tensor[units])
        if isinstance(layer, nn.Conv2d):
            layer.out_channels = len(units)
            if layer.groups > 1:  # depthwise
                layer.groups = len(units)


def _narrow(block: Any, count: int) -> None:
    """Keeps the hidden units that move the block's output most."""
    norm = getattr(block.dw_mid, "bn", block.pw_exp.bn)  # the last one before the projection
    projection = block.pw_proj.conv
    # Roughly a unit's size after the ReLU, which a negative bias shrinks.
    activity = (norm.weight.abs() + norm.bias.clamp(max=0) / 2).clamp(min=0)
    units = (activity * projection.weight.norm(dim=0).flatten()).topk(count).indices
    _keep_outputs(nn.Sequential(block.pw_exp, block.dw_mid), units)
    projection.weight = nn.Parameter(projection.weight[:, units])


def _doubled(x: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=2.0)


def whole_trunk(pretrained: bool) -> nn.Sequential:
    """The stages that end at strides 8, 16 and 32, and the widening layer after them."""
    trunk: Any = timm.create_model(TRUNK, pretrained=pretrained)
    return nn.Sequential(nn.Sequential(Standardize(), trunk.conv_stem, trunk.bn1, *trunk.blocks[:2]), *trunk.blocks[2:])


class SubjectNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        trunk: Any = whole_trunk(pretrained)
        for block, count in zip((*trunk[1], *trunk[2]), KEPT_UNITS, strict=True):
            _narrow(block, count)
        self.widen = trunk[3]
        _keep_outputs(self.widen, self.widen[0].bn1.weight.abs().topk(EMBEDDING).indices)
        # The trunk's own first stage would be a third of the work. This cheaper one learns to imitate it.
        front = nn.Sequential(
            Standardize(), _conv(3, 32, 4, 4), _conv(32, 48, 3, 2), _depthwise(48, 3), _conv(48, STAGES[0])
        )
        self.stages = nn.Sequential(front, trunk[1], trunk[2])
        self.context = nn.Conv2d(EMBEDDING, COARSE, 1)
        self.laterals = nn.ModuleList(
            _conv(inputs, outputs, relu=False) for inputs, outputs in zip(STAGES, (FINE, COARSE, COARSE), strict=True)
        )
        self.merge_32 = Block(COARSE)
        self.merge_16 = Block(COARSE)
        self.narrow = _conv(COARSE, FINE, relu=False)
        self.merge_8 = nn.Sequential(Block(FINE), _depthwise(FINE, 3), nn.ReLU())
        self.head = nn.Conv2d(FINE, len(MAPS), 1)
        self.densities = DensityHead()  # exported as a graph of its own

    def interpret(self, stages: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The stages' outputs -> the maps' logits, the embedding, and the merged features at stride 16."""
        embedding = self.widen(stages[-1]).mean((2, 3), keepdim=True)
        at_8, at_16, at_32 = (lateral(stage) for lateral, stage in zip(self.laterals, stages, strict=True))
        merged_32 = self.merge_32(at_32 + self.context(embedding))
        merged_16 = self.merge_16(at_16 + _doubled(merged_32))
        merged_8 = self.merge_8(at_8 + _doubled(self.narrow(merged_16)))
        return self.head(merged_8), embedding.flatten(1), merged_16

    def forward(self, photos: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """[B, 192, 192, 3] -> maps [B, MAPS, 24, 24] from 0 to 1, an embedding, and features [B, 12, 12, 160]."""
        stages = outputs_of(self.stages, photos)
        logits, embedding, merged = self.interpret(stages)
        return logits.sigmoid(), embedding, torch.cat([stages[1], merged], 1).permute(0, 2, 3, 1)


def outputs_of(stages: nn.Sequential, x: torch.Tensor) -> list[torch.Tensor]:
    """Each stage's output, where each takes that of the one before."""
    return [x := stage(x) for stage in stages]
