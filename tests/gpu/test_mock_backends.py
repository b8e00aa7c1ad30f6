"""Memory, lifetimes and failures, which the stand-in driver lets us watch and cause."""

import gc
import json
import logging
import os
import sys
import threading

import mock_device
import numpy as np
import pytest
import tensorrt
from helpers import PHOTOS, ROOT, difference, run_python, sample

from collage_engine import DeviceError, Engine, _native
from collage_engine.cli import doctor
from collage_engine.runtime.backends import GPU_BACKENDS, onnx_cuda, tensorrt_build
from collage_engine.runtime.backends.onnx_cpu import onnxruntime
from collage_engine.runtime.backends.pycuda_gpu import KEPT_BYTES, shared_gpu
from collage_engine.runtime.graphs import GRAPHS

live_bytes = mock_device.variable("live_bytes")


@pytest.fixture(scope="module")
def photos():
    return [np.asarray(sample(name, (160, 120))) for name in ("cat", "coffee", "rocket")]


@pytest.fixture(autouse=True)
def no_real_tensorrt_rtx(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)


@pytest.fixture
def set_driver():
    """Sets a variable of the driver for one test."""
    before = {}

    def set_variable(name, value):
        before.setdefault(name, mock_device.variable(name).value)
        mock_device.variable(name).value = value

    yield set_variable
    for name, value in before.items():
        mock_device.variable(name).value = value


def test_outputs_of_many_sizes_leave_little_memory_held(gpu_engine, photos):
    layout = gpu_engine.generate(photos, size=100, style="tiles").layout
    before = live_bytes.value
    sizes = range(1000, 3400, 80)
    assert sum(3 * size * size * 3 // 4 for size in sizes) > 2 * KEPT_BYTES
    for size in sizes:
        gpu_engine.render(layout, photos, size=size)
        assert live_bytes.value - before <= KEPT_BYTES


def test_an_engine_dropped_on_another_thread_frees_its_memory_and_keeps_the_context(gpu_engine, photos):
    expected = gpu_engine.generate(photos, size=100).image
    gc.collect()
    shared_gpu().free_unused()
    before = live_bytes.value

    held = [Engine(backend="tensorrt")]
    held.append(held[0].generate(held[0].load(photos), size=100))
    assert live_bytes.value > before
    dropper = threading.Thread(target=lambda: (held.clear(), gc.collect()))
    dropper.start()
    dropper.join()

    assert live_bytes.value - before < 100_000  # a few miniatures may go back to the pool after it was emptied
    assert mock_device.variable("context_releases").value == 0
    np.testing.assert_array_equal(gpu_engine.generate(photos, size=100).image, expected)


def test_a_process_that_holds_buffers_forks_and_exits_in_silence():
    code = """
import atexit, os, sys
atexit.register(lambda: kept.clear())
from collage_engine import Engine
engine = Engine(backend="tensorrt")
album = engine.load(sys.argv[1:])
kept = [engine.load(sys.argv[1:]), engine.generate(album, size=100)]
if os.fork() == 0:
    sys.exit()
assert os.wait()[1] == 0
"""
    assert run_python(code, *PHOTOS[:2]).stderr == ""


def test_a_full_gpu_fails_one_album_and_not_the_batch(gpu_engine, photos, set_driver):
    shared_gpu().free_unused()
    set_driver("memory_limit", live_bytes.value + (20 << 20))
    too_large = [np.zeros((3000, 3000, 3), np.uint8)]
    failure, collage = gpu_engine.generate_many([too_large, photos], size=2000, steps=0, return_errors=True)
    assert isinstance(failure, DeviceError) and "out of memory" in str(failure)
    assert len(collage.placements) == len(photos)


def test_a_device_photo_is_read_only_after_it_is_written(engine, gpu_engine, photos):
    on_device = [ForeignArray(np.zeros_like(photo)) for photo in photos]
    mock_device.queued_work.append(lambda: list(map(np.copyto, mock_device.on_host(on_device), photos)))
    [collage] = gpu_engine.generate_many([on_device], size=200)
    np.testing.assert_array_equal(collage.image, engine.generate(photos, size=200).image)


def test_a_photo_on_a_second_gpu_is_refused(gpu_engine, photos, monkeypatch):
    monkeypatch.setattr(_native, "cuda_device_of", lambda address: 1)
    with pytest.raises(DeviceError, match="on GPU 1, but the engine runs on GPU 0"):
        gpu_engine.generate([ForeignArray(photos[0])])


class ForeignArray:
    """Another library's array on the GPU."""

    def __init__(self, array):
        self._buffer = shared_gpu().upload(array)
        self.shape = array.shape
        self.__cuda_array_interface__ = self._buffer.__cuda_array_interface__


def test_auto_takes_a_backend_that_proves_itself():
    assert Engine().backend == "tensorrt"


def spoil(monkeypatch, graph, fault):
    run = tensorrt.ExecutionContext._run_in_onnxruntime

    def spoilt(context, inputs, outputs):
        run(context, inputs, outputs)
        if context.graph == graph:
            fault(mock_device.on_host(outputs[-1]))

    monkeypatch.setattr(tensorrt.ExecutionContext, "_run_in_onnxruntime", spoilt)


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_named_backend_with_one_wrong_graph_is_refused(monkeypatch, graph):
    spoil(monkeypatch, graph, lambda output: np.add(output, 1 + np.abs(output).max(), out=output))
    with pytest.raises(DeviceError, match=f"{graph} differs from the CPU's"):
        Engine(backend="tensorrt")


@pytest.mark.parametrize(
    "fault, words", [(lambda output: output.fill(np.nan), "by nan"), (lambda output: 1 / 0, "division by zero")]
)
def test_auto_says_why_it_passes_over_a_faulty_backend(monkeypatch, caplog, fault, words):
    spoil(monkeypatch, "subject", fault)
    with caplog.at_level(logging.WARNING, "collage_engine"):
        assert Engine().backend == "onnxruntime"
    [message] = caplog.messages  # and nothing of the backends that are not installed
    assert "not using the tensorrt backend" in message and words in message


def test_kernels_that_draw_nothing_are_refused(monkeypatch):
    rasterize = _native.rasterize

    def blank_on_device(photos, cards, views, pixels, **options):
        rasterize(photos, cards, views, pixels, **options)
        if not isinstance(pixels, np.ndarray):
            mock_device.on_host(pixels).fill(0)

    monkeypatch.setattr(_native, "rasterize", blank_on_device)
    with pytest.raises(DeviceError, match="kernels' pixels differ"):
        Engine(backend="tensorrt")


def test_tensorrt_rtx_refuses_turing_before_it_builds_anything(monkeypatch, set_driver):
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", tensorrt)
    assert Engine(backend="tensorrt-rtx").backend == "tensorrt-rtx"
    set_driver("compute_capability", 75)
    monkeypatch.setattr(tensorrt_build, "build_engine", lambda *_: pytest.fail("it built an engine"))
    with pytest.raises(DeviceError, match="too old for tensorrt-rtx"):
        Engine(backend="tensorrt-rtx")


def test_exported_engines_are_checked_and_then_serve(command, tmp_path, monkeypatch):
    table = command("export", "tensorrt", "--library", "tensorrt", "-o", tmp_path).stdout
    assert table.count("0.0e+00") == len(GRAPHS)
    monkeypatch.setenv("COLLAGE_ENGINE_CACHE", str(tmp_path))
    monkeypatch.setattr(tensorrt_build, "build_engine", lambda *_: pytest.fail("it built an engine"))
    assert Engine(backend="tensorrt").backend == "tensorrt"


def test_doctor_finds_the_backend_in_a_child(command, monkeypatch):
    monkeypatch.setattr(doctor, "BACKENDS", ["tensorrt"])
    assert json.loads(command("doctor", "--json").stdout)["tensorrt"] == {"ok": True, "detail": "made a collage"}


def test_the_benchmark_runs_with_torch_behind_the_engines():
    """As tests/run-gpu runs it on a card that has no TensorRT."""
    code = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    words = ["--only", "collages", "--backend", "tensorrt", "--rounds", "1", "--batch", "2"]
    environment = {**os.environ, "STAND_IN_NETWORKS": "torch"}
    table = run_python(code, ROOT / "benchmarks/gpu.py", *words, env=environment).stdout
    assert "| tensorrt | host | 1 |" in table and "| tensorrt | host | 2 |" in table


class TestOnnxRuntimeGpu:
    """Our layer on ONNX Runtime's real OrtValues and I/O binding, with its CPU provider in the place of CUDA's."""

    @pytest.fixture(autouse=True)
    def cpu_provider(self, monkeypatch):
        monkeypatch.setattr(onnx_cuda, "PROVIDER", "CPUExecutionProvider")
        monkeypatch.setattr(onnx_cuda, "DEVICE_TYPE", "cpu")
        monkeypatch.setattr(mock_device, "is_allocated", lambda address, size: True)  # the memory is not the driver's

    def test_it_makes_the_cpus_collage(self, engine, photos):
        collage = Engine(backend="onnxruntime-gpu").generate(photos, size=200)
        assert collage.backend == "onnxruntime-gpu"
        assert difference(collage.image, engine.generate(photos, size=200).image) == 0

    def test_it_loads_the_libraries_before_the_provider_and_prints_nothing(self, monkeypatch, capsys, caplog):
        monkeypatch.setattr(onnxruntime(), "preload_dlls", lambda: print("Failed to load libcublas"))
        monkeypatch.setattr(onnx_cuda, "open_session", lambda *_: 1 / 0)
        with pytest.raises(DeviceError, match="cannot start its CUDA provider"):
            Engine(backend="onnxruntime-gpu")
        assert "libcublas" in caplog.text and not capsys.readouterr().out

    @staticmethod
    def fail_from_now_on(monkeypatch):
        def fail(*_):
            raise onnxruntime().capi.onnxruntime_pybind11_state.EPFail("cuDNN is missing")

        monkeypatch.setattr(onnxruntime().InferenceSession, "run_with_iobinding", fail)

    def test_a_provider_that_starts_but_cannot_run_is_refused(self, monkeypatch):
        self.fail_from_now_on(monkeypatch)
        monkeypatch.delitem(GPU_BACKENDS, "tensorrt")
        with pytest.raises(DeviceError, match="cuDNN is missing"):
            Engine(device="cuda")

    def test_its_errors_are_ours(self, monkeypatch, photos):
        gpu_engine = Engine(backend="onnxruntime-gpu")
        self.fail_from_now_on(monkeypatch)
        results = list(gpu_engine.generate_many([photos, photos], return_errors=True))
        assert [type(result) for result in results] == [DeviceError, DeviceError]
