import io
import itertools
import json
import weakref
from datetime import datetime, timedelta

import numpy as np
import pypdf
import pytest
from helpers import PHOTOS, difference

from collage_engine import OptionError, PhotoError
from collage_engine.analyse.pages import split_pages

NOON = datetime(2024, 5, 1, 12)


def indices_of(book):
    return [sorted(placement.index for placement in page.placements) for page in book.pages]


@pytest.mark.parametrize("per_page", [1, 2, 6, 20])
def test_pages_hold_each_photo_once_and_about_as_many_as_asked(per_page):
    pages = split_pages([None] * 240, per_page, seed=0)
    counts = list(map(len, pages))
    assert list(itertools.chain(*pages)) == list(range(240))
    assert np.mean(counts) == pytest.approx(per_page, rel=0.2)
    assert len(set(counts)) >= min(per_page, 3)


@pytest.mark.parametrize("seed", range(5))
def test_no_page_spans_two_events(seed):
    events = [7, 3, 14, 2, 9, 5]
    taken = [NOON + timedelta(days=day, minutes=2 * k) for day, count in enumerate(events) for k in range(count)]
    ends = {page.stop for page in split_pages(taken, 6, seed)}
    assert set(itertools.accumulate(events)) <= ends


def test_a_photo_a_day_is_no_break():
    assert len(split_pages([NOON + timedelta(days=day) for day in range(60)], 6, seed=0)) <= 12


def test_a_page_is_a_collage_of_the_whole_album(engine):
    captions = [path.stem for path in PHOTOS]
    book = engine.book(PHOTOS, "1:1", 3, size=400, style="tiles", title="Ours", hero="fig.jpg", captions=captions)
    cover, *inside = indices_of(book)
    assert cover == [6] and list(itertools.chain(*inside)) == list(range(9))
    assert [bool(page.layout.heading) for page in book.pages[:2]] == [True, False]
    last = book.pages[-1]
    assert last.layout.captions[8] == "rocket"
    assert difference(engine.render(last.layout, PHOTOS).image, last.image) < 1


def test_a_grid_fills_each_page_but_the_last(engine):
    assert indices_of(engine.book(PHOTOS, size=200, grid="2x2")) == [[0, 1, 2, 3], [4, 5, 6, 7], [8]]


def test_count_chooses_the_books_photos_or_frames(engine, clip):
    for images in (PHOTOS, clip):
        assert sum(map(len, indices_of(engine.book(images, size=200, count=5, per_page=2)))) == 5


def test_saving_lets_go_of_each_page_and_keeps_their_order(engine):
    pages = []

    def note(page):
        assert all(earlier() is None for earlier in pages)
        pages.append(weakref.ref(page.image))

    book = engine.book(PHOTOS, "A6", per_page=2, dpi=50, bleed=3)
    book.save(file := io.BytesIO(), on_page=note)
    pdf = pypdf.PdfReader(file, strict=True)
    assert len(pdf.pages) == len(pages) == len(book.pages) > 1
    assert difference(pdf.pages[-1].images[0].image, book.pages[-1].image) < 8


def test_a_bad_photo_is_skipped_or_leaves_no_file(engine, tmp_path):
    images = [*PHOTOS[:3], b"junk"]
    book = engine.book(images, size=100, per_page=1, on_error="skip")
    assert indices_of(book) == [[0], [1], [2]] and book.skipped[0].index == 3
    assert indices_of(engine.book(engine.load(images, on_error="skip"), size=100, per_page=1)) == [[0], [1], [2]]
    with pytest.raises(PhotoError):
        engine.book(images, size=100, per_page=1).save(tmp_path / "book.pdf")
    with pytest.raises(OptionError, match="PDF"):
        book.save(tmp_path / "book.jpg")
    assert not list(tmp_path.iterdir())


def test_the_command(command, workdir):
    words = ["book", "photos", "--size", 200, "--per-page", 4, "--title", "Ours", "--json"]
    command(*words)
    assert len(json.loads(command(*words).stdout)["pages"]) == len(pypdf.PdfReader("book.pdf").pages)
    (workdir / "book.pdf").write_bytes(b"%PDF-1.7 somebody's own")
    assert "--force" in command(*words, status=1).stderr
