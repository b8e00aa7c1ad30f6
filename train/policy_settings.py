"""The settings of the policy's trainer. No torch is imported here."""

from dataclasses import dataclass
from typing import Literal

from collage_engine.arrange.agent.windows import ETA
from collage_engine.options import setting
from collage_engine.train.settings import Settings


@dataclass(frozen=True)
class PolicySettings(Settings):
    """The policy, on any folders of photos or videos. The defaults give the shipped weights."""

    epochs: int = setting(24, "Rounds of sets of photos.")
    sets: int = setting(1000, "Episodes an epoch.")
    batch_size: int = setting(8, "Episodes a step, in each process.")
    learning_rate: float = setting(3e-3, "Adam's peak learning rate.")
    starts: int = setting(6000, "Starting layouts to draw the episodes from.")
    steps: int = setting(12, "Steps an episode.")
    sign_epochs: int = setting(0, "The first epochs reward only the sign of a change, as the paper's first 20 do.")
    discount: float = setting(0.4, "Gamma. The paper's is 0.99.")
    entropy_weight: float = setting(0.01, "Keeps the policy exploring.")
    eta: float = setting(ETA, "Eq. 1: the least share of the view that a window covers.")
    attention: bool = setting(True, "Weigh the windows' features toward the centre.")
    autocrop: bool = setting(True, "Choose the best view before the aesthetic network rates the collage.")
    actions: Literal["default", "paper"] = setting("default", "The paper's are those of its Table I.")
    objective: Literal["default", "paper"] = setting("default", "The paper's counts only proposals and blank.")
