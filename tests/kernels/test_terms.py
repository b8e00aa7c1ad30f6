"""Each term of the objective: what it charges for, and what it lets pass."""

import numpy as np
import pytest
from scenes import TERMS, plain_scene, poses_in

LEFT, RIGHT = (0, 0, 0.5, 0.5), (0.5, 0, 1, 0.5)


@pytest.fixture
def scene():
    """Two square photos, on a canvas that they fill exactly."""
    return plain_scene([1, 1], (1, 0.5), tilt=np.radians(5))


def cards(first=LEFT, second=RIGHT, degrees=0, **fields):
    """`fields` change the first card, which lies under the second."""
    poses = poses_in([first, second], 1, degrees)
    for name, value in fields.items():
        poses[name][0] = value
    return poses


def cost(scene, term, poses):
    """Of all the cards, at a weight of 1. On the way, this checks that the term follows its own weight alone."""
    scene.weights = {term: 3}
    prices = scene.price(poses)
    assert not any(prices["costs"][other].any() for other in TERMS if other != term)
    assert prices["total"].sum() == pytest.approx(prices["costs"][term].sum(), abs=1e-5)
    scene.weights = {term: 1}
    once = scene.price(poses)["total"].sum()
    assert prices["total"].sum() == pytest.approx(3 * once, abs=1e-5)
    return float(once)


def about(value):
    return pytest.approx(value, rel=0.01, abs=1e-3)


def test_every_term_has_a_test():
    assert [term for term in TERMS if f"test_{term}" not in globals()] == []


def test_importance(scene):
    assert cost(scene, "importance", cards()) == about(0)
    assert cost(scene, "importance", cards(photo_width=1)) == about(0.75)  # cropped
    assert cost(scene, "importance", cards(x=0.375)) == about(0.25)  # covered
    assert cost(scene, "importance", cards(y=0)) == about(0.5)  # off the page
    scene.maps[0, :, 12:] = 0
    assert cost(scene, "importance", cards(x=0.375)) == about(0)  # what is covered does not matter


def test_cut(scene):
    scene.keep(0, (0.6, 0.1, 0.8, 0.3))
    assert cost(scene, "cut", cards()) == cost(scene, "cut", cards(x=0.34)) == 0
    assert cost(scene, "cut", cards(x=0.4, layer=2)) == 0
    grazed = cost(scene, "cut", cards(x=0.355))
    halved = cost(scene, "cut", cards(x=0.4))
    assert 0.05 < grazed < 0.5 <= halved < 1  # even a twentieth costs more than its share
    assert cost(scene, "cut", cards(y=0.15)) == about(halved)  # by the page's edge
    cropped = cards(photo_width=0.5 / 0.7, crop_x=0.35, crop_y=0.35, layer=2)
    assert cost(scene, "cut", cropped) == about(halved)
    scene.targets["kept"]["weight"] *= 30
    assert cost(scene, "cut", cards(x=0.4)) == about(30 * halved)


def test_a_covered_caption_counts_as_a_cut(scene):
    scene.rules["caption_band"] = 0.04
    captioned = (0.1, 0, 0.3, 0.2)
    assert cost(scene, "cut", cards(captioned, (0.1, 0.25, 0.3, 0.45))) == 0
    assert cost(scene, "cut", cards(captioned, (0.1, 0.21, 0.3, 0.41))) > 0.5


def test_extension(scene):
    assert cost(scene, "extension", cards()) == cost(scene, "extension", cards(photo_width=0.7)) == 0
    assert 0.19 <= cost(scene, "extension", cards(photo_width=0.45)) < 0.75
    assert 0.75 <= cost(scene, "extension", cards(photo_width=0.25)) < 1


def test_composition(scene):
    scene.targets["crop_scores"][0] = np.linspace(0, -2, 5)  # the further right, the worse
    for centre, expected in ((0.25, 0), (0.5, 1), (0.75, 2)):
        assert cost(scene, "composition", cards(photo_width=1, crop_x=centre)) == about(expected)


def test_subject_size(scene):
    zoomed = cards(photo_width=0.5 / 0.8)
    assert cost(scene, "subject_size", zoomed) == 0  # a scene gains nothing
    scene.targets["zoom_reward"][0] = 1
    assert cost(scene, "subject_size", zoomed) == about(np.log(0.8**2))
    assert cost(scene, "subject_size", cards(photo_width=5)) == about(np.log(0.6**2))  # it ends at the least zoom


def test_area(scene):
    assert cost(scene, "area", cards()) == about(0)
    assert cost(scene, "area", cards((0, 0, 0.25, 0.5))) == about(np.log(2) ** 2)
    assert cost(scene, "area", cards(x=0.5)) == about(np.log(2) ** 2)  # only what shows counts
    scene.rules["log_area_scale"] = np.log(0.5)
    assert cost(scene, "area", cards((0, 0, 0.25, 0.5), (0.5, 0, 0.75, 0.5))) == about(0)


def test_area_bounds(scene):
    assert cost(scene, "area_bounds", cards((0, 0, 0.35, 0.5))) == 0
    too_small = cost(scene, "area_bounds", cards((0, 0, 0.25, 0.5)))
    assert too_small >= np.log(2 / 1.5)
    scene.wish_for([0.125, 0.25])
    assert cost(scene, "area_bounds", cards()) == about(too_small)  # too large by as much
    scene.targets["wish"]["firmness"] = 60
    assert cost(scene, "area_bounds", cards()) == about(60 * too_small)


def test_shape(scene):
    assert cost(scene, "shape", cards()) == about(0)
    assert cost(scene, "shape", cards((0, 0, 0.5, 0.25))) == about(np.log(2) ** 2)
    scene.targets["wish"]["log_aspect"][0] = np.log(4)
    assert cost(scene, "shape", cards((0, 0, 0.5, 0.25))) == about(0)


def test_sliver(scene):
    wide, tall = cards((0, 0, 0.5, 0.1)), cards((0, 0, 0.1, 0.5))
    assert cost(scene, "sliver", cards((0, 0, 0.5, 0.3))) == 0
    assert cost(scene, "sliver", wide) == about(cost(scene, "sliver", tall)) and cost(scene, "sliver", wide) > 0.3
    scene.targets["wish"]["log_aspect"][0] = np.log(6)  # a panorama may be long, but only its own way
    assert cost(scene, "sliver", wide) == 0 and cost(scene, "sliver", tall) > 0.3


def test_centre(scene):
    assert cost(scene, "centre", cards()) == 0
    scene.targets["wish"]["centre_pull"][0] = 1
    assert cost(scene, "centre", cards(x=0.5)) == 0
    assert cost(scene, "centre", cards()) == about(0.5**2)
    assert cost(scene, "centre", cards(x=1, y=0)) == about(2)


def test_buried(scene):
    assert cost(scene, "buried", cards(x=0.3)) == cost(scene, "buried", cards(photo_width=1)) == 0
    assert 0 < cost(scene, "buried", cards(x=0.55)) < cost(scene, "buried", cards(x=0.7))
    assert cost(scene, "buried", cards(x=-0.05)) == about(cost(scene, "buried", cards(x=0.55)))


def test_tilt(scene):
    scene.targets["tilt"] = np.radians(5)
    assert cost(scene, "tilt", cards(degrees=(5, -5))) == about(0)
    assert cost(scene, "tilt", cards(degrees=(0, 5))) == about(1)
    assert cost(scene, "tilt", cards(degrees=(-15, 5))) == about(4)
    assert cost(scene, "tilt", cards((0, 0, 0.5, 0.1), degrees=(0, 5))) < 0.5  # a long card should tilt less


def test_outside(scene):
    scene.mask = np.zeros((128, 128), np.float32)
    scene.mask[:, 64:] = 1
    assert cost(scene, "outside", cards(RIGHT)) == about(0)
    assert cost(scene, "outside", cards(x=0.5)) == about(0.5)
    assert cost(scene, "outside", cards()) == about(1)


def test_level_seam(scene):
    assert cost(scene, "level_seam", cards(degrees=(0, 0))) == about(1)
    assert cost(scene, "level_seam", cards(degrees=(5, 0))) == about(1)  # the tilted card lies underneath
    assert cost(scene, "level_seam", cards(degrees=(0, -5))) == 0
    assert 0.4 < cost(scene, "level_seam", cards(degrees=(0, 2))) < 0.6
    assert cost(scene, "level_seam", cards((0, 0, 0.3, 0.5))) == 0  # they do not touch


def test_parallel(scene):
    assert cost(scene, "parallel", cards(degrees=(4, -4))) == 0
    assert cost(scene, "parallel", cards(degrees=(4, 4))) == about(1)
    assert 0 < cost(scene, "parallel", cards(degrees=(4, 6))) < 1
    assert cost(scene, "parallel", cards((0, 0, 0.3, 0.5), degrees=(4, 4))) == 0  # they do not touch


def test_alike(scene):
    assert cost(scene, "alike", cards()) == about(1)
    assert cost(scene, "alike", cards((0, 0, 0.5, 0.25))) == about(0.5)  # half the seam
    assert cost(scene, "alike", cards((0, 0, 0.3, 0.5))) == 0
    scene.targets["colour"][0] = (0.5, 0, 0)
    assert cost(scene, "alike", cards()) == 0


def test_near_miss(scene):
    for bottom, expected in ((0.3, 0), (0.29, 1), (0.15, 0)):
        assert cost(scene, "near_miss", cards((0, 0, 0.5, bottom), (0.5, 0, 1, 0.3))) == expected


def test_balance():
    scene = plain_scene([1, 1, 1, 1], (1, 1))
    quarters = poses_in([(x, y, x + 0.5, y + 0.5) for y in (0, 0.5) for x in (0, 0.5)], 1)
    scene.targets["colour"][:, 0] = (1, 0, 0, 1)
    assert cost(scene, "balance", quarters) == about(0)
    for leaning in ((1, 0, 1, 0), (1, 1, 0, 0)):
        scene.targets["colour"][:, 0] = leaning
        assert cost(scene, "balance", quarters) == about(4 * 0.25**2)


def test_blank(scene):
    assert cost(scene, "blank", cards()) == about(0)
    assert cost(scene, "blank", cards((0, 0, 0.25, 0.5))) == about(0.5)
    assert cost(scene, "blank", cards(RIGHT)) == about(1)
    scene.rules["overlap"] = 0.02  # cards that only touch are not yet a closed seam
    assert cost(scene, "blank", cards()) > 0.03
    assert cost(scene, "blank", cards((-0.1, -0.1, 0.53, 0.6), (0.5, -0.1, 1.1, 0.6))) == 0


def test_blank_edge(scene):
    past_the_canvas = (0.5, -0.1, 1.1, 0.6)
    assert cost(scene, "blank_edge", cards((-0.1, -0.1, 0.6, 0.6), past_the_canvas)) == 0
    # A crack has almost no area, but its two sides are each as long as a card.
    assert cost(scene, "blank_edge", cards((-0.1, -0.1, 0.499, 0.6), past_the_canvas)) == about(2)
