"""The quality network: a photo's appeal, less its technical flaws, less a large penalty if it is a document.

Appeal and documents are read from what the subject network saw. Flaws are read by multi-patch aggregation, from an
orderless bag of patches at the photo's own scale.
"""

import torch
from torch import nn
from torch.nn import functional

from collage_engine.runtime.shapes import EMBEDDING, FEATURE_CHANNELS, PATCHES
from collage_engine.train.settings import Aggregation

PATCH_WIDTHS = (24, 24, 32)
FAINTEST_CONTRAST = 3.0  # in levels; a flatter patch is not amplified further
RECTIFIER_GAIN = 2.0
COLOURS = 8
CONTENT = EMBEDDING + 2 * FEATURE_CHANNELS + COLOURS
MEANING = 128  # the principal components of the teacher's embedding that the network predicts
MEANING_HIDDEN = 256
DOCUMENT_HIDDEN = 32
DOCUMENT_PENALTY = 6.0  # in standard deviations of the ratings: past the least appealing photo


def sort_bag(features: torch.Tensor) -> torch.Tensor:
    """Sorts each feature over the bag: [B, K, F] -> [B, K, F]. TopK is the sort that every runtime has."""
    return features.topk(PATCHES, dim=1).values


def statistics(features: torch.Tensor) -> torch.Tensor:
    """[B, K, F] -> [B, 4, F]: min, max, median and mean."""
    ordered = sort_bag(features)
    return torch.stack([ordered[:, -1], ordered[:, 0], ordered[:, PATCHES // 2], ordered.mean(1)], 1)


def mean_and_spread(values: torch.Tensor) -> torch.Tensor:
    """[B, C, H, W] -> [B, 2 * C]. The spread is the mean absolute deviation, which cannot overflow in fp16."""
    means = values.mean((2, 3), keepdim=True)
    return torch.cat([means.flatten(1), (values - means).abs().mean((2, 3))], 1)


def colours_of(miniature: torch.Tensor) -> torch.Tensor:
    """[B, H, W, 3] from 0 to 255 -> [B, COLOURS]: the mean and spread of red, green, blue and their range."""
    channels = functional.avg_pool2d(miniature.permute(0, 3, 1, 2), 4) / 255
    chroma = channels.amax(1, keepdim=True) - channels.amin(1, keepdim=True)
    return mean_and_spread(torch.cat([channels, chroma], 1))


def content_of(embedding: torch.Tensor, features: torch.Tensor, colours: torch.Tensor) -> list[torch.Tensor]:
    """Groups of numbers that say what a photo shows; CONTENT in all. The root evens out the embedding's peaks."""
    return [(embedding + 1e-3).sqrt(), mean_and_spread(features.permute(0, 3, 1, 2)), colours]


def rectify(penalties: torch.Tensor) -> torch.Tensor:
    """Near zero for all clean photos, yet still in order, so that two nearly clean copies can be told apart."""
    return functional.softplus(RECTIFIER_GAIN * penalties) / RECTIFIER_GAIN


class Flaws(nn.Module):
    def __init__(self, aggregation: Aggregation) -> None:
        super().__init__()
        self.aggregate, rows = (statistics, 4) if aggregation == "statistics" else (sort_bag, PATCHES)
        layers: list[nn.Module] = []
        for inputs, outputs, kernel in zip((3, *PATCH_WIDTHS[:-1]), PATCH_WIDTHS, (4, 3, 3), strict=True):
            layers += [nn.Conv2d(inputs, outputs, kernel, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.patch_trunk = nn.Sequential(*layers)
        self.from_bag = nn.Linear(rows * (PATCH_WIDTHS[-1] + 1), 32)
        self.from_colours = nn.Sequential(nn.BatchNorm1d(COLOURS), nn.Linear(COLOURS, 32))
        self.rate = nn.Sequential(nn.ReLU(), nn.Linear(32, 1))

    def forward(self, patches: torch.Tensor, colours: torch.Tensor) -> torch.Tensor:
        """[B, K, 32, 32, 3] and [B, COLOURS] -> [B]: the penalty that the flaws earn, or a negative number for none."""
        pixels = patches.flatten(0, 1).permute(0, 3, 1, 2)
        # Flaws lie in the differences of neighbours, which are tiny beside the picture's own shading.
        detail = pixels - functional.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)
        contrast = detail.abs().mean((1, 2, 3), keepdim=True) + FAINTEST_CONTRAST
        described = torch.cat([self.patch_trunk(detail / contrast).mean((2, 3)), contrast.log().flatten(1)], 1)
        bag = self.aggregate(described.reshape(-1, PATCHES, described.shape[1]))
        penalty: torch.Tensor = self.rate(self.from_bag(bag.flatten(1)) + self.from_colours(colours))
        return penalty[:, 0]


class QualityNetwork(nn.Module):
    content_mean: torch.Tensor
    content_gain: torch.Tensor

    def __init__(self, aggregation: Aggregation = "statistics") -> None:
        super().__init__()
        self.register_buffer("content_mean", torch.zeros(CONTENT))
        self.register_buffer("content_gain", torch.ones(CONTENT))
        self.meaning = _two_layers(MEANING_HIDDEN, MEANING)
        nn.init.zeros_(self.meaning.get_parameter("3.weight"))  # silent, unless a teacher trains it
        self.appeal = nn.Linear(CONTENT + MEANING, 1)  # some hundred ratings support no more than a linear term
        self.document = _two_layers(DOCUMENT_HIDDEN, 1)
        self.flaws = Flaws(aggregation)

    def standardize(self, content: list[torch.Tensor]) -> torch.Tensor:
        return (torch.cat(content, 1) - self.content_mean) * self.content_gain

    def with_meaning(self, content: torch.Tensor) -> torch.Tensor:
        return torch.cat([content, self.meaning(content)], 1)

    def rate_content(self, content: torch.Tensor) -> torch.Tensor:
        is_document = self.document(content).sigmoid()
        rating: torch.Tensor = self.appeal(self.with_meaning(content)) - DOCUMENT_PENALTY * is_document
        return rating[:, 0]

    def forward(
        self, patches: torch.Tensor, embedding: torch.Tensor, features: torch.Tensor, miniature: torch.Tensor
    ) -> torch.Tensor:
        """[B], in standard deviations of people's ratings."""
        colours = colours_of(miniature.to(patches.dtype))
        content = self.standardize(content_of(embedding, features, colours))
        return self.rate_content(content) - rectify(self.flaws(patches, colours))


def _two_layers(hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(0.2), nn.Linear(CONTENT, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
