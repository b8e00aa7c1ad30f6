import pytest
import torch
from helpers import PHOTOS

from collage_engine import Engine, ModelError
from collage_engine.export.onnx import export_onnx
from collage_engine.train import a2c, aesthetic, quality
from collage_engine.train.frozen import TorchBackend, load_trained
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
    for more in ({"objective": "paper", "actions": "paper", "attention": False, "autocrop": False}, {}):
        settings = PolicySettings(epochs=2, sets=8, starts=8, batch_size=4, steps=3, sign_epochs=1, **more)
        a2c.train([labelled], checkpoints, settings, backend(*a2c.FROZEN))
    export_onnx(checkpoints, tmp_path / "models")
    assert len(Engine(models=tmp_path / "models").generate(PHOTOS, size=200).placements) == 9
