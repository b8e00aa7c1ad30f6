import subprocess
import sys
import tarfile
import zipfile

import pytest
from helpers import PHOTOS, ROOT, run_python

import collage_engine


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """An sdist, and the wheel built from it on a machine without nvcc."""
    out = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-Ccmake.define.COLLAGE_CUDA=OFF", "-o", out, ROOT],
        check=True,
    )
    return out


def test_the_wheel_holds_the_engine_and_its_models_and_no_more(dist):
    [wheel] = dist.glob(f"collage_engine-{collage_engine.__version__}-*.whl")
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name and not name.endswith("/")}
    expected = {
        f"collage_engine/{path.relative_to(ROOT)}".replace("/engine/", "/", 1)
        for folder in ("engine", "train", "export")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".pyi", ".typed", ".onnx", ".json", ".otf", ".txt")
    }
    [extension] = names - expected
    assert expected <= names and "_native" in extension and wheel.stat().st_size < 15e6


def test_the_sdist_can_rebuild_and_retest_everything(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert {"csrc/cuda.cu", "train/checkpoints/policy.safetensors", "examples/photos/cat.jpg", "LICENSE"} <= set(names)
    assert not [name for name in names if name.startswith((".venv", "build/", ".ci")) or name.endswith(".pyc")]


def test_the_wheel_makes_a_collage_outside_the_checkout(dist, tmp_path):
    zipfile.ZipFile(next(dist.glob("*.whl"))).extractall(tmp_path)
    code = "import sys, collage_engine as c; print(c.__file__, c.generate(sys.argv[1:], '2:1', size=200).image.shape)"
    assert (
        run_python(code, *PHOTOS, cwd=tmp_path).stdout == f"{tmp_path / 'collage_engine/__init__.py'} (100, 200, 3)\n"
    )
