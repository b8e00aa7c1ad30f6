import numpy as np
import pytest
import torch
from helpers import PHOTOS

from collage_engine import Engine, ModelError
from collage_engine.arrange.agent.arrangement import HEADS
from collage_engine.arrange.agent.observation import Observation
from collage_engine.export.onnx import export_onnx
from collage_engine.runtime.policy_shapes import COLLAGE_COLUMNS, PAIR_COLUMNS, TOKEN_COLUMNS
from collage_engine.train import a2c, aesthetic, quality
from collage_engine.train.frozen import TorchBackend, load_trained
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.networks.quality import COLOURS, Flaws
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.settings import AestheticSettings, QualitySettings


@pytest.mark.parametrize("aggregation", ["statistics", "sorting"])
def test_the_order_of_patches_does_not_matter(aggregation):
    torch.manual_seed(0)
    network, patches, colours = Flaws(aggregation).eval(), 255 * torch.rand(2, 5, 32, 32, 3), torch.rand(2, COLOURS)
    penalty = network(patches, colours)
    assert torch.allclose(network(patches[:, [3, 0, 4, 2, 1]], colours), penalty, rtol=0, atol=1e-6)
    assert not torch.allclose(network(patches[:, [0, 0, 0, 0, 1]], colours), penalty, rtol=0, atol=1e-6)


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


def test_retrained_networks_export_and_run(labelled, checkpoints, tmp_path):
    def backend(*names):
        return TorchBackend({name: load_trained(checkpoints, name) for name in names}, torch.device("cpu"))

    quality.train(
        [labelled],
        checkpoints,
        QualitySettings(epochs=2, variants=1, aggregation="sorting", pretrained=False),
        backend("subject"),
    )
    assert load_trained(checkpoints, "quality").facts["held_out"]["srcc"] > 0.7
    settings = AestheticSettings(epochs=2, pairs=200, batch_size=8, layouts=40, crop_teachers=1, pretrained=False)
    aesthetic.train([labelled], checkpoints, settings, backend("subject", "quality"))
    assert load_trained(checkpoints, "aesthetic").calibration.spread > 0
    with pytest.raises(ModelError, match=r"policy network .* another quality"):
        export_onnx(checkpoints, tmp_path / "models")
    for more in ({"lessons": 0, "photo_credit": False, "objective": "paper"}, {"lessons": 2}):
        settings = PolicySettings(epochs=2, sets=8, batch_size=4, steps=3, sign_epochs=1, **more)
        a2c.train([labelled], checkpoints, settings, backend(*a2c.FROZEN))
    export_onnx(checkpoints, tmp_path / "models")
    assert len(Engine(models=tmp_path / "models").generate(PHOTOS, size=200).placements) == 9
