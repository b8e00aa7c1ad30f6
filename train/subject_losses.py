"""The subject network's loss on its maps, and its figures on held-out photos."""

import torch
from torch import nn
from torch.nn import functional

from collage_engine.runtime.shapes import MAPS
from collage_engine.train.data.augment import Batch, like

# Faces and text cover few cells, so their cross-entropy needs more weight to count.
ENTROPY_WEIGHTS = {"subject": 1.0, "face": 4.0, "head": 2.5, "gaze": 0.7, "person": 2.0, "text": 4.0}
# What a miss costs, in false alarms. A miss may get somebody cut, while a false alarm only loosens a crop.
MISS_WEIGHTS = {"subject": 1.25, "face": 1.25, "head": 1.5, "gaze": 1.0, "person": 1.5, "text": 1.5}
OVERLAP_WEIGHT = 0.3
LEAST_VIEWS = 6  # a map that fewer views of a batch have labels for counts for less
CELLS = (2, 3)  # the axes


def for_each_map(values: dict[str, float], tensor: torch.Tensor) -> torch.Tensor:
    """[MAPS, 1, 1], on that tensor's device."""
    return like(tensor, [values[name] for name in MAPS])[:, None, None]


def map_loss(logits: torch.Tensor, maps: torch.Tensor, known: torch.Tensor, subject_weight: float = 1) -> torch.Tensor:
    """Cross-entropy keeps doubt visible in the maps, and the overlap gives small regions their due."""
    logits = logits.float()
    entropy = functional.binary_cross_entropy_with_logits(
        logits,
        maps,
        weight=known * for_each_map(ENTROPY_WEIGHTS, maps),
        pos_weight=for_each_map(MISS_WEIGHTS, maps),
        reduction="none",
    )
    has_region = (maps * known).sum(CELLS) > 0.5
    overlap = _overlap(logits.sigmoid(), maps, known, CELLS)
    losses = entropy.mean(CELLS) + OVERLAP_WEIGHT * (1 - overlap) * has_region
    means = losses.sum(0) / known.amax(CELLS).sum(0).clamp(min=LEAST_VIEWS)
    return means.sum() + (subject_weight - 1) * means[MAPS.index("subject")]


def cosine_distance(features: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return 1 - functional.cosine_similarity(features.float(), wanted.float()).mean()


@torch.no_grad()
def evaluate(network: nn.Module, photos: Batch | None) -> dict[str, float]:
    """Each map's overlap with its labels."""
    if photos is None:
        return {}
    network.eval()
    predicted = torch.cat([network(part)[0] for part in photos.pixels.permute(0, 2, 3, 1).split(32)])
    overlaps = _overlap(predicted, photos.maps, photos.known, (0, *CELLS))
    return {f"{name}_iou": overlaps[i].item() for i, name in enumerate(MAPS) if photos.known[:, i].any()}


def _overlap(predicted: torch.Tensor, maps: torch.Tensor, known: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    """Soft intersection over union."""
    intersection = (torch.minimum(predicted, maps) * known).sum(axes)
    union = (torch.maximum(predicted, maps) * known).sum(axes)
    return (intersection + 1) / (union + 1)
