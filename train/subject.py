"""Trains the subject and face network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from collage_engine.errors import OptionError
from collage_engine.shapes import MAPS, MEANING
from collage_engine.train.data.folders import is_held_out
from collage_engine.train.data.labelled import (
    Sample,
    augmented_sample,
    crowd_sample,
    read_labelled,
    recoloured,
    whole_sample,
)
from collage_engine.train.networks.subject import SubjectNetwork
from collage_engine.train.run import Run
from collage_engine.train.settings import SubjectSettings

# Faces cover few pixels, so their cross-entropy needs more weight to count.
MAP_WEIGHTS = {"subject": 1.0, "face": 4.0, "head": 2.5, "gaze": 0.7}


def train(folders: Sequence[Path], out: Path, settings: SubjectSettings) -> None:
    photos = [photo for folder in folders for photo in read_labelled(folder)]
    if not any(photo.subject is not None for photo in photos):
        raise OptionError("the subject network needs a folder with images/ and masks/")
    held_out = [whole_sample(photo) for photo in photos if is_held_out(photo.name)]
    photos = [photo for photo in photos if not is_held_out(photo.name)]
    portraits = [photo for photo in photos if photo.faces is not None and len(photo.faces)]

    torch.manual_seed(settings.seed)
    network = SubjectNetwork(settings.pretrained)
    network.stem.requires_grad_(False)  # generic features, and a third of the work
    meanings = _predict(network, [whole_sample(photo) for photo in photos])[1][:, :MEANING]
    run = Run("subject", network, settings, out)

    for rng in run.epochs():
        network.train().stem.eval()
        for indices in run.batches(len(photos)):
            samples = [augmented_sample(photos[i], rng) for i in indices]
            samples += [crowd_sample(portraits, rng) for _ in range(settings.crowds if portraits else 0)]
            # Only photos in their own colours hold the embedding in place, or it would learn to ignore colour.
            plain = indices[: (len(indices) + 1) // 2]
            samples[len(plain) :] = [recoloured(sample, rng) for sample in samples[len(plain) :]]
            pixels, maps, known = (tensor.to(run.device) for tensor in _stack(samples))
            logits, embeddings = network.logits(pixels)
            drift = 1 - functional.cosine_similarity(embeddings[: len(plain), :MEANING], meanings[plain].to(run.device))
            run.descend(_map_loss(logits, maps, known) + settings.embedding_weight * drift.mean())
        run.record(**_evaluate(network, held_out))
    run.finish(held_out=_evaluate(network, held_out))


def _stack(samples: Sequence[Sample]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    pixels, maps, known = (np.stack([getattr(s, name) for s in samples]) for name in ("pixels", "maps", "known"))
    return torch.from_numpy(pixels).float(), torch.from_numpy(maps), torch.from_numpy(known).float()


def _overlap(predicted: torch.Tensor, maps: torch.Tensor, dims: tuple[int, ...]) -> torch.Tensor:
    """Soft intersection over union."""
    return (torch.minimum(predicted, maps).sum(dims) + 1) / (torch.maximum(predicted, maps).sum(dims) + 1)


def _map_loss(logits: torch.Tensor, maps: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    weights = logits.new_tensor([MAP_WEIGHTS[name] for name in MAPS])
    entropy = functional.binary_cross_entropy_with_logits(logits, maps, reduction="none").mean((2, 3))
    # Cross-entropy keeps doubt visible in the maps; the overlap gives small subjects their due.
    losses = weights * entropy + 0.3 * (1 - _overlap(logits.sigmoid(), maps, (2, 3))) * (maps.sum((2, 3)) > 0)
    return ((losses * known).sum(0) / known.sum(0).clamp(min=6)).sum()


@torch.no_grad()
def _predict(network: SubjectNetwork, samples: Sequence[Sample]) -> tuple[torch.Tensor, torch.Tensor]:
    device = network.eval().head.weight.device
    outputs = [network(_stack(samples[i : i + 16])[0].to(device)) for i in range(0, len(samples), 16)]
    return torch.cat([maps for maps, _ in outputs]).cpu(), torch.cat([embedding for _, embedding in outputs]).cpu()


def _evaluate(network: SubjectNetwork, samples: Sequence[Sample]) -> dict[str, float]:
    if not samples:
        return {}
    _, maps, known = _stack(samples)
    overlaps = _overlap(_predict(network, samples)[0] * known[..., None, None], maps, (0, 2, 3))
    return {f"{name}_iou": overlaps[i].item() for i, name in enumerate(MAPS) if known[:, i].any()}
