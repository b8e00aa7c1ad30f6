import numpy as np
import pytest
import twins

from collage_engine import _native


def cut(device, sources, windows, rows, columns):
    out = device.put(np.zeros((*windows.shape[:2], rows, columns, sources.shape[-1]), np.float32))
    _native.cut_windows(device.put(sources), windows, out, launch=device.launch)
    return device.get(out)


@pytest.mark.parametrize("shape, dtype", [((7, 7, 48), np.float32), ((60, 45, 3), np.uint8), ((1, 1, 1), np.float32)])
def test_matches_its_twin(device, shape, dtype):
    rng = np.random.default_rng(0)
    sources = (255 * rng.random((3, *shape))).astype(dtype)
    windows = np.concatenate([rng.uniform(0, 0.45, (3, 9, 2)), rng.uniform(0.5, 1, (3, 9, 2))], -1)
    expected = [twins.cut_windows(source, boxes, 3, 5) for source, boxes in zip(sources, windows, strict=True)]
    np.testing.assert_allclose(cut(device, sources, windows, 3, 5), expected, atol=0.01)


def test_a_patch_on_whole_pixels_is_a_copy(device):
    photo = np.random.default_rng(0).integers(256, size=(1, 300, 700, 3), dtype=np.uint8)
    patch = cut(device, photo, np.array([[[411 / 700, 77 / 300, 443 / 700, 109 / 300]]]), 32, 32)
    np.testing.assert_allclose(patch[0, 0], photo[0, 77:109, 411:443], atol=0.05)
