import numpy as np
import pytest
from helpers import sample
from PIL import Image

from collage_engine.analyse.crop_scores import POSITIONS, SIZES, score_boxes


def test_a_table_that_is_linear_along_each_axis_is_read_exactly():
    def score(height, down, width, across):
        return height + 10 * down + 100 * width * across

    table = score(*np.meshgrid(SIZES, POSITIONS, SIZES, POSITIONS, indexing="ij")).astype(np.float32)
    height, down, width, across = np.random.default_rng(0).uniform([0.25, 0, 0.25, 0], 0.99, (50, 4)).T
    left, top = across * (1 - width), down * (1 - height)
    boxes = np.stack([left, top, left + width, top + height], 1)
    assert score_boxes(table, boxes) == pytest.approx(score(height, down, width, across), abs=1e-3)
    assert score_boxes(table, np.array([[0.9, 0, 1, 0.1]])) == pytest.approx([score(0.25, 0, 0.25, 1)])


def test_a_whole_side_has_one_score_and_the_whole_photo_scores_zero(album):
    table = album.photos[0].analysis.crop_scores
    assert table.shape == (6, 5, 6, 5) and table.dtype == np.float32
    assert np.ptp(table[-1], axis=0).max() == 0 and np.ptp(table[:, :, -1], axis=-1).max() == 0
    assert score_boxes(table, np.array([[0, 0, 1, 1]])) == pytest.approx([0], abs=1e-6)


@pytest.mark.parametrize("side", [0, 1])
def test_the_half_with_the_subject_beats_the_empty_half(engine, side):
    photo = Image.new("RGB", (480, 240), (150, 170, 190))
    photo.paste(sample("cat", (200, 200)), (20 + 240 * side, 20))
    halves = np.array([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])
    scores = score_boxes(engine.load([photo]).photos[0].analysis.crop_scores, halves)
    assert scores[side] > scores[1 - side] + 1
