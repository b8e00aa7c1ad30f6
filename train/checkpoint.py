"""A network's weights and the facts about them, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from collage_engine.errors import ModelError
from collage_engine.runtime.files import write_atomically

FORMAT_VERSION = 2  # `version_1.py` reads the one before


def save(path: Path, tensors: dict[str, torch.Tensor], facts: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"facts": json.dumps({"format_version": FORMAT_VERSION, **facts}, default=str)}
    write_atomically(path, safetensors.torch.save(plain, header))


def load(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["facts"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise ModelError(f"cannot read the checkpoint {path}: {error}") from error
    if facts["format_version"] > FORMAT_VERSION:
        raise ModelError(f"{path} has format {facts['format_version']}: upgrade collage-engine to read it")
    return tensors, facts
