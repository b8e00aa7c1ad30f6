"""The seams of a blend, on layouts written by hand."""

import numpy as np
import pytest
from msgspec.structs import replace

from collage_engine.draw.render import paint
from collage_engine.layout.page import Page
from collage_engine.layout.photo import CROP_SCORES_SHAPE, MAP_SHAPE, StoredPhoto, packed
from collage_engine.layout.record import Card, LayoutRecord, Place
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.manifest import Models

PLAIN = StoredPhoto(0, "", (8, 8), "0" * 96, packed(np.zeros(MAP_SHAPE)), packed(np.zeros(CROP_SCORES_SHAPE)))


def blend(columns, rows, size, overlap=0.2, **first_photo):
    """Square cards in a grid, on a transparent background. Only the first photo is white."""
    cell = 1 / columns
    cards = [
        Card(
            replace(PLAIN, index=k, **({} if k else first_photo)),
            Place(((k % columns + 0.5) * cell, (k // columns + 0.5) * cell), ((1 + overlap) * cell,) * 2, 0, k),
            (0, 0, 1, 1),
        )
        for k in range(columns * rows)
    ]
    look = {"style": "blend", "cropped": True, "gap": 0, "corner": 0, "shadow": 0, "seam": 0.3 * cell}
    page = {"ratio": columns / rows, "size": size, "millimetres": None, "view": (0, 0, 1, rows * cell)}
    layout = LayoutRecord(**look, **page, background=None, score=0, inputs=len(cards), cards=tuple(cards))
    photos = [np.full((8, 8, 3), 0 if k else 255, np.uint8) for k in range(len(cards))]
    pixels, alpha = paint(layout, Page(layout.ratio, size), photos, OnnxCpu(Models()))
    return pixels[..., 0], alpha


def seam_widths(first):
    return ((first > 12) & (first < 243)).sum(1)


@pytest.mark.parametrize("columns, rows, overlap", [(2, 1, 0.2), (3, 3, 0), (25, 20, 0.2)])
def test_no_background_comes_through(columns, rows, overlap):
    assert (blend(columns, rows, 500, overlap)[1] == 255).all()


def test_a_seam_through_background_is_wide_and_not_straight():
    first, _ = blend(2, 1, 400)
    assert seam_widths(first).mean() > 30
    assert np.ptp((first > 127).sum(1)) > 12


def test_a_seam_goes_around_a_subject():
    importance = np.zeros(MAP_SHAPE)
    importance[8:16, 17:22] = 4
    plain, _ = blend(2, 1, 400)
    first, _ = blend(2, 1, 400, importance=packed(importance))
    assert (first[100] > 127).sum() > (plain[100] > 127).sum() + 5
    assert np.abs(first[:10].astype(int) - plain[:10]).max() < 5


@pytest.mark.parametrize("kind", ["faces", "focus"])
def test_a_face_or_focus_box_at_the_photos_edge_is_opaque(kind):
    first, _ = blend(2, 1, 400, **{kind: ((0.8, 0.4, 1, 0.6),)})
    assert (first[76:124, 172:220] == 255).all()
    assert seam_widths(first)[100] < seam_widths(blend(2, 1, 400)[0])[100] / 1.5
