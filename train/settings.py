"""One settings dataclass for each trainer. No torch is imported here, so `train --help` needs none."""

from dataclasses import dataclass, fields
from typing import Literal

from collage_engine.arrange.agent.windows import ETA
from collage_engine.errors import OptionError
from collage_engine.options import setting

Aggregation = Literal["statistics", "sorting"]
COUNTS = ("epochs", "views", "batch_size", "variants", "pairs", "layouts", "sets", "steps")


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
            if not isinstance(value, str) and not value >= least:
                raise OptionError(f"{field.name} must be at least {least}, not {value}")


@dataclass(frozen=True)
class SubjectSettings(Settings):
    """The subject and face network, on folders with images/ and any of masks/, gaze/ and faces.json."""

    epochs: int = setting(21, "Rounds of fresh views.")
    views: int = setting(20, "Views of each photo an epoch.")
    batch_size: int = setting(256, "Photos a step, in each process.")
    learning_rate: float = setting(2.5e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(0.05, "Adam's weight decay.")
    subject_weight: float = setting(1.0, "Of the subject map's loss, beside the other maps' and the teacher's.")
    pretrained: bool = setting(True, "Start from ImageNet weights and learn from DINOv2, both from huggingface.co.")
    fine_tune: bool = setting(False, "Start from the subject network in the output folder, and replace it.")


@dataclass(frozen=True)
class QualitySettings(Settings):
    """The quality network, on folders with images/ and ratings.csv."""

    epochs: int = setting(6, "Passes over the rated photos.")
    weight_decay: float = setting(0.05, "Adam's weight decay.")
    aggregation: Aggregation = setting("statistics", "How the bag of patches becomes one feature.")
    ridge: float = setting(1.8, "Shrinks the weights on the embedding.")
    fold: int = setting(0, "Which fifth of the themes is held out, from 0 to 4.")
    variants: int = setting(6, "Flipped and cropped copies of each photo.")


@dataclass(frozen=True)
class AestheticSettings(Settings):
    """The aesthetic network, on any folders of photos or videos, and on ratings, GAICD and CPC."""

    epochs: int = setting(30, "Rounds of freshly damaged pairs.")
    batch_size: int = setting(24, "Pairs a step, in each process.")
    learning_rate: float = setting(1.5e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(0.02, "Adam's weight decay.")
    pairs: int = setting(4800, "Pairs an epoch.")
    layouts: int = setting(4000, "Starting layouts to damage.")
    pretrained: bool = setting(True, "Start from ImageNet weights, downloaded from huggingface.co.")


@dataclass(frozen=True)
class PolicySettings(Settings):
    """The policy, on any folders of photos or videos. The defaults down to `autocrop` are the paper's."""

    epochs: int = setting(50, "Passes over fresh sets of photos.")
    sets: int = setting(2000, "Sets of photos an epoch.")
    steps: int = setting(12, "The longest episode.")
    sign_epochs: int = setting(20, "The first epochs reward only the sign of the score's change.")
    discount: float = setting(0.99, "Gamma.")
    entropy_weight: float = setting(0.01, "Keeps the policy exploring.")
    step_cost: float = setting(0.01, "Eq. 7: step t costs this times t + 1.")
    eta: float = setting(ETA, "Eq. 1: the least share of the view that a window covers.")
    attention: bool = setting(True, "Weigh the windows' features toward the centre.")
    autocrop: bool = setting(True, "Choose the best view after each step.")
    lessons: int = setting(640, "Batches of searched episodes that warm-start the policy; the paper has none.")
    photo_credit: bool = setting(True, "Credit a photo's details with what happens to it and its neighbours.")
    objective: Literal["default", "paper"] = setting("default", "The paper's does not count cut subjects.")
