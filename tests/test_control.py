import numpy as np
import pytest
from helpers import PHOTOS, areas_of, sample, share_shown, swatches
from PIL import ImageFilter
from stencils import STYLES, stencils

from collage_engine import OptionError


def mixed(count):
    return swatches([[(400, 300), (300, 400), (480, 270)][k % 3] for k in range(count)])


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "count, hero, more", [(2, 1, {}), (5, 0, {"crop": True}), (9, 4, {"keep_order": True}), (30, 7, {})]
)
def test_the_hero_is_the_largest(engine, style, count, hero, more):
    collage = engine.generate(mixed(count), size=400, style=style, hero=hero, **more)
    areas = stencils(engine, collage).sum((1, 2))
    assert areas[hero] > 1.1 * np.delete(areas, hero).max()


def test_areas_follow_weights(engine):
    photos, weights = mixed(6), np.array([4, 1, 1, 2, 1, 3])
    areas = areas_of(engine.generate(photos, size=600, style="tiles", gap=0, weights=weights).image, photos)
    np.testing.assert_allclose(areas / areas.sum(), weights / weights.sum(), rtol=0.2)


@pytest.mark.parametrize("count, ratio", [(4, "1:1"), (11, "4:3"), (7, "1:3"), (6, "5:1")])
def test_keep_order_reads_left_to_right_and_down(engine, count, ratio):
    photos = mixed(count)
    image = engine.generate(photos, ratio, size=600, style="tiles", gap=0, keep_order=True).image
    first_pixels = [(image == photo[0, 0]).all(-1).argmax() for photo in photos]
    assert first_pixels == sorted(first_pixels)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(2))
def test_focus_boxes_stay_visible(engine, album, style, seed):
    focus = {5: (0, 0.8, 0.3, 1), 7: [(0.8, 0, 1, 0.2), (0.02, 0.5, 0.2, 0.7)]}
    collage = engine.generate(album, size=1200, style=style, focus=focus, seed=seed)
    for index, box in ((5, focus[5]), (7, focus[7][0]), (7, focus[7][1])):
        assert share_shown(collage, index, sample(PHOTOS[index].stem), box) > 0.93


@pytest.mark.parametrize("style", STYLES[:2])
def test_without_cropping_every_photo_is_whole(engine, style):
    photos = mixed(7)
    collage = engine.generate(photos, "16:9", style=style, crop=False, background="black")
    whole = [
        np.linalg.det(p.matrix[:, :2]) * photo[..., 0].size for p, photo in zip(collage.placements, photos, strict=True)
    ]
    np.testing.assert_allclose(areas_of(collage.image, photos), whole, rtol=0.01)
    assert 0.7 < sum(whole) / (1600 * 900) < 1 and not collage.image[0, 0].any()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"hero": 2}, "does not exist"),
        ({"weights": [1]}, "1 weights for 2"),
        ({"weights": [1, 0]}, "weight"),
        ({"weights": [1, 5], "hero": 0}, "larger weight"),
        ({"focus": {0: (0.5, 0, 0.4, 1)}}, "focus must"),
        ({"focus": {0: (0, 0, 1, 1), 1: (0, 0, 1, 1)}, "ratio": "5:1", "crop": "always"}, "cannot be kept whole"),
        ({"focus": {0: (0, 0, 1, 1)}, "hero": 1, "count": 1}, "count is 1"),
    ],
)
def test_a_wish_that_cannot_be_met_says_so(engine, options, words):
    with pytest.raises(OptionError, match=words):
        engine.generate(PHOTOS[:2], **options)


def test_count_drops_near_duplicates_and_blurred_shots(engine):
    sharp = [sample(path.stem) for path in PHOTOS]
    again = [
        photo.crop((8, 5, photo.width - 12, photo.height - 4)).point(lambda level: level * 0.95) for photo in sharp[:6]
    ]
    blurred = [photo.filter(ImageFilter.GaussianBlur(photo.width / 120)) for photo in sharp[6:]]
    chosen = [p.index for p in engine.generate([*sharp[:6], *again, *blurred], size=300, count=6).placements]
    assert max(chosen) < 12 and sorted(index % 6 for index in chosen) == list(range(6))


def test_count_keeps_the_hero_and_never_asks_for_more_than_there_are(engine, album):
    assert all(
        hero in [p.index for p in engine.generate(album, size=200, count=2, hero=hero).placements] for hero in range(9)
    )
    assert len(engine.generate(album, size=200, count=50).placements) == 9
