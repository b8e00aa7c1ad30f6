import json
import shutil

import numpy as np
import pytest
from helpers import sample
from PIL import Image

from collage_engine import OptionError
from collage_engine.train.data import views
from collage_engine.train.data.crops import read_rated_crops
from collage_engine.train.data.folders import see_folders
from collage_engine.train.data.labelled import read_labelled
from collage_engine.train.data.ratings import rank_correlation, read_ratings, read_table
from collage_engine.train.data.sets import draw_set


def write(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text) if text else sample("cat", (200, 100)).save(path)


@pytest.mark.parametrize("by_split", [False, True])
def test_gaicd(tmp_path, by_split):
    for name in ("train/1", "val/2", "test/3"):
        write(tmp_path / f"images/{name}.jpg")
        note = tmp_path / f"annotations/{name if by_split else name[-1]}.txt"
        write(note, "10 20 90 180 4.25\n0 0 50 100 1.5\n5 5 60 60 -2.00\n")
    [photo] = read_rated_crops(tmp_path)
    assert photo.pairs.tolist() == [[[0.1, 0.1, 0.9, 0.9], [0, 0, 0.5, 0.5]]]
    assert photo.preferences[0] > 0.8 and photo.best.tolist() == [0.1, 0.1, 0.9, 0.9]


def test_cpc(tmp_path):
    notes = {"scores": [[0, 3], [1, 5], [2, 4]], "bboxes": [[20, 10, 180, 90], [0, 0, 100, 50]]}
    write(tmp_path / "images/a_obj_0.jpg")
    write(tmp_path / "images/unrated.jpg")
    write(tmp_path / "CollectedAnnotationsRaw/a_obj_0.jpg.txt", json.dumps(json.dumps(notes)))
    [photo] = read_rated_crops(tmp_path)
    assert photo.pairs.tolist() == [[[0.1, 0.1, 0.9, 0.9], [0, 0, 0.5, 0.5]]]
    [(better, _)] = views.clear_pairs(photo)
    assert np.abs(better.mean((0, 1)) - np.asarray(Image.open(photo.path))[:50, :100].mean((0, 1))).max() < 1


def test_votes(tmp_path):
    whole, corner = [0, 0, 1, 1], [0, 0, 0.5, 0.5]
    write(tmp_path / "images/a.jpg")
    (tmp_path / "crops.json").write_text(
        json.dumps({"a.jpg": {"crop": corner, "pairs": [[whole, corner, 1, 4]]}}, indent=1), "utf-8-sig"
    )
    [photo] = read_rated_crops(tmp_path)
    assert photo.pairs.tolist() == [[whole, corner]] and photo.preferences.tolist() == [0.2]


def test_crop_labels_that_yield_nothing_are_an_error(tmp_path):
    write(tmp_path / "images/1.jpg")
    write(tmp_path / "annotations/2.txt", "10 20 90 180 4.25\n0 0 50 100 1.5\n")
    with pytest.raises(OptionError, match="none for a training photo"):
        read_rated_crops(tmp_path)


def test_ratings_as_spreadsheets_save_them(tmp_path):
    (path := tmp_path / "ratings.csv").write_text("File;Rating\r\na.jpg;3,5\r\n;\r\n", "utf-8-sig")
    assert read_table(path) == [("a.jpg", 3.5, "a.jpg")]
    path.write_text("file,rating\na.jpg,good\n")
    with pytest.raises(OptionError, match=r"a\.jpg"):
        read_table(path)
    assert rank_correlation(np.array([1, 2, 2, 9]), np.array([1, 2, 3, 4])) == pytest.approx(0.9487, abs=1e-4)


def test_sets_come_from_a_videos_key_frames(tmp_path, clip, album):
    shutil.copy(clip, tmp_path)
    photos, _ = see_folders([tmp_path], album.backend)
    assert len(photos) > 15 and all(photo.decoded.size[1] < 150 for photo in photos)
    assert len(draw_set(photos, 4, np.random.default_rng(0))) == 4


def test_the_themes_that_quality_holds_out_are_kept_from_the_subject_network(labelled):
    unseen = sum(photo.fold == 0 for photo in read_ratings(labelled))
    assert 0 < unseen <= sum(photo.held_out for photo in read_labelled(labelled)) < 36
