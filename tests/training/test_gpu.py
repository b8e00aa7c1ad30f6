"""The trainers, and the pipeline with its pictures on the device. PyTorch stands in for a GPU runtime."""

from typing import get_args

import numpy as np
import pytest
import torch
from helpers import PHOTOS, ROOT, difference, sample

from collage_engine import Engine
from collage_engine.options import Style
from collage_engine.runtime import backends
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.train.frozen import TorchBackend, load_trained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("style", get_args(Style))
def test_the_pipeline_on_the_device_matches_the_cpu(engine, monkeypatch, style):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    networks = {graph.network: load_trained(ROOT / "train/checkpoints", graph.network) for graph in GRAPHS.values()}
    monkeypatch.setitem(backends.BACKENDS, "torch", lambda _: TorchBackend(networks, torch.device("cuda")))
    on_gpu = Engine(backend="torch")
    photos = [*PHOTOS[1:], torch.tensor(np.asarray(sample("astronaut")), device="cuda")]
    assert len(on_gpu.generate(photos, style=style, count=5).placements) == 5
    collage = on_gpu.generate(PHOTOS, style=style)
    assert max(collage.explain().size) == 1000
    assert difference(collage.image, engine.render(collage.layout, PHOTOS).image) < 0.1
    assert collage.score == pytest.approx(engine.generate(PHOTOS, style=style).score, abs=3)


@pytest.mark.parametrize(
    "name, words",
    [
        ("subject", "--no-pretrained --fine-tune --batch-size 8 --views 1 --density-epochs 1"),
        ("quality", "--no-pretrained --variants 1"),
        ("aesthetic", "--no-pretrained --pairs 200 --batch-size 8 --layouts 40 --crop-teachers 1"),
        ("policy", "--sets 8 --batch-size 4 --starts 8 --steps 3"),
    ],
)
def test_each_trainer_runs(command, labelled, checkpoints, name, words):
    before = load_trained(checkpoints, name).digest
    command("train", name, labelled, "-o", checkpoints, "--epochs", 1, *words.split())
    trained = load_trained(checkpoints, name)
    assert trained.digest != before and all(weights.isfinite().all() for weights in trained.network.parameters())
