import pytest
from helpers import PHOTOS, ROOT

from collage_engine import Engine
from collage_engine.export.onnx import to_onnx
from collage_engine.export.parity import example_inputs, parity
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.backends.tensorrt_build import build_engine
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import Models
from collage_engine.train.networks.quality import QualityNetwork


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_checkpoints_export_to_the_shipped_models(command, tmp_path, precision):
    assert (
        "parity"
        in command("export", "onnx", ROOT / "train/checkpoints", "-o", tmp_path, "--precision", precision).stdout
    )
    exported, shipped = Models(tmp_path), Models()
    assert (exported.manifest.networks, exported.calibration) == (shipped.manifest.networks, shipped.calibration)
    for graph in GRAPHS:
        inputs = example_inputs(graph, batch=5)
        difference = parity(
            graph, OnnxCpu(exported).run(graph, **inputs), OnnxCpu(shipped).run(graph, **inputs), precision
        )
        assert difference < (1e-4 if precision == "fp32" else 0.08)
        assert b"site-packages" not in exported.read(graph)
    assert Engine("cpu", tmp_path).generate(PHOTOS, size=200).placements[0].faces_visible > 0.95
    if precision == "fp16":
        pytest.importorskip("tensorrt_rtx")
        command("export", "tensorrt", "--library", "tensorrt-rtx", "--models", tmp_path, "-o", tmp_path)
        assert len(list(tmp_path.glob("*-fp16-*.engine"))) == len(GRAPHS)


@pytest.mark.parametrize("aggregation", ["statistics", "sorting"])
def test_both_aggregations_build_in_tensorrt(aggregation):
    trt = pytest.importorskip("tensorrt_rtx")
    assert len(build_engine(trt, "quality", to_onnx("quality", QualityNetwork(aggregation).eval()))) > 50_000
