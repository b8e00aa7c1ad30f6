"""Runs TensorRT engines, with pycuda for buffers and the stream."""

import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from collage_engine import _native
from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.device_array import DeviceArray
from collage_engine.runtime.backends.tensorrt_build import EngineCache, import_failure, import_library, logger_of
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models

if TYPE_CHECKING:
    from collage_engine.runtime.backends.pycuda_gpu import Gpu

AMPERE = (8, 0)  # as a compute capability


class TensorRt(Backend):
    def __init__(self, models: Models, library: str, cache_folder: Path | None = None) -> None:
        self.name = library
        trt = import_library(library)
        try:
            from collage_engine.runtime.backends.pycuda_gpu import shared_gpu
        except ImportError as error:
            raise import_failure("pycuda", library, error) from error
        _native.cuda_device_count()  # raises if this build has no kernels, or this machine no GPU
        self._gpu = shared_gpu()
        self.stream = self._gpu.stream.handle

        card = self._gpu.device.name()
        major, minor = self._gpu.device.compute_capability()
        # Its default engines leave out Turing, and built for Turing alone, some of our graphs fail.
        if library == "tensorrt-rtx" and (major, minor) < AMPERE:
            raise DeviceError(f"the {card} is too old for tensorrt-rtx: use tensorrt or onnxruntime-gpu")
        self.cache = EngineCache(trt, models, f"{card}-sm{major}{minor}", cache_folder)

        self._logger = logger_of(trt)
        self._lock = threading.Lock()  # an execution context serves one thread at a time
        self._executors: dict[str, Any] = {}
        self._loaded: list[Any] = []  # each must outlive those after it
        weakref.finalize(self, _unload, self._gpu, self._executors, self._loaded)
        with self._gpu.current():
            self._load(trt.Runtime(self._logger))

    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        executor = self._executors[graph]
        arrays = {name: self.upload(array) for name, array in inputs.items()}
        with self._lock, self._gpu.current():
            for name, array in arrays.items():
                self._require(executor.set_input_shape(name, array.shape), f"feed {name} of {array.shape} to {graph}")
            for name in GRAPHS[graph].outputs:
                arrays[name] = self.empty(tuple(executor.get_tensor_shape(name)), np.float32)
            for name, array in arrays.items():
                self._require(executor.set_tensor_address(name, array.address), f"bind {name} of {graph}")
            self._require(executor.execute_async_v3(self.stream), f"run {graph}")
        return [arrays[name] for name in GRAPHS[graph].outputs]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        return self._gpu.empty(shape, dtype)

    def upload(self, array: Buffer) -> Buffer:
        return DeviceArray.of(array) if is_on_gpu(array) else self._gpu.upload(array)

    def download(self, buffer: Buffer) -> np.ndarray:
        return self._gpu.download(buffer)

    def _load(self, runtime: Any) -> None:
        self._loaded.append(runtime)
        for graph in GRAPHS:
            engine = self.cache.load(graph, runtime.deserialize_cuda_engine)
            self._loaded.append(engine)
            self._executors[graph] = engine.create_execution_context()
            self._require(self._executors[graph] is not None, f"prepare {graph}")

    def _require(self, succeeded: bool, action: str) -> None:
        """TensorRT reports a failure by its return value, and the cause through its logger."""
        if not succeeded:
            raise DeviceError(f"TensorRT cannot {action}: {self._logger.last_error}")


def _unload(gpu: "Gpu", executors: dict[str, Any], loaded: list[Any]) -> None:
    """Frees a dropped backend's memory, on whichever thread dropped it."""
    with suppress(DeviceError), gpu.current():  # a forked child has no context, and nothing to free
        gpu.stream.synchronize()
        executors.clear()
        while loaded:
            loaded.pop()
        gpu.free_unused()
