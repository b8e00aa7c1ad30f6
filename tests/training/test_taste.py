import shutil

import numpy as np
import torch

from collage_engine.analyse.crop_scores import score_boxes
from collage_engine.runtime.shapes import CROP_TABLE, FEATURE_CHANNELS, FEATURE_SIDE, MAP_SIDE, MAPS
from collage_engine.train import aesthetic, quality
from collage_engine.train.crop_head import Choices, Inputs, fit
from collage_engine.train.data import views
from collage_engine.train.data.crops import RatedCrops
from collage_engine.train.data.folders import see_folders
from collage_engine.train.frozen import load_trained
from collage_engine.train.settings import AestheticSettings, QualitySettings

HALVES = np.array([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])


def test_training_scores_a_pair_as_the_engine_does():
    rng = np.random.default_rng(0)
    pairs = np.concatenate([rng.uniform(0, 0.4, (5, 2, 2)), rng.uniform(0.6, 1, (5, 2, 2))], -1)
    table = rng.random(CROP_TABLE, np.float32)
    choices = Choices([RatedCrops(None, pairs, np.ones(5), pairs[0, 0])])
    leads = choices.leads(torch.tensor(table).reshape(1, 30, 30), torch.arange(1))[0]
    assert np.allclose(leads, score_boxes(table, pairs[:, 0]) - score_boxes(table, pairs[:, 1]), atol=1e-5)


def test_the_head_learns_from_votes_which_side_to_keep():
    torch.manual_seed(0)
    sides = np.arange(64) % 2
    maps = torch.zeros(64, len(MAPS), MAP_SIDE, MAP_SIDE)
    for photo, side in enumerate(sides):
        maps[photo, 0, 8:16, 2 + 12 * side : 10 + 12 * side] = 1
    inputs = Inputs(maps, torch.randn(64, FEATURE_SIDE, FEATURE_SIDE, FEATURE_CHANNELS), torch.zeros(64, 1))
    rated = [RatedCrops(None, HALVES[None], np.array([1.0 - side]), HALVES[side]) for side in sides]
    head = fit(inputs, 48, 12, Choices(rated).loss, dropout=0.3)
    assert Choices(rated[48:]).figures(inputs.all_tables(head)[48:])["clear_pairs"] == 1


def test_each_damage_changes_the_collage_and_leaves_the_layout_alone(labelled, album):
    rng = np.random.default_rng(0)
    for sheet in views.starting_sheets(see_folders([labelled], album.backend)[0], 4, album.backend, rng):
        clean = sheet.draw()
        for damage in (*views.TRAINED_DAMAGE, *views.UNSEEN_DAMAGE):
            assert not np.array_equal(damage(sheet, rng), clean), damage.__name__
        assert np.array_equal(sheet.draw(), clean)


def test_the_aesthetic_network_trains_on_a_video_alone(tmp_path, clip, album, checkpoints):
    (folder := tmp_path / "videos").mkdir()
    shutil.copy(clip, folder)
    before = load_trained(checkpoints, "aesthetic").digest
    few = {"epochs": 1, "pairs": 16, "batch_size": 8, "layouts": 8, "crop_teachers": 1, "crop_epochs": 1}
    aesthetic.train([folder], checkpoints, AestheticSettings(**few, pretrained=False, fine_tune=True), album.backend)
    trained = load_trained(checkpoints, "aesthetic")
    assert trained.digest != before and trained.calibration.spread > 0
    assert trained.facts["trained_against"] == {"subject": load_trained(checkpoints, "subject").digest}


def test_the_quality_network_learns_ratings_and_flaws(labelled, album, checkpoints):
    settings = QualitySettings(epochs=6, batch_size=8, variants=1, aggregation="sorting", pretrained=False)
    quality.train([labelled], checkpoints, settings, album.backend)
    figures = load_trained(checkpoints, "quality").facts["held_out"]
    assert figures["srcc"] > 0.7 and figures["blur"] > 0.8
