"""The settings that all trainers share, and those of the quality and aesthetic trainers.

No torch is imported here, so `train --help` needs none.
"""

from dataclasses import dataclass, fields
from typing import Literal

from collage_engine.errors import OptionError
from collage_engine.options import setting

Aggregation = Literal["statistics", "sorting"]
COUNTS = (
    "epochs",
    "density_epochs",
    "views",
    "batch_size",
    "variants",
    "pairs",
    "layouts",
    "crop_teachers",
    "crop_epochs",
    "sets",
    "steps",
)


@dataclass(frozen=True)
class Settings:
    epochs: int = setting(10, "Passes over the data.")
    batch_size: int = setting(32, "Samples a step, in each process.")
    learning_rate: float = setting(1e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(1e-5, "Adam's weight decay.")
    seed: int = setting(0, "Seeds the weights, the order and the augmentation.")

    def __post_init__(self) -> None:
        for field in fields(self):
            value, least = getattr(self, field.name), int(field.name in COUNTS)
            if isinstance(value, int | float) and not value >= least:
                raise OptionError(f"{field.name} must be at least {least}, not {value}")


@dataclass(frozen=True)
class QualitySettings(Settings):
    """The quality network, on folders with images/ and ratings.csv, and on any other folders of photos."""

    epochs: int = setting(6, "Rounds of freshly flawed copies.")
    learning_rate: float = setting(4e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(0.05, "Adam's weight decay.")
    aggregation: Aggregation = setting("statistics", "How the bag of patches becomes one feature.")
    ridge: float = setting(5.0, "Shrinks the weights that give the appeal.")
    fold: int = setting(0, "Which fifth of the themes is held out, from 0 to 4.")
    variants: int = setting(4, "Flipped and cropped copies of each rated photo.")
    pretrained: bool = setting(True, "Learn from CLIP, downloaded from huggingface.co.")
    appeal_head: str | None = setting(
        None, "A file with LAION's linear aesthetic head on CLIP ViT-B/32, to learn from."
    )


@dataclass(frozen=True)
class AestheticSettings(Settings):
    """The aesthetic network, on any folders of photos or videos, and on ratings, GAICD and CPC."""

    epochs: int = setting(30, "Rounds of freshly damaged pairs.")
    batch_size: int = setting(24, "Pairs a step, in each process.")
    learning_rate: float = setting(1.5e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(0.02, "Adam's weight decay.")
    pairs: int = setting(4800, "Pairs an epoch.")
    layouts: int = setting(4000, "Starting layouts to damage.")
    crop_teachers: int = setting(3, "Crop heads, on each kind of features, whose mean teaches the one that is kept.")
    crop_epochs: int = setting(8, "The kept crop head's passes over the photos.")
    pretrained: bool = setting(True, "Start from ImageNet weights and learn from DINOv2, both from huggingface.co.")
    fine_tune: bool = setting(False, "Start from the aesthetic network in the output folder, and replace it.")
