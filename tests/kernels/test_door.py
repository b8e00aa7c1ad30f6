"""Bad arguments raise, and never reach a kernel."""

import contextlib

import numpy as np
import pytest
import twins

from collage_engine import DeviceError, _native

PHOTO = np.zeros((8, 8, 3), np.uint8)
CARD = twins.make_card(0.5, 0.5, 1, 1)


def rasterize(**changes):
    good = {"photos": [PHOTO], "cards": [[CARD]], "views": [[0, 0, 1, 1]], "pixels": np.zeros((1, 9, 9, 3), np.uint8)}
    _native.rasterize(**good | changes)


def card_with(field, value):
    card = CARD.copy()
    card[field] = value
    return [[card]]


@pytest.mark.parametrize(
    "changes",
    [
        {"photos": []},
        {"photos": [None]},
        {"photos": [PHOTO[:0]]},
        {"photos": [PHOTO[:, ::2]]},
        {"photos": [PHOTO[..., ::-1]]},
        {"photos": [PHOTO.astype(np.float32)]},
        {"cards": [CARD]},
        {"cards": np.ones((1, 1, 14))},
        {"cards": None},
        {"cards": card_with("centre", np.nan)},
        {"cards": card_with("size", (0, 1))},
        {"cards": card_with("size", (1, np.inf))},
        {"cards": card_with("angle", 2)},
        {"cards": card_with("crop", (1.5, 0, 2, 1))},
        {"cards": card_with("feather", -1)},
        {"views": [[0, 0, 0, 1]]},
        {"pixels": np.zeros((1, 9, 9, 4), np.uint8)},
        {"pixels": np.zeros((1, 9, 18, 3), np.uint8)[:, :, ::2]},
        {"pixels": np.broadcast_to(np.uint8(0), (1, 9, 9, 3))},
        {"shadow": np.nan},
        {"caption_band": -1},
        {"clip": [0, 0, 0, 1]},
        {"masks": [None, None]},
        {"masks": [(PHOTO, [0, 0, 1, 1])]},
        {"masks": [(np.zeros((2, 2), np.uint8), [0, 0, np.nan, 1])]},
        {"fills": [PHOTO[..., 0]]},
    ],
)
def test_rasterize_refuses(changes):
    with pytest.raises(ValueError):
        rasterize(**changes)


def test_cut_windows_refuses():
    out = np.zeros((1, 1, 2, 2, 3), np.float32)
    for call in (
        lambda: _native.cut_windows(PHOTO[None], [[[0, 0, 2, 1]]], out),
        lambda: _native.cut_windows(PHOTO[None, ..., :2], [[[0, 0, 1, 1]]], out),
    ):
        with pytest.raises(ValueError):
            call()


@pytest.mark.parametrize("emulate_gpu", [False, True])
def test_wild_but_finite_cards_are_drawn_or_refused(emulate_gpu):
    rng, drawn = np.random.default_rng(0), 0
    for _ in range(1500):
        cards, view = twins.random_cards(rng, 2), np.array([0, 0, *10 ** rng.uniform(-1.5, 1.5, 2)])
        cards[rng.choice(["centre", "size"])][0, rng.integers(2)] *= 10 ** rng.uniform(-8, 8)
        cards["angle"], cards["crop"][1, 2] = (
            rng.uniform(-0.8, 0.8) * rng.integers(2),
            cards["crop"][1, 0] + 0.7 * 10 ** rng.uniform(-8, 0),
        )
        photos = [np.zeros((*rng.integers(1, 70, 2), 3), np.uint8) for _ in cards]
        pixels, finish = (
            np.zeros((1, *rng.integers(1, 50, 2), 3), np.uint8),
            10 ** rng.uniform(-4, 1, 3) * rng.integers(2, size=3),
        )
        with contextlib.suppress(ValueError):
            launch = _native.Launch(emulate_gpu=emulate_gpu)
            rasterize(
                photos=photos,
                cards=[cards],
                views=[view],
                pixels=pixels,
                launch=launch,
                **dict(zip(("frame", "corner", "shadow"), finish, strict=True)),
            )
            drawn += 1
    assert drawn > 1200


def test_a_cuda_error_is_an_exception():
    class NotOnAnyGpu:
        def __init__(self, array):
            self.__cuda_array_interface__ = array.__array_interface__

    pixels = np.zeros((1, 9, 9, 3), np.uint8)
    with pytest.raises(DeviceError, match="CUDA"):
        rasterize(photos=[NotOnAnyGpu(PHOTO)], pixels=NotOnAnyGpu(pixels))
    with pytest.raises(ValueError, match="same device"):
        rasterize(photos=[NotOnAnyGpu(PHOTO)])
