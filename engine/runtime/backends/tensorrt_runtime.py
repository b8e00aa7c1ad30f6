"""Runs TensorRT engines, with pycuda for buffers and the stream."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from collage_engine import _native
from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.device_array import DeviceArray
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.backends.tensorrt_build import EngineCache, import_library, logger_of
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models


class TensorRt(Backend):
    """All work goes to one stream, so a pooled buffer can be used again as soon as Python drops it."""

    def __init__(self, models: Models, library: str, cache_folder: Path | None = None) -> None:
        self.name, trt = library, import_library(library)
        try:
            import pycuda.driver as cuda
            from pycuda.tools import DeviceMemoryPool
        except ImportError as error:
            raise DeviceError(
                f"pycuda cannot be imported ({error}): pip install 'collage-engine[{library}]'"
            ) from error
        _native.cuda_device_count()
        self._cuda, self._logger, self._lock = cuda, logger_of(trt), threading.RLock()
        try:
            cuda.init()
            device = cuda.Device(0)
            # Not pycuda.autoinit, whose private context is closed to torch, to our kernels and to other threads.
            self._context = device.retain_primary_context()
        except cuda.Error as error:
            raise DeviceError(f"CUDA: {error}") from error
        with self._current():
            self._stream, self._pool, self._runtime = cuda.Stream(), DeviceMemoryPool(), trt.Runtime(self._logger)
        self.stream = self._stream.handle
        self.cache = EngineCache(
            trt, models, "{}-sm{}{}".format(device.name(), *device.compute_capability()), cache_folder
        )
        self._executors = Lazy(self._open)
        self._executors["aesthetic_head"]  # so that a GPU which this library does not serve is found now

    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        _, executor = self._executors[graph]
        with self._current():
            arrays = {name: self.upload(array) for name, array in inputs.items()}
            succeeded = all(executor.set_input_shape(name, array.shape) for name, array in arrays.items())
            if succeeded:
                arrays |= {
                    name: self.empty(tuple(executor.get_tensor_shape(name)), np.float32)
                    for name in GRAPHS[graph].outputs
                }
                succeeded = all(executor.set_tensor_address(name, array.address) for name, array in arrays.items())
            if not (succeeded and executor.execute_async_v3(self.stream)):
                raise DeviceError(f"TensorRT cannot run {graph}: {self._logger.last_error}")
        return [arrays[name] for name in GRAPHS[graph].outputs]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        with self._current():
            memory = self._pool.allocate(math.prod(shape) * np.dtype(dtype).itemsize)
        return DeviceArray(int(memory), shape, np.dtype(dtype), memory)

    def upload(self, array: Buffer) -> Buffer:
        if is_on_gpu(array):
            return DeviceArray.of(array)
        buffer = self.empty(array.shape, array.dtype)
        with self._current():  # pageable memory is staged before the call returns
            self._cuda.memcpy_htod_async(buffer.address, np.ascontiguousarray(array), self._stream)
        return buffer

    def download(self, buffer: Buffer) -> np.ndarray:
        array = np.empty(buffer.shape, buffer.dtype)
        with self._current():
            self._cuda.memcpy_dtoh_async(array, buffer.address, self._stream)
            self._stream.synchronize()
        return array

    def _open(self, graph: str) -> tuple[Any, Any]:
        """An engine, which must outlive its execution context, and that context."""
        with self._current():
            engine = self.cache.load(graph, self._runtime.deserialize_cuda_engine)
            executor = engine.create_execution_context()
        if executor is None:
            raise DeviceError(f"TensorRT cannot prepare {graph}: {self._logger.last_error}")
        return engine, executor

    @contextmanager
    def _current(self) -> Iterator[None]:
        """One thread at a time, since execution contexts are not thread-safe."""
        with self._lock:
            self._context.push()
            try:
                yield
            except self._cuda.Error as error:
                raise DeviceError(f"CUDA: {error}") from error
            finally:
                self._context.pop()
