"""These tests run under tests/run-mock-gpu and tests/run-gpu, which say which kind of GPU there is."""

import os

import pytest

from collage_engine import Engine
from collage_engine.runtime.backends import GPU_BACKENDS
from collage_engine.runtime.backends.base import NotInstalledError

GPU_KIND = os.environ.get("COLLAGE_TEST_GPU")
HAS_CPU_ARITHMETIC = GPU_KIND == "mock" and os.environ.get("STAND_IN_NETWORKS") != "torch"

collect_ignore = []
if GPU_KIND is None:
    collect_ignore.append("test_gpu_pipeline.py")
if GPU_KIND != "real":
    collect_ignore.append("test_real_card.py")
if not HAS_CPU_ARITHMETIC:
    collect_ignore.append("test_mock_backends.py")


@pytest.fixture(scope="session")
def has_cpu_arithmetic():
    return HAS_CPU_ARITHMETIC


@pytest.fixture(scope="session", params=["tensorrt"] if GPU_KIND == "mock" else GPU_BACKENDS)
def gpu_engine(request):
    """A backend that is installed and does not open is a failure."""
    try:
        return Engine(backend=request.param, threads=3)
    except NotInstalledError as error:
        if GPU_KIND == "mock":
            raise
        pytest.skip(str(error))
