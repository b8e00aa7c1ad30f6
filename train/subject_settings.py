"""The settings of the subject network's trainer. No torch is imported here."""

from dataclasses import dataclass

from collage_engine.options import setting
from collage_engine.train.settings import Settings


@dataclass(frozen=True)
class SubjectSettings(Settings):
    """The subject network, on folders with images/ and any of masks/, gaze/, faces.json, people.json and text.json."""

    epochs: int = setting(21, "Rounds of fresh views.")
    views: int = setting(20, "Views of each photo an epoch.")
    batch_size: int = setting(256, "Photos a step, in each process.")
    learning_rate: float = setting(2.5e-3, "Adam's peak learning rate.")
    weight_decay: float = setting(0.05, "Adam's weight decay.")
    subject_weight: float = setting(1.0, "Of the subject map's loss, beside the other maps' and the teacher's.")
    density_epochs: int = setting(24, "Rounds of fresh views for the density head, which is trained last.")
    densities_only: bool = setting(False, "In a fine-tuning, train nothing but the density head.")
    pretrained: bool = setting(True, "Start from ImageNet weights and learn from DINOv2, both from huggingface.co.")
    fine_tune: bool = setting(False, "Start from the subject network in the output folder, and replace it.")
    fonts: str = setting("", "A folder of fonts for the text that is drawn onto photos. Pillow's own is always used.")
    bfloat16: bool = setting(False, "Compute in bfloat16 on the CPU, as on a GPU. Faster only with AVX-512 BF16.")
