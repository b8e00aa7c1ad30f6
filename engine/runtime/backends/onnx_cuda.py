"""ONNX Runtime on a GPU, with I/O binding so that pictures and features stay there."""

import io
import logging
import math
import weakref
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from collage_engine import _native
from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import Backend, Buffer, NotInstalledError, as_device_error, is_on_gpu
from collage_engine.runtime.backends.device_array import GPU, DeviceArray
from collage_engine.runtime.backends.onnx_cpu import onnxruntime, open_session
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models

log = logging.getLogger(__name__)

PROVIDER = "CUDAExecutionProvider"
DEVICE_TYPE = "cuda"
SWAP = "pip uninstall onnxruntime onnxruntime-gpu, then pip install 'onnxruntime-gpu[cuda,cudnn]>=1.32'"

# The agent's buffers are small, come in a few shapes, and are used again. Outputs come in any, and are not kept.
LARGEST_SPARE = 1 << 20  # elements
SPARE_SHAPES = 64
SPARES_A_SHAPE = 16


@dataclass(eq=False)
class Lease:
    """Shared by all views of one OrtValue."""

    value: Any


class OnnxCuda(Backend):
    """The kernels run on CUDA's default stream. ONNX Runtime has its own, so each run is fenced on both sides."""

    name = "onnxruntime-gpu"

    def __init__(self, models: Models) -> None:
        self._runtime = onnxruntime()
        if PROVIDER not in self._runtime.get_available_providers():
            raise NotInstalledError(f"this ONNX Runtime is the CPU's: {SWAP}")
        _native.cuda_device_count()  # raises if this build has no kernels, or this machine no GPU
        # The provider does not find pip's CUDA and cuDNN by itself. What it cannot load, this prints.
        with redirect_stdout(io.StringIO()) as complaints:
            self._runtime.preload_dlls()
        if complaints.getvalue():
            log.warning("ONNX Runtime: %s", complaints.getvalue().strip())
        self._sessions = {graph: _open_on_gpu(models.read(graph)) for graph in GRAPHS}
        self._spares: dict[tuple[Any, ...], list[Any]] = {}

    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        session = self._sessions[graph]
        with as_device_error(f"ONNX Runtime cannot run {graph}"):
            binding = session.io_binding()
            for name, array in inputs.items():
                if isinstance(array, DeviceArray):
                    binding.bind_input(name, DEVICE_TYPE, GPU, array.dtype.type, array.shape, array.address)
                else:
                    binding.bind_cpu_input(name, np.ascontiguousarray(array))
            for name in GRAPHS[graph].outputs:
                binding.bind_output(name, DEVICE_TYPE, GPU)
            binding.synchronize_inputs()
            session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            return [_view(value, np.float32) for value in binding.get_outputs()]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        kind = np.dtype(dtype).type
        if math.prod(shape) <= LARGEST_SPARE and len(self._spares) < SPARE_SHAPES:
            self._spares.setdefault((shape, kind), [])
        spares = self._spares.get((shape, kind), [])
        try:
            value = spares.pop()
        except IndexError:
            with as_device_error("ONNX Runtime cannot allocate"):
                value = self._runtime.OrtValue.ortvalue_from_shape_and_type(shape, kind, DEVICE_TYPE, GPU)
        buffer = _view(value, dtype)
        weakref.finalize(buffer.owner, _keep_spare, spares, value)
        return buffer

    def upload(self, array: Buffer) -> Buffer:
        if is_on_gpu(array):
            return DeviceArray.of(array)
        with as_device_error("ONNX Runtime cannot copy to the GPU"):
            value = self._runtime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(array), DEVICE_TYPE, GPU)
        return _view(value, array.dtype)

    def download(self, buffer: Buffer) -> np.ndarray:
        value = buffer.owner.value
        with as_device_error("ONNX Runtime cannot copy from the GPU"):
            whole = value.numpy().ravel()
        # The buffer may be one row of its OrtValue.
        start = (buffer.address - value.data_ptr()) // buffer.dtype.itemsize
        return whole[start : start + math.prod(buffer.shape)].reshape(buffer.shape).copy()


def _open_on_gpu(model: bytes) -> Any:
    with as_device_error("ONNX Runtime cannot start its CUDA provider"):
        session = open_session(model, PROVIDER)
    if PROVIDER not in session.get_providers():  # it falls back to the CPU without raising
        raise DeviceError(f"ONNX Runtime cannot load its CUDA provider: {SWAP}")
    return session


def _view(value: Any, dtype: DTypeLike) -> DeviceArray:
    return DeviceArray(value.data_ptr(), tuple(value.shape()), np.dtype(dtype), Lease(value))


def _keep_spare(spares: list[Any], value: Any) -> None:
    if len(spares) < SPARES_A_SHAPE:
        spares.append(value)
