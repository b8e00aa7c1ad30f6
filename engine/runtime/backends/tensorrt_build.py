"""Building TensorRT engines from the ONNX models, and their cache. One path serves tensorrt and tensorrt-rtx."""

import functools
import hashlib
import importlib
import logging
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from collage_engine.errors import DeviceError, SaveError
from collage_engine.runtime.backends.base import NotInstalledError
from collage_engine.runtime.files import write_atomically
from collage_engine.runtime.graphs import GRAPHS, SIZES
from collage_engine.runtime.manifest import Models

log = logging.getLogger(__name__)

LIBRARIES = ("tensorrt", "tensorrt-rtx")
CACHE_VARIABLE = "COLLAGE_ENGINE_CACHE"


def import_failure(package: str, extra: str, error: Exception) -> DeviceError:
    kind = NotInstalledError if isinstance(error, ModuleNotFoundError) else DeviceError
    return kind(f"{package} cannot be imported ({error}): pip install 'collage-engine[{extra}]'")


def import_library(library: str) -> Any:
    try:
        return importlib.import_module(library.replace("-", "_"))
    except (ImportError, OSError) as error:
        raise import_failure(library, library, error) from error


@functools.cache
def logger_of(trt: Any) -> Any:
    """TensorRT wants one logger for the life of the process."""

    class Forwarder(trt.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.last_error = ""

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.ERROR):
                self.last_error = message
            log.debug("TensorRT: %s", message)

    return Forwarder()


def build_engine(trt: Any, graph: str, model: bytes) -> bytes:
    """The network is strongly typed: its precision is the ONNX graph's."""
    logger = logger_of(trt)
    try:
        builder = trt.Builder(logger)
    except TypeError as error:  # how the bindings report a null builder
        raise DeviceError(f"TensorRT cannot start: {logger.last_error}") from error
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(model):
        raise DeviceError(f"TensorRT cannot parse {graph}: {parser.get_error(0)}")
    profile = builder.create_optimization_profile()
    for name, (shape, _) in GRAPHS[graph].inputs.items():
        ranges = [SIZES[size] if isinstance(size, str) else (size, size, size) for size in shape]
        least, usual, most = zip(*ranges, strict=True)
        profile.set_shape(name, least, usual, most)
    config = builder.create_builder_config()
    has_profile = config.add_optimization_profile(profile) >= 0
    engine = builder.build_serialized_network(network, config) if has_profile else None
    if engine is None:
        raise DeviceError(f"TensorRT cannot build {graph}: {logger.last_error}")
    return bytes(engine)


class EngineCache:
    """Engines by model hash, precision, library version, GPU and platform. Each file's own hash lies beside it."""

    def __init__(self, trt: Any, models: Models, gpu: str, folder: Path | None = None) -> None:
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "collage-engine"
        self.folder = folder or Path(os.environ.get(CACHE_VARIABLE) or user_cache)
        self._trt = trt
        self._models = models
        gpu = "any" if trt.__name__ == "tensorrt_rtx" else gpu  # its engines are finished on the GPU that loads them
        self._key = "-".join(
            [models.manifest.precision, trt.__name__, trt.__version__, gpu, platform.system(), platform.machine()]
        )

    def path(self, graph: str) -> Path:
        return self.folder / re.sub(r"[^\w.-]+", "_", f"{graph}-{self._models.digest(graph)[:16]}-{self._key}.engine")

    def build(self, graph: str) -> bytes:
        log.info("building the TensorRT engine of %s", graph)
        return build_engine(self._trt, graph, self._models.read(graph))

    def store(self, graph: str, engine: bytes) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SaveError(f"cannot write {self.folder}: {error.strerror}") from error
        write_atomically(self.path(graph), engine)
        write_atomically(self.path(graph).with_suffix(".sha256"), hashlib.sha256(engine).hexdigest().encode())

    def read(self, graph: str) -> bytes | None:
        """The stored engine, if it is whole. TensorRT trusts what it deserializes, so damage must not reach it."""
        path = self.path(graph)
        try:
            engine = path.read_bytes()
            checksum = path.with_suffix(".sha256").read_bytes()
        except OSError:
            return None
        return engine if hashlib.sha256(engine).hexdigest().encode() == checksum else None

    def load[Loaded](self, graph: str, deserialize: Callable[[bytes], Loaded | None]) -> Loaded:
        """Builds the engine if it is missing, damaged, or refused as stale."""
        if (stored := self.read(graph)) and (loaded := deserialize(stored)) is not None:
            return loaded
        engine = self.build(graph)
        try:
            self.store(graph, engine)
        except SaveError as error:
            log.warning("the engine will be built again next time: %s", error)
        if (loaded := deserialize(engine)) is None:
            raise DeviceError(
                f"TensorRT cannot load the engine of {graph} on this GPU: {logger_of(self._trt).last_error}"
            )
        return loaded
