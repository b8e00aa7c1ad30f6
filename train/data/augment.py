"""Batches of views for the subject network, cut on the training device so that a GPU never waits for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from collage_engine.runtime.shapes import MAP_SIDE, MAPS, PHOTO_SIDE
from collage_engine.train.data.labelled import LabelledPhoto

STRIDE = PHOTO_SIDE // MAP_SIDE
SMALLEST_VIEW, LARGEST_VIEW = 0.6, 1.5  # of the photo's sides
ZOOM_OUT_ODDS = 0.2
MOSAICS = ((2, 2), (2, 4), (3, 3))  # rows and columns
SMALLEST_FACE, LARGEST_FACE = 9, 40  # heights in a mosaic, in pixels
MOSAIC_MAPS = ("face", "head", "text")  # a tile shows too little of its photo for the others


class Batch(NamedTuple):
    pixels: torch.Tensor  # [B, 3, PHOTO_SIDE, PHOTO_SIDE], from 0 to 255
    maps: torch.Tensor  # [B, MAPS, MAP_SIDE, MAP_SIDE]
    known: torch.Tensor  # the same shape: 1 where a map has a label


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch(*map(torch.cat, zip(*batches, strict=True)))


class Views:
    def __init__(self, photos: Sequence[LabelledPhoto], device: torch.device) -> None:
        self._pixels, self._maps, self._known = (
            torch.from_numpy(np.stack([getattr(photo, name) for photo in photos])).to(device)
            for name in ("pixels", "maps", "known")
        )
        self._aspects = np.array([photo.aspect for photo in photos])
        self._faces = np.vstack([photo.faces for photo in photos])
        face_counts = np.array([len(photo.faces) for photo in photos])
        self._photo_of_face = np.repeat(np.arange(len(photos)), face_counts)
        # A photo's odds grow only as the root of its faces, or a few crowds would be most of what is seen.
        self._face_odds = face_counts[self._photo_of_face] ** -0.5

    def __len__(self) -> int:
        return len(self._pixels)

    def whole(self, indices: np.ndarray) -> Batch:
        return self._cut(indices, np.tile(np.eye(2, 3), (len(indices), 1, 1)))

    def upright(self, indices: np.ndarray, boxes: np.ndarray) -> Batch:
        """`boxes` [B, 4] are in shares of the photos."""
        sizes = boxes[:, 2:] - boxes[:, :2]
        return self._cut(indices, np.dstack([np.eye(2) * sizes[..., None], boxes[:, :2] + boxes[:, 2:] - 1]))

    def plain(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        count = len(indices)
        smaller = rng.uniform(SMALLEST_VIEW, 1, (count, 2))
        # A frame larger than the photo makes small subjects, which salient-object data lacks.
        larger = rng.uniform(1, LARGEST_VIEW, (count, 1)) * rng.uniform(0.85, 1.15, (count, 2))
        sizes = np.where(rng.random((count, 1)) < ZOOM_OUT_ODDS, larger, smaller)
        return self._cut(indices, _frames(rng.random((count, 2)) * (1 - sizes), sizes, rng))

    def unlabelled(self, count: int, rng: np.random.Generator) -> Batch:
        """Close-ups and double exposures: endless new pictures, which only a teacher can label."""
        sizes = np.exp(rng.uniform(np.log(0.3), 0, (count, 1))) * rng.uniform(0.7, 1, (count, 2))
        frames = _frames(rng.random((count, 2)) * (1 - sizes), sizes, rng, tilt=0.4)
        pixels, maps, known = self._cut(rng.integers(len(self), size=count), frames)
        second_exposure = like(pixels, rng.uniform(-0.5, 0.5, (count, 1, 1, 1)).clip(0))  # half have none
        return Batch(pixels.lerp(pixels.roll(1, 0), second_exposure), maps, torch.zeros_like(known))

    def crowds(self, count: int, rng: np.random.Generator) -> list[Batch]:
        """Mosaics of faces as small as those of a group photo; none if no photo has a face."""
        if not len(self._faces):
            return []
        of_each = max(count // len(MOSAICS), 1)
        return [self._mosaics(of_each, rows, columns, rng) for rows, columns in MOSAICS[:count]]

    def _mosaics(self, count: int, rows: int, columns: int, rng: np.random.Generator) -> Batch:
        width, height = PHOTO_SIDE // columns, PHOTO_SIDE // rows
        tiles = count * rows * columns
        chosen = rng.choice(len(self._faces), tiles, p=self._face_odds / self._face_odds.sum())
        faces = self._faces[chosen]
        indices = self._photo_of_face[chosen]

        face_heights = np.exp(rng.uniform(np.log(SMALLEST_FACE), np.log(LARGEST_FACE), tiles))
        photo_heights = face_heights / (faces[:, 3] - faces[:, 1] + 1e-6)
        photo_widths = photo_heights * self._aspects[indices] * rng.uniform(0.55, 1.25, tiles)
        sizes = np.minimum(np.column_stack([width / photo_widths, height / photo_heights]), 1)
        corners = (faces[:, :2] + faces[:, 2:]) / 2 - sizes * rng.uniform(0.15, 0.85, (tiles, 2))
        frames = _frames(corners.clip(0, 1 - sizes), sizes, rng)

        pixels, maps, known = (
            part.unflatten(0, (count, rows, columns)).permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)
            for part in self._cut(indices, frames, width, height, oversampling=2)
        )
        return Batch(pixels, maps, known * like(known, np.isin(MAPS, MOSAIC_MAPS))[:, None, None])

    def _cut(
        self,
        indices: np.ndarray,
        frames: np.ndarray,
        width: int = PHOTO_SIDE,
        height: int = PHOTO_SIDE,
        oversampling: int = 1,
    ) -> Batch:
        chosen = torch.from_numpy(indices).to(self._pixels.device, non_blocking=True)
        matrices = torch.from_numpy(frames).float().to(chosen.device, non_blocking=True)

        def sample(pictures: torch.Tensor, stride: int, factor: int, padding: str) -> torch.Tensor:
            # Not affine_grid, whose product of tiny matrices is slow on a GPU.
            counts = width // stride * factor, height // stride * factor
            x, y = ((torch.arange(count, device=chosen.device) * 2 + 1) / count - 1 for count in counts)
            per_x, per_y, origin = matrices[:, None, None].unbind(-1)
            grid = per_x * x[:, None] + (per_y * y[:, None, None] + origin)
            sources = pictures.index_select(0, chosen).permute(0, 3, 1, 2).float()
            samples = functional.grid_sample(sources, grid, "bilinear", padding, align_corners=False)
            return functional.avg_pool2d(samples, factor) if factor > 1 else samples

        return Batch(
            sample(self._pixels, 1, oversampling, "border"),
            sample(self._maps, STRIDE, 4, "border") / 255,
            sample(self._known, STRIDE, 1, "zeros") / 255,  # beyond the photo's edge nothing is known
        )


def recoloured(pixels: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Other colours, contrast, sharpness and grain. Gives [B, H, W, 3], as the network takes it."""
    count, _, height, width = pixels.shape

    def for_each_view(low: float, high: float) -> torch.Tensor:
        return like(pixels, rng.uniform(low, high, (count, 1, 1)))

    is_coloured = rng.random((count, 1, 1)) > 0.08
    saturation = rng.uniform(0.6, 1.35, (count, 1, 1)) * is_coloured
    exposure = rng.triangular(0.3, 1, 1.3, (count, 1, 1))
    white_balance = rng.uniform(0.9, 1.1, (count, 3, 1))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * exposure * white_balance
    rows = like(pixels, mix) @ pixels.flatten(2)

    # Moving each pixel toward its neighbour below and to the right blurs the view, and away from it sharpens.
    rows.lerp_(rows.roll(-width - 1, 2), for_each_view(-0.5, 0.4))
    grain = for_each_view(-5, 5).clamp(min=0) * torch.randn_like(rows[:1, :1])
    rows.add_(grain.add_(for_each_view(-20, 20))).clamp_(0, 255)
    return torch.stack(rows.unbind(1), -1).view(count, height, width, 3)


def like(tensor: torch.Tensor, values: object) -> torch.Tensor:
    """`tensor.new_tensor`, without its wait for all that the GPU has queued."""
    return torch.as_tensor(values, dtype=tensor.dtype).to(tensor.device, non_blocking=True)


def _frames(corners: np.ndarray, sizes: np.ndarray, rng: np.random.Generator, tilt: float = 0.15) -> np.ndarray:
    """Boxes in shares -> [B, 2, 3], from a view to its photo, both from -1 to 1. Half are mirrored, half tilted."""
    count = len(sizes)
    angles = rng.normal(0, tilt, count) * rng.integers(2, size=count)
    cos, sin = np.cos(angles), np.sin(angles)
    mirror = rng.choice([-1, 1], count)
    linear = np.moveaxis(np.array([[cos * mirror, -sin], [sin * mirror, cos]]), -1, 0) * sizes[..., None]
    return np.dstack([linear, 2 * corners + sizes - 1])
