"""The aesthetic network's crop head: a score for every box of the crop table, in one pass over a photo's features.

A box is described by the features pooled in bands: before it, in its thirds, after it, and along its two edges, both
down and across. Pooling is linear and separable, so the boxes share nearly all the work, as three matrix products.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from collage_engine.analyse.crop_scores import POSITIONS, SIZES, SPANS
from collage_engine.runtime.shapes import CROP_TABLE, FEATURE_CHANNELS, FEATURE_SIDE, MAP_SIDE, MAPS

CHANNELS = 16
HIDDEN = 32
BANDS = 7
EDGE_WIDTH = 1 / 8  # in shares of the photo's side
MAP_GAIN = 3.0  # brings the maps to the features' scale
LONGEST = 1.0  # the logarithm of an aspect; training photos are no longer

# [SPANS, 2]: where each of the table's entries starts and ends along a side.
ALL_SPANS = np.array(
    [(position * (1 - size), position * (1 - size) + size) for size in SIZES for position in POSITIONS]
)
# The whole side has only one position, so it is scored once.
DISTINCT_SPANS = ALL_SPANS[: SPANS - len(POSITIONS) + 1]


def boxes_of(spans: np.ndarray) -> np.ndarray:
    """[S, S, 4]: the box of each span down and each span across."""
    down, across = spans[:, None], spans[None]
    return np.stack(np.broadcast_arrays(across[..., 0], down[..., 0], across[..., 1], down[..., 1]), -1)


def _bands() -> np.ndarray:
    """[spans, BANDS, FEATURE_SIDE]: each cell's weight in each band.

    The thirds are means, since they say how the crop looks. The outer bands are sums, since they say how much is lost.
    """
    start, end = DISTINCT_SPANS[:, :1], DISTINCT_SPANS[:, 1:]
    cells = np.arange(FEATURE_SIDE) / FEATURE_SIDE

    def overlap(low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.maximum(np.minimum(high, cells + 1 / FEATURE_SIDE) - np.maximum(low, cells), 0))

    def edge(at: np.ndarray) -> np.ndarray:
        is_cut = (at > 1e-6) & (at < 1 - 1e-6)  # the photo's own edge cuts nothing
        return np.asarray(overlap(at - EDGE_WIDTH / 2, at + EDGE_WIDTH / 2) / EDGE_WIDTH * is_cut)

    third = (end - start) / 3
    thirds = [overlap(start + k * third, start + (k + 1) * third) / third for k in range(3)]
    return np.stack([3 * overlap(0, start), *thirds, 3 * overlap(end, 1), edge(start), edge(end)], 1)


class CropHead(nn.Module):
    feature_mean: torch.Tensor
    feature_gain: torch.Tensor
    pool_rows: torch.Tensor
    pool_columns: torch.Tensor
    geometry: torch.Tensor
    log_shapes: torch.Tensor
    repeat_whole: torch.Tensor

    def __init__(self, feature_channels: int = FEATURE_CHANNELS, dropout: float = 0.0) -> None:
        super().__init__()
        left, top, right, bottom = np.moveaxis(boxes_of(DISTINCT_SPANS), -1, 0)
        width, height = right - left, bottom - top
        geometry = np.stack([width, height, np.abs(left + right - 1), top, bottom, width * height], -1)
        constants = {
            "pool_rows": _bands().reshape(-1, FEATURE_SIDE),
            "pool_columns": _bands().swapaxes(1, 2).reshape(len(DISTINCT_SPANS), -1),
            "geometry": (geometry - geometry.mean((0, 1))) / geometry.std((0, 1)),
            "log_shapes": np.log(width / height)[..., None],
            "repeat_whole": np.eye(len(DISTINCT_SPANS))[np.arange(SPANS).clip(max=len(DISTINCT_SPANS) - 1)],
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.tensor(constant, dtype=torch.float32), persistent=False)

        self.register_buffer("feature_mean", torch.zeros(feature_channels))
        self.register_buffer("feature_gain", torch.ones(feature_channels))
        self.from_features = nn.Sequential(nn.Dropout(dropout), nn.Linear(feature_channels, CHANNELS))
        self.from_maps = nn.Conv2d(len(MAPS), CHANNELS, MAP_SIDE // FEATURE_SIDE, MAP_SIDE // FEATURE_SIDE)
        self.mix_bands = nn.Linear(BANDS * CHANNELS, BANDS * HIDDEN, bias=False)
        self.mix_bands.weight.data *= BANDS**-0.5  # each hidden unit sums this many of its outputs
        self.from_geometry = nn.Linear(geometry.shape[-1], HIDDEN)
        self.from_shape = nn.Linear(2, HIDDEN, bias=False)
        self.rate = nn.Linear(HIDDEN, 1)

    def standardize_as(self, features: torch.Tensor) -> None:
        self.feature_mean.copy_(features.mean((0, 1, 2)))
        self.feature_gain.copy_(1 / (features.std((0, 1, 2)) + 1e-2))

    def forward(self, maps: torch.Tensor, features: torch.Tensor, log_aspect: torch.Tensor) -> torch.Tensor:
        """The subject network's maps and features, and the photo's log(width / height) [B, 1] -> [B, 6, 5, 6, 5]."""
        spans = len(DISTINCT_SPANS)
        features = (features - self.feature_mean) * self.feature_gain
        cells = functional.relu(self.from_features(features) + self.from_maps(MAP_GAIN * maps).permute(0, 2, 3, 1))
        rows = (self.pool_rows @ cells.flatten(2)).reshape(-1, spans, BANDS, FEATURE_SIDE, CHANNELS)
        mixed = self.mix_bands(rows.transpose(2, 3).flatten(3))  # [B, spans, column, BANDS * HIDDEN]
        content = self.pool_columns @ mixed.reshape(-1, spans, FEATURE_SIDE * BANDS, HIDDEN)
        shapes = self.log_shapes + log_aspect.clamp(-LONGEST, LONGEST)[:, None, None]
        hidden = content + self.from_geometry(self.geometry) + self.from_shape(torch.cat([shapes, shapes.abs()], -1))
        scores = self.rate(functional.relu(hidden))[..., 0]
        scores = scores - scores[:, -1:, -1:]  # the whole photo scores 0
        return (self.repeat_whole @ scores @ self.repeat_whole.T).reshape(-1, *CROP_TABLE)
