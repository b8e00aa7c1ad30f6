"""The devices that run the networks, and choosing among them."""

from collections.abc import Callable

from collage_engine import _native
from collage_engine.errors import DeviceError, OptionError
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.manifest import Models

DEVICES = ("auto", "cpu", "cuda")


def _tensorrt(library: str) -> Callable[[Models], Backend]:
    def open_it(models: Models) -> Backend:
        from collage_engine.runtime.backends.tensorrt_runtime import TensorRt

        return TensorRt(models, library)

    return open_it


def _onnx_cuda(models: Models) -> Backend:
    from collage_engine.runtime.backends.onnx_cuda import OnnxCuda

    return OnnxCuda(models)


# The fastest first.
GPU_BACKENDS = {
    "tensorrt": _tensorrt("tensorrt"),
    "tensorrt-rtx": _tensorrt("tensorrt-rtx"),
    "onnxruntime-gpu": _onnx_cuda,
}
BACKENDS: dict[str, Callable[[Models], Backend]] = {**GPU_BACKENDS, OnnxCpu.name: OnnxCpu}


def open_backend(models: Models, device: str = "auto", name: str | None = None) -> Backend:
    """Only "auto", with no backend named, may settle for the CPU."""
    if device not in DEVICES:
        raise OptionError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if name is not None:
        if name not in BACKENDS:
            raise OptionError(f"backend must be one of {', '.join(BACKENDS)}, not {name!r}")
        if device not in ("auto", "cuda" if name in GPU_BACKENDS else "cpu"):
            raise OptionError(f"the {name} backend does not run on the device {device}")
        return BACKENDS[name](models)
    if device == "cpu" or (device == "auto" and not _native.HAS_CUDA):
        return OnnxCpu(models)
    reasons = []
    for candidate, open_it in GPU_BACKENDS.items():
        try:
            return open_it(models)
        except DeviceError as error:
            reasons.append(f"{candidate}: {error}")
    if device == "cuda":
        raise DeviceError("no GPU backend is usable. " + ". ".join(reasons))
    return OnnxCpu(models)
