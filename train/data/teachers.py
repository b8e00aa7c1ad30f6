"""Large pretrained networks that describe training photos. timm downloads them, and nothing of them is shipped.

A small head on their descriptions learns more from a few people's labels than our networks can. It then labels all
the other photos for them.
"""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from tqdm import tqdm

from collage_engine.runtime.files import write_atomically
from collage_engine.train.data.folders import read_photo
from collage_engine.train.run import training_device

BATCH = 16


@dataclass(frozen=True)
class Teacher:
    model: str  # its name in timm
    weights: str  # the file in its repository
    side: int  # of the square that it sees
    per_patch: bool  # whether it describes each part of the photo, or the whole


CLIP = Teacher("vit_base_patch32_clip_quickgelu_224.openai", "open_clip_model.safetensors", 224, per_patch=False)
DINO = Teacher("vit_small_patch14_reg4_dinov2.lvd142m", "model.safetensors", 168, per_patch=True)


def describe(teacher: Teacher, paths: Sequence[Path], out: Path) -> torch.Tensor:
    """[N, features], or [N, patches, features], in float16. Each photo's description is kept under the run's folder."""
    folder = out / "teachers" / teacher.model
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{hashlib.sha256(path.read_bytes()).hexdigest()}.npy" for path in paths]
    missing = [(path, file) for path, file in zip(paths, files, strict=True) if not file.exists()]
    if missing:
        source = {"hf_hub_filename": teacher.weights}
        network = timm.create_model(teacher.model, True, pretrained_cfg_overlay=source, img_size=teacher.side)
        network = network.eval().to(training_device(), torch.bfloat16)
        for start in tqdm(range(0, len(missing), BATCH), teacher.model, leave=False, disable=None):
            batch = missing[start : start + BATCH]
            descriptions = _run(teacher, network, [read_photo(path) for path, _ in batch])
            for (_, file), description in zip(batch, descriptions, strict=True):
                content = io.BytesIO()
                np.save(content, description)
                write_atomically(file, content.getvalue())
    return torch.from_numpy(np.stack([np.load(file) for file in files]))


@torch.no_grad()
def _run(teacher: Teacher, network: Any, photos: Sequence[np.ndarray]) -> np.ndarray:
    side, config = teacher.side, network.pretrained_cfg
    squares = np.stack([cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA) for photo in photos])
    standardized = (torch.from_numpy(squares) / 255 - torch.tensor(config["mean"])) / torch.tensor(config["std"])
    inputs = standardized.permute(0, 3, 1, 2).to(training_device(), torch.bfloat16)
    outputs = network.forward_features(inputs)[:, network.num_prefix_tokens :] if teacher.per_patch else network(inputs)
    return np.asarray(outputs.half().cpu())
