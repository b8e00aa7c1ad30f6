import importlib.metadata
import json
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from collage_engine import __version__, _native
from collage_engine.cli.options import FOLDER
from collage_engine.engine import Engine
from collage_engine.errors import CollageError, DeviceError
from collage_engine.runtime.backends import BACKENDS
from collage_engine.runtime.backends.onnx_cuda import SWAP
from collage_engine.runtime.cores import available_cores
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models

CHILD_CODE = f"import sys; from {__name__} import make_a_collage; make_a_collage(*sys.argv[1:])"
CHILD = [sys.executable, "-P", "-c", CHILD_CODE]  # -P keeps the current folder from shadowing installed modules
CHILD_SECONDS = 900  # TensorRT may have to build its engines first


@click.command()
@click.option("--models", type=FOLDER, default=SHIPPED_MODELS, help="A folder written by `export onnx`.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(models: Path, as_json: bool) -> None:
    """Report what is usable here, and why the rest is not."""
    checks: dict[str, Callable[[], str]] = {
        "version": lambda: f"{__version__}, on {available_cores()} cores",
        "models": partial(_check_models, models),
        "runtime wheel": _check_runtime_wheel,
        "cuda kernels": lambda: f"{_native.cuda_device_count()} GPUs",
        **{name: partial(_check_backend, models, name) for name in BACKENDS},
        "default": partial(_run_child, models),
    }
    findings = {}
    for name, check in checks.items():
        try:
            findings[name] = {"ok": True, "detail": check()}
        except CollageError as error:
            findings[name] = {"ok": False, "detail": str(error)}
    lines = [f"{'ok' if finding['ok'] else 'no'}  {name:16} {finding['detail']}" for name, finding in findings.items()]
    click.echo(json.dumps(findings) if as_json else "\n".join(lines))
    raise SystemExit(not any(findings[name]["ok"] for name in BACKENDS))


def make_a_collage(models: str, backend: str | None = None) -> None:
    """The child's work. Its last line is the backend that ran or, on stderr, why none could."""
    try:
        engine = Engine(models=models, backend=backend)
        engine.warm_up()
    except CollageError as error:
        sys.exit(" ".join(str(error).split()))
    print(engine.backend)


def _check_models(folder: Path) -> str:
    models = Models(folder)
    size = sum(len(models.read(graph)) for graph in GRAPHS)
    return f"{size / 1e6:.1f} MB, hashes match"


def _check_runtime_wheel() -> str:
    versions = {
        wheel.name: wheel.version
        for name in ("onnxruntime", "onnxruntime-gpu")
        for wheel in importlib.metadata.distributions(name=name)
    }
    if len(versions) > 1:
        raise DeviceError(f"onnxruntime and onnxruntime-gpu have overwritten each other's files: {SWAP}")
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _check_backend(models: Path, backend: str) -> str:
    _run_child(models, backend)
    return "made a collage"


def _run_child(*arguments: Path | str) -> str:
    """A GPU library can crash its process, so each backend is tried in a process of its own."""
    try:
        child = subprocess.run(
            [*CHILD, *arguments], capture_output=True, text=True, errors="replace", timeout=CHILD_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise DeviceError(f"it did not finish in {CHILD_SECONDS} seconds") from None
    if child.returncode == 0:
        return _last_line(child.stdout)
    cause = _last_line(child.stderr)
    if child.returncode < 0:
        raise DeviceError(f"it crashed ({signal.strsignal(-child.returncode)}) {cause}".strip())
    raise DeviceError(cause or f"it ended with status {child.returncode}")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()
