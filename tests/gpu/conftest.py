"""These tests run under tests/run-mock-gpu and tests/run-gpu, which say which kind of GPU there is."""

import os

import pytest

from collage_engine import Engine
from collage_engine.runtime.backends import GPU_BACKENDS
from collage_engine.runtime.backends.base import NotInstalledError

GPU_KIND = os.environ.get("COLLAGE_TEST_GPU")

collect_ignore_glob = {"mock": ["test_real_*.py"], "real": ["test_mock_*.py"], None: ["test_*.py"]}[GPU_KIND]


@pytest.fixture(scope="session")
def is_mock():
    return GPU_KIND == "mock"


@pytest.fixture(scope="session", params=["tensorrt"] if GPU_KIND == "mock" else GPU_BACKENDS)
def gpu_engine(request, is_mock):
    """A backend that is installed and does not open is a failure."""
    try:
        return Engine(backend=request.param, threads=3)
    except NotInstalledError as error:
        if is_mock:
            raise
        pytest.skip(str(error))
