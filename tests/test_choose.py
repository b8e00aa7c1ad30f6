from datetime import datetime, timedelta

import numpy as np
import pytest
from helpers import PHOTOS, ROOT
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from collage_engine.analyse.choose import Candidate, choose, choose_frames, spread_frames

NOON = datetime(2024, 5, 1, 12)


def candidates(merits, pixels=None, pictures=None):
    """Nothing alike, unless they share a picture."""
    pictures = pictures or range(len(merits))
    unit = np.eye(len(merits), dtype=np.float16)
    return [
        Candidate(merit, 1.0, size, unit[picture], unit[picture])
        for merit, size, picture in zip(merits, pixels or [1] * len(merits), pictures, strict=True)
    ]


def test_the_best_are_chosen_after_the_required():
    assert choose(candidates([0, 3, 1, 2]), 2) == [1, 3]
    assert choose(candidates([0, 3, 1, 2]), 2, required=[0]) == [0, 1]


def test_the_largest_copy_stands_for_its_picture():
    album = candidates([2, 1, 0], pixels=[100, 400, 400], pictures=[0, 0, 2])
    assert choose(album, 2) == [1, 2]
    assert choose(album, 2, best_copy=lambda copies: copies[-1]) == [0, 2]
    assert choose(album, 3) == [0, 1, 2]


def test_a_burst_gives_one_photo():
    taken = [NOON + timedelta(seconds=seconds) for seconds in (0, 1, 2, 600)]
    assert choose(candidates([2, 3, 2, 0]), 2, taken=taken) == [1, 3]


@pytest.mark.parametrize("step", [timedelta(hours=4), timedelta(days=1), timedelta(days=40)])
def test_the_choice_spreads_over_events_days_and_months(step):
    busy_hour = [NOON + timedelta(minutes=minute) for minute in range(10)]
    chosen = choose(candidates([0.5] * 10 + [0, 0]), 3, taken=[*busy_hour, NOON + step, NOON + 2 * step])
    assert chosen[1:] == [10, 11]


def test_having_no_date_is_no_merit():
    taken = [*(NOON + timedelta(minutes=minute) for minute in range(5)), None]
    assert 5 not in choose(candidates([1] * 5 + [0]), 5, taken=taken)


def test_another_seed_gives_other_frames():
    frames = candidates(np.random.default_rng(0).normal(0, 0.5, 36))
    choices = {tuple(choose_frames(frames, 9, np.arange(36.0), seed)) for seed in (-1, 0, 1, 2, 2**70 + 3)}
    assert len(choices) == 5


def test_a_contact_sheet_has_one_frame_of_each_stretch():
    frames = candidates([9] * 8 + [0] * 24, pictures=[0] * 32)
    chosen = spread_frames(frames, 8, np.arange(32.0))
    assert [position // 4 for position in chosen] == list(range(8))


def chosen(engine, photos, count):
    return {p.index for p in engine.generate(photos, size=200, steps=0, count=count).placements}


WORSE_COPIES = {
    "smaller": lambda photo: (photo.reduce(2), 90),
    "blocky": lambda photo: (photo, 20),
    "enlarged": lambda photo: (photo.reduce(2).resize(photo.size), 90),
    "blurred": lambda photo: (photo.filter(ImageFilter.GaussianBlur(1.5)), 90),
    "noisy": lambda photo: (ImageChops.add(photo, Image.effect_noise(photo.size, 15).convert("RGB"), offset=-128), 90),
}


@pytest.mark.parametrize("kind", WORSE_COPIES)
def test_an_original_is_chosen_over_its_worse_copy(engine, tmp_path, kind):
    for path in PHOTOS[:4]:
        copy, quality = WORSE_COPIES[kind](Image.open(path).convert("RGB"))
        copy.save(tmp_path / "copy.jpg", quality=quality)
        assert chosen(engine, [tmp_path / "copy.jpg", path], 1) == {1}, path.name


@pytest.mark.parametrize(("size", "ground", "ink"), [((900, 560), "black", "lime"), ((600, 850), "white", "black")])
def test_a_terminal_or_a_page_comes_after_every_photo(engine, size, ground, ink):
    page = Image.new("RGB", size, ground)
    ImageDraw.Draw(page).multiline_text((20, 20), (ROOT / "LICENSE").read_text()[:4000], ink, font_size=15)
    assert 0 not in chosen(engine, [page, *PHOTOS], len(PHOTOS))


def test_a_count_above_the_number_of_photos_changes_nothing(engine):
    plain, counted = (engine.generate(PHOTOS[:3], size=400, count=count).image for count in (None, 50))
    assert np.array_equal(plain, counted)
