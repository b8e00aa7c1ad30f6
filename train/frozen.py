"""Trained checkpoints as networks, and as a backend for the trainers that build on them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import nn

from collage_engine import _native
from collage_engine.errors import ModelError
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Calibration, Network
from collage_engine.train import checkpoint, version_1
from collage_engine.train.networks.aesthetic import AestheticNetwork
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.networks.quality import QualityNetwork
from collage_engine.train.networks.subject import SubjectNetwork


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    facts: dict[str, Any]
    digest: str  # of the weights

    @property
    def calibration(self) -> Calibration:
        return Calibration(**self.facts["calibration"])

    @property
    def manifest_entry(self) -> Network:
        version = self.facts["format_version"]
        return Network(
            self.digest,
            self.facts.get("trained_against", {}),
            self.facts.get("environment"),
            version if version < checkpoint.FORMAT_VERSION else None,
        )

    def graph(self, name: str) -> nn.Module:
        """The part of the network that is exported under this name."""
        return self.network.get_submodule(name.partition("_")[2])


def load_trained(folder: Path, name: str) -> Trained:
    path = folder / f"{name}.safetensors"
    if not path.exists():
        raise ModelError(f"there is no {path}: train the {name} network first, or copy the project's checkpoint there")
    tensors, facts = checkpoint.load(path)
    try:
        if facts["format_version"] == 1:
            network = version_1.network_of(name, tensors, facts)
        else:
            network = _untrained(name, facts)
            network.load_state_dict(tensors)
    except (RuntimeError, KeyError) as error:
        raise ModelError(f"{path} does not hold a {name} network") from error
    digest = hashlib.sha256(b"".join(tensors[key].numpy().tobytes() for key in sorted(tensors))).hexdigest()
    return Trained(network.eval().requires_grad_(False), facts, digest)


def _untrained(name: str, facts: dict[str, Any]) -> nn.Module:
    if name == "quality":
        return QualityNetwork(facts["settings"]["aggregation"])
    return {"subject": SubjectNetwork, "aesthetic": AestheticNetwork, "policy": PolicyNetwork}[name]()


class TorchBackend(Backend):
    """Runs checkpoints in PyTorch. On a GPU, the environment's kernels then work on its tensors in place."""

    name = "torch"

    def __init__(self, networks: dict[str, Trained], device: torch.device) -> None:
        self._graphs = {
            name: networks[graph.network].graph(name).to(device)
            for name, graph in GRAPHS.items()
            if graph.network in networks and networks[graph.network].manifest_entry.has_graph(name)
        }
        self._device = device
        self._on_gpu = device.type == "cuda" and _native.HAS_CUDA

    @torch.no_grad()
    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        outputs = self._graphs[graph](**{name: torch.as_tensor(x, device=self._device) for name, x in inputs.items()})
        tensors = [tensor.contiguous() for tensor in (outputs if isinstance(outputs, tuple) else [outputs])]
        return tensors if self._on_gpu else [tensor.cpu().numpy() for tensor in tensors]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        if not self._on_gpu:
            return super().empty(shape, dtype)
        return torch.empty(shape, dtype=getattr(torch, np.dtype(dtype).name), device=self._device)

    def upload(self, array: Buffer) -> Buffer:
        return torch.tensor(array, device=self._device) if self._on_gpu and isinstance(array, np.ndarray) else array

    def download(self, buffer: Buffer) -> np.ndarray:
        return buffer.cpu().numpy() if isinstance(buffer, torch.Tensor) else np.asarray(buffer)
