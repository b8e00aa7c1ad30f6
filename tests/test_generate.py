import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, LEAST_GAIN, PHOTOS, areas_of, sample, share_shown, swatches
from hypothesis import given, settings
from hypothesis import strategies as st
from stencils import FULL_BLEED, STYLES, stencils

import collage_engine
from collage_engine import CollageError, OptionError, PhotoError

SHAPES = [(1, 1), (20000, 50), (50, 3000), (400, 300), (300, 400), (320, 180), (200, 200), (3, 2)]


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(
    shapes=st.lists(st.sampled_from(SHAPES), min_size=1, max_size=24),
    ratio=st.floats(0.2, 5),
    size=st.integers(400, 700),
    style=st.sampled_from(FULL_BLEED),
    steps=st.sampled_from([0, 3, 12]),
    seed=st.integers(),
    keep_order=st.booleans(),
)
def test_exact_size_every_photo_and_no_blank(engine, shapes, ratio, size, **options):
    photos = swatches(shapes)
    collage = engine.generate(photos, ratio, size=size, gap=0, background="transparent", **options)
    short = round(size / max(ratio, 1 / ratio))
    assert collage.image.shape == ((short, size, 3) if ratio >= 1 else (size, short, 3))
    assert [placement.index for placement in collage.placements] == list(range(len(photos)))
    assert areas_of(collage.image, photos).min() > 0
    assert collage.alpha.min() >= 250
    for placement in collage.placements:
        most, least = np.linalg.svd(placement.matrix[:, :2], compute_uv=False)
        assert most < 1.001 * least and np.linalg.det(placement.matrix[:, :2]) > 0


@pytest.mark.parametrize("feather", [0.3, 1, 2])
def test_a_narrow_feather_lets_no_background_through(engine, album, feather):
    assert engine.generate(album, size=301, style="blend", feather=feather, background="transparent").alpha.min() >= 254


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("count", [40, 100])
def test_many_photos_all_get_a_fair_share(engine, style, count):
    photos = swatches([(60, 40), (40, 60)] * (count // 2))
    areas = stencils(engine, engine.generate(photos, "16:9", size=480, style=style, gap=0)).sum((1, 2))
    assert areas.min() > 0.25 * areas.mean()


@pytest.mark.parametrize("ratio, size, shape", [("1:1", 1, (1, 1)), (1000, 100, (1, 100)), ("1:400", 4000, (4000, 10))])
def test_extreme_outputs(engine, album, ratio, size, shape):
    assert engine.generate(album, ratio, size=size).image.shape == (*shape, 3)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("ratio", ["4:3", "9:16", "3:1"])
def test_photos_are_where_their_matrices_say_and_the_face_is_whole(engine, album, style, ratio):
    collage = engine.generate(album, ratio, size=1200, style=style)
    for k, (path, card) in enumerate(zip(PHOTOS, collage.layout.cards, strict=True)):
        assert share_shown(collage, k, sample(path.stem), np.clip(card.crop, 0, 1)) > 0.4
    assert share_shown(collage, 0, sample("astronaut"), ASTRONAUT_FACE) > 0.97
    assert collage.placements[0].faces_visible > 0.95


@pytest.mark.parametrize("style", FULL_BLEED)
def test_one_photo_at_its_own_ratio_comes_back_whole(style):
    photo = np.asarray(sample("coffee"))
    assert (collage_engine.generate([photo], photo.shape[1::-1], size=600, style=style).image == photo).all()


def test_the_same_call_gives_the_same_bytes_and_another_seed_another_collage(engine):
    first = engine.generate(PHOTOS, size=500)
    assert first.to_bytes() == collage_engine.Engine("cpu", threads=1).generate(PHOTOS, size=500).to_bytes()
    assert np.abs(engine.generate(PHOTOS, size=500, seed=1).image.astype(int) - first.image).mean() > 15


@pytest.mark.parametrize("style", ["overlay", "blend", "prints"])
def test_the_result_is_better_than_the_start(engine, album, style):
    def costs(**options):
        return -np.array([engine.generate(album, size=200, style=style, seed=k, **options).score for k in range(6)])

    starts = costs(steps=0)
    gains = starts - costs()
    assert min(gains) > 0 and np.median(gains / starts) > LEAST_GAIN[style]


def test_overlay_tilts_and_tiles_do_not(engine, album):
    overlay, tiles = (
        [card.place.angle for card in engine.generate(album, size=300, style=s).layout.cards] for s in STYLES[:2]
    )
    assert min(overlay) < -0.9 and max(overlay) > 0.9 and not any(tiles)


def test_tiles_have_even_gutters_of_the_background(engine):
    image = engine.generate(swatches([(40, 30)] * 7), size=803, style="tiles", gap=9, background="#ff00fe").image
    is_gutter = (image == (255, 0, 254)).all(-1)
    runs = np.diff(np.flatnonzero(np.diff(np.pad(is_gutter, ((0, 0), (1, 1))).ravel())))[::2]
    assert set(runs[runs < 60]) == {9}


def test_round_corners_are_transparent(engine):
    picture = engine.generate(
        swatches([(40, 30)] * 4), size=400, style="tiles", gap=0, corner=20, background="transparent"
    ).to_pil()
    assert picture.mode == "RGBA" and picture.getpixel((1, 1))[3] == 0 and picture.getpixel((20, 20))[3] == 255


def test_blend_has_no_hard_seams(engine):
    photos = swatches([(40, 30)] * 6)
    blend, tiles = (
        engine.generate(photos, size=800, style=style, gap=0).image.astype(int) for style in ("blend", "tiles")
    )
    assert max(np.abs(np.diff(blend, axis=axis)).max() for axis in (0, 1)) < 25 < np.abs(np.diff(tiles, axis=0)).max()


def test_a_photo_with_few_pixels_gets_a_small_place(engine):
    photos = swatches([(1200, 900)] * 5 + [(120, 90)])
    *others, small = areas_of(engine.generate(photos, size=400, style="tiles").image, photos)
    assert small < 0.65 * np.mean(others) and small < 1.1 * min(others)  # it may share a row with one as small


@pytest.mark.parametrize(
    "ratio",
    ["16:9", "16x9", "16/9", " 16 : 9 ", "16 X 9", "1.7778:1", "1,7778", 16 / 9, (16, 9), [1920, 1080], "thumbnail"],
)
def test_ratios_as_people_type_them(ratio):
    assert collage_engine.Options(ratio, size=1600).page.pixels == (1600, 900)


@pytest.mark.parametrize(
    "ratio",
    ["", "wide", "16:0", "0:9", "-4:3", "1:2:3", 0, -1, float("nan"), float("inf"), None, True, (1,), ("a", "b"), 1e9],
)
def test_a_senseless_ratio_is_named(ratio):
    with pytest.raises(OptionError, match="ratio"):
        collage_engine.generate(PHOTOS, ratio)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"size": 0}, "size"),
        ({"size": 10.5}, "size"),
        ({"size": 30000}, "300 MP"),
        ({"style": "mosaic"}, "style"),
        ({"gap": -1}, "gap"),
        ({"gap": 500}, "no room"),
        ({"steps": None}, "steps"),
        ({"background": "plaid"}, "background"),
        ({"stile": "tiles"}, "did you mean 'style'"),
        ({"style": "blend", "gap": 4}, "no gap"),
        ({"bleed": 3}, "paper"),
    ],
)
def test_a_bad_option_is_named(engine, album, options, words):
    with pytest.raises(OptionError, match=words):
        engine.generate(album, **options)


def test_no_photos_or_too_many(tmp_path):
    for images, words in (([], "empty"), (None, "sequence"), (tmp_path, "no photos"), (iter(lambda: b"", None), "500")):
        with pytest.raises(CollageError, match=words):
            collage_engine.generate(images, "1:1")
    with pytest.raises(PhotoError, match=r"nowhere\.jpg: No such file"):
        collage_engine.generate([*PHOTOS, "nowhere.jpg"], "1:1")
