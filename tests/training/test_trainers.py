import os
import subprocess
import sys
import time

import numpy as np
import pytest
import timm
import torch
from helpers import COMMAND, PHOTOS
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from collage_engine import Engine, ModelError
from collage_engine.arrange.agent.arrangement import HEADS
from collage_engine.arrange.agent.observation import Observation
from collage_engine.export.onnx import export_onnx
from collage_engine.runtime.policy_shapes import COLLAGE_COLUMNS, PAIR_COLUMNS, TOKEN_COLUMNS
from collage_engine.runtime.shapes import EMBEDDING
from collage_engine.train import a2c, aesthetic, checkpoint, quality, subject
from collage_engine.train.data.labelled import read_labelled
from collage_engine.train.frozen import TorchBackend, load_trained
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.networks.quality import QualityNetwork
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.settings import AestheticSettings, QualitySettings
from collage_engine.train.subject_settings import SubjectSettings

SUBJECT = ["train", "subject", "--no-pretrained", "--batch-size", "8", "--views", "1", "--learning-rate", "0.005"]


@pytest.mark.parametrize("aggregation", ["statistics", "sorting"])
def test_the_order_of_patches_does_not_matter(aggregation):
    torch.manual_seed(0)
    network, patches, embedding = (
        QualityNetwork(aggregation).eval(),
        255 * torch.rand(2, 5, 1, 1, 3).expand(-1, -1, 32, 32, -1),
        torch.rand(2, EMBEDDING),
    )
    score = network(patches, embedding)[0]
    assert torch.equal(network(patches[:, [3, 0, 4, 2, 1]], embedding)[0], score)
    assert not torch.equal(network(patches[:, [0, 0, 0, 0, 1]], embedding)[0], score)


def test_a2c_solves_a_problem_that_needs_its_memory():
    """Each photo is paid for shifting as a cue said, and the cue is shown only at the step before."""
    torch.manual_seed(0)
    network, rng = PolicyNetwork(), np.random.default_rng(0)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)

    def episode(greedy):
        cues, actor, rewards = (
            rng.integers(HEADS[0], size=32),
            a2c.Actor(network, 32, greedy),
            np.zeros((2, 32, 3), np.float32),
        )
        for step in range(2):
            shapes = (32, COLLAGE_COLUMNS), (32, 3, TOKEN_COLUMNS), (32, 1, 2, 3), (32, 1, PAIR_COLUMNS)
            observation = Observation(*(np.zeros(shape, np.float32) for shape in shapes))
            observation.collage[np.arange(32), cues] = 5 * (step == 0)
            choices = actor(observation, np.zeros((32, 1), bool))[1].argmax(-1)
        rewards[1] = choices[..., 0] == cues[:, None]
        return torch.tensor(rewards), actor.decisions

    for _ in range(250):
        rewards, decisions = episode(greedy=False)
        parts = (
            torch.stack([getattr(d, name) for d in decisions])
            for name in ("photo_value", "detail_log_probability", "detail_entropy")
        )
        optimizer.zero_grad()
        a2c.a2c_loss(rewards, *parts, torch.ones_like(rewards), 0.99, 0.05)[0].backward()
        optimizer.step()
    assert episode(greedy=True)[0][1].mean() > 0.95


def test_a_killed_run_resumes_to_the_same_weights(labelled, tmp_path):
    def start(out):
        return subprocess.Popen(
            [*COMMAND, *SUBJECT, labelled, "--epochs", "5", "-o", out], stderr=subprocess.PIPE, text=True
        )

    assert "epoch 5" in start(tmp_path / "whole").communicate(timeout=300)[1]
    killed = start(tmp_path / "killed")
    while killed.poll() is None and not (tmp_path / "killed/subject.resume.safetensors").exists():
        time.sleep(0.02)
    killed.kill()
    killed.communicate()
    assert "resuming after epoch" in start(tmp_path / "killed").communicate(timeout=300)[1]
    whole, resumed = (load_trained(tmp_path / name, "subject") for name in ("whole", "killed"))
    assert whole.digest == resumed.digest and whole.facts["held_out"]["subject_iou"] > 0.4
    assert list((tmp_path / "whole/curves/subject").iterdir())


def test_the_subject_network_learns_from_its_teachers(labelled, tmp_path, monkeypatch):
    """They have random weights here, so that nothing is downloaded."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **more: create(name, **more))
    monkeypatch.setattr(subject, "read_labelled", lambda folder: read_labelled(folder)[:8])
    monkeypatch.setattr(subject.WithDino, "IMITATION_SHARE", 0.5)
    subject.train([labelled], tmp_path, SubjectSettings(epochs=3, views=1, batch_size=3))
    curves = EventAccumulator(str(tmp_path / "curves/subject")).Reload()
    first, _, last = (point.value for point in curves.Scalars("loss"))
    assert last < first and load_trained(tmp_path, "subject").facts["settings"]["pretrained"]


def test_torchrun_keeps_two_processes_in_step(tmp_path):
    (tmp_path / "fit.py").write_text("""
import sys, pathlib, torch
from collage_engine.train.run import Run
from collage_engine.train.settings import Settings
torch.manual_seed(0)
line, x, out = torch.nn.Linear(1, 1), torch.linspace(-1, 1, 64)[:, None], pathlib.Path(sys.argv[1])
run = Run("line", line, Settings(epochs=30, batch_size=8, learning_rate=0.2), out)
for _ in run.epochs():
    for indices in run.batches(64):
        run.descend((line(x[indices].to(run.device)) - 3 * x[indices].to(run.device) - run.rank).square().mean())
(out / f"rank{run.rank}").write_text(f"{line.weight.item()} {line.bias.item()}")
run.finish()
""")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launcher += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        "CUDA_VISIBLE_DEVICES": "",
    }
    subprocess.run([*launcher, tmp_path / "fit.py", tmp_path], check=True, timeout=200, env=environment)
    first, second = ((tmp_path / f"rank{rank}").read_text() for rank in (0, 1))
    # Each process has its own target, so only shared gradients give the mean of the two.
    assert first == second and [float(word) for word in first.split()] == pytest.approx([3, 0.5], abs=0.05)


def test_retrained_networks_export_and_run(labelled, checkpoints, tmp_path):
    def backend(*names):
        return TorchBackend({name: load_trained(checkpoints, name) for name in names}, torch.device("cpu"))

    quality.train(
        [labelled], checkpoints, QualitySettings(epochs=2, variants=1, aggregation="sorting"), backend("subject")
    )
    assert load_trained(checkpoints, "quality").facts["held_out"]["srcc"] > 0.7
    settings = AestheticSettings(epochs=2, pairs=200, batch_size=8, layouts=40, pretrained=False)
    aesthetic.train([labelled], checkpoints, settings, backend("subject", "quality"))
    assert load_trained(checkpoints, "aesthetic").calibration.spread > 0
    with pytest.raises(ModelError, match=r"policy network .* another quality"):
        export_onnx(checkpoints, tmp_path / "models")
    for more in ({"lessons": 0, "photo_credit": False, "objective": "paper"}, {"lessons": 2}):
        settings = PolicySettings(epochs=2, sets=8, batch_size=4, steps=3, sign_epochs=1, **more)
        a2c.train([labelled], checkpoints, settings, backend(*a2c.FROZEN))
    export_onnx(checkpoints, tmp_path / "models")
    assert len(Engine(models=tmp_path / "models").generate(PHOTOS, size=200).placements) == 9


def test_a_newer_or_damaged_checkpoint_is_refused(tmp_path):
    checkpoint.save(tmp_path / "policy.safetensors", {}, {"format_version": checkpoint.FORMAT_VERSION + 1})
    (tmp_path / "subject.safetensors").write_bytes(b"junk")
    for name, words in (
        ("policy", "upgrade"),
        ("subject", "cannot read"),
        ("quality", "train the quality network first"),
    ):
        with pytest.raises(ModelError, match=words):
            load_trained(tmp_path, name)
