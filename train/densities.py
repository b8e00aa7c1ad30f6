"""Trains the subject network's density head, with the rest of that network frozen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.runtime.shapes import DENSITIES, MAPS
from collage_engine.train.data.augment import SMALLEST_VIEW, Batch, Views, like, recoloured
from collage_engine.train.data.densities import box_densities
from collage_engine.train.data.labelled import LabelledPhoto
from collage_engine.train.networks.subject import SubjectNetwork
from collage_engine.train.run import Run
from collage_engine.train.subject_settings import SubjectSettings

BATCH_SIZE = 64
RATE_FACTOR = 1.6  # of the learning rate of the rest of the network
WHOLE_VIEW_ODDS = 0.25
LOSS_WEIGHTS = {"subject": 4.0, "face": 1.0, "head": 1.0, "person": 1.5, "text": 0.7}
LEAST_SUBJECT_CELLS = 4.0  # less of a subject than this counts for less
SUBJECT = DENSITIES.index("subject")
OWN_MAPS = [MAPS.index(name) for name in DENSITIES]
CELLS = (2, 3)  # the axes

# Gives an epoch's photos, and the indices of those to view.
PhotosOfEpoch = Callable[[np.random.Generator], tuple[Sequence[LabelledPhoto], np.ndarray]]


def train(
    network: SubjectNetwork,
    photos_of_epoch: PhotosOfEpoch,
    held_out: Sequence[LabelledPhoto],
    out: Path,
    settings: SubjectSettings,
) -> dict[str, float]:
    """Returns each density's deviance on the held-out photos."""
    network.eval().requires_grad_(False)
    head = network.densities.requires_grad_(True)
    own_settings = replace(settings, epochs=settings.density_epochs, batch_size=BATCH_SIZE)
    run = Run("densities", head, own_settings, out, rate_factors={head: RATE_FACTOR})
    in_bfloat16 = run.device.type == "cuda" or settings.bfloat16
    for rng in run.epochs():
        head.train()
        photos, schedule = photos_of_epoch(rng)
        views = Views(photos, run.device)
        for places in run.batches(len(schedule)):
            indices = schedule[places]
            batch, targets = _batch(photos, views, indices, _random_views(len(indices), rng))
            pixels = recoloured(batch.pixels, rng)
            if rng.random() < 0.5:  # mirrored
                pixels, targets = pixels.flip(2), targets.flip(-1)
                batch = batch._replace(known=batch.known.flip(-1))
            with torch.autocast(run.device.type, torch.bfloat16, enabled=in_bfloat16):
                maps, _, features = network(pixels)
            deviances = _deviances(head.log_densities(maps.float(), features.float()), targets, batch.known)
            run.descend(deviances @ like(deviances, [LOSS_WEIGHTS[name] for name in DENSITIES]))
        run.record(**_evaluate(network, held_out, run.device))
    run.close()
    return _evaluate(network, held_out, run.device)


def _random_views(count: int, rng: np.random.Generator) -> np.ndarray:
    sizes = np.where(rng.random((count, 1)) < WHOLE_VIEW_ODDS, 1, rng.uniform(SMALLEST_VIEW, 1, (count, 2)))
    corners = rng.random((count, 2)) * (1 - sizes)
    return np.hstack([corners, corners + sizes])


def _batch(
    photos: Sequence[LabelledPhoto], views: Views, indices: np.ndarray, boxes: np.ndarray
) -> tuple[Batch, torch.Tensor]:
    """Those views, and their densities."""
    batch = views.upright(indices, boxes)
    targets = like(batch.maps, box_densities([photos[k] for k in indices], boxes))
    masks = batch.maps[:, MAPS.index("subject")]
    cells = masks.sum((1, 2), keepdim=True)
    targets[:, SUBJECT] = masks / cells.clamp(min=LEAST_SUBJECT_CELLS)
    return batch, targets


def _deviances(logs: torch.Tensor, targets: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    """[DENSITIES]: Poisson's, for a view. It is least where a density is its label's mean: the loss to expect."""
    known = known[:, OWN_MAPS]
    deviances = logs.exp() - targets + torch.xlogy(targets, targets) - targets * logs
    return (deviances * known).sum((0, *CELLS)) / known.amax(CELLS).sum(0).clamp(min=1)


@torch.no_grad()
def _evaluate(network: SubjectNetwork, photos: Sequence[LabelledPhoto], device: torch.device) -> dict[str, float]:
    if not photos:
        return {}
    network.eval()
    batch, targets = _batch(photos, Views(photos, device), np.arange(len(photos)), np.tile(UNIT_BOX, (len(photos), 1)))
    outputs = map(network, batch.pixels.permute(0, 2, 3, 1).split(BATCH_SIZE))
    logs = torch.cat([network.densities.log_densities(maps, features) for maps, _, features in outputs])
    deviances = _deviances(logs, targets, batch.known).tolist()
    return {f"{name}_deviance": deviance for name, deviance in zip(DENSITIES, deviances, strict=True)}
