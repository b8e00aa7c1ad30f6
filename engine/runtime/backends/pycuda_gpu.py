"""The GPU as pycuda sees it: its context, one stream, and a pool of memory."""

import ctypes
import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pycuda.driver as cuda
from numpy.typing import DTypeLike
from pycuda.tools import DeviceMemoryPool

from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import as_device_error
from collage_engine.runtime.backends.device_array import GPU, DeviceArray

KEPT_BYTES = 128 << 20  # of dropped buffers, for the next call to use again


class Gpu:
    """All work goes to one stream, so a buffer can be used again as soon as Python drops it.

    Any thread may call it: each has its own stack of contexts, and the GIL guards the pool.
    """

    def __init__(self) -> None:
        with as_device_error("CUDA"):
            cuda.init()
            self.device = cuda.Device(GPU)
            # Not pycuda.autoinit, whose private context is closed to torch, to our kernels and to other threads.
            self._context = self.device.retain_primary_context()
        # pycuda's destructor would detach the primary context, which the whole process shares.
        _keep_for_ever(self._context)
        with self.current():
            self.stream = cuda.Stream()
            self._pool = DeviceMemoryPool()
        _keep_for_ever(self)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Nearly every call into pycuda or TensorRT needs the context to be current on its thread."""
        with as_device_error("CUDA"):
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        with self.current():
            block = self._pool.allocate(max(size, 1))
        return DeviceArray(int(block), shape, np.dtype(dtype), _Lease(self, block))

    def upload(self, array: np.ndarray) -> DeviceArray:
        buffer = self.empty(array.shape, array.dtype)
        with self.current():
            # The array may be dropped at once: pageable memory is staged before the call returns.
            cuda.memcpy_htod_async(buffer.address, np.ascontiguousarray(array), self.stream)
        return buffer

    def download(self, buffer: DeviceArray) -> np.ndarray:
        array = np.empty(buffer.shape, buffer.dtype)
        with self.current():
            cuda.memcpy_dtoh_async(array, buffer.address, self.stream)
            self.stream.synchronize()
        return array

    def give_back(self, block: Any) -> None:
        """A block that goes back to the pool with no context current aborts the process."""
        try:
            with self.current():
                block.free()
                # The pool keeps blocks of every size that it has seen, and outputs come in any size.
                in_use = self._pool.active_bytes
                if self._pool.managed_bytes - in_use > max(KEPT_BYTES, in_use):
                    self._pool.free_held()
        except DeviceError:  # the context is lost, as it is in a forked child
            _keep_for_ever(block)

    def free_unused(self) -> None:
        with self.current():
            self._pool.free_held()


@functools.cache
def shared_gpu() -> Gpu:
    """One serves every engine in the process."""
    return Gpu()


class _Lease:
    """Owns a block for all the views of one buffer."""

    def __init__(self, gpu: Gpu, block: Any) -> None:
        self._gpu = gpu
        self._block = block

    # Not weakref.finalize, which stops running when the interpreter begins to exit, while buffers may still be in use.
    def __del__(self) -> None:
        self._gpu.give_back(self._block)


def _keep_for_ever(thing: object) -> None:
    """Its destructor never runs, not even at exit. The driver frees what it held when the process ends."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
