import numpy as np
import pytest
import twins
from twins import make_card

from collage_engine import _native


@pytest.mark.parametrize("border", [0, 0.02])
def test_matches_its_twin(device, border):
    rng = np.random.default_rng(0)
    cards, maps = np.array([twins.random_cards(rng, 5) for _ in range(2)]), rng.random((2, 5, 24, 24), np.float32)
    views = np.concatenate([rng.uniform(0, 0.2, (2, 3, 2)), rng.uniform(0.6, 1, (2, 3, 2))], -1)
    shown, _ = _native.measure_views(cards, device.put(maps), views, border=border, launch=device.launch)
    expected = np.array([twins.measure_views(*one, border) for one in zip(cards, maps, views, strict=True)])
    assert 0.1 < expected[..., 1].mean() < 0.6
    np.testing.assert_allclose(shown / [288, 1], expected / [288, 1], atol=0.006)


def test_tiles_lose_exactly_their_crop(device):
    cards = np.array([[make_card(0.25, 0.5, 0.5, 1, crop=(0.13, 0, 0.63, 1)), make_card(0.75, 0.5, 0.5, 1, layer=1)]])
    shown, _ = _native.measure_views(
        cards, device.put(np.ones((1, 2, 24, 24), np.float32)), [[[0, 0, 1, 1]]], launch=device.launch
    )
    np.testing.assert_allclose(shown[0, :, 0], [[288, 0.5], [576, 1]], rtol=1e-4)


def test_blank_is_counted_in_each_view(device):
    owners = np.zeros((1, 40, 80), np.int16)
    owners[0, :10, :20] = -1
    maps, views = (
        device.put(np.ones((1, 1, 24, 24), np.float32)),
        [[[0, 0, 1, 0.5], [0, 0, 0.5, 0.25], [0.25, 0, 1, 0.5]]],
    )
    _, blank = _native.measure_views(
        [[make_card(0.5, 0.25, 1, 0.5)]], maps, views, owners=device.put(owners), canvas=(1, 0.5), launch=device.launch
    )
    np.testing.assert_allclose(blank[0], [1 / 16, 1 / 4, 0], atol=1e-6)
