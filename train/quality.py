"""Trains the quality network's three terms: appeal, documents and flaws.

Appeal comes from people's ratings. They are few, so they first teach a linear head on CLIP, which then rates all the
other photos. Documents are drawn, and flaws are added to clean photos, so both label themselves.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from collage_engine.analyse.analysis import cut_patches, squeeze
from collage_engine.errors import OptionError
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import MINIATURE_SIDE, PHOTO_SIDE
from collage_engine.train.brief import fit_briefly
from collage_engine.train.data import documents, flaws, teachers
from collage_engine.train.data.folders import is_held_out, photo_paths, read_photo
from collage_engine.train.data.ratings import RatedPhoto, has_ratings, rank_correlation, read_ratings
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.quality import MEANING, Flaws, QualityNetwork, colours_of, content_of, rectify
from collage_engine.train.run import Run
from collage_engine.train.settings import QualitySettings

GROUP_GAINS = (1.0, 1.0, 2.0)  # of the embedding, the features and the colours, which are few
MEANING_GAIN = 1.5  # the spread of the predicted components, beside the content's
TEACHER_RIDGE = 2.0
APPEAL_HEAD_SHARE = 0.25  # of the teacher's score; people's ratings follow subject matter, and that head craft
TEACHER_SHARE = 0.3  # of a rated photo's target
MOST_TRIM = 0.1  # of each side of a rated photo, in its variants
BRIEF_EPOCHS = 20
BRIEF_BATCH = 128
BRIEF_LEARNING_RATE = 2e-3
PHOTOS_A_DOCUMENT = 3
DOCUMENT_DOUBT = 1.5  # in logits: to drop a real photo is worse than to keep a screenshot

FLAW_PHOTOS = 3000  # held in memory
CAMERA_SCALE_SHARE = 0.4
LEAST_PENALTY, MOST_PENALTY = 0.4, 1.8  # of a flaw, by its strength, in standard deviations of the ratings
MURK_GRAVITY = 0.5  # a dark or pale picture may be meant so
CLEAN_MARGIN = 0.4  # how far below zero a clean photo's penalty is pushed, so that it adds no noise to the appeal
RANKING_GAIN = 4.0


class Seen:
    """What the subject network says of some photos."""

    def __init__(self, photos: Iterable[np.ndarray], backend: Backend) -> None:
        self.maps = []
        contents = []
        for pixels in tqdm(photos, "seeing photos", leave=False, disable=None):
            square = squeeze(backend.upload(pixels), PHOTO_SIDE, backend)
            maps, embedding, features = map(backend.download, backend.run("subject", photos=square))
            self.maps.append(maps[0])
            contents.append(content_of(torch.tensor(embedding), torch.tensor(features), _colours(square[0], backend)))
        self.content = [torch.cat(group) for group in zip(*contents, strict=True)]


def train(folders: Sequence[Path], out: Path, settings: QualitySettings, backend: Backend) -> None:
    all_rated = [photo for folder in folders if has_ratings(folder) for photo in read_ratings(folder)]
    rated = [photo for photo in all_rated if photo.fold != settings.fold]
    held_out = [photo for photo in all_rated if photo.fold == settings.fold]
    if not rated:
        raise OptionError("the quality network needs a folder with images/ and ratings.csv")
    unrated = [path for folder in folders if not has_ratings(folder) for path in photo_paths(folder)]
    paths = [*(photo.path for photo in rated), *(path for path in unrated if not is_held_out(path.name))]
    rng = np.random.default_rng(settings.seed)
    seen = Seen(map(read_photo, paths), backend)
    kept = rng.permutation(len(paths))[:FLAW_PHOTOS]
    photos = [(read_photo(paths[index]), seen.maps[index]) for index in kept]

    torch.manual_seed(settings.seed)
    network = QualityNetwork(settings.aggregation).requires_grad_(False)
    _fit_standardization(network, seen)
    _fit_appeal(network, seen, rated, paths, out, settings, backend)
    _fit_documents(network, seen, [pixels for pixels, _ in photos], backend, rng)

    network.flaws.requires_grad_(True)
    run = Run("quality", network, settings, out)
    for rng in run.epochs():
        network.flaws.train()
        for indices in run.batches(len(photos)):
            run.descend(_flaw_loss(network.flaws, [photos[index] for index in indices], backend, rng))
    run.finish(
        held_out=_evaluate(network.eval().cpu(), held_out, backend) if len(held_out) > 2 else {},
        trained_against={"subject": load_trained(out, "subject").digest},
    )


def _fit_standardization(network: QualityNetwork, seen: Seen) -> None:
    gains = []
    for group, gain in zip(seen.content, GROUP_GAINS, strict=True):
        deviations = group.std(0)
        gains.append(gain / (deviations + deviations.mean() + 1e-2))  # a unit that seldom fires should not count more
    network.content_mean.copy_(torch.cat(seen.content, 1).mean(0))
    network.content_gain.copy_(torch.cat(gains))


def _fit_appeal(
    network: QualityNetwork,
    seen: Seen,
    rated: Sequence[RatedPhoto],
    paths: Sequence[Path],
    out: Path,
    settings: QualitySettings,
    backend: Backend,
) -> None:
    """The first of `paths` are the rated photos'."""
    rng = np.random.default_rng(settings.seed)
    content = network.standardize(seen.content)
    ratings = torch.tensor([photo.rating for photo in rated]).float()
    variants = Seen((_variant(photo.pixels, rng) for _ in range(settings.variants) for photo in rated), backend)
    inputs = network.standardize(variants.content)
    if settings.pretrained:
        embeddings = functional.normalize(teachers.describe(teachers.CLIP, paths, out).float())
        taught = _teachers_ratings(embeddings, ratings, settings.appeal_head)
        _fit_meaning(network, content, embeddings)
        ratings = torch.lerp(ratings, taught[: len(rated)], TEACHER_SHARE)
        inputs = torch.cat([inputs, content[len(rated) :]])
        targets = torch.cat([ratings.repeat(settings.variants), taught[len(rated) :]])
    else:
        targets = ratings.repeat(settings.variants)
    weights, bias = _ridge(network.eval().with_meaning(inputs), targets, settings.ridge)
    network.appeal.weight.copy_(weights)
    network.appeal.bias.copy_(bias)


def _teachers_ratings(embeddings: torch.Tensor, ratings: torch.Tensor, appeal_head: str | None) -> torch.Tensor:
    weights, bias = _ridge(embeddings[: len(ratings)], ratings, TEACHER_RIDGE)
    taught = embeddings @ weights + bias
    if appeal_head:
        try:
            appeal = embeddings @ torch.load(appeal_head, "cpu", weights_only=True)["weight"][0].float()
        except Exception as error:  # unpickling has many ways to fail
            raise OptionError(f"cannot read {appeal_head} as a linear head on CLIP ViT-B/32: {error}") from error
        taught += APPEAL_HEAD_SHARE * taught.std() * (appeal - appeal.mean()) / appeal.std()
    # The ridge shrinks its answers, so they are stretched back to the ratings' own unit.
    slope, offset = np.polyfit(taught[: len(ratings)], ratings, 1).tolist()
    return slope * taught + offset


def _fit_meaning(network: QualityNetwork, content: torch.Tensor, embeddings: torch.Tensor) -> None:
    """Predicting all that the teacher sees is a far richer lesson than its one rating."""
    centred = embeddings - embeddings.mean(0)
    components = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -MEANING:]
    _fit(network.meaning, content, MEANING_GAIN * components / components.std(), functional.mse_loss)


def _fit_documents(
    network: QualityNetwork, seen: Seen, photos: Sequence[np.ndarray], backend: Backend, rng: np.random.Generator
) -> None:
    count = 1 + len(seen.maps) // PHOTOS_A_DOCUMENT
    drawn = Seen((documents.document(photos, rng) for _ in range(count)), backend)
    alike = Seen((documents.look_alike(photos, rng) for _ in range(count)), backend)
    content = torch.cat([network.standardize(part.content) for part in (drawn, alike, seen)])
    is_document = (torch.arange(len(content)) < count).float()
    _fit(network.document, content, is_document[:, None], functional.binary_cross_entropy_with_logits)
    network.document.get_parameter("3.bias").sub_(DOCUMENT_DOUBT)


def _fit(
    layers: nn.Module,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
) -> None:
    batches = [rows for _ in range(BRIEF_EPOCHS) for rows in torch.randperm(len(inputs)).split(BRIEF_BATCH)]
    fit_briefly(layers, batches, lambda rows: loss(layers(inputs[rows]), targets[rows]), BRIEF_LEARNING_RATE)


def _ridge(inputs: torch.Tensor, targets: torch.Tensor, strength: float) -> tuple[torch.Tensor, torch.Tensor]:
    """A linear fit's weights and bias. `strength` is in mean squared lengths of the inputs."""
    centred = inputs - inputs.mean(0)
    gram = centred.T @ centred
    penalty = (strength * gram.trace() / len(inputs) + 1e-3) * torch.eye(len(gram))
    weights = torch.linalg.solve(gram + penalty, centred.T @ (targets - targets.mean()))
    return weights, targets.mean() - inputs.mean(0) @ weights


def _variant(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    left, top, right, bottom = (rng.uniform(0, MOST_TRIM, 4) * [width, height, width, height]).astype(int)
    return np.ascontiguousarray(pixels[top : height - bottom, left : width - right][:, :: rng.choice([-1, 1])])


def _flaw_loss(
    network: Flaws, photos: Sequence[tuple[np.ndarray, np.ndarray]], backend: Backend, rng: np.random.Generator
) -> torch.Tensor:
    """Each photo, with its maps, is ranked above a worse copy. At its own scale, both also have a right penalty."""
    kinds, shares = zip(*flaws.FLAWS.items(), strict=True)
    strengths = rng.random(len(photos))
    is_rescaled = rng.random(len(photos)) < CAMERA_SCALE_SHARE
    drawn = [kinds[kind] for kind in rng.choice(len(kinds), len(photos), p=shares)]
    twins = []
    for (pixels, maps), flaw, strength, rescale in zip(photos, drawn, strengths, is_rescaled, strict=True):
        clean = flaws.at_camera_scale(pixels, rng) if rescale else _variant(pixels, rng)
        worse = flaw(clean, strength, rng)
        twins += [(flaws.saved_again(twin, rng) if rng.random() < 0.5 else twin, maps) for twin in (clean, worse)]
    clean_penalty, worse_penalty = _penalties(network, twins, backend).view(-1, 2).T
    gravity = np.array([MURK_GRAVITY if flaw is flaws.murk else 1 for flaw in drawn])
    wanted = torch.tensor(gravity * (LEAST_PENALTY + (MOST_PENALTY - LEAST_PENALTY) * strengths)).to(worse_penalty)
    errors = functional.relu(clean_penalty + CLEAN_MARGIN).square() + (worse_penalty - wanted).square()
    ranking = functional.softplus(RANKING_GAIN * (clean_penalty - worse_penalty))
    return (ranking + errors * torch.tensor(~is_rescaled).to(errors)).mean()


def _penalties(network: Flaws, photos: Sequence[tuple[np.ndarray, np.ndarray]], backend: Backend) -> torch.Tensor:
    """Of photos with their maps, from the inputs that the engine would make."""
    patches, colours = [], []
    for pixels, maps in photos:
        on_device = backend.upload(pixels)
        patches.append(torch.tensor(backend.download(cut_patches(on_device, maps, backend))))
        colours.append(_colours(on_device, backend))
    device = network.from_bag.weight.device
    penalties: torch.Tensor = network(torch.cat(patches).to(device), torch.cat(colours).to(device))
    return penalties


def _colours(pixels: np.ndarray, backend: Backend) -> torch.Tensor:
    return colours_of(torch.tensor(backend.download(squeeze(pixels, MINIATURE_SIDE, backend))).float())


@torch.no_grad()
def _evaluate(network: QualityNetwork, rated: Sequence[RatedPhoto], backend: Backend) -> dict[str, float]:
    """The rank correlation with people's ratings, and how often each flaw makes a photo's penalty grow."""
    seen = Seen((photo.pixels for photo in rated), backend)
    photos = list(zip((photo.pixels for photo in rated), seen.maps, strict=True))
    penalties = _penalties(network.flaws, photos, backend)
    scores = network.rate_content(network.standardize(seen.content)) - rectify(penalties)
    figures = {"srcc": rank_correlation(scores.numpy(), np.array([photo.rating for photo in rated]))}
    rng = np.random.default_rng(0)
    for flaw in flaws.FLAWS:
        worse = [(flaw(pixels, rng.random(), rng), maps) for pixels, maps in photos]
        figures[flaw.__name__] = (_penalties(network.flaws, worse, backend) > penalties).float().mean().item()
    return figures
