"""Whole photos (`crop=False`), and the rows of `keep_order`."""

import numpy as np
import pytest
from helpers import areas_of, swatches

SIZE = 600
GAP = 2
LANDSCAPE, PORTRAIT = (120, 90), (90, 120)


def unlike(count):
    """Shapes from 2:3 to 16:9, of which no two have one size."""
    aspects = np.random.default_rng(count).choice([2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 3 / 2, 16 / 9], count)
    return [(round((60 + k) * aspect), 60 + k) for k, aspect in enumerate(aspects)]


def packed(engine, shapes, **options):
    """The boxes in pixels, after a check of what every packing promises."""
    collage = engine.generate(swatches(shapes), size=SIZE, gap=GAP, **{"crop": False} | options)
    polygons = np.array([placement.polygon for placement in collage.placements])
    boxes = np.hstack([polygons.min(1), polygons.max(1)])
    page = np.array(collage.image.shape[1::-1])
    assert boxes[:, :2].min(0) == pytest.approx(page - boxes[:, 2:].max(0), abs=0.6)
    if len(boxes) > 1:
        apart = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:]).max(-1)
        np.fill_diagonal(apart, np.inf)
        assert apart.min(1) == pytest.approx(GAP, abs=0.1) and boxes.min() > GAP - 0.5
    if not collage.layout.cropped:
        assert np.divide(*sizes(boxes).T) == pytest.approx(np.divide(*np.transpose(shapes)), rel=1e-3)
    return boxes


def sizes(boxes):
    return boxes[:, 2:] - boxes[:, :2]


def reading_order(boxes):
    return np.lexsort((boxes[:, 0], boxes[:, 3].round(1))).tolist()


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 13, 20, 60])
@pytest.mark.parametrize("ratio", ["4:3", "9:16"])
def test_photos_of_unlike_sizes_make_one_solid_block(engine, count, ratio):
    boxes = packed(engine, unlike(count), ratio=ratio)
    filled = (sizes(boxes) + GAP).prod(-1).sum()
    assert filled == pytest.approx((boxes[:, 2:].max(0) - boxes[:, :2].min(0) + GAP).prod(), rel=0.005)
    assert count < 8 or filled > 0.8 * SIZE**2 * (0.75 if ratio == "4:3" else 9 / 16)


@pytest.mark.parametrize("shapes", [7 * [LANDSCAPE], 5 * [LANDSCAPE] + 3 * [PORTRAIT], 20 * [LANDSCAPE] + unlike(9)])
@pytest.mark.parametrize("keep_order", [False, True])
def test_photos_of_one_size_come_out_at_one_size(engine, shapes, keep_order):
    boxes = packed(engine, shapes, keep_order=keep_order)
    for shape in set(shapes):
        twins = boxes[[own == shape for own in shapes]]
        assert np.ptp(sizes(twins), axis=0).max() < 0.2
        baselines = np.unique(twins[:, 3].round(1))
        assert (np.diff(baselines) > sizes(twins)[0, 1]).all()
    assert sizes(boxes).prod(-1).sum() > 0.55 * SIZE**2 * 0.75


@pytest.mark.parametrize("count", [2, 4, 7, 12, 30])
@pytest.mark.parametrize("options", [{}, {"hero": 0}, {"keep_order": True}])
def test_weights_outrank_tightness_and_equal_sizes(engine, count, options):
    weights = np.resize([3, 1, 3, 2, 1], count)
    photos = swatches(count * [LANDSCAPE] if count % 2 else unlike(count))
    image = engine.generate(photos, size=SIZE, crop=False, weights=weights.tolist(), **options).image
    areas = areas_of(image, photos)
    assert np.abs(np.log(areas / areas.sum() / (weights / weights.sum()))).max() < np.log(1.5)
    assert "hero" not in options or areas.argmax() == 0


@pytest.mark.parametrize("shapes", [9 * [LANDSCAPE], unlike(3), unlike(40)])
def test_a_hero_is_plainly_the_largest_whole_photo(engine, shapes):
    areas = sizes(packed(engine, shapes, hero=1)).prod(-1)
    assert areas[1] > 1.2 * np.delete(areas, 1).max()


def test_the_frames_of_a_video_make_a_plain_grid(engine, clip):
    collage = engine.generate(clip, size=SIZE, crop=False, count=7)
    corners = np.array([placement.polygon[0] for placement in collage.placements]).round(1)
    columns, rows = (np.unique(corners[:, axis]) for axis in (0, 1))
    assert corners.tolist() == [[x, y] for y in rows for x in columns][:7]
    times = [placement.time for placement in collage.placements]
    assert times == sorted(times)


@pytest.mark.parametrize("count", [2, 7, 8, 45])
@pytest.mark.parametrize("crop", [True, False])
def test_keep_order_reads_along_the_rows(engine, count, crop):
    boxes = packed(engine, unlike(count), style="tiles", keep_order=True, crop=crop)
    assert reading_order(boxes) == list(range(count))


@pytest.mark.parametrize("count", [9, 30])
def test_another_seed_packs_otherwise(engine, count):
    assert len({tuple(reading_order(packed(engine, unlike(count), seed=seed))) for seed in range(3)}) == 3
