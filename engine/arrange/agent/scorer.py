"""The aesthetic network on views of a drawn canvas: one trunk pass, whatever the number of views."""

import numpy as np

from collage_engine import _native
from collage_engine.arrange.agent.windows import ETA, attention, calibrated, dense_windows
from collage_engine.layout.geometry import for_sides, sizes
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.manifest import Calibration
from collage_engine.runtime.shapes import WINDOW_CELLS


class Scorer:
    def __init__(self, backend: Backend, calibration: Calibration, eta: float = ETA, attend: bool = True) -> None:
        self.backend, self.calibration = backend, calibration
        self.windows = dense_windows(eta)
        count = len(self.windows)
        self._attention = attention(self.windows) if attend else np.full(count, 1 / count, np.float32)

    def __call__(self, canvases: Buffer, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views [B, V, 4] in shares of the canvas -> calibrated window scores [B, V, K] and features [B, V, F]."""
        backend, (batch, view_count), count = self.backend, views.shape[:2], len(self.windows)
        [features] = backend.run("aesthetic_trunk", canvases=canvases)
        boxes = for_sides(views[..., None, :2]) + for_sides(sizes(views))[..., None, :] * self.windows
        cut = (WINDOW_CELLS, WINDOW_CELLS, features.shape[-1])
        windows = backend.empty((batch, view_count * count, *cut), np.float32)
        _native.cut_windows(features, boxes.reshape(batch, -1, 4), windows, launch=backend.launch())
        outputs = backend.run("aesthetic_head", windows=windows.reshape((-1, count, *cut)), attention=self._attention)
        scores, fused = (backend.download(output).reshape(batch, view_count, -1) for output in outputs)
        return calibrated(scores, self.calibration), fused
