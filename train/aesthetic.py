"""Trains the aesthetic network by ranking pairs of views, then calibrates it on starting layouts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from collage_engine import _native
from collage_engine.arrange.agent.windows import attention, dense_windows
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import WINDOW_CELLS
from collage_engine.train.data import views
from collage_engine.train.data.crops import has_rated_crops, read_rated_crops
from collage_engine.train.data.folders import see_folders
from collage_engine.train.data.ratings import has_ratings, read_ratings
from collage_engine.train.networks.aesthetic import FEATURE_SIDE, AestheticNetwork
from collage_engine.train.run import Run, training_device
from collage_engine.train.settings import AestheticSettings


class WindowScores:
    """The engine's path from a canvas to its windows' scores, made differentiable."""

    def __init__(self, network: AestheticNetwork) -> None:
        windows, cells = dense_windows(), FEATURE_SIDE**2
        # Cutting windows is linear, so the kernel's answer for one-hot features is its matrix.
        one_hot = np.eye(cells, dtype=np.float32).reshape(1, FEATURE_SIDE, FEATURE_SIDE, cells)
        matrix = np.empty((1, len(windows), WINDOW_CELLS, WINDOW_CELLS, cells), np.float32)
        _native.cut_windows(one_hot, windows[None], matrix)
        self._network, self._device = network, training_device()
        self._cut = torch.tensor(matrix[0], device=self._device)
        self.attention = torch.tensor(attention(windows), device=self._device)

    def __call__(self, canvases: np.ndarray) -> torch.Tensor:
        features = self._network.trunk(torch.tensor(canvases, device=self._device)).flatten(1, 2)
        scores: torch.Tensor = self._network.head(torch.einsum("kyxp,bpc->bkyxc", self._cut, features), self.attention)[
            0
        ]
        return scores

    @torch.no_grad()
    def evaluate(self, canvases: Sequence[np.ndarray]) -> torch.Tensor:
        self._network.eval()
        return torch.cat([self(np.array(canvases[k : k + 64])) for k in range(0, len(canvases), 64)])


def train(folders: Sequence[Path], out: Path, settings: AestheticSettings, backend: Backend) -> None:
    crops = [photo for folder in folders if has_rated_crops(folder) for photo in read_rated_crops(folder)]
    rated = [photo for folder in folders if has_ratings(folder) for photo in read_ratings(folder) if photo.fold]
    photos, held_out = see_folders([f for f in folders if not has_rated_crops(f)], backend)
    rng = np.random.default_rng(settings.seed)
    sheets = views.starting_sheets(photos, settings.layouts, backend, rng)
    unseen = views.starting_sheets(held_out, min(400, settings.layouts), backend, rng) if len(held_out) > 2 else []

    def draw_pair(rng: np.random.Generator) -> views.Pair:
        kind = rng.random()
        if kind < 0.25 and crops:
            return views.rated_crop_pair(crops[rng.integers(len(crops))], rng)
        if 0.25 <= kind < 0.31 and rated:
            return views.beauty_pair(rated, rng)
        if 0.31 <= kind < 0.4:
            return views.framing_pair(photos[rng.integers(len(photos))], rng)
        sheet = sheets[rng.integers(len(sheets))]
        damages, shares = zip(*views.TRAINED_DAMAGE.items(), strict=True)
        return sheet.jittered(rng).draw(), damages[rng.choice(len(damages), p=shares)](sheet.jittered(rng), rng)

    torch.manual_seed(settings.seed)
    network = AestheticNetwork(settings.pretrained)
    run, score = Run("aesthetic", network, settings, out), WindowScores(network)
    for rng in run.epochs():
        network.train()
        for indices in run.batches(settings.pairs):
            pairs = np.array([np.flip(draw_pair(rng), axis=2 if rng.random() < 0.5 else ()) for _ in indices])
            scores = score(pairs.reshape(-1, *pairs.shape[2:]))
            better, worse = (scores @ score.attention).view(-1, 2).T
            # Pairs fix only differences. The second term keeps unrelated collages on one scale.
            run.descend(functional.softplus(worse - better).mean() + 0.01 * scores.square().mean())
        run.record(**_preferences(score, unseen[:100]))

    starts = score.evaluate([sheet.draw() for sheet in sheets[:1000]])
    calibration = {"threshold": starts.median().item(), "spread": starts.std().item()}
    run.finish(calibration=calibration, held_out=_preferences(score, unseen))


def _preferences(score: WindowScores, sheets: Sequence[views.Sheet]) -> dict[str, float]:
    """How often a clean collage beats its twin, for each kind of damage."""
    if not sheets:
        return {}
    rng, clean = np.random.default_rng(0), score.evaluate([sheet.draw() for sheet in sheets]).mean(1)
    return {
        damage.__name__: (clean > score.evaluate([damage(sheet, rng) for sheet in sheets]).mean(1))
        .float()
        .mean()
        .item()
        for damage in (*views.TRAINED_DAMAGE, *views.UNSEEN_DAMAGE)
    }
