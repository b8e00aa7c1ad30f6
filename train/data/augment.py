"""Batches of views for the subject network, cut on the training device so that a GPU never waits for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from collage_engine.runtime.shapes import MAP_SIDE, MAPS, PHOTO_SIDE
from collage_engine.train.data.labelled import LabelledPhoto

STRIDE = PHOTO_SIDE // MAP_SIDE


class Batch(NamedTuple):
    pixels: torch.Tensor  # [B, 3, PHOTO_SIDE, PHOTO_SIDE], from 0 to 255
    maps: torch.Tensor  # [B, MAPS, MAP_SIDE, MAP_SIDE]
    known: torch.Tensor  # [B, MAPS]: which of them have labels


class Views:
    def __init__(self, photos: Sequence[LabelledPhoto], device: torch.device) -> None:
        self._pixels, self._maps, self.known = (
            torch.from_numpy(np.stack([getattr(photo, name) for photo in photos])).to(device)
            for name in ("pixels", "maps", "known")
        )
        self._faces = np.array([(k, photo.aspect, *face) for k, photo in enumerate(photos) for face in photo.faces])
        # A photo's turn grows only as the root of its faces, or a few crowds would be most of what is seen.
        self._face_odds = np.array([len(photo.faces) ** -0.5 for photo in photos for _ in photo.faces])

    def __len__(self) -> int:
        return len(self._pixels)

    def whole(self, indices: np.ndarray) -> Batch:
        return self._cut(indices, np.tile([[1.0, 0, 0], [0, 1, 0]], (len(indices), 1, 1)), PHOTO_SIDE, PHOTO_SIDE)

    def plain(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        count = len(indices)
        # A frame larger than the photo makes small subjects, which salient-object data lacks.
        larger = rng.uniform(1.0, 1.5, (count, 1)) * rng.uniform(0.85, 1.15, (count, 2))
        sizes = np.where(rng.random((count, 1)) < 0.8, rng.uniform(0.55, 1.0, (count, 2)), larger)
        return self._cut(indices, _frames(rng.random((count, 2)) * (1 - sizes), sizes, rng), PHOTO_SIDE, PHOTO_SIDE)

    def strange(self, count: int, rng: np.random.Generator) -> Batch:
        """Close-ups and double exposures: endless new pictures, which only a teacher can label."""
        sizes = np.exp(rng.uniform(np.log(0.3), 0, (count, 1))) * rng.uniform(0.7, 1, (count, 2))
        frames = _frames(rng.random((count, 2)) * (1 - sizes), sizes, rng, tilt=0.4)
        pixels, maps, known = self._cut(rng.integers(len(self), size=count), frames, PHOTO_SIDE, PHOTO_SIDE)
        shares = like(pixels, rng.uniform(-0.5, 0.5, (count, 1, 1, 1)).clip(0))
        return Batch(pixels.lerp(pixels.roll(1, 0), shares), maps, torch.zeros_like(known))

    def crowds(self, count: int, rng: np.random.Generator) -> list[Batch]:
        """Mosaics of faces as small as those of a group photo; none if no photo has a face."""
        if not len(self._faces):
            return []
        batches = []
        for rows, columns in ((2, 2), (2, 4), (3, 3))[:count]:
            width, height, tiles = PHOTO_SIDE // columns, PHOTO_SIDE // rows, max(count // 3, 1) * rows * columns
            chosen = rng.choice(self._faces, tiles, p=self._face_odds / self._face_odds.sum())
            indices, aspects, faces = chosen[:, 0].astype(int), chosen[:, 1], chosen[:, 2:]
            magnified = np.exp(rng.uniform(np.log(10), np.log(40), tiles)) / (faces[:, 3] - faces[:, 1] + 1e-6)
            squeeze = rng.uniform(0.55, 1.25, tiles) * aspects
            sizes = np.minimum(np.c_[width / (magnified * squeeze), height / magnified], 1)
            corners = (faces[:, :2] + faces[:, 2:]) / 2 - sizes * rng.uniform(0.15, 0.85, (tiles, 2))
            frames = _frames(corners.clip(0, 1 - sizes), sizes, rng)
            pixels, maps, known = self._cut(indices, frames, width, height, oversampling=2)
            pixels, maps = (
                part.unflatten(0, (-1, rows, columns)).permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)
                for part in (pixels, maps)
            )
            batches.append(Batch(pixels, maps, known[: len(maps)] & like(known, np.isin(MAPS, ("face", "head")))))
        return batches

    def _cut(self, indices: np.ndarray, frames: np.ndarray, width: int, height: int, oversampling: int = 1) -> Batch:
        chosen = torch.from_numpy(indices).to(self._pixels.device, non_blocking=True)
        matrices = torch.from_numpy(frames).float().to(chosen.device, non_blocking=True)

        def sample(pictures: torch.Tensor, rows: int, columns: int, factor: int) -> torch.Tensor:
            # Not affine_grid, whose product of tiny matrices is slow on a GPU.
            x, y = ((torch.arange(n, device=chosen.device) * 2 + 1) / n - 1 for n in (columns * factor, rows * factor))
            per_x, per_y, origin = matrices[:, None, None].unbind(-1)
            grid = per_x * x[:, None] + (per_y * y[:, None, None] + origin)
            sources = pictures[chosen].permute(0, 3, 1, 2).float()
            return functional.avg_pool2d(functional.grid_sample(sources, grid, "bilinear", "border", False), factor)

        maps = sample(self._maps, height // STRIDE, width // STRIDE, 4) / 255
        return Batch(sample(self._pixels, height, width, oversampling), maps, self.known[chosen])


def recoloured(pixels: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Other colours, contrast, sharpness and grain."""
    count = len(pixels)
    saturation = rng.uniform(0.6, 1.35, (count, 1, 1)) * (rng.random((count, 1, 1)) > 0.08)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= rng.triangular(0.4, 1, 1.3, (count, 1, 1)) * rng.uniform(0.9, 1.1, (count, 3, 1))
    lift, blur, grain = like(pixels, rng.uniform([-20, -0.8, -5], [20, 0.6, 5], (count, 1, 1, 1, 3))).unbind(-1)
    pixels = (like(pixels, mix) @ pixels.flatten(2)).view(pixels.shape)
    pixels = pixels.lerp(functional.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False), blur)
    return (pixels + torch.addcmul(lift, grain.clamp(min=0), torch.randn_like(pixels[:, :1]))).clamp(0, 255)


def like(tensor: torch.Tensor, values: object) -> torch.Tensor:
    """`tensor.new_tensor`, without its wait for all that the GPU has queued."""
    return torch.as_tensor(values, dtype=tensor.dtype).to(tensor.device, non_blocking=True)


def _frames(corners: np.ndarray, sizes: np.ndarray, rng: np.random.Generator, tilt: float = 0.15) -> np.ndarray:
    """Boxes in shares -> [B, 2, 3], from a view to its photo, both from -1 to 1. Some are mirrored or tilted."""
    angles = rng.normal(0, tilt, len(sizes)) * rng.integers(2, size=len(sizes))
    cos, sin, mirror = np.cos(angles), np.sin(angles), rng.choice([-1, 1], len(sizes))
    linear = np.moveaxis(np.array([[cos * mirror, -sin], [sin * mirror, cos]]), -1, 0) * sizes[..., None]
    return np.dstack([linear, 2 * corners + sizes - 1])
