"""Frozen DINOv2 as the subject network's teacher, with the small heads that join the two in training."""

from typing import Any, NamedTuple

import timm
import torch
from torch import nn
from torch.nn import functional

from collage_engine.runtime.shapes import EMBEDDING, MAP_SIDE, MAPS
from collage_engine.train.networks.pixels import Standardize
from collage_engine.train.networks.subject import COARSE

TRUNK = "vit_small_patch14_reg4_dinov2.lvd142m"
WIDTH = 384
TOKENS = MAP_SIDE // 2  # along each side: one for each of the subject network's features at stride 16
PATCH_SIDE = 14
SIDE = PATCH_SIDE * TOKENS


class DinoOutputs(NamedTuple):
    logits: torch.Tensor  # [B, MAPS, MAP_SIDE, MAP_SIDE]
    class_token: torch.Tensor  # [B, WIDTH]
    tokens: torch.Tensor  # [B, WIDTH, TOKENS, TOKENS]


class DinoTeacher(nn.Module):
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        trunk: Any = timm.create_model(TRUNK, pretrained=True, img_size=SIDE).eval().requires_grad_(False)
        self._dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
        # As a bare function it stays out of the optimizer and the resume file.
        self._features = trunk.to(device, self._dtype).forward_features
        self.standardize = Standardize()
        self.to_maps = nn.Sequential(
            nn.Dropout2d(0.1),
            nn.Conv2d(WIDTH, 96, 1),
            nn.GELU(),
            nn.Conv2d(96, 96, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(96, 4 * len(MAPS), 3, padding=1),
            nn.PixelShuffle(2),
        )
        # These two predict DINOv2's tokens from the subject network's features.
        self.to_tokens = nn.Sequential(nn.Conv2d(COARSE, WIDTH, 1), nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 1))
        self.to_class_token = nn.Linear(EMBEDDING, WIDTH)

    def forward(self, photos: torch.Tensor) -> DinoOutputs:
        with torch.no_grad(), torch.autocast(photos.device.type, enabled=False):
            pixels = functional.interpolate(self.standardize(photos), (SIDE, SIDE), mode="bilinear")
            features = self._features(pixels.to(self._dtype))
        tokens = features[:, -(TOKENS**2) :].unflatten(1, (TOKENS, TOKENS)).permute(0, 3, 1, 2)
        return DinoOutputs(self.to_maps(tokens), features[:, 0], tokens)
