import importlib.metadata
import json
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


@click.command()
@click.option("--models", type=FOLDER, default=SHIPPED_MODELS, help="A folder written by `export onnx`.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(models: Path, as_json: bool) -> None:
    """Report what is usable here, and why the rest is not."""
    checks: dict[str, Callable[[], str]] = {
        "version": lambda: f"{__version__}, on {available_cores()} cores",
        "models": lambda: f"{sum(len(Models(models).read(graph)) for graph in GRAPHS) / 1e6:.1f} MB, hashes match",
        "runtime wheel": _one_runtime,
        "cuda kernels": lambda: f"{_native.cuda_device_count()} GPUs",
        **{name: partial(_make_a_collage, models, name) for name in BACKENDS},
        "default": lambda: Engine(models=models).backend,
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


def _one_runtime() -> str:
    found = {
        d.name: d.version
        for name in ("onnxruntime", "onnxruntime-gpu")
        for d in importlib.metadata.distributions(name=name)
    }
    if len(found) > 1:
        raise DeviceError(f"onnxruntime and onnxruntime-gpu have overwritten each other's files: {SWAP}")
    return ", ".join(f"{name} {version}" for name, version in found.items())


def _make_a_collage(models: Path, backend: str) -> str:
    Engine(models=models, backend=backend).warm_up()
    return "made a collage"
