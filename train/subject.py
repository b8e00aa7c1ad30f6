"""Trains the subject network, on the labels and on what a teacher sees in the same views.

The teacher is DINOv2. In a fine-tuning without it, the teacher is the network as it was, so that nothing is forgotten.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAPS
from collage_engine.train import densities
from collage_engine.train.data.augment import Batch, Views, joined, like, recoloured
from collage_engine.train.data.captions import Font, captioned, load_fonts
from collage_engine.train.data.drawings import drawing
from collage_engine.train.data.labelled import LabelledPhoto, read_labelled
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.dino import DinoTeacher
from collage_engine.train.networks.subject import SubjectNetwork, outputs_of, whole_trunk
from collage_engine.train.run import Run, training_device
from collage_engine.train.subject_losses import cosine_distance, evaluate, for_each_map, map_loss
from collage_engine.train.subject_settings import SubjectSettings

# The teacher's share of a labelled target. Its doubt carries over to new photos, where labels learnt by heart do not.
TEACHER_SHARES = {"subject": 0.4, "face": 0.0, "head": 0.0, "gaze": 0.5, "person": 0.0, "text": 0.0}
# The maps that the teacher labels where nothing else does. It is too coarse for the others.
TAUGHT_MAPS = ("subject", "gaze")

# For each photo of a batch, the views that are added to it.
MOSAICS_A_PHOTO, SYNTHETIC_A_PHOTO, UNLABELLED_A_PHOTO = 0.15, 0.2, 0.5
SYNTHETIC_POOL = 600  # pictures drawn afresh for each epoch, at most
DRAWINGS_SHARE = 0.3  # of those; the rest are photos with text drawn onto them
# A photo is seen this many more times an epoch for showing each of these, which most photos lack.
EXTRA_VIEWS = {"head": 0.5, "person": 1.0, "text": 1.0}


class LabelsAlone(nn.Module):
    """Training on the labels alone. Like its two subclasses, it holds what learns and gives the loss on a batch."""

    def __init__(self, network: SubjectNetwork, settings: SubjectSettings) -> None:
        super().__init__()
        self.network = network
        self.settings = settings
        self.rate_factors: dict[nn.Module, float] = {}

    def begin_epoch(self) -> None:
        self.network.train()

    def forward(self, pixels: torch.Tensor, batch: Batch, taught: torch.Tensor, progress: float) -> torch.Tensor:
        """`taught` [B, MAPS, 1, 1] says which maps of which views a teacher may label."""
        logits, _, _ = self.network.interpret(outputs_of(self.network.stages, pixels))
        return map_loss(logits, batch.maps, batch.known, self.settings.subject_weight)

    def loss_with_teacher(
        self, logits: torch.Tensor, teacher_logits: torch.Tensor, batch: Batch, taught: torch.Tensor
    ) -> torch.Tensor:
        # Where a cell has no label, the teacher gives all of the target.
        teacher_shares = taught * (1 - batch.known + batch.known * for_each_map(TEACHER_SHARES, batch.maps))
        targets = batch.maps.lerp(teacher_logits.detach().float().sigmoid(), teacher_shares)
        return map_loss(logits, targets, torch.maximum(batch.known, taught), self.settings.subject_weight)


class WithDino(LabelsAlone):
    """The network also learns to predict DINOv2's features. This needs a GPU to be practical."""

    TOKEN_WEIGHT, CLASS_TOKEN_WEIGHT = 2.0, 1.0
    IMITATION_SHARE = 0.07  # of a training from ImageNet, in which the narrowed stages imitate the whole ones
    HEADS_ONLY_SHARE = 0.25  # of a fine-tuning, in which only the teacher's new heads learn

    def __init__(self, network: SubjectNetwork, settings: SubjectSettings) -> None:
        super().__init__(network, settings)
        self.teacher = DinoTeacher(training_device())
        if not settings.fine_tune:
            # As a bare function it stays out of the optimizer and the resume file.
            self._whole_stages = partial(outputs_of, whole_trunk(pretrained=True)[:-1].to(training_device()).eval())

    def forward(self, pixels: torch.Tensor, batch: Batch, taught: torch.Tensor, progress: float) -> torch.Tensor:
        if not self.settings.fine_tune and progress < self.IMITATION_SHARE:
            with torch.no_grad():
                stages = self._whole_stages(pixels)
            imitation_loss = self._imitation_loss(pixels, stages)
        else:
            stages = outputs_of(self.network.stages, pixels)
            imitation_loss = pixels.new_zeros(())
        logits, embedding, features = self.network.interpret(stages)
        if self.settings.fine_tune and progress < self.HEADS_ONLY_SHARE:
            logits, embedding, features = logits.detach(), embedding.detach(), features.detach()
        dino = self.teacher(pixels)
        return (
            imitation_loss
            + self.loss_with_teacher(logits, dino.logits, batch, taught)
            + map_loss(dino.logits, batch.maps, batch.known)
            + self.TOKEN_WEIGHT * cosine_distance(self.teacher.to_tokens(features), dino.tokens)
            + self.CLASS_TOKEN_WEIGHT * cosine_distance(self.teacher.to_class_token(embedding), dino.class_token)
        )

    def _imitation_loss(self, pixels: torch.Tensor, whole_stages: list[torch.Tensor]) -> torch.Tensor:
        """Each stage takes the whole trunk's input, so that none unlearns ImageNet to make up for the one before."""
        loss = pixels.new_zeros(())
        for stage, given, wanted in zip(self.network.stages, [pixels, *whole_stages], whole_stages, strict=False):
            error = (stage(given) - wanted).square().mean((0, 2, 3))
            variance = wanted.float().var((0, 2, 3))
            floor = 0.2 * variance.median() + 1e-3  # or a channel that hardly varies would outweigh the rest
            loss = loss + (error / (variance + floor)).mean()
        return loss


class WithEarlierSelf(LabelsAlone):
    """Cheap enough for a CPU. The first stage and the batch statistics stay as they are."""

    EMBEDDING_WEIGHT = 3.0
    # The trunk has the most to forget, and the last layer has new maps to learn from nothing.
    TRUNK_RATE_FACTOR, LAST_LAYER_RATE_FACTOR = 0.2, 4.0

    def __init__(self, network: SubjectNetwork, settings: SubjectSettings) -> None:
        super().__init__(network, settings)
        network.stages[0].requires_grad_(False)
        self.earlier = copy.deepcopy(network).eval().requires_grad_(False)
        self.rate_factors = {
            network.stages: self.TRUNK_RATE_FACTOR,
            network.widen: self.TRUNK_RATE_FACTOR,
            network.head: self.LAST_LAYER_RATE_FACTOR,
        }

    def begin_epoch(self) -> None:
        self.network.eval()

    def forward(self, pixels: torch.Tensor, batch: Batch, taught: torch.Tensor, progress: float) -> torch.Tensor:
        first = self.network.stages[0](pixels)
        (logits, embedding, _), (earlier_logits, earlier_embedding, _) = (
            network.interpret([first, *outputs_of(network.stages[1:], first)])
            for network in (self.network, self.earlier)
        )
        earlier_embedding = earlier_embedding.float()
        drift = (embedding - earlier_embedding).square().mean() / earlier_embedding.square().mean()
        return self.loss_with_teacher(logits, earlier_logits, batch, taught) + self.EMBEDDING_WEIGHT * drift


def train(folders: Sequence[Path], out: Path, settings: SubjectSettings) -> None:
    if settings.densities_only and not settings.fine_tune:
        raise OptionError("densities_only needs fine_tune, and the subject network in the output folder")
    fonts = load_fonts(Path(settings.fonts) if settings.fonts else None)
    all_photos = [photo for folder in folders for photo in read_labelled(folder)]
    photos = [photo for photo in all_photos if not photo.held_out]
    held_out = [photo for photo in all_photos if photo.held_out]
    if not photos or not (settings.fine_tune or any(photo.has_label("subject") for photo in photos)):
        raise OptionError("the subject network needs a folder with images/ and masks/")
    device = training_device()
    views = Views(photos, device)
    held_out_views = Views(held_out, device).whole(np.arange(len(held_out))) if held_out else None
    schedule = _with_extra_views(photos)

    torch.manual_seed(settings.seed)
    method = _method(out, settings)
    # DINOv2's heads know nothing of a map that no photo has a label for.
    teachable = [name for name in TAUGHT_MAPS if not settings.pretrained or any(p.has_label(name) for p in photos)]
    in_bfloat16 = device.type == "cuda" or settings.bfloat16
    if in_bfloat16 and device.type == "cpu":
        _keep_depthwise_in_float32(method)

    run = Run("subject", method, settings, out, rate_factors=method.rate_factors)
    for rng in () if settings.densities_only else run.epochs():
        method.begin_epoch()
        synthetic = Views(_synthetic_pictures(photos, fonts, rng), device)
        for indices in run.batches(settings.views * len(schedule)):
            batch, is_mosaic = _batch(views, schedule[indices % len(schedule)], synthetic, settings.pretrained, rng)
            # A mosaic has no one subject to teach.
            taught = like(batch.maps, np.outer(~is_mosaic, np.isin(MAPS, teachable)))[..., None, None]
            pixels = recoloured(batch.pixels, rng)
            with torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16):
                loss = method(pixels, batch, taught, run.progress)
            run.descend(loss)
        run.record(**evaluate(method.network, held_out_views))

    def with_synthetic(rng: np.random.Generator) -> tuple[list[LabelledPhoto], np.ndarray]:
        synthetic = _synthetic_pictures(photos, fonts, rng)
        return photos + synthetic, np.r_[schedule, len(photos) + np.arange(len(synthetic))]

    deviances = densities.train(method.network, with_synthetic, held_out, out, settings)
    run.finish(method.network, held_out=evaluate(method.network, held_out_views) | deviances)


def _method(out: Path, settings: SubjectSettings) -> LabelsAlone:
    network = SubjectNetwork(pretrained=settings.pretrained and not settings.fine_tune)
    if settings.fine_tune:
        network.load_state_dict(load_trained(out, "subject").network.state_dict())
    network.densities.requires_grad_(False)
    if settings.pretrained and not settings.densities_only:
        return WithDino(network, settings)
    return WithEarlierSelf(network, settings) if settings.fine_tune else LabelsAlone(network, settings)


def _with_extra_views(photos: Sequence[LabelledPhoto]) -> np.ndarray:
    """The photos' indices, with those of the rarer kinds repeated."""
    counts = [
        1 + sum(extra for name, extra in EXTRA_VIEWS.items() if photo.maps[..., MAPS.index(name)].any())
        for photo in photos
    ]
    ends = np.cumsum(counts)
    return np.searchsorted(ends, np.arange(int(ends[-1])), side="right")


def _synthetic_pictures(
    photos: Sequence[LabelledPhoto], fonts: Sequence[Font], rng: np.random.Generator
) -> list[LabelledPhoto]:
    count = min(len(photos), SYNTHETIC_POOL)
    drawings = [drawing(rng) for _ in range(1 + int(DRAWINGS_SHARE * count))]
    backgrounds = rng.integers(len(photos), size=1 + int((1 - DRAWINGS_SHARE) * count))
    return drawings + [captioned(photos[k], fonts, rng) for k in backgrounds]


def _batch(
    views: Views, indices: np.ndarray, synthetic: Views, unlabelled_too: bool, rng: np.random.Generator
) -> tuple[Batch, np.ndarray]:
    """Views of those photos and the views that are added to them, and which of them all are mosaics."""
    count = len(indices)
    singles = [
        views.plain(indices, rng),
        synthetic.plain(rng.integers(len(synthetic), size=1 + int(SYNTHETIC_A_PHOTO * count)), rng),
    ]
    if unlabelled_too:
        singles.append(views.unlabelled(1 + int(UNLABELLED_A_PHOTO * count), rng))
    batch = joined(singles + views.crowds(int(MOSAICS_A_PHOTO * count), rng))
    return batch, np.arange(len(batch.maps)) >= sum(len(part.maps) for part in singles)


def _keep_depthwise_in_float32(networks: nn.Module) -> None:
    """On a CPU, PyTorch's gradient of a depthwise convolution is several times slower in bfloat16."""

    def in_float32(forward: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return forward(x.float()).to(x.dtype)

    for layer in networks.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.weight.requires_grad:
            layer.forward = partial(in_float32, layer.forward)  # type: ignore[method-assign]
