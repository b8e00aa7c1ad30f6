"""Trains the aesthetic network: first its crop head, then its windows' scores, by ranking pairs of views."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from collage_engine import _native
from collage_engine.arrange.agent.windows import attention, dense_windows
from collage_engine.layout.record import WHITE
from collage_engine.load.scale import ENOUGH_TO_SEE
from collage_engine.load.video import sample_frames
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.files import write_atomically
from collage_engine.runtime.shapes import WINDOW_CELLS
from collage_engine.train.crop_head import train_crop_head
from collage_engine.train.data import views
from collage_engine.train.data.crops import RatedCrops, has_rated_crops, read_rated_crops
from collage_engine.train.data.folders import KEY_FRAMES, is_held_out, photo_paths, read_photo, see_folders, video_paths
from collage_engine.train.data.ratings import has_ratings, read_ratings
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.aesthetic import TRUNK_SIDE, AestheticNetwork
from collage_engine.train.networks.crop_head import CropHead
from collage_engine.train.run import Run, training_device
from collage_engine.train.settings import AestheticSettings

# The shares of the training pairs. The rest, and any share that has no data, are damaged collages.
VOTED_SHARE = 0.14
FRAMING_SHARE = 0.14
BEAUTY_SHARE = 0.04
SCALE_WEIGHT = 0.01  # pairs fix only differences; this pull to zero keeps unrelated collages on one scale
HELD_OUT_LAYOUTS = 400
LAYOUTS_AN_EPOCH = 60  # of those, for the curves
CALIBRATION_LAYOUTS = 1000
EVALUATION_BATCH = 64


class WindowScores:
    """The engine's path from a canvas to its windows' scores, made differentiable."""

    def __init__(self, network: AestheticNetwork) -> None:
        windows = dense_windows()
        cells = TRUNK_SIDE**2
        # Cutting windows is linear, so the kernel's answer for one-hot features is its matrix.
        one_hot = np.eye(cells, dtype=np.float32).reshape(1, TRUNK_SIDE, TRUNK_SIDE, cells)
        matrix = np.empty((1, len(windows), WINDOW_CELLS, WINDOW_CELLS, cells), np.float32)
        _native.cut_windows(one_hot, windows[None], matrix)
        self._network = network
        self._device = training_device()
        self._cut = torch.tensor(matrix[0], device=self._device)
        self.attention = torch.tensor(attention(windows), device=self._device)

    def __call__(self, canvases: np.ndarray) -> torch.Tensor:
        features = self._network.trunk(torch.tensor(canvases, device=self._device)).flatten(1, 2)
        windows = torch.einsum("kyxp,bpc->bkyxc", self._cut, features)
        scores: torch.Tensor = self._network.head(windows, self.attention)[0]
        return scores

    @torch.no_grad()
    def evaluate(self, canvases: Sequence[np.ndarray]) -> torch.Tensor:
        self._network.eval()
        starts = range(0, len(canvases), EVALUATION_BATCH)
        return torch.cat([self(np.array(canvases[start : start + EVALUATION_BATCH])) for start in starts])

    def wins(self, pairs: Sequence[views.Pair]) -> float:
        """How often a pair's first view scores higher."""
        better, worse = (self.evaluate(side) @ self.attention for side in zip(*pairs, strict=True))
        return (better > worse).float().mean().item()


class WithCropHead(Backend):
    """The frozen networks and the new crop head: all that analysing a photo needs."""

    name = "training"

    def __init__(self, frozen: Backend, head: CropHead) -> None:
        self._frozen = frozen
        self._head = head
        self.stream = frozen.stream

    @torch.no_grad()
    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        if graph != "aesthetic_crops":
            return self._frozen.run(graph, **inputs)
        tensors = {name: torch.as_tensor(value, device=training_device()) for name, value in inputs.items()}
        return [self._head(**tensors).cpu().numpy()]

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Buffer:
        return self._frozen.empty(shape, dtype)

    def upload(self, array: Buffer) -> Buffer:
        return self._frozen.upload(array)

    def download(self, buffer: Buffer) -> np.ndarray:
        return self._frozen.download(buffer)


def train(folders: Sequence[Path], out: Path, settings: AestheticSettings, backend: Backend) -> None:
    crops = [photo for folder in folders if has_rated_crops(folder) for photo in read_rated_crops(folder)]
    rated = [photo for folder in folders if has_ratings(folder) for photo in read_ratings(folder) if photo.fold]
    unvoted = [folder for folder in folders if not has_rated_crops(folder)]
    paths = [path for folder in unvoted for path in photo_paths(folder)]
    paths += _save_key_frames(unvoted, out / "frames")
    crop_head, crop_figures = train_crop_head(crops, paths, out, settings, backend)

    torch.manual_seed(settings.seed)
    network = AestheticNetwork(settings.pretrained and not settings.fine_tune)
    if settings.fine_tune:
        earlier = load_trained(out, "aesthetic").network
        for part in ("trunk", "head"):
            network.get_submodule(part).load_state_dict(earlier.get_submodule(part).state_dict())
    network.crops = crop_head

    photos, held_out = see_folders(unvoted or folders, WithCropHead(backend, crop_head))
    rng = np.random.default_rng(settings.seed)
    sheets = views.starting_sheets(photos, settings.layouts, backend, rng)
    unseen_count = min(HELD_OUT_LAYOUTS, settings.layouts) if len(held_out) > 2 else 0
    unseen = views.starting_sheets(held_out, unseen_count, backend, rng)
    voted = [(photo, read_photo(photo.path)) for photo in crops if not is_held_out(photo.path.name)]
    shares = np.array([VOTED_SHARE * bool(voted), FRAMING_SHARE, BEAUTY_SHARE * bool(rated)])

    def draw_pair(rng: np.random.Generator) -> views.Pair:
        kind = rng.choice(["voted", "framing", "beauty", "damage"], p=[*shares, 1 - shares.sum()])
        if kind == "voted":
            photo, pixels = voted[rng.integers(len(voted))]
            return views.voted_pair(photo, pixels, rng)
        if kind == "framing":
            return views.framing_pair(photos[rng.integers(len(photos))], rng)
        if kind == "beauty":
            return views.beauty_pair(rated, rng)
        return views.damaged_pair(sheets[rng.integers(len(sheets))], rng)

    run = Run("aesthetic", network, settings, out)
    score = WindowScores(network)
    for rng in run.epochs():
        network.train()
        for indices in run.batches(settings.pairs):
            canvases = np.concatenate([views.maybe_mirrored(draw_pair(rng), rng) for _ in indices])
            scores = score(canvases)
            better, worse = (scores @ score.attention).view(-1, 2).T
            run.descend(functional.softplus(worse - better).mean() + SCALE_WEIGHT * scores.square().mean())
        run.record(**_damage_figures(score, unseen[:LAYOUTS_AN_EPOCH]))

    starts = score.evaluate([sheet.draw() for sheet in sheets[:CALIBRATION_LAYOUTS]])
    run.finish(
        calibration={"threshold": starts.median().item(), "spread": starts.std().item()},
        held_out=crop_figures | _damage_figures(score, unseen) | _vote_figures(score, crops),
        trained_against={"subject": load_trained(out, "subject").digest},
    )


def _save_key_frames(folders: Sequence[Path], out: Path) -> list[Path]:
    """The crop head and its teachers read files."""
    paths: list[Path] = []
    for video in (path for folder in folders for path in video_paths(folder)):
        out.mkdir(parents=True, exist_ok=True)
        for frame in sample_frames(video, KEY_FRAMES, ENOUGH_TO_SEE):
            content = io.BytesIO()
            Image.fromarray(frame.decode(ENOUGH_TO_SEE, WHITE).pixels).save(content, "JPEG", quality=95)
            paths.append(out / f"{len(paths)}.jpg")
            write_atomically(paths[-1], content.getvalue())
    return paths


def _damage_figures(score: WindowScores, sheets: Sequence[views.Sheet]) -> dict[str, float]:
    """How often a clean collage beats its twin, for each kind of damage."""
    if not sheets:
        return {}
    rng = np.random.default_rng(0)
    damages = (*views.TRAINED_DAMAGE, *views.UNSEEN_DAMAGE)
    return {damage.__name__: score.wins([(sheet.draw(), damage(sheet, rng)) for sheet in sheets]) for damage in damages}


def _vote_figures(score: WindowScores, crops: Sequence[RatedCrops]) -> dict[str, float]:
    """How often the windows' scores agree with a clear vote on a held-out photo."""
    pairs = [pair for photo in crops if is_held_out(photo.path.name) for pair in views.clear_pairs(photo)]
    return {"windows_clear_pairs": score.wins(pairs)} if pairs else {}
