"""Builds TensorRT engines ahead of time. Needs no torch."""

import importlib.util
import logging
from pathlib import Path

from collage_engine.errors import DeviceError
from collage_engine.export.parity import Report
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.backends.proof import prove
from collage_engine.runtime.backends.tensorrt_build import LIBRARIES, EngineCache, import_library
from collage_engine.runtime.backends.tensorrt_runtime import TensorRt
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models

log = logging.getLogger(__name__)


def export_tensorrt(models: Models, out: Path, library: str | None = None) -> list[Report]:
    """`out` becomes an engine cache. Parity against ONNX Runtime is checked where the engines can run."""
    installed = [name for name in LIBRARIES if importlib.util.find_spec(name.replace("-", "_"))]
    library = library or [*installed, LIBRARIES[-1]][0]
    trt = import_library(library)
    try:
        backend = TensorRt(models, library, out)
    except DeviceError as error:
        if library != "tensorrt-rtx":  # which alone builds without a GPU
            raise
        log.info("the engines cannot run here, so their parity is not checked: %s", error)
        cache = EngineCache(trt, models, "any", out)
        differences = {}
    else:
        cache = backend.cache
        differences = prove(backend, OnnxCpu(models))

    reports = []
    for graph in GRAPHS:
        engine = cache.read(graph) or cache.build(graph)
        cache.store(graph, engine)
        reports.append(Report(cache.path(graph).name, len(engine), differences.get(graph)))
    return reports
