"""The subject network's density head: how much of a subject, a face, a person or a line of text lies in each cell.

A map says where people are, but not how many. Two people side by side are one blob in it, and a sliver of a person at
the photo's edge is a few faint cells. In a density each of them sums to 1, so what a crop hides of it is what is lost.
"""

import torch
from torch import nn
from torch.nn import functional

from collage_engine.runtime.shapes import DENSITIES, FEATURE_CHANNELS, MAP_SIDE, MAPS

COARSE, FINE = 32, 16  # the widths at the features' resolution, and at the maps'
FAINTEST = 1e-3  # a map's logarithm is cut off here
LOG_SCALE = 4.0  # brings that logarithm to the range of the other inputs
USUAL_CELLS = 50  # before any training, a density is its map spread over a region of this size
MOST_LOG_DENSITY = 1.0


class DensityHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = 2 * len(MAPS)  # each map and its logarithm
        self.drop_features = nn.Dropout2d(0.1)
        self.read_features = nn.Conv2d(FEATURE_CHANNELS, COARSE, 1)
        self.read_coarsely = nn.Conv2d(inputs, COARSE, 2, stride=2)
        self.near = nn.Conv2d(COARSE, COARSE, 3, padding=1)
        self.whole = nn.Conv2d(COARSE, COARSE, 1)
        self.far = nn.Conv2d(COARSE, COARSE, 3, padding=2, dilation=2)
        self.narrow = nn.Conv2d(COARSE, FINE, 1)
        self.read_finely = nn.Conv2d(inputs, FINE, 3, padding=1)
        self.places = nn.Parameter(torch.zeros(1, FINE, MAP_SIDE, MAP_SIDE))  # so that it knows the photo's edges
        self.mix = nn.Conv2d(FINE, FINE, 3, padding=1)
        self.correction = nn.Conv2d(FINE, len(DENSITIES), 1)
        self.from_own_map = nn.Conv2d(inputs, len(DENSITIES), 1)

        # A density that no folder has labels for stays what it is at first: a multiple of its map.
        with torch.no_grad():
            for layer in (self.correction, self.from_own_map):
                for parameter in layer.parameters():
                    parameter.zero_()
            for row, name in enumerate(DENSITIES):
                self.from_own_map.weight[row, len(MAPS) + MAPS.index(name)] = LOG_SCALE
        self.register_buffer("offset", -torch.tensor(float(USUAL_CELLS)).log())

    def log_densities(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        inputs = torch.cat([maps, (maps + FAINTEST).log() / LOG_SCALE], 1)
        features = self.drop_features(features.permute(0, 3, 1, 2))
        coarse = functional.relu(0.3 * self.read_features(features) + self.read_coarsely(inputs))
        coarse = coarse + functional.relu(self.near(coarse))
        coarse = coarse + self.whole(coarse.mean((2, 3), keepdim=True))
        coarse = coarse + functional.relu(self.far(coarse))
        enlarged = functional.interpolate(self.narrow(coarse), scale_factor=2.0)
        fine = functional.relu(enlarged + self.read_finely(inputs) + self.places)
        logs = self.from_own_map(inputs) + self.correction(functional.relu(self.mix(fine))) + self.offset
        return logs.clamp(max=MOST_LOG_DENSITY)

    def forward(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """The subject network's maps and features -> [B, DENSITIES, MAP_SIDE, MAP_SIDE]."""
        return self.log_densities(maps, features).exp()
