"""Gaussian blurs of small arrays, as products of matrices."""

import numpy as np


def gaussian_weights(targets: np.ndarray, samples: np.ndarray, spread: float) -> np.ndarray:
    """[targets, samples]: how much each sample along a line gives to each target. Each row adds up to 1."""
    distances = ((targets[:, None] - samples) / spread) ** 2
    weights = np.exp((distances.min(1, keepdims=True) - distances) / 2)
    return weights / weights.sum(1, keepdims=True)


def blurred(image: np.ndarray, spread: float) -> np.ndarray:
    """[h, w] or [h, w, channels], as floats."""
    down, across = (gaussian_weights(np.arange(side), np.arange(side), spread) for side in image.shape[:2])
    planes = down @ np.atleast_3d(image).transpose(2, 0, 1) @ across.T
    return np.ascontiguousarray(planes.transpose(1, 2, 0)).reshape(image.shape)
