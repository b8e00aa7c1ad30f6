"""ONNX Runtime on the CPU."""

import os
from types import ModuleType
from typing import Any

from collage_engine.errors import DeviceError
from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.manifest import Models


def onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads; its wheels report by default
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(model: bytes, provider: str = "CPUExecutionProvider") -> Any:
    runtime = onnxruntime()
    options = runtime.SessionOptions()
    # The networks are small, so threads pay across photos and not inside one. With no pool, forking is safe too.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return runtime.InferenceSession(model, options, providers=[provider], enable_fallback=False)


class OnnxCpu(Backend):
    name = "onnxruntime"

    def __init__(self, models: Models) -> None:
        self._sessions: Lazy[str, Any] = Lazy(lambda graph: open_session(models.read(graph)))

    def upload(self, array: Buffer) -> Buffer:
        if is_on_gpu(array):
            raise DeviceError("a photo is on a GPU, but the engine runs on the CPU: see `collage-engine doctor`")
        return array

    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        return self._sessions[graph].run(None, inputs)
