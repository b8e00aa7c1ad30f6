"""What the engine promises in every style, measured from the pixels."""

import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, PHOTOS, sample, share_shown, swatches
from PIL import Image
from stencils import FULL_BLEED, STYLES, broken_wishes, random_wishes, share_whole, stencils

from collage_engine import OptionError

SIZE = 400
MOST_PHOTOS = 15
ROUNDS = 3
SHAPES = [(400, 300), (300, 400), (400, 400), (480, 270), (320, 400)]
MAGENTA = (255, 0, 254)


def varied_photos(rng, count):
    names = [PHOTOS[k].stem for k in rng.integers(len(PHOTOS), size=count)]
    return [sample(name, SHAPES[rng.integers(len(SHAPES))]) for name in names]


@pytest.fixture(scope="module")
def albums(engine):
    """One of each size."""
    rng = np.random.default_rng(0)
    return {count: engine.load(varied_photos(rng, count), size=SIZE) for count in range(1, MOST_PHOTOS + 1)}


@pytest.fixture(scope="module")
def group():
    """Three people side by side, and their faces' boxes."""
    portrait = np.asarray(sample("astronaut"))[:320, 96:352]
    left, top, right, bottom = (np.multiply(ASTRONAUT_FACE, 512) - (96, 0, 96, 0)) / (256, 320, 256, 320)
    return np.hstack([portrait] * 3), [((k + left) / 3, top, (k + right) / 3, bottom) for k in range(3)]


def card_sides(collage):
    return np.array([card.place.size for card in collage.layout.cards])


def angles(collage):
    return np.degrees([np.arctan2(own.matrix[1, 0], own.matrix[0, 0]) for own in collage.placements])


def has_extension(collage):
    crops = np.array([card.crop for card in collage.layout.cards])
    return bool(crops.min() < -1e-4 or crops.max() > 1 + 1e-4)


def test_every_accepted_wish_holds_and_about_one_in_a_hundred_at_most_is_refused(engine, albums):
    rng = np.random.default_rng(0)
    requests = [(count, random_wishes(rng, count, style)) for style in STYLES for count in [*albums] * ROUNDS]
    broken, refused = [], []
    for count, options in requests:
        try:
            collage = engine.generate(albums[count], size=SIZE, **options)
        except OptionError as error:
            refused.append((count, options, str(error)))
        else:
            broken += [(count, options, fault) for fault in broken_wishes(engine, collage, options)]
    assert broken == []
    assert len(refused) <= round(len(requests) / 100), refused


def test_the_pixels_give_a_broken_wish_away(engine, albums):
    collage = engine.generate(albums[4], "3:1", size=SIZE, hero=0)
    for not_asked in ({"hero": 1}, {"weights": [1, 1, 1, 5]}, {"crop": False}):
        assert list(broken_wishes(engine, collage, not_asked))


@pytest.mark.parametrize("style", STYLES)
def test_boxes_at_every_edge_of_a_photo_stay_whole(engine, albums, style):
    edges = [(0, 0.3, 0.2, 0.7), (0.3, 0, 0.7, 0.2), (0.8, 0.3, 1, 0.7), (0.3, 0.8, 0.7, 1), (0, 0, 1, 1)]
    for seed in range(3):
        options = {"focus": dict(enumerate(edges)), "style": style, "seed": seed}
        assert list(broken_wishes(engine, engine.generate(albums[7], size=SIZE, **options), options)) == []


@pytest.mark.parametrize("style", FULL_BLEED)
@pytest.mark.parametrize("steps", [0, 12])
def test_nothing_is_blank_with_real_photos(engine, albums, style, steps):
    for (count, album), ratio in zip(albums.items(), ["4:3", "9:16", "3:1"] * 5, strict=True):
        collage = engine.generate(
            album, ratio, size=SIZE, style=style, gap=0, steps=steps, seed=count, background="transparent"
        )
        assert collage.alpha.min() >= 250, count


def test_prints_lie_wholly_on_the_page_with_their_frames(engine, albums):
    for (count, album), ratio in zip(albums.items(), ["4:3", "9:16", "3:1"] * 5, strict=True):
        more = [{}, {"tilt": 20}, {"crop": False}, {"steps": 0}][count % 4]
        collage = engine.generate(album, ratio, size=SIZE, style="prints", shadow=0, background=MAGENTA, **more)
        is_backdrop = (collage.image == MAGENTA).all(-1)
        assert is_backdrop[[0, -1]].all() and is_backdrop[:, [0, -1]].all(), (count, more)
        assert is_backdrop.mean() < (0.5 if count > 3 and not more else 0.9), (count, more)


@pytest.mark.parametrize("style", STYLES)
def test_the_layout_of_an_album_does_not_depend_on_the_size(engine, album, style):
    small, *others = (engine.generate(album, "16:9", size=size, style=style) for size in (160, 333, 1280))
    assert all(other.layout.cards == small.layout.cards for other in others)


@pytest.mark.parametrize("style", STYLES)
def test_a_count_above_the_number_of_photos_changes_nothing(engine, album, style):
    plain, *counted = (engine.generate(album, size=200, style=style, count=count) for count in (None, 9, 10, 500))
    assert all((other.image == plain.image).all() for other in counted)


@pytest.mark.parametrize("style", STYLES)
def test_four_equal_portraits_get_about_a_quarter_each(engine, style):
    portrait = sample("astronaut", (320, 400))
    album = engine.load([portrait, portrait.transpose(Image.Transpose.FLIP_LEFT_RIGHT)] * 2)
    for seed, ratio in enumerate(["4:5", "1:1", "4:3", "16:9"]):
        areas = stencils(engine, engine.generate(album, ratio, size=SIZE, style=style, seed=seed)).sum((1, 2))
        np.testing.assert_allclose(areas / areas.sum(), 0.25, atol=0.09, err_msg=ratio)


@pytest.mark.parametrize("style", STYLES)
def test_no_photo_becomes_a_sliver(engine, albums, style):
    for count in range(2, 10):
        for ratio in ("4:5", "4:3", "9:16"):
            sides = card_sides(engine.generate(albums[count], ratio, size=100, style=style, seed=count))
            assert (sides.max(1) / sides.min(1)).max() < 3.5, (count, ratio)


@pytest.mark.parametrize("style", STYLES)
def test_a_panorama_lies_along_the_page(engine, style):
    others = [sample(name, (400, 300)) for name in ("cat", "coffee", "fig", "rocket")]
    album = engine.load([sample("mountains", (1100, 220)), *others])
    ratios = ["4:3", "1:1", "16:9", "3:4", "3:2"]
    collages = [engine.generate(album, ratio, size=100, style=style, seed=k) for k, ratio in enumerate(ratios)]
    widths, heights = np.transpose([card_sides(collage)[0] for collage in collages])
    assert (widths > heights).all() and np.median(widths / heights) > 2.5


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("count, ratio", [(1, "story"), (2, "story"), (2, "1:1"), (3, "3:1")])
def test_a_face_is_never_cut(engine, group, style, count, ratio):
    photo, faces = group
    collage = engine.generate([photo] * count, ratio, size=600, style=style)
    shown = stencils(engine, collage)
    assert min(share_whole(collage, shown, k, face) for k in range(count) for face in faces) > 0.9
    assert min(share_shown(collage, 0, photo, face) for face in faces) > 0.9  # and they are not its blurred copy


@pytest.mark.parametrize("style", FULL_BLEED)
def test_only_faces_bring_an_extension_and_crop_always_forbids_it(engine, group, style):
    def generate(photo, **options):
        return engine.generate([photo] * 2, "1:4", size=SIZE, style=style, gap=0, background="transparent", **options)

    extended, cropped = generate(group[0]), generate(group[0], crop="always")
    assert has_extension(extended) and not has_extension(cropped)
    assert extended.alpha.min() >= 250 and cropped.alpha.min() >= 250
    assert not has_extension(generate(sample("mountains", (768, 320))))


def structure(collage):
    """The cards' boxes, whoever is in them, in each of the four mirror images."""
    width, height = collage.image.shape[1::-1]
    boxes = np.array([[*own.polygon.mean(0), *np.ptp(own.polygon, axis=0)] for own in collage.placements])
    boxes /= (width, height, width, height)
    return [np.abs(boxes - (across, down, 0, 0)) for across in (0, 1) for down in (0, 1)]


def are_alike(first, second):
    """Whether, in some mirror image, every card of one has a card of the other at about its place and size."""
    return any(np.abs(first[0][:, None] - mirrored).max(-1).min(-1).max() < 0.06 for mirrored in second)


@pytest.mark.parametrize("style", STYLES)
def test_nine_seeds_give_different_structures_and_not_mirror_images(engine, style):
    album = engine.load(PHOTOS[:8])
    variants = [structure(engine.generate(album, size=SIZE, style=style, seed=seed)) for seed in range(9)]
    assert are_alike(variants[0], variants[0][::-1])
    lookalikes = [sum(are_alike(variant, other) for other in variants) for variant in variants]
    assert max(lookalikes) <= 3 and sum(1 / alike for alike in lookalikes) >= 6, lookalikes


def test_forty_prints_cover_a_ring(engine):
    radii = np.hypot(*np.mgrid[-1:1:500j, -1:1:500j])
    ring = (radii > 0.55) & (radii < 1)
    album = engine.load(varied_photos(np.random.default_rng(1), 40), size=500)
    for seed in range(2):
        collage = engine.generate(
            album, "1:1", size=500, style="prints", shape=ring, margin=0, shadow=0, background="transparent", seed=seed
        )
        covered = collage.alpha > 127
        assert (covered & ring).sum() / (covered | ring).sum() >= 0.8


def test_a_feather_past_its_limit_is_refused_and_the_limit_is_usable(engine, album):
    with pytest.raises(OptionError, match=r"feather .* \d+ pixels is the most") as refusal:
        engine.generate(album, size=SIZE, style="blend", feather=SIZE / 2)
    limit = int(str(refusal.value).split()[-5])
    with pytest.raises(OptionError, match="feather"):
        engine.generate(album, size=SIZE, style="blend", feather=limit + 1)
    shown = [stencils(engine, engine.generate(album, size=SIZE, style="blend", feather=own)) for own in (limit, 4)]
    wide, narrow = ((own.max(0) < 0.9).mean() for own in shown)
    assert wide > 3 * narrow > 0 and shown[0].sum((1, 2)).min() > 0.3 * shown[0].sum() / len(album)


@pytest.mark.parametrize("style", ["overlay", "prints"])
def test_tilt_is_the_typical_angle_both_ways(engine, album, style):
    assert not angles(engine.generate(album, size=200, style=style, tilt=0)).any()
    for tilt in (4, 10):
        found = np.array([angles(engine.generate(album, size=200, style=style, tilt=tilt, seed=k)) for k in range(3)])
        assert 0.5 * tilt < np.abs(found).mean() < 1.3 * tilt and 0.25 < (found > 0).mean() < 0.75


@pytest.mark.parametrize("style", ["overlay", "prints"])
def test_frames_have_their_colour_and_width(engine, album, style):
    def frame_area(gap):
        image = engine.generate(album, size=800, style=style, frame=MAGENTA, gap=gap, shadow=0).image
        return (image == MAGENTA).all(-1).mean()

    assert frame_area(0) == 0 and 0.01 < frame_area(4) < 0.5 * frame_area(12)


@pytest.mark.parametrize("style", ["tiles", "blend"])
@pytest.mark.parametrize("option", [{"tilt": 5}, {"frame": "red"}, {"shape": "heart"}])
def test_a_style_refuses_an_option_that_it_would_ignore(engine, album, style, option):
    with pytest.raises(OptionError, match=f'style="{style}" has no {next(iter(option))}'):
        engine.generate(album, size=200, style=style, **option)


@pytest.mark.parametrize("style", STYLES)
def test_the_margin_is_clear_and_the_photos_come_up_to_it(engine, album, style):
    image = engine.generate(album, size=600, style=style, margin=40, gap=0, shadow=0, background=MAGENTA).image
    rows, columns = np.nonzero((image != MAGENTA).any(-1))
    margins = np.array([columns.min(), rows.min(), 599 - columns.max(), 449 - rows.max()])
    assert margins.min() >= 40 and margins.max() <= (60 if style == "prints" else 40)


@pytest.mark.parametrize("style", STYLES)
def test_photos_fill_the_bleed_and_nothing_that_matters_is_trimmed(engine, albums, style):
    focus = {0: (0, 0, 1, 1), 2: (0, 0, 0.3, 0.3), 4: (0.7, 0.7, 1, 1)}
    collage = engine.generate(albums[5], "10x15cm", dpi=60, bleed=5, style=style, gap=0, focus=focus)
    shown = stencils(engine, collage)
    bleed = round(collage.bleed)
    assert bleed == 12
    trimmed = np.zeros_like(shown)
    trimmed[:, bleed:-bleed, bleed:-bleed] = shown[:, bleed:-bleed, bleed:-bleed]
    assert min(share_whole(collage, trimmed, photo, box) for photo, box in focus.items()) > 0.98
    if style == "prints":
        assert (trimmed == shown).all()
    else:
        assert shown.sum(0).min() > 0.95


@pytest.mark.parametrize("style", STYLES)
def test_plain_photos_of_any_shape_keep_their_weights(engine, style):
    photos, options = swatches([(600, 100), (100, 400), (300, 300), (400, 300)]), {"weights": [3, 1, 2, 1], "hero": 0}
    assert list(broken_wishes(engine, engine.generate(photos, size=SIZE, style=style, **options), options)) == []
