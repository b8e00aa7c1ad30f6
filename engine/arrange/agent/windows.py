"""The dense windows of a collage, and the paper's equations over them."""

import itertools

import numpy as np

from collage_engine.layout.geometry import areas, centres
from collage_engine.runtime.manifest import Calibration

ETA = 0.6


def dense_windows(eta: float = ETA) -> np.ndarray:
    """[K, 4] in shares of a view: sliding windows of many scales and aspects that pass the area gate of eq. 1."""
    windows = []
    for width, height in itertools.product((1.0, 0.85, 0.7, 0.55), repeat=2):
        if width * height > eta:
            lefts, tops = (np.linspace(0, 1 - side, 1 if side == 1 else 3) for side in (width, height))
            windows += [(left, top, left + width, top + height) for left in lefts for top in tops]
    return np.array(windows)


def attention(windows: np.ndarray) -> np.ndarray:
    """Eq. 2 and 3, normalised: large windows near the centre count most."""
    weights = areas(windows) * (1 - np.abs(centres(windows) - 0.5).sum(-1))
    return (weights / weights.sum()).astype(np.float32)


def calibrated(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    """From 0 to 1, and above one half for a proposal. Its sum over the windows is the soft proposal number."""
    return 0.5 + 0.5 * np.tanh((scores - calibration.threshold) / (2 * calibration.spread))


def proposal_number(calibrated_scores: np.ndarray) -> np.ndarray:
    return (calibrated_scores > 0.5).sum(-1)


def aesthetic_score(calibrated_scores: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Eq. 10: area times score, over the proposals."""
    return (areas(windows) * calibrated_scores * (calibrated_scores > 0.5)).sum(-1)
