from types import SimpleNamespace

import numpy as np
import pytest
import twins
from twins import make_card

from collage_engine import _native

VIEW = np.array([0, 0, 1, 0.75])


def draw(device, photos, cards, size=(120, 90), view=VIEW, **options):
    cards = np.atleast_2d(cards)
    shape = (len(cards), size[1], size[0])
    outputs = [device.put(np.zeros(output_shape, np.uint8)) for output_shape in ((*shape, 3), shape)]
    photos, views = [device.put(photo) for photo in photos], np.tile(view, (len(cards), 1))
    _native.rasterize(photos, cards, views, outputs[0], alpha=outputs[1], launch=device.launch, **options)
    return [device.get(output)[0] if len(cards) == 1 else device.get(output) for output in outputs]


def flat(level):
    return np.full((9, 9, 3), level, np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_matches_its_twin_off_the_edges(device, seed):
    rng = np.random.default_rng(seed)
    photos, cards = [twins.smooth_photo(rng, *rng.integers(30, 150, 2)) for _ in range(4)], twins.random_cards(rng, 4)
    pixels, _ = draw(device, photos, cards)
    expected, clear = twins.rasterize(photos, cards, VIEW, 120, 90)
    assert clear.mean() > 0.6
    assert np.abs(pixels - expected)[clear].max() <= 4
    assert np.abs(pixels - expected)[clear].mean() < 0.5


@pytest.mark.parametrize("options", [{}, {"draft": True}, {"frame": 0.01, "shadow": 0.04, "corner": 0.03}])
def test_every_device_gives_the_cpus_pixels(device, options):
    rng = np.random.default_rng(0)
    photos = [rng.integers(256, size=(*rng.integers(1, 400, 2), 3), dtype=np.uint8) for _ in range(15)]
    cards = np.array([twins.random_cards(rng, 5) for _ in range(3)])
    cards["angle"][1], cards["feather"][2] = 0, 0.05
    expected = np.empty((3, 210, 280, 3), np.uint8)
    _native.rasterize(photos, cards, np.tile(VIEW, (3, 1)), expected, **options)
    assert np.abs(draw(device, photos, cards, (280, 210), **options)[0].astype(int) - expected).max() <= 1


@pytest.mark.parametrize("draft", [False, True])
def test_every_count_of_taps_gives_the_gpus_pixels(draft):
    """The CPU has a loop of its own for each small count."""
    rng, radius = np.random.default_rng(0), 1 if draft else 3
    cards = np.array([[make_card(0.5, 0.375, 1, 0.75)]])
    for taps in range(2 * radius, 22):
        scale = (taps - 0.5) / (2 * radius)
        photo = rng.integers(256, size=(round(36 * scale), round(48 * scale), 3), dtype=np.uint8)
        on_cpu, emulated = np.empty((2, 1, 36, 48, 3), np.uint8)
        _native.rasterize([photo], cards, [VIEW], on_cpu, draft=draft)
        _native.rasterize([photo], cards, [VIEW], emulated, draft=draft, launch=_native.Launch(emulate_gpu=True))
        assert (on_cpu == emulated).all()


def test_a_poster_has_no_seam_between_its_strips(device):
    rng, finish = np.random.default_rng(0), {"frame": 0.004, "shadow": 0.02}
    photos, cards = [twins.smooth_photo(rng, 300, 400) for _ in range(4)], twins.random_cards(rng, 4)
    whole = np.empty((2, 1950, 2600, 3), np.uint8)  # a batch is drawn in one piece
    _native.rasterize(photos * 2, [cards] * 2, [VIEW] * 2, whole, **finish)
    assert np.abs(draw(device, photos, cards, (2600, 1950), **finish)[0].astype(np.int16) - whole[0]).max() <= 1


def test_a_photo_at_its_own_size_is_unchanged(device):
    photo = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
    assert (draw(device, [photo], [make_card(0.5, 0.375, 1, 0.75)])[0] == photo).all()


@pytest.mark.parametrize("angle", [0, 2.5])
def test_fine_stripes_shrink_to_grey_without_moire(device, angle):
    stripes = np.zeros((900, 1200, 3), np.uint8)
    stripes[:, np.arange(1200) % 6 < 3] = 200
    pixels = draw(device, [stripes], [make_card(0.5, 0.375, 1.2, 0.9, angle)])[0]
    assert np.abs(pixels.astype(int) - 100).max() <= 4


def test_a_tilted_edge_is_smooth(device):
    pixels = draw(device, [flat(0)], [make_card(0.5, 0.8, 2, 0.8, 3)])[0]
    depth = (1 - pixels[..., 0] / 255).sum(0)
    assert np.diff(depth) == pytest.approx(-np.tan(np.radians(3)), abs=0.01)


@pytest.mark.parametrize("options", [{}, {"draft": True}])
@pytest.mark.parametrize("fade", [0, 0.1])
def test_no_background_shows_where_cards_meet(device, options, fade):
    seam, grown = 0.4037, fade / 2
    left = make_card((seam + grown) / 2, 0.375, seam + grown, 0.75, feather=(0, 0, fade, 0))
    right = make_card((1 + seam - grown) / 2, 0.375, 1 - seam + grown, 0.75, feather=(fade, 0, 0, 0))
    pixels, alpha = draw(device, [flat(40), flat(40)], [left, right], **options)
    assert np.abs(pixels.astype(int) - 40).max() <= 1
    assert (alpha == 255).all()


def test_frame_shadow_and_corners(device):
    finish = {
        "frame": 0.025,
        "shadow": 0.1,
        "corner": 0.1,
        "frame_colour": (255, 0, 0),
        "background": (200, 200, 200),
    }
    pixels, alpha = draw(device, [flat(90)], [make_card(0.5, 0.375, 0.5, 0.35)], **finish)
    assert pixels[45, 60].tolist() == [90, 90, 90] and pixels[45, 28].tolist() == [255, 0, 0]
    assert pixels[0, 0].tolist() == [200, 200, 200] and alpha[0, 0] == 0
    assert pixels[70, 60, 0] < pixels[19, 60, 0] < 200  # the shadow falls downward
    assert pixels[24, 30, 1] != 90  # the corner is cut off


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (3000, 2), (50, 20000)])
@pytest.mark.parametrize("size", [(1, 1), (64, 48), (700, 3)])
def test_degenerate_shapes(device, shape, size):
    pixels = draw(
        device,
        [np.full((*shape, 3), 77, np.uint8)],
        [make_card(0.5, 0.375, 4, 4, 1)],
        size,
        view=[0, 0, 1, size[1] / size[0]],
    )[0]
    assert np.abs(pixels.astype(int) - 77).max() <= 2


def test_padded_and_flipped_photos_are_read_in_place():
    padded = np.random.default_rng(0).integers(256, size=(70, 90, 4), dtype=np.uint8)
    photo, cards, outputs = (
        padded[::-1, :, :3],
        [[make_card(0.5, 0.375, 1, 0.75, 2)]],
        np.empty((2, 1, 45, 60, 3), np.uint8),
    )
    for source, out in zip((photo, photo.copy()), outputs, strict=True):
        _native.rasterize([source], cards, [VIEW], out)
    assert (outputs[0] == outputs[1]).all()


def test_a_caption_band_deepens_only_the_bottom_frame(device):
    finish = {"frame": 0.025, "caption_band": 0.1, "frame_colour": (255, 0, 0), "background": (0, 0, 255)}
    column = draw(device, [flat(90)], [make_card(0.5, 0.375, 0.5, 0.25)], **finish)[0][:, 60]
    assert np.flatnonzero(column[:, 0] == 255).tolist() == [27, 28, 29, *range(60, 75)]


def test_nothing_is_drawn_outside_the_clip(device):
    alpha = draw(device, [flat(90)], [make_card(0.5, 0.375, 2, 2, 7)], clip=[0.1, 0.2, 0.9, 0.5], shadow=0.1)[1]
    assert (alpha[24:60, 12:108] == 255).all() and np.count_nonzero(alpha) == 36 * 96


def test_cards_are_drawn_over_a_backdrop(device):
    backdrop = np.random.default_rng(0).integers(256, size=(1, 90, 120, 3), dtype=np.uint8)
    pixels, cards = device.put(backdrop.copy()), [[make_card(0.5, 0.375, 0.5, 0.25)]]
    _native.rasterize([device.put(flat(90))], cards, [VIEW], pixels, background=None, launch=device.launch)
    backdrop[0, 30:60, 30:90] = 90
    assert (device.get(pixels) == backdrop).all()


def test_a_fill_shows_where_the_crop_leaves_the_photo(device):
    photo = np.random.default_rng(0).integers(256, size=(90, 60, 3), dtype=np.uint8)
    card = make_card(0.5, 0.375, 1, 0.75, crop=(-0.5, 0, 1.5, 1))
    pixels = draw(device, [photo], [card], fills=[device.put(flat(7))])[0]
    assert (pixels[:, 30:90] == photo).all() and (pixels[:, :30] == 7).all() and (pixels[:, 90:] == 7).all()


@pytest.mark.parametrize("angle", [0, 5])
def test_a_cut_out_has_no_frame_and_shows_what_is_under_it(device, angle):
    mask = np.repeat(np.uint8([[255, 0]]), 20, 1)
    photo = np.dstack([mask // 255 * 200] * 3)
    cards = [make_card(0.5, 0.375, 2, 2), make_card(0.5, 0.375, 0.5, 0.5, angle, layer=1)]
    masks = [None, (device.put(mask), [0, 0, 1, 1])]
    row = draw(device, [flat(90), photo], cards, masks=masks, frame=0.05, shadow=0.05)[0][45, :, 0]
    assert (row[32:55] == 200).all() and (row[:29] == 90).all() and (row[65:] == 90).all()


def test_a_blend_is_the_weighted_mean_and_hides_the_background(device):
    ramp = np.linspace(0, 255, 120).round().astype(np.uint8)[None]
    cards = [make_card(0.5, 0.375, 1, 0.75)] * 2
    masks = [(device.put(mask), [0, 0, 1, 1]) for mask in (ramp, 255 - ramp)]
    pixels = draw(device, [flat(255), flat(0)], cards, masks=masks, blend=True)[0]
    assert np.abs(pixels[..., 0].astype(int) - ramp).max() <= 1
    empty = [(device.put(0 * ramp), [0, 0, 1, 1])] * 2
    pixels, alpha = draw(device, [flat(40), flat(40)], cards, masks=empty, blend=True)
    assert (pixels == 40).all() and (alpha == 255).all()


@pytest.mark.parametrize("blend", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_skipping_what_is_hidden_changes_no_pixel(device, blend, seed):
    rng = np.random.default_rng(seed)
    photos = [rng.integers(256, size=(*rng.integers(1, 300, 2), 3), dtype=np.uint8) for _ in range(8)]
    cards = twins.random_cards(rng, 8)
    cards["angle"][::2], cards["crop"][:3, 0] = 0, -0.4
    masks = [rng.integers(-200, 900, (5, 7)).clip(0, 255).astype(np.uint8) for _ in range(4)]
    options = {"frame": 0.01, "caption_band": 0.04, "shadow": 0.03, "clip": [0.1, 0.05, 0.8, 0.7], "blend": blend}

    def drawn(device):
        placed = [None] * 4 + [(device.put(mask), [-0.1, 0, 1, 1.2]) for mask in masks]
        fills = [device.put(photo) for photo in photos[::-1]]
        return draw(device, photos, cards, (280, 210), masks=placed, fills=fills, **options)[0].astype(int)

    reference = SimpleNamespace(put=np.asarray, get=np.asarray, launch=_native.Launch(emulate_gpu=True))
    assert np.abs(drawn(device) - drawn(reference)).max() <= 1
