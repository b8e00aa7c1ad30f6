"""Trains the quality network on people's ratings, and on sharp photos above their blurred copies."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from collage_engine.analyse.analysis import cut_patches, squeeze
from collage_engine.errors import OptionError
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import DESCRIPTOR, PHOTO_SIDE
from collage_engine.train.data.ratings import RatedPhoto, has_ratings, rank_correlation, read_ratings
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.quality import QualityNetwork
from collage_engine.train.run import Run
from collage_engine.train.settings import QualitySettings

BLUR_PENALTY = 0.7  # in standard deviations of the ratings
BLUR_WEIGHT = 0.05
MISS_SHARE = 0.2  # of what the embedding misses; asked for all of it, the patches learn the ratings by heart


def train(folders: Sequence[Path], out: Path, settings: QualitySettings, backend: Backend) -> None:
    rated = [photo for folder in folders if has_ratings(folder) for photo in read_ratings(folder)]
    photos, held_out = [p for p in rated if p.fold != settings.fold], [p for p in rated if p.fold == settings.fold]
    if not photos:
        raise OptionError("the quality network needs a folder with images/ and ratings.csv")
    rng = np.random.default_rng(settings.seed)
    variants = [_variant(photo.pixels, rng) for photo in photos for _ in range(settings.variants)]
    patches, embeddings = _look_at(variants, backend)
    blurred_patches = _look_at([_blur(pixels, rng) for pixels in variants], backend)[0]
    ratings = torch.tensor([photo.rating for photo in photos]).float()
    unseen = _look_at([photo.pixels for photo in held_out], backend) if len(held_out) > 2 else None

    torch.manual_seed(settings.seed)
    network = QualityNetwork(settings.aggregation)
    _fit_statistics(network, embeddings)
    # The embedding's term has a closed form. The patches then learn what it misses on photos that it has not seen.
    misses = _fit_ridge(network, embeddings, ratings, settings)
    targets = network.from_embedding(network.standardize(embeddings))[:, 0]
    targets += MISS_SHARE * misses.repeat_interleave(settings.variants)
    run = Run("quality", network, settings, out)
    for rng in run.epochs():
        network.train()
        for indices in run.batches(len(photos)):
            k = indices * settings.variants + rng.integers(settings.variants, size=len(indices))
            inputs = torch.cat([patches[k], blurred_patches[k]]), embeddings[k].repeat(2, 1)
            sharp, blurred = network(*(tensor.to(run.device) for tensor in inputs))[0].chunk(2)
            loss = functional.mse_loss(sharp, targets[k].to(run.device))
            loss = loss + BLUR_WEIGHT * functional.relu(BLUR_PENALTY - (sharp - blurred)).square().mean()
            run.descend(loss)
        run.record(**_evaluate(network, unseen, held_out))
    run.finish(
        held_out=_evaluate(network, unseen, held_out), trained_against={"subject": load_trained(out, "subject").digest}
    )


def _variant(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    left, top, right, bottom = (rng.uniform(0, 0.1, 4) * [width, height, width, height]).astype(int)
    return np.ascontiguousarray(pixels[top : height - bottom, left : width - right][:, :: rng.choice([-1, 1])])


def _blur(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    across, down = rng.permutation([rng.uniform(1.5, 4), rng.uniform(0.3, 3)])
    return cv2.GaussianBlur(pixels, (0, 0), sigmaX=across, sigmaY=down)


def _look_at(photos: Sequence[np.ndarray], backend: Backend) -> tuple[torch.Tensor, torch.Tensor]:
    """The network's inputs, made as the engine makes them."""
    patches, embeddings = [], []
    for pixels in map(backend.upload, tqdm(photos, "seeing photos", leave=False, disable=None)):
        maps, embedding, _ = map(backend.download, backend.run("subject", photos=squeeze(pixels, PHOTO_SIDE, backend)))
        patches.append(backend.download(cut_patches(pixels, maps[0], backend)))
        embeddings.append(embedding)
    return torch.from_numpy(np.concatenate(patches)), torch.from_numpy(np.concatenate(embeddings))


@torch.no_grad()
def _fit_statistics(network: QualityNetwork, embeddings: torch.Tensor) -> None:
    roots = network.standardize(embeddings)
    network.embedding_mean.copy_(roots.mean(0))
    deviations = roots.std(0)
    deviations += deviations.mean()  # a unit that seldom fires should not count for more
    network.embedding_gain.copy_(1 / (deviations + 1e-2))
    _, spreads, directions = torch.linalg.svd(network.standardize(embeddings), full_matrices=False)
    components = (directions / (spreads[:, None] + 1e-3))[:DESCRIPTOR] * 0.5 * len(embeddings) ** 0.5
    network.describe.weight.zero_()[: len(components)] = components


@torch.no_grad()
def _fit_ridge(
    network: QualityNetwork, embeddings: torch.Tensor, ratings: torch.Tensor, settings: QualitySettings
) -> torch.Tensor:
    """Returns each photo's leave-one-out residual."""
    features = network.standardize(embeddings).unflatten(0, (-1, settings.variants)).mean(1)
    gram = features @ features.T
    inverse = torch.linalg.inv(gram + (settings.ridge * gram.diag().mean() + 1e-3) * torch.eye(len(gram)))
    duals = inverse @ (ratings - ratings.mean())
    network.from_embedding.weight.copy_(duals @ features)
    network.from_embedding.bias.fill_(ratings.mean())
    return duals / inverse.diag()


@torch.no_grad()
def _evaluate(
    network: QualityNetwork, inputs: tuple[torch.Tensor, torch.Tensor] | None, photos: Sequence[RatedPhoto]
) -> dict[str, float]:
    if inputs is None:
        return {}
    scores = network.eval()(*(tensor.to(network.embedding_mean.device) for tensor in inputs))[0].cpu().numpy()
    return {"srcc": rank_correlation(scores, np.array([photo.rating for photo in photos]))}
