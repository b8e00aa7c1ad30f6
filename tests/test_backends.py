import json
import shutil
import sys
import tomllib

import numpy as np
import pytest
from helpers import PHOTOS, ROOT, run_python

from collage_engine import DeviceError, Engine, ModelError, OptionError
from collage_engine.cli import doctor
from collage_engine.runtime.backends import GPU_BACKENDS, open_backend, tensorrt_build
from collage_engine.runtime.backends.device_array import DeviceArray
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models


def usable(name):
    try:
        return open_backend(Models(), name=name)
    except DeviceError:
        return None


def test_a_gpu_that_was_asked_for_never_becomes_the_cpu():
    if any(map(usable, GPU_BACKENDS)):
        pytest.skip("there is a GPU")
    assert Engine().backend == "onnxruntime"
    for arguments in ({"device": "cuda"}, *({"backend": name} for name in GPU_BACKENDS)):
        with pytest.raises(DeviceError, match=r"pip install|CUDA"):
            Engine(**arguments)
    with pytest.raises(OptionError):
        Engine(device="cpu", backend="tensorrt")


def test_a_device_array_is_viewed_like_a_numpy_one():
    host = np.zeros((2, 6, 4), np.float32)
    view = DeviceArray(host.ctypes.data, host.shape, host.dtype, host).reshape((-1, 3, 4))[3][None]
    assert (view.address, view.shape) == (host.reshape(-1, 3, 4)[3].ctypes.data, (1, 3, 4))


def test_damaged_or_mismatched_models_are_refused_by_name(tmp_path):
    folder = shutil.copytree(SHIPPED_MODELS, tmp_path / "models")
    assert Engine("cpu", models=folder).generate(PHOTOS[:2], size=50).image.shape == (38, 50, 3)
    (folder / "policy.onnx").write_bytes((folder / "quality.onnx").read_bytes())
    with pytest.raises(ModelError, match=r"policy\.onnx is damaged"):
        Engine("cpu", models=folder).warm_up()
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["networks"]["aesthetic"]["weights"] = "0"
    for content, words in ((manifest, "another aesthetic"), ({"format_version": 99}, "upgrade"), ([], "manifest")):
        (folder / "manifest.json").write_text(json.dumps(content))
        with pytest.raises(ModelError, match=words):
            Engine(models=folder)


def test_tensorrt_engines_build_from_the_shipped_models_without_torch(tmp_path):
    pytest.importorskip("tensorrt_rtx")
    code = "import sys; sys.modules['torch'] = None; from collage_engine.cli import main; main()"
    table = run_python(code, "export", "tensorrt", "--library", "tensorrt-rtx", "-o", tmp_path).stdout
    assert all(f"{graph}-" in table for graph in GRAPHS)
    assert len([path for path in tmp_path.glob("*-fp32-*.engine") if path.stat().st_size > 50_000]) == len(GRAPHS)


def test_the_engine_cache_rebuilds_what_is_damaged_or_stale(tmp_path, monkeypatch):
    """Our own logic only: nothing is built or loaded here."""
    trt = pytest.importorskip("tensorrt_rtx")
    built = []
    monkeypatch.setattr(tensorrt_build, "build_engine", lambda *_: built.append(b"%d" % len(built)) or built[-1])
    cache = tensorrt_build.EngineCache(trt, Models(), "gpu", tmp_path)
    assert cache.load("policy", bytes) == cache.load("policy", bytes) == b"0"
    cache.path("policy").write_bytes(b"damaged")
    assert cache.load("policy", bytes) == b"1"
    assert cache.load("policy", lambda engine: None if engine == b"1" else engine) == b"2"
    monkeypatch.setattr(trt, "__version__", "99")
    assert tensorrt_build.EngineCache(trt, Models(), "gpu", tmp_path).load("policy", bytes) == b"3"
    with pytest.raises(DeviceError, match="cannot load"):
        cache.load("policy", lambda engine: None)


def test_doctor_reports_a_backend_that_crashes(command, monkeypatch):
    child = """
import os, signal, sys
if sys.argv[-1] == "tensorrt":
    print("context failed", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
print("onnxruntime")
"""
    monkeypatch.setattr(doctor, "CHILD", [sys.executable, "-c", child])
    findings = json.loads(command("doctor", "--json").stdout)
    assert findings["tensorrt"] == {"ok": False, "detail": "it crashed (Killed) context failed"}
    assert findings["onnxruntime"]["ok"]


def test_linux_wheels_are_built_with_nvcc_and_checked_for_the_kernels():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    [linux] = [override for override in settings["overrides"] if override["select"] == "*-manylinux_x86_64"]
    assert linux["environment"]["CUDACXX"].endswith("/nvcc")
    assert "HAS_CUDA" in linux["test-command"]
