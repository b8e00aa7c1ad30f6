"""Exports checkpoints to ONNX, checks them against PyTorch, and writes the manifest."""

import copy
import hashlib
import logging
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import nn

from collage_engine.export.parity import Report, example_inputs, parity
from collage_engine.runtime.backends.onnx_cpu import open_session
from collage_engine.runtime.files import write_atomically
from collage_engine.runtime.graphs import GRAPHS, Precision
from collage_engine.runtime.manifest import FORMAT_VERSION, MANIFEST, Manifest
from collage_engine.train.frozen import load_trained

OPSET = 18
NETWORKS = tuple(dict.fromkeys(graph.network for graph in GRAPHS.values()))


class HalfPrecision(nn.Module):
    """Computes in fp16 but takes and gives fp32, so that a backend feeds both precisions in the same way."""

    def __init__(self, graph: nn.Module) -> None:
        super().__init__()
        self.inner = copy.deepcopy(graph).half()

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.inner(*(tensor.half() for tensor in inputs))
        return tuple(tensor.float() for tensor in (outputs if isinstance(outputs, tuple) else [outputs]))


def export_onnx(
    checkpoints: Path, out: Path, precision: Precision = "fp32", networks: Collection[str] = NETWORKS
) -> list[Report]:
    """Writes a model folder. Nothing is written unless the networks belong together and every graph passes."""
    trained = {name: load_trained(checkpoints, name) for name in networks}
    manifest = Manifest(
        FORMAT_VERSION,
        precision,
        files={},
        networks={name: network.manifest_entry for name, network in trained.items()},
        calibration=trained["aesthetic"].calibration if "aesthetic" in trained else None,
    )
    manifest.check(checkpoints)

    contents, reports = {}, []
    for name, graph in GRAPHS.items():
        if graph.network in trained and manifest.networks[graph.network].has_graph(name):
            file = f"{name}.onnx"
            module = trained[graph.network].graph(name)
            contents[file] = model = to_onnx(name, module, precision)
            manifest.files[file] = hashlib.sha256(model).hexdigest()
            reports.append(Report(file, len(model), _difference(name, model, module, precision)))
    contents[MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"

    out.mkdir(parents=True, exist_ok=True)
    for file, content in contents.items():
        write_atomically(out / file, content)
    return reports


def _difference(name: str, model: bytes, module: nn.Module, precision: Precision) -> float:
    """How far the exported graph's outputs are from PyTorch's. Too far is an error."""
    inputs = example_inputs(name, batch=3)
    outputs = module(*map(torch.from_numpy, inputs.values()))
    expected = [tensor.numpy() for tensor in (outputs if isinstance(outputs, tuple) else [outputs])]
    return parity(name, open_session(model).run(None, inputs), expected, precision)


def to_onnx(name: str, module: nn.Module, precision: Precision = "fp32") -> bytes:
    graph = GRAPHS[name]
    examples = example_inputs(name, batch=2)  # the exporter would take a size of 1 as fixed
    input_shapes = [shape for shape, _ in graph.inputs.values()]
    varying = {size: torch.export.Dim(size) for shape in input_shapes for size in shape if isinstance(size, str)}
    shapes = tuple(
        {axis: varying[size] for axis, size in enumerate(shape) if size in varying} for shape in input_shapes
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about PyTorch's own internals
        program = torch.onnx.export(
            HalfPrecision(module).eval() if precision == "fp16" else module,
            tuple(map(torch.from_numpy, examples.values())),
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_shapes=(shapes,) if precision == "fp16" else shapes,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: Any = program.model_proto
    # The exporter notes each node's source line, with the paths of the machine that it ran on.
    for part in (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())
