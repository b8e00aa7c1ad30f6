"""Trains the aesthetic network's crop head on people's votes and editors' crops.

A head that is trained on a thousand photos is noisy. So several are trained, some of them on DINOv2's features, and
their mean then labels every photo for the one head that is kept. All losses go through the engine's interpolation.
"""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from collage_engine.analyse.analysis import log_aspect, squeeze
from collage_engine.analyse.crop_scores import SPANS, interpolation_weights
from collage_engine.errors import OptionError
from collage_engine.layout.geometry import UNIT_BOX, areas, intersection, sizes
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import FEATURE_SIDE, PHOTO_SIDE
from collage_engine.train.brief import fit_briefly
from collage_engine.train.data import teachers
from collage_engine.train.data.crops import RatedCrops, careless_crop, is_clear
from collage_engine.train.data.folders import is_held_out, read_photo
from collage_engine.train.networks.crop_head import DISTINCT_SPANS, CropHead, boxes_of
from collage_engine.train.run import training_device
from collage_engine.train.settings import AestheticSettings

log = logging.getLogger(__name__)

BATCH = 16
LEARNING_RATE = 4e-3
STANDARD_SAMPLE = 500  # photos that give the features' means and spreads
EDITOR_WEIGHT = 0.04  # of the editor's crop in the loss, beside the votes
EDITOR_SHARPNESS = 15.0  # how fast a box's chance of being the editor's falls with their IoU
EDITOR_GAIN = 2.0  # an editor is this much more decided than a voter
TEACHER_EPOCHS = 5  # with more, a head learns its photos by heart
TEACHER_DROPOUT = 0.3
STUDENT_DROPOUT = 0.1
BEST_CROPS_WEIGHT = 0.3
FRAMING_PAIRS = 10
FRAMING_PREFERENCE = 0.85


@dataclass(frozen=True)
class Inputs:
    """The head's inputs for N photos."""

    maps: torch.Tensor
    features: torch.Tensor
    log_aspect: torch.Tensor

    def __len__(self) -> int:
        return len(self.maps)

    def tables(self, head: CropHead, rows: torch.Tensor, *, mirrored: bool) -> torch.Tensor:
        """[B, SPANS, SPANS]. If `mirrored`, the head sees the photos' mirror images, and its answer is turned back."""
        maps, features, aspects = (
            tensor[rows].to(training_device()).float() for tensor in (self.maps, self.features, self.log_aspect)
        )
        tables = head(maps.flip(3), features.flip(2), aspects).flip(4) if mirrored else head(maps, features, aspects)
        return tables.reshape(-1, SPANS, SPANS)

    @torch.no_grad()
    def all_tables(self, head: CropHead, *, mirrored: bool = False) -> torch.Tensor:
        return torch.cat([self.tables(head, rows, mirrored=mirrored) for rows in torch.arange(len(self)).split(BATCH)])


class Choices:
    """People's choices for N photos, as tensors. A photo with fewer pairs than the others repeats its own."""

    def __init__(self, rated: Sequence[RatedCrops]) -> None:
        count = max(len(photo.pairs) for photo in rated)
        pairs = np.array([np.resize(photo.pairs, (count, 2, 4)) for photo in rated])
        preferences = np.array([np.resize(photo.preferences, count) for photo in rated])
        overlaps = np.array([iou(boxes_of(DISTINCT_SPANS), photo.best).ravel() for photo in rated])
        self._down, self._across, self.preferences, self._overlaps = (
            torch.tensor(array, dtype=torch.float32, device=training_device())
            for array in (*interpolation_weights(pairs), preferences, overlaps)
        )

    def leads(self, tables: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """[B, P]: the score of each pair's first box over its second."""
        scores = torch.einsum("bpky,byx,bpkx->bpk", self._down[rows], tables, self._across[rows])
        return scores[..., 0] - scores[..., 1]

    def loss(self, tables: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        votes = functional.binary_cross_entropy_with_logits(self.leads(tables, rows), self.preferences[rows])
        editors_choice = (EDITOR_SHARPNESS * self._overlaps[rows]).softmax(1)
        return votes + EDITOR_WEIGHT * functional.cross_entropy(EDITOR_GAIN * _distinct(tables), editors_choice)

    def figures(self, tables: torch.Tensor) -> dict[str, float]:
        rows = torch.arange(len(tables))
        clear = torch.from_numpy(is_clear(self.preferences.cpu().numpy()))
        agrees = (self.leads(tables, rows) > 0) == (self.preferences > 0.5)
        overlaps = self._overlaps[rows, _distinct(tables).argmax(1)]
        return {"clear_pairs": agrees[clear].float().mean().item(), "editor_iou": overlaps.mean().item()}


def train_crop_head(
    rated: Sequence[RatedCrops], others: Sequence[Path], out: Path, settings: AestheticSettings, backend: Backend
) -> tuple[CropHead, dict[str, float]]:
    """The head, and its figures on the rated photos that are held out."""
    held_out = [photo for photo in rated if is_held_out(photo.path.name)]
    rated = [photo for photo in rated if not is_held_out(photo.path.name)]
    paths = [*(photo.path for photo in rated), *(path for path in others if not is_held_out(path.name))]
    if not paths:
        raise OptionError("every photo is held out by its name: training needs more photos")
    inputs = see(paths, backend)
    if not rated:
        log.warning("no folder has people's choices between crops: the crop head only learns to keep the subject")
        rng = np.random.default_rng(settings.seed)
        rated = [_framing(path, maps.numpy(), rng) for path, maps in zip(paths, inputs.maps, strict=True)]
    torch.manual_seed(settings.seed)
    wanted = teachers_tables(inputs, rated, paths, out, settings)
    box_areas = torch.tensor(areas(boxes_of(DISTINCT_SPANS)).ravel()).to(wanted)
    shares = box_areas / box_areas.sum()  # small crops are seldom chosen, so their scores matter less

    def imitation(tables: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """The cross entropy cares for the order of the best crops, and the variance for that of all."""
        ours = _distinct(tables)
        theirs = _distinct(wanted[rows])
        best = functional.cross_entropy(EDITOR_GAIN * ours, (EDITOR_GAIN * theirs).softmax(1))
        errors = ours - theirs
        variance = (errors - (errors @ shares)[:, None]).square() @ shares
        return BEST_CROPS_WEIGHT * best + variance.mean()

    head = fit(inputs, len(inputs), settings.crop_epochs, imitation, STUDENT_DROPOUT)
    if not held_out:
        return head, {}
    return head, Choices(held_out).figures(see([photo.path for photo in held_out], backend).all_tables(head))


def teachers_tables(
    inputs: Inputs, rated: Sequence[RatedCrops], paths: Sequence[Path], out: Path, settings: AestheticSettings
) -> torch.Tensor:
    """[N, SPANS, SPANS]: the mean of several heads' tables. The first of `inputs` and `paths` are the rated photos'."""
    kinds = [inputs]
    if settings.pretrained:
        tokens = teachers.describe(teachers.DINO, paths, out)
        kinds.append(replace(inputs, features=tokens.unflatten(1, (FEATURE_SIDE, FEATURE_SIDE))))
    choices = Choices(rated)
    tables = []
    for kind in tqdm(kinds * settings.crop_teachers, "crop teachers", leave=False, disable=None):
        teacher = fit(kind, len(rated), TEACHER_EPOCHS, choices.loss, TEACHER_DROPOUT)
        tables.append((kind.all_tables(teacher) + kind.all_tables(teacher, mirrored=True)) / 2)
    return torch.stack(tables).mean(0)


def see(paths: Sequence[Path], backend: Backend) -> Inputs:
    maps, features, aspects = [], [], []
    for path in tqdm(paths, "seeing photos", leave=False, disable=None):
        pixels = read_photo(path)
        square = squeeze(backend.upload(pixels), PHOTO_SIDE, backend)
        photo_maps, _, photo_features = map(backend.download, backend.run("subject", photos=square))
        maps.append(photo_maps)
        features.append(photo_features.astype(np.float16))
        aspects.append(log_aspect((pixels.shape[1], pixels.shape[0])))
    return Inputs(*(torch.from_numpy(np.concatenate(arrays)) for arrays in (maps, features, aspects)))


def fit(
    inputs: Inputs,
    photos: int,
    epochs: int,
    loss_of: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    dropout: float,
) -> CropHead:
    """A new head, trained on the first `photos` of the inputs, and on their mirror images."""
    head = CropHead(inputs.features.shape[-1], dropout)
    head.standardize_as(inputs.features[:: 1 + len(inputs) // STANDARD_SAMPLE].float())
    head.to(training_device())
    batches = [rows for _ in range(epochs) for rows in torch.randperm(photos).split(BATCH)]
    mirrored = itertools.cycle([False, True])
    fit_briefly(
        head, batches, lambda rows: loss_of(inputs.tables(head, rows, mirrored=next(mirrored)), rows), LEARNING_RATE
    )
    return head


def iou(boxes: np.ndarray, other: np.ndarray) -> np.ndarray:
    both = np.maximum(sizes(intersection(boxes, other)), 0).prod(-1)
    return np.asarray(both / (areas(boxes) + areas(other) - both))


def _distinct(tables: torch.Tensor) -> torch.Tensor:
    """[B, boxes], with each box of the table once."""
    return tables[:, : len(DISTINCT_SPANS), : len(DISTINCT_SPANS)].flatten(1)


def _framing(path: Path, maps: np.ndarray, rng: np.random.Generator) -> RatedCrops:
    """In place of votes: the photographer's frame is better than a crop that cuts what the maps show."""
    pairs = np.array([(UNIT_BOX, careless_crop(UNIT_BOX, maps.sum(0), rng)) for _ in range(FRAMING_PAIRS)])
    return RatedCrops(path, pairs, np.full(FRAMING_PAIRS, FRAMING_PREFERENCE), UNIT_BOX)
