"""These tests need only NumPy, pytest and the extension; on a GPU, CuPy or torch too."""

import numpy as np
import pytest

from collage_engine import DeviceError, _native


class Host:
    def __init__(self, emulate_gpu=False):
        self.launch = _native.Launch(threads=2, emulate_gpu=emulate_gpu)

    def put(self, array):
        return array

    def get(self, buffer):
        return buffer


class Cupy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.stream = self.cupy.cuda.Stream()
        self.launch = _native.Launch(stream=self.stream.ptr)

    def put(self, array):
        return self.cupy.asarray(np.ascontiguousarray(array))

    def get(self, buffer):
        self.stream.synchronize()
        return buffer.get()


class Torch:
    def __init__(self):
        self.torch, self.launch = pytest.importorskip("torch"), _native.Launch()

    def put(self, array):
        return self.torch.tensor(np.ascontiguousarray(array), device="cuda")

    def get(self, buffer):
        return buffer.cpu().numpy()


@pytest.fixture(params=["cpu", "gpu-logic-on-cpu", "cuda-cupy", "cuda-torch"])
def device(request):
    if not request.param.startswith("cuda"):
        return Host(emulate_gpu=request.param != "cpu")
    try:
        _native.cuda_device_count()
    except DeviceError:
        pytest.skip("no GPU")
    return Cupy() if request.param == "cuda-cupy" else Torch()
