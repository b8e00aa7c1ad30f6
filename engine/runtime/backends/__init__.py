"""The devices that run the networks, and choosing among them."""

import logging
from collections.abc import Callable
from functools import partial

from collage_engine import _native
from collage_engine.errors import DeviceError, OptionError
from collage_engine.runtime.backends.base import Backend, NotInstalledError, as_device_error
from collage_engine.runtime.backends.older_networks import add_older_networks
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.manifest import Models

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")


def _tensorrt(models: Models, library: str) -> Backend:
    from collage_engine.runtime.backends.tensorrt_runtime import TensorRt

    return TensorRt(models, library)


def _onnx_cuda(models: Models) -> Backend:
    from collage_engine.runtime.backends.onnx_cuda import OnnxCuda

    return OnnxCuda(models)


# In the order of preference.
GPU_BACKENDS: dict[str, Callable[[Models], Backend]] = {
    "tensorrt": partial(_tensorrt, library="tensorrt"),
    "tensorrt-rtx": partial(_tensorrt, library="tensorrt-rtx"),
    "onnxruntime-gpu": _onnx_cuda,
}
BACKENDS: dict[str, Callable[[Models], Backend]] = {**GPU_BACKENDS, OnnxCpu.name: OnnxCpu}


def open_backend(models: Models, device: str = "auto", name: str | None = None) -> Backend:
    """Only "auto", with no backend named, may settle for the CPU."""
    backend = _choose_backend(models, device, name)
    if models.older_graphs:
        add_older_networks(backend, models)
    return backend


def _choose_backend(models: Models, device: str, name: str | None) -> Backend:
    if device not in DEVICES:
        raise OptionError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if name is not None:
        if name not in BACKENDS:
            raise OptionError(f"backend must be one of {', '.join(BACKENDS)}, not {name!r}")
        if device not in ("auto", "cuda" if name in GPU_BACKENDS else "cpu"):
            raise OptionError(f"the {name} backend does not run on the device {device}")
        return _open_proven(name, models) if name in GPU_BACKENDS else BACKENDS[name](models)
    if device == "cpu" or (device == "auto" and not _native.HAS_CUDA):
        return OnnxCpu(models)

    reasons = []
    for candidate in GPU_BACKENDS:
        try:
            return _open_proven(candidate, models)
        except DeviceError as error:
            # Someone who installed a backend expects it to run, and should hear why it does not.
            level = logging.DEBUG if isinstance(error, NotInstalledError) else logging.WARNING
            log.log(level, "not using the %s backend: %s", candidate, str(error))
            reasons.append(f"{candidate}: {error}")
    if device == "cuda":
        raise DeviceError("no GPU backend is usable. " + ". ".join(reasons))
    return OnnxCpu(models)


def _open_proven(name: str, models: Models) -> Backend:
    """A GPU backend that has given the CPU's results on this machine."""
    with as_device_error(f"{name} cannot start"):
        backend = GPU_BACKENDS[name](models)

        from collage_engine.runtime.backends.proof import prove

        prove(backend, OnnxCpu(models))
    return backend
