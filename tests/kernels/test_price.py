"""The batched price of free cards, against its twins, on every device."""

import numpy as np
import pytest
from scenes import CANVAS, TERMS, blank_share, busy_scene, plain_scene, poses_in, scattered, what_is_hidden


def price_on(device, scene, arrangements):
    return scene.problem().price(np.array(arrangements), maps=device.put(scene.maps), launch=device.launch)


@pytest.mark.parametrize("frame", [0, 0.02])
def test_what_is_hidden_matches_its_twin(device, frame):
    rng = np.random.default_rng(0)
    scene = busy_scene(rng, 6, frame=frame)
    arrangements = [scattered(rng, scene) for _ in range(4)]
    prices = price_on(device, scene, arrangements)
    hidden, areas = np.array([what_is_hidden(scene, poses) for poses in arrangements]).swapaxes(0, 1)

    card_areas = np.array([poses["width"] * poses["height"] for poses in arrangements])
    assert (areas / card_areas).min() < 0.4 and (areas / card_areas).max() > 0.9  # the cases differ
    totals = scene.maps.sum((1, 2))
    np.testing.assert_allclose(prices["costs"]["importance"] / totals, hidden / totals, atol=0.02)
    np.testing.assert_allclose(prices["visible_area"] / card_areas, areas / card_areas, atol=0.04)


@pytest.mark.parametrize("count, bleed", [(1, 0), (6, 0), (6, 0.03), (40, 0)])
def test_the_blank_area_matches_its_twin(device, count, bleed):
    rng = np.random.default_rng(count)
    scene = plain_scene(np.ones(count), bleed=bleed)
    scene.weights = {"blank": 1}
    arrangements = [scattered(rng, scene) for _ in range(3)]
    # Blank is counted in average cards and shared among the cards, so each gets the blank's share of the canvas.
    with_bleed = np.prod(np.add(CANVAS, 2 * bleed)) / np.prod(CANVAS)
    expected = [blank_share(scene, poses) * with_bleed for poses in arrangements]
    assert min(expected) > 0.1
    np.testing.assert_allclose(price_on(device, scene, arrangements)["costs"]["blank"].mean(1), expected, atol=0.002)


def test_tiles_lose_exactly_their_crop(device):
    scene = plain_scene([1, 0.5], (1, 1))
    poses = poses_in([(0, 0, 0.5, 1), (0.5, 0, 1, 1)], scene.targets["aspect"])
    poses["crop_x"][0] = 0.38
    [prices] = price_on(device, scene, [poses])
    np.testing.assert_allclose(prices["costs"]["importance"], [0.5, 0], atol=1e-5)
    np.testing.assert_allclose(prices["visible_area"], [0.5, 0.5], atol=1e-5)


def test_of_equal_layers_the_later_card_covers_and_blended_cards_share_their_overlap(device):
    poses = poses_in([(0, 0, 0.6, 0.6), (0.4, 0, 1, 0.6)], 1)
    poses["layer"] = 0
    [stacked] = price_on(device, plain_scene([1, 1], (1, 0.6)), [poses])
    np.testing.assert_allclose(stacked["visible_area"], [0.24, 0.36], rtol=0.01)
    [blended] = price_on(device, plain_scene([1, 1], (1, 0.6), blends=1, overlap=0.2), [poses])
    assert 0.3 <= blended["visible_area"][0] == pytest.approx(blended["visible_area"][1], rel=0.01)
    assert blended["visible_area"][0] < 0.33


@pytest.mark.parametrize("aspect", [1.5, 12, 400, 1 / 400])
def test_a_covered_card_shows_nothing_however_little_of_its_photo_it_holds(device, aspect):
    scene = plain_scene([aspect, 1])
    poses = poses_in([(0.3, 0.2, 0.6, 0.5), (0.25, 0.15, 0.65, 0.55)], scene.targets["aspect"])
    assert price_on(device, scene, [poses])[0, 0]["visible_area"] < 0.05 * 0.3**2


def test_every_term_is_the_same_on_every_device_and_the_total_is_their_sum(device):
    rng = np.random.default_rng(1)
    scene = busy_scene(rng, 30, tilt=0.1, frame=0.005, caption_band=0.01, overlap=0.004)
    scene.mask = rng.random((128, 128), np.float32)
    arrangements = np.array([scattered(rng, scene) for _ in range(5)])
    arrangements["photo_width"][:, 0] /= 2  # its crop reaches outside the photo
    arrangements["height"][:, 1] /= 4  # a sliver
    prices = price_on(device, scene, arrangements)
    one_by_one = np.array([scene.price(poses) for poses in arrangements])
    for term in TERMS:
        assert prices["costs"][term].any(), term
        np.testing.assert_allclose(prices["costs"][term], one_by_one["costs"][term], rtol=1e-3, atol=1e-3, err_msg=term)
    np.testing.assert_allclose(prices["total"], sum(prices["costs"][term] for term in TERMS), rtol=1e-4)


def test_other_maps_can_be_priced_in_place_of_the_problems_own(device):
    scene = plain_scene([2], (1, 1))
    left_side = np.zeros_like(scene.maps)
    left_side[0, :, :9] = 1
    poses = poses_in([(0, 0, 1, 1)], 2)  # it loses six columns at each side
    prices = scene.problem().price(poses[None], maps=device.put(left_side), launch=device.launch)
    assert prices["costs"]["importance"] == pytest.approx(6 * 24, rel=1e-4)
