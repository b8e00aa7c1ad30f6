"""Trains the subject and face network, on the labels and on what a large teacher sees in the same views."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAPS
from collage_engine.train.data.augment import Batch, Views, like, recoloured
from collage_engine.train.data.labelled import read_labelled
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.subject import SubjectNetwork, outputs_of, whole_trunk
from collage_engine.train.networks.tutor import Lesson, Tutor
from collage_engine.train.run import Run, training_device
from collage_engine.train.subject_settings import SubjectSettings

# Faces cover few pixels, so their cross-entropy needs more weight to count.
ENTROPY_WEIGHTS = {"subject": 1.0, "face": 4.0, "head": 2.5, "gaze": 0.7}
# The teacher's share of a labelled target. Its doubt carries over to new photos, where labels learnt by heart do not.
TEACHER_SHARES = {"subject": 0.25, "face": 0.0, "head": 0.2, "gaze": 0.5}
FILLED_IN = ("subject", "gaze")  # by the teacher, where labels are missing; it is too coarse for faces
TOKEN_WEIGHT, MEANING_WEIGHT = 2.0, 1.0
MENDING = 0.07  # the share of the training in which the narrowed stages imitate the whole ones
SETTLING = 0.25  # the share of a fine-tuning in which only the teacher's new heads learn
# Views added to a batch, for each of its photos.
CROWDS, STRANGE = 0.35, 0.5


def train(folders: Sequence[Path], out: Path, settings: SubjectSettings) -> None:
    photos, device = [photo for folder in folders for photo in read_labelled(folder)], training_device()
    if not any(photo.known[MAPS.index("subject")] and not photo.held_out for photo in photos):
        raise OptionError("the subject network needs a folder with images/ and masks/")
    views = Views([photo for photo in photos if not photo.held_out], device)
    held_out = [photo for photo in photos if photo.held_out]
    trials = Views(held_out, device).whole(np.arange(len(held_out))) if held_out else None

    torch.manual_seed(settings.seed)
    from_imagenet = settings.pretrained and not settings.fine_tune
    network, tutor = SubjectNetwork(from_imagenet), Tutor(device) if settings.pretrained else None
    original = whole_trunk(True)[:-1].to(device).eval() if from_imagenet else None
    if settings.fine_tune:
        network.load_state_dict(load_trained(out, "subject").network.state_dict())
    run = Run("subject", nn.ModuleList(filter(None, [network, tutor])), settings, out)
    for rng in run.epochs():
        network.train()
        for indices in run.batches(settings.views * len(views)):
            batch, singles = _batch(views, indices % len(views), rng, tutor is not None)
            pixels = recoloured(batch.pixels, rng).permute(0, 2, 3, 1).contiguous()
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                stages, strain = _stages(network, original if run.progress < MENDING else None, pixels)
                logits, embedding, features = network.interpret(stages)
                if tutor and settings.fine_tune and run.progress < SETTLING:
                    logits, embedding, features = logits.detach(), embedding.detach(), features.detach()
                if tutor:
                    lesson = tutor(pixels)
                    loss = (
                        _map_loss(logits, *_taught(batch, singles, lesson, views), settings.subject_weight)
                        + _map_loss(lesson.logits, batch.maps, batch.known)
                        + TOKEN_WEIGHT * _distance(tutor.to_tokens(features), lesson.tokens)
                        + MEANING_WEIGHT * _distance(tutor.to_meaning(embedding), lesson.meaning)
                    )
                else:
                    loss = _map_loss(logits, batch.maps, batch.known, settings.subject_weight)
            run.descend(loss + strain)
        run.record(**_evaluate(network, trials))
    run.finish(network, held_out=_evaluate(network, trials))


def _batch(views: Views, indices: np.ndarray, rng: np.random.Generator, has_teacher: bool) -> tuple[Batch, int]:
    """Also returns how many of the views come before the mosaics."""
    singles = [views.plain(indices, rng), *([views.strange(1 + int(STRANGE * len(indices)), rng)] * has_teacher)]
    crowds = views.crowds(int(CROWDS * len(indices)), rng)
    return Batch(*map(torch.cat, zip(*singles, *crowds, strict=True))), sum(len(part.maps) for part in singles)


def _stages(
    network: SubjectNetwork, original: nn.Sequential | None, photos: torch.Tensor
) -> tuple[list[torch.Tensor], torch.Tensor | float]:
    """The stages' outputs and, given the trunk that they were cut from, how far they are from its own.

    Each stage then takes the original's input, so that none unlearns ImageNet to make up for the one before it.
    """
    if original is None:
        return outputs_of(network.stages, photos), 0.0
    with torch.no_grad():
        wanted = outputs_of(original, photos)
    steps = zip(network.stages, [photos, *wanted], wanted, strict=False)
    errors = [
        ((stage(given) - due).square().mean((0, 2, 3)), due.float().var((0, 2, 3))) for stage, given, due in steps
    ]
    return wanted, sum((error / (variance + 0.2 * variance.median() + 1e-3)).mean() for error, variance in errors)


def _taught(batch: Batch, singles: int, lesson: Lesson, views: Views) -> tuple[torch.Tensor, torch.Tensor]:
    """The maps to learn with a teacher, and which of them count."""
    shares = torch.where(batch.known, like(batch.maps, [TEACHER_SHARES[name] for name in MAPS]), 1)
    # A mosaic has no one subject, and a teacher that never saw a kind of label knows nothing of it.
    known = batch.known.clone()
    known[:singles] |= views.known.any(0) & like(known, np.isin(MAPS, FILLED_IN))
    return batch.maps.lerp(lesson.logits.detach().float().sigmoid(), shares[..., None, None]), known


def _distance(features: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return 1 - functional.cosine_similarity(features, wanted).mean()


def _overlap(predicted: torch.Tensor, maps: torch.Tensor, dims: tuple[int, ...]) -> torch.Tensor:
    """Soft intersection over union."""
    return (torch.minimum(predicted, maps).sum(dims) + 1) / (torch.maximum(predicted, maps).sum(dims) + 1)


def _map_loss(logits: torch.Tensor, maps: torch.Tensor, known: torch.Tensor, subject_weight: float = 1) -> torch.Tensor:
    logits, weights = logits.float(), like(maps, [ENTROPY_WEIGHTS[name] for name in MAPS])
    entropy = functional.binary_cross_entropy_with_logits(logits, maps, reduction="none").mean((2, 3))
    # Cross-entropy keeps doubt visible in the maps; the overlap gives small subjects their due.
    losses = weights * entropy + 0.3 * (1 - _overlap(logits.sigmoid(), maps, (2, 3))) * (maps.sum((2, 3)) > 0.5)
    means = (losses * known).sum(0) / known.sum(0).clamp(min=6)
    return means.sum() + (subject_weight - 1) * means[MAPS.index("subject")]


@torch.no_grad()
def _evaluate(network: SubjectNetwork, trials: Batch | None) -> dict[str, float]:
    if trials is None:
        return {}
    predicted = torch.cat([network.eval()(part)[0] for part in trials.pixels.permute(0, 2, 3, 1).split(64)])
    overlaps = _overlap(predicted * trials.known[..., None, None], trials.maps, (0, 2, 3))
    return {f"{name}_iou": overlaps[i].item() for i, name in enumerate(MAPS) if trials.known[:, i].any()}
