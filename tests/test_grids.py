"""Exact cells, and the products in them."""

import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, PHOTOS, areas_of, encoded, sample, share_shown, swatches
from PIL import Image, ImageDraw, ImageOps

from collage_engine import Layout

SHAPES = [(300, 200), (200, 300), (240, 240), (320, 180), (300, 200), (210, 280)]
SWATCHES = swatches(SHAPES)
CELL = 150
PAGE = {"size": (3 * CELL, 2 * CELL), "grid": "3x2", "gap": 0}
# The size of each photo, and its product's box: small, off the middle, or touching the border.
PRODUCTS = [
    ((300, 300), (110, 100, 190, 200)),
    ((200, 400), (0, 0, 199, 399)),
    ((400, 200), (20, 40, 380, 170)),
    ((300, 400), (20, 20, 140, 300)),
    ((400, 300), (30, 10, 370, 290)),
    ((600, 600), (60, 60, 540, 540)),
]


def product(size, box, colour=(30, 60, 160), on="white"):
    image = Image.new("RGBA", size, on)
    ImageDraw.Draw(image).ellipse(box, colour)
    return image if on != "white" else encoded(image.convert("RGB"), "JPEG", quality=80)


def boxes_of(collage):
    polygons = np.array([placement.polygon for placement in collage.placements])
    return np.hstack([polygons.min(1), polygons.max(1)])


def assert_framed(is_product, boxes):
    """Each product is centred in its box, and takes 84% of it."""
    for left, top, right, bottom in boxes.round().astype(int):
        cell = is_product[top:bottom, left:right]
        found = np.array(Image.fromarray(cell).getbbox()) / (2 * cell.shape[::-1])
        assert (found[2:] - found[:2]).max() == pytest.approx(0.84, abs=0.04)
        assert found[2:] + found[:2] == pytest.approx([1, 1], abs=0.04)


def test_a_grid_has_exact_cells_in_the_order_given(engine):
    collage = engine.generate(SWATCHES, keep_order=True, **PAGE)
    expected = np.array([photo[0, 0] for photo in SWATCHES]).reshape(2, 3, 3).repeat(CELL, 0).repeat(CELL, 1)
    assert np.abs(collage.image.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("options", [{}, {"keep_order": True}, {"crop": False}])
def test_the_hero_gets_the_largest_cell(engine, options):
    collage = engine.generate(SWATCHES[:5], size=(400, 200), grid="BCAA;DEAA", hero=3, gap=0, **options)
    boxes = boxes_of(collage)
    assert boxes[3, 0::2] == pytest.approx([200, 400], abs=0.5)
    if options.get("keep_order"):
        assert np.delete(boxes, 3, 0)[:, :2].round().tolist() == [[0, 0], [100, 0], [0, 100], [100, 100]]


def test_photos_go_to_the_cells_of_their_shape(engine):
    photos = swatches([(400, 100), (100, 300), (400, 200)])
    boxes = boxes_of(engine.generate(photos, size=(400, 300), grid="ABBB;ACCC;ACCC", gap=0))
    assert boxes[:, :2].round().tolist() == [[100, 0], [0, 0], [100, 100]]


def test_whole_photos_lie_in_the_middle_of_their_cells(engine):
    collage = engine.generate(SWATCHES, crop=False, keep_order=True, **PAGE)
    boxes = boxes_of(collage)
    middles = [((column + 0.5) * CELL, (row + 0.5) * CELL) for row in range(2) for column in range(3)]
    assert (boxes[:, :2] + boxes[:, 2:]) / 2 == pytest.approx(np.array(middles), abs=0.5)
    expected = [CELL**2 * min(shape) / max(shape) for shape in SHAPES]
    assert areas_of(collage.image, SWATCHES) == pytest.approx(expected, rel=0.03)


def test_a_focus_box_shows_in_any_cell(engine):
    boxes = [(0, 0, 0.2, 0.2), (0.8, 0.8, 1, 1), ASTRONAUT_FACE]
    collage = engine.generate(PHOTOS[:4], "2:1", size=600, grid="4x1", focus={0: boxes})
    assert min(share_shown(collage, 0, sample("astronaut"), box) for box in boxes) > 0.9


def test_products_on_white_are_whole_and_of_one_size(engine):
    collage = engine.generate([product(*shape) for shape in PRODUCTS], **PAGE)
    assert_framed(collage.image.min(-1) < 200, boxes_of(collage))


def test_transparent_products_stay_transparent_and_a_white_one_is_found(engine):
    photos = [product(*shape, colour="white", on=(0, 0, 0, 0)) for shape in PRODUCTS]
    collage = engine.generate(photos, background="transparent", **PAGE)
    assert_framed(collage.alpha > 127, boxes_of(collage))


def test_products_stay_framed_through_edits(engine):
    photos = [product(*shape) for shape in PRODUCTS]
    layout = Layout.from_json(engine.generate(photos, **PAGE).layout.to_json())
    photos[2] = product((500, 300), (300, 100, 450, 200))
    edited = layout.replace(2, photos[2], engine).swap(0, 3).enlarge(4, 1.5).remove(5)
    collage = engine.render(edited, photos)
    assert_framed(collage.image.min(-1) < 200, boxes_of(collage))


def test_only_products_are_framed(engine):
    bordered = ImageOps.expand(sample("cat"), 40, "black")
    photos = [*PHOTOS[:3], bordered, Image.new("RGB", (90, 60), "white"), product(*PRODUCTS[0])]
    assert [bool(card.photo.product) for card in engine.generate(photos, **PAGE).layout.cards] == 5 * [False] + [True]
    assert not engine.generate(photos, crop="always", **PAGE).layout.cards[5].photo.product
