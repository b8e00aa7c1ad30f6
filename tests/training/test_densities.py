"""The density head: its labels, and its training."""

import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT

from collage_engine import OptionError
from collage_engine.runtime.shapes import DENSITIES, FEATURE_CHANNELS, FEATURE_SIDE, MAP_SIDE, MAPS
from collage_engine.train import checkpoint, subject
from collage_engine.train.data.boxes import labels_of
from collage_engine.train.data.densities import box_densities
from collage_engine.train.data.labelled import labelled_photo
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.densities import DensityHead
from collage_engine.train.subject_settings import SubjectSettings

LARGE, AT_THE_EDGE = (0.25, 0.1, 0.75, 1, 1), (0, 0.1, 1 / MAP_SIDE, 1, 1)


def person_density(view):
    labels = labels_of({"people": np.array([LARGE, AT_THE_EDGE])}, 1)
    photo = labelled_photo(np.zeros((30, 30, 3), np.uint8), labels)
    return box_densities([photo], np.array([view]))[0, DENSITIES.index("person")]


def test_a_sliver_of_a_person_counts_as_much_as_a_large_one():
    density = person_density((0, 0, 1, 1))
    assert density[:, 0].sum() == pytest.approx(1) and density[:, 1:].sum() == pytest.approx(1)
    assert not density[MAP_SIDE // 2 :].any()  # below the shoulders


@pytest.mark.parametrize("left, count", [(0.5, 1), (0.72, 0), (0.8, 0)])
def test_a_person_counts_in_full_until_the_view_has_too_little_of_them(left, count):
    assert person_density((left, 0, 1, 1)).sum() == pytest.approx(count)


def test_an_untrained_density_follows_its_own_map():
    maps = torch.rand(1, len(MAPS), MAP_SIDE, MAP_SIDE)
    densities = DensityHead()(maps, torch.rand(1, FEATURE_SIDE, FEATURE_SIDE, FEATURE_CHANNELS))
    own_maps = maps[:, [MAPS.index(name) for name in DENSITIES]]
    torch.testing.assert_close(densities / densities.mean(), own_maps / own_maps.mean(), atol=0.01, rtol=0)


def test_the_head_learns_and_nothing_else_changes(labelled, tmp_path):
    tensors, facts = checkpoint.load(ROOT / "train/checkpoints/subject.safetensors")
    untrained = {f"densities.{name}": tensor for name, tensor in DensityHead().state_dict().items()}
    (tmp_path / "slow").mkdir()
    checkpoint.save(tmp_path / "slow/subject.safetensors", tensors | untrained, facts)
    shutil.copytree(tmp_path / "slow", tmp_path / "quick")

    def trained(folder, rate):
        settings = SubjectSettings(learning_rate=rate, density_epochs=6, fine_tune=True, densities_only=True)
        subject.train([labelled], tmp_path / folder, settings)
        return load_trained(tmp_path / folder, "subject")

    slow, quick = trained("slow", 1e-9), trained("quick", 5e-3)
    assert quick.facts["held_out"]["subject_deviance"] < 0.8 * slow.facts["held_out"]["subject_deviance"]
    changed = {name for name, tensor in quick.network.state_dict().items() if not tensor.equal(tensors[name])}
    assert changed <= set(untrained)
    assert [path.name for path in (tmp_path / "quick").glob("*.safetensors")] == ["subject.safetensors"]


def test_the_head_alone_needs_a_network_to_sit_on(labelled, tmp_path):
    with pytest.raises(OptionError, match="needs fine_tune"):
        subject.train([labelled], tmp_path, SubjectSettings(densities_only=True))
