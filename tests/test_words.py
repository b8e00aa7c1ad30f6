import shutil

import numpy as np
import pytest
from helpers import difference, swatches
from msgspec.structs import replace
from PIL import ExifTags, Image

from collage_engine import Layout, LayoutError, OptionError
from collage_engine.draw.text import fit
from collage_engine.load.font import BUNDLED_FONT, Font

STYLES = ["overlay", "tiles", "blend", "prints"]
SWATCHES = swatches([(120, 90), (90, 120), (100, 100), (150, 100)])


def first_photo_row(image):
    return np.flatnonzero((np.ptp(image, axis=-1) > 60).any(1))[0]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("background, ink", [("white", (32, 30, 30)), ("black", (255, 255, 255))])
def test_a_title_lies_above_the_photos_and_stands_out(engine, style, background, ink):
    options = {"style": style, "background": background, "frame": "grey" if style in ("overlay", "prints") else None}
    collage = engine.generate(SWATCHES, size=600, title="Happy birthday", subtitle="12 May", **options)
    rows, columns = np.nonzero((collage.image == ink).all(-1))
    assert len(rows) > 300 and rows.max() < first_photo_row(collage.image)
    assert abs(columns.min() + columns.max() - 600) < 8
    assert (engine.render(Layout.from_json(collage.layout.to_json()), SWATCHES).image == collage.image).all()


@pytest.mark.parametrize("title", ["word " * 100, "W" * 500, "a\n" * 200])
def test_any_title_fits_its_band(engine, title):
    image = engine.generate(SWATCHES, size=600, style="tiles", gap=0, title=title).image
    band = image[: first_photo_row(image)]
    assert len(band) < 0.33 * len(image)
    assert (band[:, :20] == 255).all() and (band[:, -20:] == 255).all() and (band[-8:] == 255).all()


def test_lines_are_even_and_lose_no_word():
    text = "A title that is only a little too long for one line"
    font = Font()
    lines = fit(font, [(text, 1)], 0.95 * font.width(text), 10).lines
    assert len(lines) == 2 and " ".join(line.text for line in lines) == text
    assert 0.7 < lines[0].width / lines[1].width < 1.4


def test_words_are_set_anew_at_print_size(engine):
    small = engine.generate(SWATCHES, size=400, style="tiles", title="Sharp", captions=list("abcd"))
    large = engine.render(small.layout, SWATCHES, size=1600)
    assert difference(large.to_pil().reduce(4), small.image) < 3
    assert np.abs(np.diff(large.image[:150, :, 0].astype(int))).max() > 200


def test_a_title_on_a_busy_backdrop_gets_a_plate(engine):
    stripes = np.zeros((300, 400, 3), np.uint8)
    stripes[:, np.arange(400) % 8 < 4] = 255
    image = engine.generate(SWATCHES, size=400, style="tiles", title="Busy", background=stripes).image
    assert np.ptp(image[:45, 180:220], axis=(1, 2)).min() < 100 < np.ptp(image[:45, :40], axis=(1, 2)).min()


def test_a_title_shows_on_a_transparent_background(engine):
    alpha = engine.generate(SWATCHES, size=400, style="tiles", title="Hello", background="transparent").alpha
    assert alpha[:40].max() == 255 and not alpha[:40, :100].any()


@pytest.mark.parametrize("style", STYLES)
def test_a_title_added_later_shrinks_the_photos_and_can_be_removed(engine, style):
    plain = engine.generate(SWATCHES, size=400, style=style)
    titled = engine.render(plain.layout, SWATCHES, title="Later")
    assert titled.layout.cards == plain.layout.cards and titled.image.shape == plain.image.shape
    assert np.flatnonzero((titled.image == (32, 30, 30)).all(-1).any(1)).max() < first_photo_row(titled.image)
    assert engine.render(titled.layout, SWATCHES, title="Other").layout.view == titled.layout.view
    assert difference(engine.render(titled.layout, SWATCHES, title="").image, plain.image) < 0.5


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("index", range(4))
def test_a_caption_lies_on_its_own_card(engine, style, index):
    captioned = engine.generate(SWATCHES, size=600, style=style, captions=["Caption"] * 4)
    without = engine.render(captioned.layout, SWATCHES, captions=["Caption" * (k != index) for k in range(4)]).image
    rows, columns = np.nonzero((captioned.image != without).any(-1))
    top_left, top_right, _, bottom_left = captioned.placements[index].polygon
    axes = np.array([top_right - top_left, bottom_left - top_left])
    across, down = ((np.c_[columns, rows] - top_left) @ np.linalg.inv(axes)).T
    assert len(rows) > 50 and across.min() > 0 and across.max() < 1
    assert down.min() > 0.4 and down.max() < (1.3 if style == "prints" else 1)


def test_a_label_keeps_off_a_focus_box(engine):
    options = {"size": 240, "style": "tiles", "captions": ["Label"]}
    for focus, is_clear in ((None, False), ({0: (0, 0.7, 1, 1)}, True)):
        image = engine.generate(SWATCHES[:1], focus=focus, **options).image
        assert np.ptp(image, axis=(0, 1)).any() and is_clear == (not np.ptp(image[127:], axis=(0, 1)).any())


def test_captions_from_names_and_dates(engine, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:05:02 10:00:00"
    Image.fromarray(SWATCHES[0]).save(tmp_path / "at sea.jpg", exif=exif)
    Image.fromarray(SWATCHES[1]).save(tmp_path / "undated.jpg")
    assert engine.generate(tmp_path, size=200, captions="name").layout.captions == {0: "at sea", 1: "undated"}
    assert engine.generate(tmp_path, size=200, captions="date").layout.captions == {0: "2 May 2026"}
    with pytest.raises(OptionError, match="video"):
        engine.generate(tmp_path, size=200, captions="time")


def test_captions_from_a_videos_times(engine, clip):
    layout = engine.generate(clip, size=200, count=4, style="tiles", captions="time").layout
    assert layout.captions == {card.photo.index: f"0:{int(card.photo.time):02}" for card in layout.cards}


@pytest.mark.parametrize("view", [(0, 0, 2e-8, 2e-8), (0, 0, 4, 2e-8), (3, 3, 4, 4)])
def test_words_in_a_damaged_layout_stay_within_the_page(engine, view):
    layout = engine.generate(SWATCHES, size=120, title="Title", captions=list("abcd")).layout
    assert engine.render(replace(layout, view=view), SWATCHES).image.shape == (90, 120, 3)


def test_the_users_text_stays_text(engine):
    title = '"}, {0} %s \\ <b>Łódź Привет ♥'
    layout = engine.generate(SWATCHES, size=200, title=title).layout
    assert Layout.from_json(layout.to_json()).heading.title == title


@pytest.mark.parametrize("words", [{"title": "Tokyo 東"}, {"subtitle": "東"}, {"captions": ["", "東", "", ""]}])
def test_a_missing_character_is_named(engine, words):
    with pytest.raises(OptionError, match=r"'東' \(U\+6771.*font="):
        engine.generate(SWATCHES, size=200, **words)


def test_accents_and_invisible_characters_are_not_missing():
    assert Font().checked("Zoe\u0308\tand\r\n\u2764\ufe0f", "it").replace("\ufe0f", "") == "Zoë and\n\u2764"


def test_a_layout_names_its_font_but_holds_no_path(engine, tmp_path):
    font = shutil.copy(BUNDLED_FONT, tmp_path / "mine.otf")
    collage = engine.generate(SWATCHES, size=200, title="Mine", font=font)
    assert str(tmp_path) not in collage.layout.to_json()
    assert (engine.render(collage.layout, SWATCHES, font=font).image == collage.image).all()
    with pytest.raises(LayoutError, match=r"mine\.otf.*font="):
        engine.render(collage.layout, SWATCHES)


def test_a_file_that_is_no_font_is_refused(engine, tmp_path):
    (font := tmp_path / "broken.ttf").write_text("no font")
    with pytest.raises(OptionError, match=r"cannot read the font broken\.ttf"):
        engine.generate(SWATCHES, size=200, title="Mine", font=font)
