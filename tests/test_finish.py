"""Margins, backdrops, fills and cut-outs, and another finish on a saved layout."""

import numpy as np
import pytest
from helpers import PHOTOS, areas_of, difference, sample, share_shown, swatches
from msgspec.structs import replace
from PIL import Image, ImageDraw

from collage_engine import Layout, LayoutError, OptionError
from collage_engine.draw.finish import PAPER

STYLES = ["overlay", "tiles", "blend", "prints"]
SWATCHES = swatches([(120, 90), (90, 120), (100, 100), (150, 100)])
RED = (200, 0, 0)


def disc():
    image = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(image).ellipse((30, 30, 170, 170), RED)
    return image


def pixel_at(collage, index, x, y):
    """The output's row and column under a pixel of a photo."""
    column, row = collage.placements[index].matrix @ (x, y, 1)
    return int(row), int(column)


def with_crop(layout, crop, size):
    [card] = layout.cards
    return replace(layout, cards=(replace(card, crop=crop, place=replace(card.place, size=size)),))


def widths_of_gutters(image):
    """The lengths of the short runs of white in all rows and columns."""
    white = (image == 255).all(-1)
    edges = [np.flatnonzero(np.diff(line, prepend=False, append=False)) for line in (*white, *white.T)]
    return {int(width) for line in edges for width in line[1::2] - line[::2] if width < 30}


@pytest.mark.parametrize("style", STYLES)
def test_a_margin_is_clear_of_photos(engine, style):
    collage = engine.generate(SWATCHES, size=400, style=style, margin=30, background="white")
    rows, columns = np.nonzero(np.ptp(collage.image, axis=-1) > 20)
    assert collage.image.shape == (300, 400, 3)
    assert 30 <= rows.min() < 50 and 250 <= rows.max() < 270 and 30 <= columns.min() < 60 and 340 <= columns.max() < 370
    assert (engine.render(Layout.from_json(collage.layout.to_json()), SWATCHES).image == collage.image).all()


def test_a_margin_is_measured_from_the_trimmed_edge(engine):
    collage = engine.generate(SWATCHES, "100x100mm", size=330, bleed=5, margin=20, style="tiles", gap=0)
    assert np.flatnonzero(np.ptp(collage.image[150], axis=-1))[[0, -1]].tolist() == [35, 294]


def test_a_margin_that_leaves_no_room_is_refused(engine):
    with pytest.raises(OptionError, match="margin leaves too little room"):
        engine.generate(SWATCHES, size=400, margin=140)


def test_prints_lie_on_paper_in_white_frames_unless_told(engine):
    collage = engine.generate(SWATCHES, size=400, style="prints")
    assert tuple(collage.image[0, 0]) == PAPER and (collage.image == 255).all(-1).mean() > 0.02
    other = engine.render(collage.layout, SWATCHES, frame=RED, background="black").image
    assert not other[0, 0].any() and (other == RED).all(-1).mean() > 0.02


def test_a_backdrop_image_is_stored_in_the_layout(engine, tmp_path):
    sample("mountains").save(path := tmp_path / "private-name.png")
    collage = engine.generate(SWATCHES, size=400, style="tiles", margin=40, background=path)
    assert difference(collage.image[:35], np.asarray(sample("mountains", (400, 300)))[:35]) < 4
    path.unlink()
    assert "private-name" not in (text := collage.layout.to_json())
    assert (engine.render(Layout.from_json(text), SWATCHES).image == collage.image).all()
    with pytest.raises(LayoutError, match="backdrop"):
        engine.render(replace(collage.layout, backdrop_image=b"no image"), SWATCHES)


def test_a_blurred_backdrop_has_the_photos_colours(engine):
    photos = [np.full((90, 120, 3), RED, np.uint8)] * 3
    red, green, blue = engine.generate(photos, size=200, style="prints", background="blur").image[0, 0].tolist()
    assert red > 100 > green == blue


def test_a_crop_past_the_photo_shows_a_dim_blur_of_it(engine):
    photo = sample("brushes", (300, 300))
    layout = engine.generate([photo], "2:1", size=600, style="tiles").layout
    collage = engine.render(with_crop(layout, (-0.5, 0, 1.5, 1), (1, 0.5)), [photo])
    np.testing.assert_allclose(collage.placements[0].matrix, [[1, 0, 150], [0, 1, 0]], atol=1e-6)
    assert difference(collage.image[:, 150:450], photo) < 0.5
    fill = collage.image[:, :150].astype(int)
    assert np.abs(np.diff(fill, axis=0)).max() <= 4
    assert 0.6 < fill.mean() / np.asarray(photo)[:, :150].mean() < 0.85


def test_a_product_on_white_is_extended_in_white(engine):
    photo = Image.alpha_composite(Image.new("RGBA", (200, 200), "white"), disc()).convert("RGB")
    layout = engine.generate([photo], "2:1", size=400, style="tiles", background="black").layout
    assert (engine.render(with_crop(layout, (-0.5, 0, 1.5, 1), (1, 0.5)), [photo]).image[:, :100] == 255).all()


def test_a_cut_out_print_has_no_frame_and_a_shadow_of_its_own_shape(engine):
    collage = engine.generate([disc()], "1:1", size=400, style="prints", shadow=30, crop=False, background="#808080")
    assert tuple(collage.image[pixel_at(collage, 0, 100, 100)]) == RED
    assert tuple(collage.image[pixel_at(collage, 0, 25, 25)]) == (128, 128, 128)
    assert collage.image[pixel_at(collage, 0, 100, 173)].max() < 115
    assert collage.image[..., 1].max() <= 130


def test_products_keep_their_transparency_on_any_later_background(engine):
    products = [disc()] * 4
    collage = engine.generate(products, "1:1", size=400, style="tiles", crop=False, background="transparent")
    assert collage.alpha[pixel_at(collage, 0, 15, 15)] == 0 and collage.alpha[pixel_at(collage, 0, 100, 100)] == 255
    pixels = np.asarray(collage.to_pil()).astype(int)
    assert np.abs(pixels[pixels[..., 3] > 128, :3] - RED).max() < 40  # no fringe of white or black
    on_navy = engine.render(collage.layout, products, background="navy")
    assert tuple(on_navy.image[pixel_at(on_navy, 0, 15, 15)]) == (0, 0, 128)


@pytest.mark.parametrize("size", [333, 500, 777])
def test_gutters_are_even_at_any_size(engine, size):
    layout = engine.generate(SWATCHES, size=400, style="tiles", gap=5).layout
    assert widths_of_gutters(engine.render(layout, SWATCHES, size=size).image) == {round(5 * size / 400)}


@pytest.mark.parametrize("old, new", [(4, 14), (14, 3), (0, 6), (6, 0)])
def test_another_gap_moves_the_gutters_and_stretches_nothing(engine, old, new):
    layout = engine.generate(SWATCHES, size=400, style="tiles", gap=old).layout
    collage = engine.render(layout, SWATCHES, gap=new)
    assert widths_of_gutters(collage.image) == {new} - {0}
    assert (collage.image == 255).all(-1).any() == bool(new)
    for placement in collage.placements:
        assert placement.matrix[0, 0] == pytest.approx(placement.matrix[1, 1], rel=1e-3)
    assert Layout.from_json(collage.layout.to_json()) == collage.layout


def test_thinner_frames_open_no_hole_in_an_overlay(engine):
    layout = engine.generate(SWATCHES, size=400, gap=12, shadow=0).layout
    collage = engine.render(layout, SWATCHES, gap=0, background="transparent")
    assert collage.alpha.min() > 250 and areas_of(collage.image, SWATCHES).sum() > 0.97 * 400 * 300


@pytest.mark.parametrize("style", STYLES)
def test_polygons_and_matrices_hold_under_a_title(engine, style):
    collage = engine.generate(PHOTOS[:3], size=400, style=style, title="Three", margin=10)
    for card, placement in zip(collage.layout.cards, collage.placements, strict=True):
        left, top, right, bottom = np.multiply(card.crop, card.photo.size * 2)
        corners = np.array([(left, top, 1), (right, top, 1), (right, bottom, 1), (left, bottom, 1)])
        np.testing.assert_allclose(placement.polygon, corners @ placement.matrix.T, atol=0.01)
        assert share_shown(collage, placement.index, Image.open(PHOTOS[placement.index])) > 0.25
