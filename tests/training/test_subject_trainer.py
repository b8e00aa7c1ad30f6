"""The subject network's trainer, and what all trainers share: resuming, `torchrun` and checkpoints."""

import os
import subprocess
import sys
import time

import pytest
import timm
from helpers import COMMAND
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from collage_engine import ModelError
from collage_engine.train import checkpoint, subject
from collage_engine.train.data.labelled import read_labelled
from collage_engine.train.frozen import load_trained
from collage_engine.train.subject_settings import SubjectSettings

SUBJECT = ["train", "subject", "--no-pretrained", "--batch-size", "8", "--views", "1", "--learning-rate", "0.005"]


def test_a_killed_run_resumes_to_the_same_weights(labelled, tmp_path):
    def start(out):
        return subprocess.Popen(
            [*COMMAND, *SUBJECT, labelled, "--epochs", "7", "--density-epochs", "2", "-o", out],
            stderr=subprocess.PIPE,
            text=True,
        )

    assert "epoch 7" in start(tmp_path / "whole").communicate(timeout=300)[1]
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
    subject.train([labelled], tmp_path, SubjectSettings(epochs=3, density_epochs=1, views=1, batch_size=3))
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
