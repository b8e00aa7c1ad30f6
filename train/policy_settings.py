"""The settings of the policy's trainer. No torch is imported here."""

from dataclasses import dataclass
from typing import Literal

from collage_engine.arrange.agent.windows import ETA
from collage_engine.options import setting
from collage_engine.train.settings import Settings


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
