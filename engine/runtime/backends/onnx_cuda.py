"""ONNX Runtime on a GPU, with I/O binding so that pictures and features stay there."""

import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from collage_engine import _native
from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.device_array import DeviceArray
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.backends.onnx_cpu import onnxruntime, open_session
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models

PROVIDER = "CUDAExecutionProvider"
SWAP = "pip uninstall onnxruntime onnxruntime-gpu, then pip install onnxruntime-gpu"
LARGEST_SPARE, SPARE_SHAPES = 1 << 20, 64


@dataclass(eq=False)
class Lease:
    """Shared by all views of one OrtValue."""

    value: Any


class OnnxCuda(Backend):
    """The kernels run on CUDA's default stream. ONNX Runtime has its own, so each run is fenced on both sides."""

    name = "onnxruntime-gpu"

    def __init__(self, models: Models) -> None:
        self._runtime, self._models = onnxruntime(), models
        if PROVIDER not in self._runtime.get_available_providers():
            raise DeviceError(f"this ONNX Runtime is the CPU's: {SWAP}")
        _native.cuda_device_count()
        self._sessions = Lazy(self._open)
        self._sessions["aesthetic_head"]  # so that a provider that cannot start is found now
        self._spare: dict[tuple[Any, ...], list[Any]] = {}

    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        session = self._sessions[graph]
        binding = session.io_binding()
        for name, array in inputs.items():
            if isinstance(array, DeviceArray):
                binding.bind_input(name, "cuda", 0, array.dtype.type, array.shape, array.address)
            else:
                binding.bind_cpu_input(name, np.ascontiguousarray(array))
        for name in GRAPHS[graph].outputs:
            binding.bind_output(name, "cuda")
        binding.synchronize_inputs()
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return [_view(value, np.float32) for value in binding.get_outputs()]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        kind = np.dtype(dtype).type
        # The steps' buffers come in a few shapes and are used again. Outputs come in any, and are not kept.
        is_small = math.prod(shape) <= LARGEST_SPARE and len(self._spare) < SPARE_SHAPES
        spare = self._spare.setdefault((shape, kind), []) if is_small else self._spare.get((shape, kind), [])
        try:
            value = spare.pop()
        except IndexError:
            value = self._runtime.OrtValue.ortvalue_from_shape_and_type(shape, kind, "cuda", 0)
        lease = Lease(value)
        weakref.finalize(lease, spare.append, value)
        return DeviceArray(value.data_ptr(), shape, np.dtype(dtype), lease)

    def upload(self, array: Buffer) -> Buffer:
        if is_on_gpu(array):
            return DeviceArray.of(array)
        return _view(self._runtime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(array), "cuda", 0), array.dtype)

    def download(self, buffer: Buffer) -> np.ndarray:
        return np.array(buffer.owner.value.numpy()).reshape(buffer.shape)

    def _open(self, graph: str) -> Any:
        try:
            session = open_session(self._models.read(graph), PROVIDER)
        except RuntimeError as error:
            raise DeviceError(f"ONNX Runtime cannot start its CUDA provider: {error}") from error
        if PROVIDER not in session.get_providers():  # it falls back to the CPU without raising
            raise DeviceError("ONNX Runtime cannot start its CUDA provider: pip install 'onnxruntime-gpu[cuda,cudnn]'")
        return session


def _view(value: Any, dtype: DTypeLike) -> DeviceArray:
    return DeviceArray(value.data_ptr(), tuple(value.shape()), np.dtype(dtype), Lease(value))
