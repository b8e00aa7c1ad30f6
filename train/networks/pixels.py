"""The first layer of every network that takes pictures."""

import torch
from torch import nn


class Standardize(nn.Module):
    """[B, H, W, 3] from 0 to 255 -> [B, 3, H, W], as ImageNet trunks expect."""

    mean: torch.Tensor
    gain: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / (255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)), persistent=False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.to(self.mean.dtype).permute(0, 3, 1, 2) - self.mean) * self.gain
