"""A folder of exported models, and the manifest that vouches for them."""

import hashlib
import json
from pathlib import Path

import msgspec

from collage_engine.errors import ModelError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SHIPPED_MODELS = Path(__file__).parents[1] / "models"


class Calibration(msgspec.Struct, frozen=True):
    """Of the aesthetic network's window scores on starting layouts."""

    threshold: float  # their median: a window above it is a proposal
    spread: float  # their standard deviation


class Network(msgspec.Struct, frozen=True, omit_defaults=True):
    weights: str  # the SHA-256 of its checkpoint's tensors
    trained_against: dict[str, str]  # the same for the networks whose outputs it learned from
    environment: str | None = None  # of the policy: a hash of the features and the objective that it was trained with


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    precision: str
    files: dict[str, str]  # name -> SHA-256
    networks: dict[str, Network]
    calibration: Calibration | None

    def check(self, folder: Path) -> None:
        for name, network in self.networks.items():
            for other, weights in network.trained_against.items():
                if other not in self.networks or self.networks[other].weights != weights:
                    raise ModelError(f"the {name} network in {folder} was trained against another {other} network")


class Models:
    def __init__(self, folder: Path = SHIPPED_MODELS) -> None:
        self.folder = folder
        path = folder / MANIFEST
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{path} has format {content['format_version']}: upgrade collage-engine to read it")
            self.manifest = msgspec.convert(content, Manifest)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"cannot read the model manifest {path}: {error}") from error
        self.manifest.check(folder)

    @property
    def calibration(self) -> Calibration:
        if self.manifest.calibration is None:
            raise ModelError(f"{self.folder} has no aesthetic network")
        return self.manifest.calibration

    def digest(self, graph: str) -> str:
        try:
            return self.manifest.files[f"{graph}.onnx"]
        except KeyError:
            raise ModelError(f"{self.folder / MANIFEST} lists no {graph}.onnx") from None

    def read(self, graph: str) -> bytes:
        path, digest = self.folder / f"{graph}.onnx", self.digest(graph)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise ModelError(f"the model {path} is damaged or from another export: its hash is not the manifest's")
        return content
