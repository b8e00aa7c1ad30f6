"""Edits of a saved layout, measured from the pixels of flat photos that each have their own colour."""

import cv2
import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, PHOTOS, ROOT, areas_of, sample, share_shown, swatches
from msgspec.structs import replace

from collage_engine import Layout, LayoutError, OptionError

SHAPES = [(300, 200), (200, 300), (240, 240), (320, 180), (300, 200), (210, 280), (300, 225), (300, 200)]
SWATCHES = swatches(SHAPES)
SIZE = 400
MAGENTA = (255, 0, 255)

FULL_PAGE = {
    "overlay": {"gap": 0},
    "tiles": {"style": "tiles", "gap": 0},
    "blend": {"style": "blend", "feather": 8},
    "grid": {"grid": "4x2", "gap": 0},
    "pinwheel": {"grid": "AABFG;DEBFG;DCCFH", "gap": 0},
    "bleed": {"ratio": "A6", "bleed": 5, "gap": 0},
}
KINDS = FULL_PAGE | {
    "framed": {},
    "gaps": {"style": "tiles", "gap": 6, "margin": 12, "title": "May"},
    "empty cells": {"grid": "AB.C;DEFG;.HH."},
    "prints": {"style": "prints", "shadow": 0, "captions": list("abcdefgh"), "title": "May"},
    "heart": {"style": "prints", "shadow": 0, "shape": "heart"},
    "whole": {"crop": False},
    "whole prints": {"style": "prints", "shadow": 0, "crop": False},
}


@pytest.fixture(scope="module")
def layouts(engine):
    album = engine.load(SWATCHES)
    return {kind: engine.generate(album, size=SIZE, **options).layout for kind, options in KINDS.items()}


@pytest.fixture
def drawn(engine):
    """Through the file, whose checks refuse a stretched photo."""
    return lambda layout, photos=SWATCHES: engine.render(Layout.from_json(layout.to_json()), photos)


def holes(engine, layout, photos=SWATCHES):
    """How many pixels show the background."""
    coloured = replace(layout, background=MAGENTA, frame_colour=(255, 255, 255))
    return (np.abs(engine.render(coloured, photos).image.astype(int) - MAGENTA).max(-1) < 30).sum()


def boxes(layout):
    cards = layout.card_array()
    return np.hstack([cards["centre"] - cards["size"] / 2, cards["centre"] + cards["size"] / 2])


def distances(layout):
    """[N, N]: between the cards' boxes, and below 0 where they overlap."""
    own, other = boxes(layout)[:, None], boxes(layout)
    apart = np.maximum(own[..., :2] - other[..., 2:], other[..., :2] - own[..., 2:]).max(-1)
    return np.where(np.eye(len(other)), np.inf, apart)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("photo", "factor"), [(2, 1.8), (5, 0.6)])
def test_enlarge_changes_the_visible_area_by_the_factor(layouts, drawn, engine, kind, photo, factor):
    enlarged = layouts[kind].enlarge(photo, factor)
    changes = areas_of(drawn(enlarged).image, SWATCHES) / areas_of(drawn(layouts[kind]).image, SWATCHES)
    assert changes[photo] == pytest.approx(factor, rel=0.25 if kind == "blend" else 0.17)  # its seams wander
    assert changes.min() > 0.3
    assert kind not in FULL_PAGE or holes(engine, enlarged) == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("photo", [0, 6])
def test_remove_closes_the_gap(layouts, drawn, engine, kind, photo):
    removed = layouts[kind].remove(photo)
    before, after = (areas_of(drawn(layout).image, SWATCHES) for layout in (layouts[kind], removed))
    assert after[photo] < 20 and np.delete(after / before, photo).min() > 0.4
    assert photo not in removed.captions and len(removed.captions) in (0, 7)
    if kind in FULL_PAGE:
        assert holes(engine, removed) == 0
    elif kind not in ("whole", "whole prints", "heart"):
        assert after.sum() > before.sum() - before[photo] / 2


@pytest.mark.parametrize("kind", ["overlay", "tiles", "blend", "prints", "whole"])
def test_photos_can_be_removed_until_one_is_left(layouts, drawn, engine, kind):
    layout = layouts[kind]
    for photo in (3, 0, 7, 1, 4, 6, 2):
        layout = layout.remove(photo)
        assert kind not in FULL_PAGE or holes(engine, layout) == 0
    assert [placement.index for placement in drawn(layout).placements] == [5]
    with pytest.raises(OptionError, match="only photo"):
        layout.remove(5)


@pytest.mark.parametrize("kind", ["gaps", "whole"])
def test_the_gaps_stay_even(layouts, kind):
    gap = layouts[kind].gap * layouts[kind].long_side
    for layout in (layouts[kind].enlarge(1, 1.5), layouts[kind].remove(4)):
        assert distances(layout).min() == pytest.approx(gap, abs=1e-5)
        assert kind == "whole" or distances(layout).min(1) == pytest.approx(gap, abs=1e-5)


@pytest.mark.parametrize("style", ["overlay", "tiles", "blend", "prints"])
def test_most_of_a_large_layout_stays_where_it_was(engine, style):
    layout = engine.generate(swatches(4 * SHAPES), size=SIZE, style=style).layout
    places = {card.place for card in layout.cards}
    # About one tile in ten has no room nearby, and moves every seam. Which ones they are depends on the search.
    for edit in (lambda photo: layout.enlarge(photo, 1.6), layout.remove):
        stayed = [sum(card.place in places for card in edit(photo).cards) for photo in range(1, 32, 4)]
        assert np.median(stayed) >= 16


def test_edits_keep_prints_in_their_shape(layouts, drawn):
    def covered(layout):
        image = drawn(layout).image
        return (image != image[0, 0]).any(-1)

    heart = covered(layouts["heart"])
    near_it = cv2.dilate(np.uint8(heart), np.ones((21, 21))) > 0
    for edited in (layouts["heart"].remove(1), layouts["heart"].enlarge(1, 1.8)):
        assert (covered(edited) & ~near_it).sum() < 0.06 * heart.sum()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("box", [(0.55, 0.1, 0.9, 0.5), (0, 0.6, 0.3, 1), (0, 0, 1, 1)])
def test_a_recropped_box_shows_and_nothing_else_changes(layouts, drawn, kind, box):
    for photo in (0, 5):
        recropped = layouts[kind].recrop(photo, box)
        assert share_shown(drawn(recropped), photo, SWATCHES[photo], box) > 0.93
        assert [card.place for card in recropped.cards] == [card.place for card in layouts[kind].cards]
        assert np.flatnonzero([a != b for a, b in zip(recropped.cards, layouts[kind].cards, strict=True)]) == [photo]


def test_a_box_grows_only_to_the_shape_of_its_tile(layouts):
    left, top, right, bottom = layouts["tiles"].recrop(2, (0.4, 0.4, 0.6, 0.6)).cards[2].crop
    assert min(right - left, bottom - top) == pytest.approx(0.2)
    assert (left + right, top + bottom) == pytest.approx((1, 1))


@pytest.mark.parametrize("kind", ["framed", "tiles", "prints", "whole"])
def test_a_chosen_crop_outlasts_later_edits(layouts, drawn, kind):
    box = (0.7, 0.1, 0.9, 0.4)
    layout = Layout.from_json(layouts[kind].recrop(0, box).to_json())
    for edited in (layout.enlarge(0, 1.5), layout.swap(0, 1), layout.remove(3)):
        assert share_shown(drawn(edited), 0, SWATCHES[0], box) > 0.97
        assert edited.cards[0].crop[0] > 0.3


@pytest.mark.parametrize("style", ["overlay", "tiles", "blend", "prints"])
def test_no_edit_hides_a_focus_box(engine, album, style):
    corner = (0.02, 0.02, 0.3, 0.3)
    layout = engine.generate(album, size=SIZE, style=style, focus={0: [corner, ASTRONAUT_FACE]}).layout
    edits = [layout.swap(0, other) for other in (1, 4, 7)] + [layout.enlarge(3, 2), layout.remove(2)]
    for edited in edits:
        collage = engine.render(edited, album)
        assert min(share_shown(collage, 0, sample("astronaut"), box) for box in (corner, ASTRONAUT_FACE)) > 0.85


@pytest.mark.parametrize("kind", ["", "-blend", "-tiles", "-transparent-overlay", "-uncropped"])
def test_layouts_of_version_1_can_be_edited(engine, drawn, kind):
    layout = Layout.load(ROOT / f"tests/stored/layout-v1{kind}.json")
    photos = PHOTOS[:4]
    enlarged = layout.enlarge("astronaut.jpg", 1.5)
    assert np.prod(enlarged.cards[0].place.size) / np.prod(layout.cards[0].place.size) == pytest.approx(1.5, rel=0.2)
    for edited in (enlarged, layout.remove(1), layout.swap(0, 2)):
        assert drawn(edited, photos).image.shape == drawn(layout, photos).image.shape
        assert kind in ("-tiles", "-uncropped") or holes(engine, edited, photos) == 0
    recropped = drawn(layout.recrop(0, ASTRONAUT_FACE), photos)
    assert share_shown(recropped, 0, sample("astronaut"), ASTRONAUT_FACE) > 0.95


def test_photos_go_by_name_and_frames_by_position(engine, album, clip):
    layout = engine.generate(album, size=SIZE, captions="name").layout
    assert layout.swap(PHOTOS[0], PHOTOS[3].name) == layout.swap(0, np.int64(3))
    assert 2 in layout.captions and 2 not in layout.replace(PHOTOS[2].name, sample("cat"), engine).captions

    frames = engine.generate(clip, size=SIZE, count=4).layout
    assert [placement.index for placement in engine.render(frames.remove(1), clip).placements] == [0, 2, 3]
    with pytest.raises(OptionError, match="by their position"):
        frames.remove("clip.mp4")


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        ("remove", [8], "no photo 8"),
        ("remove", [True], "index, from 0, or its file name"),
        ("remove", ["lost.jpg"], "none of the photos is called 'lost.jpg'"),
        ("enlarge", [0, 0], "factor must be a number from 0.1"),
        ("enlarge", [0, float("nan")], "factor must be"),
        ("enlarge", [0, 30], "no room"),
        ("recrop", [0, (10, 10, 80, 80)], "from 0 to 1"),
        ("recrop", [0, (0.5, 0.5, 0.5001, 0.6)], "smaller than a pixel"),
        ("recrop", [0, [(0, 0, 1, 1)] * 2], "one box"),
    ],
)
def test_a_bad_edit_names_its_cause(layouts, edit, arguments, message):
    with pytest.raises(OptionError, match=message):
        getattr(layouts["framed"], edit)(*arguments)


def test_an_unknown_style_is_named(layouts):
    with pytest.raises(LayoutError, match="unknown style 'cubist'"):
        replace(layouts["tiles"], style="cubist").remove(0)


def test_whole_photos_of_one_size_keep_one_size_after_a_removal(engine):
    layout = engine.generate(swatches(9 * [(120, 90)]), size=SIZE, crop=False).layout.remove(4)
    assert np.ptp(layout.card_array()["size"], axis=0).max() < 1e-6


def test_explain_numbers_the_photos_by_their_index(engine):
    def marks(photos):
        collage = engine.generate(photos, size=SIZE, grid="2x1", keep_order=True, count=2, hero=len(photos) - 1)
        picture = np.asarray(collage.explain().convert("L"))
        x, y = (1000 / SIZE * collage.placements[-1].polygon.mean(0)).round().astype(int)
        return picture[y - 12 : y + 12, x - 12 : x + 12] > 127

    one, two = marks(SWATCHES[:2]), marks(SWATCHES[:3])
    assert 0.6 < one.mean() < 0.97 and (one != two).any()


@pytest.mark.parametrize("count", [2, 5])
def test_a_new_photo_is_weighed_as_if_it_had_been_there_from_the_start(engine, count):
    photos = [np.asarray(sample(name)) for name in ("astronaut", "cat", "coffee", "dogs", "rocket")][:count]
    layout = engine.generate(photos, size=SIZE).layout
    for card in layout.cards:
        described = engine.describe(photos[card.photo.index], card.photo.index, layout)
        assert described.faces == card.photo.faces
        assert np.allclose(described.importance_map(), card.photo.importance_map(), rtol=2e-3, atol=1e-4)
