"""A folder of exported models, and the manifest that vouches for them."""

import hashlib
import json
import logging
import warnings
from pathlib import Path

import msgspec

from collage_engine.errors import ModelError
from collage_engine.runtime.graphs import GRAPHS

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SHIPPED_MODELS = Path(__file__).parents[1] / "models"

# The graphs of format 1 that still have a meaning. Its policy has none, since the actions and features have changed.
KEPT_FROM_VERSION_1 = ("subject", "quality", "aesthetic_trunk", "aesthetic_head")
RESHAPED_SINCE_VERSION_1 = ("subject", "quality")  # those of them whose inputs or outputs have changed
VERSION_1_MAPS = 4  # its subject network gives only the first four of `MAPS`


class Calibration(msgspec.Struct, frozen=True):
    """Of the aesthetic network's window scores on starting layouts."""

    threshold: float  # their median: a window above it is a proposal
    spread: float  # their standard deviation


class Network(msgspec.Struct, frozen=True, omit_defaults=True):
    weights: str  # the SHA-256 of its checkpoint's tensors
    trained_against: dict[str, str]  # the same for the networks whose outputs it learned from
    environment: str | None = None  # of the policy: a hash of the features and the objective that it was trained with
    version: int | None = None  # the format of its checkpoint, if that is an older one

    def has_graph(self, graph: str) -> bool:
        """Whether these weights give that graph of their network. If not, the shipped graph is used."""
        return self.version != 1 or graph in KEPT_FROM_VERSION_1


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    precision: str
    files: dict[str, str]  # name -> SHA-256
    networks: dict[str, Network]
    calibration: Calibration | None

    @property
    def has_older_networks(self) -> bool:
        return any(network.version is not None for network in self.networks.values())

    def mismatches(self, folder: Path) -> list[str]:
        return [
            f"the {name} network for {folder} was trained against another {other} network"
            for name, network in self.networks.items()
            for other, weights in network.trained_against.items()
            if other not in self.networks or self.networks[other].weights != weights
        ]

    def check(self, folder: Path) -> None:
        """Refuses networks that do not belong together. Older ones are always mixed with others, so they pass."""
        if not self.has_older_networks and (mismatches := self.mismatches(folder)):
            raise ModelError(mismatches[0])


def read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path} has format {content['format_version']}: upgrade collage-engine to read it")
        if content["format_version"] == 1:
            content["networks"] = {name: network | {"version": 1} for name, network in content["networks"].items()}
        return msgspec.convert(content, Manifest)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"cannot read the model manifest {path}: {error}") from error


class Models:
    """The graphs of a folder. What its older networks cannot give comes from the shipped models."""

    def __init__(self, folder: Path = SHIPPED_MODELS) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder / MANIFEST)
        self.manifest.check(folder)
        self._borrowed: dict[str, Models] = {}  # by graph
        # For these `read` gives the shipped graph, and `backends/older_networks.py` runs the folder's own.
        self.older_graphs: list[str] = []
        if self.manifest.has_older_networks:
            self._borrow_from(Models())

    @property
    def calibration(self) -> Calibration:
        if self.manifest.calibration is None:
            raise ModelError(f"{self.folder} has no aesthetic network")
        return self.manifest.calibration

    def digest(self, graph: str) -> str:
        return self._borrowed.get(graph, self)._own_digest(graph)

    def read(self, graph: str) -> bytes:
        return self._borrowed.get(graph, self).read_own(graph)

    def read_own(self, graph: str) -> bytes:
        """The folder's own file, even where a shipped one stands in for it."""
        path = self.folder / f"{graph}.onnx"
        digest = self._own_digest(graph)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise ModelError(f"the model {path} is damaged or from another export: its hash is not the manifest's")
        return content

    def _own_digest(self, graph: str) -> str:
        try:
            return self.manifest.files[f"{graph}.onnx"]
        except KeyError:
            raise ModelError(f"{self.folder / MANIFEST} lists no {graph}.onnx") from None

    def _borrow_from(self, shipped: "Models") -> None:
        networks = self.manifest.networks
        older = {name: network for name, network in networks.items() if network.version == 1}
        taken = [
            name
            for name, graph in GRAPHS.items()
            if graph.network in older and not older[graph.network].has_graph(name)
        ]
        self.older_graphs = [name for name in RESHAPED_SINCE_VERSION_1 if name in older]
        self._borrowed = dict.fromkeys(taken + self.older_graphs, shipped)
        if "subject" in older:
            taken.append("the person and text maps")
        if "policy" in older:
            networks["policy"] = shipped.manifest.networks["policy"]

        if taken:
            log.warning("%s has networks of format 1. The shipped models give: %s", self.folder, ", ".join(taken))
        if mismatches := self.manifest.mismatches(self.folder):
            warnings.warn(f"{mismatches[0]}, so collages may be worse until it is trained again", stacklevel=4)
