"""What becomes of iterators, folders and whole camera rolls."""

import io
import pickle
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from helpers import PHOTOS, camera_exif, encoded, sample
from PIL import Image, ImageFilter, ImageSequence

from collage_engine import LayoutError, OptionError, PhotoError
from collage_engine.load import sources
from collage_engine.load.gather import gather

SMALL = [sample(photo.stem, (240, 160)) for photo in PHOTOS]
QUICK = {"size": 300, "steps": 0}


def names(items):
    return [Path(item.name).name for item in items]


def refilled_array():
    array = np.empty((160, 240, 3), np.uint8)
    for image in SMALL[:3]:
        array[:] = image
        yield array


def closed_images():
    for image in SMALL[:3]:
        opened = Image.open(io.BytesIO(encoded(image, "PNG")))
        yield opened
        opened.close()


def pages():
    first, *others = (image.copy() for image in SMALL[:3])
    return ImageSequence.Iterator(Image.open(io.BytesIO(encoded(first, "TIFF", save_all=True, append_images=others))))


@pytest.mark.parametrize("iterator", [refilled_array, closed_images, pages])
def test_an_iterator_may_reuse_or_close_its_items(engine, iterator):
    expected = engine.generate(SMALL[:3], **QUICK)
    assert (engine.generate(iterator(), **QUICK).image == expected.image).all()
    assert (engine.render(expected.layout, iterator()).image == expected.image).all()


def test_a_bad_item_of_an_iterator_can_be_skipped(engine):
    collage = engine.generate(iter([SMALL[0], np.zeros(5), SMALL[1]]), on_error="skip", **QUICK)
    assert [skipped.index for skipped in collage.skipped] == [1] and "height x width" in collage.skipped[0].reason


def test_an_album_refuses_to_be_pickled(album):
    with pytest.raises(OptionError, match="cannot be pickled"):
        pickle.dumps(album)


def test_with_a_small_count_generate_draws_what_render_does(engine):
    collage = engine.generate(PHOTOS, count=4, size=500)
    assert (engine.render(collage.layout, PHOTOS).image == collage.image).all()


def test_a_count_above_the_number_of_photos_changes_nothing(engine):
    assert (engine.generate(PHOTOS[:3], count=50, size=900).image == engine.generate(PHOTOS[:3], size=900).image).all()


def test_whatever_looks_like_a_photo_and_is_not_used_is_named(engine, tmp_path):
    SMALL[0].save(tmp_path / "a.jpg")
    SMALL[1].save(tmp_path / "b.jpg")
    first = engine.generate(tmp_path, **QUICK)
    first.save(tmp_path / "collage.png")
    Image.open(tmp_path / "collage.png").crop((0, 0, 99, 99)).save(tmp_path / "crop.png")
    for name in ("A.NEF", "lone.cr3", "layers.psd", "notes.txt"):
        (tmp_path / name).write_bytes(b"contents")
    (tmp_path / "renamed.tif").write_bytes(b"FUJIFILMCCD-RAW ")
    collage = engine.generate(tmp_path, weights=[1, 1], **QUICK)
    assert names(collage.placements) == ["a.jpg", "b.jpg"]
    assert names(collage.skipped) == ["collage.png", "crop.png", "layers.psd", "lone.cr3", "renamed.tif"]
    assert all(skipped.index is None for skipped in collage.skipped) and "raw" in collage.skipped[-1].reason
    assert (engine.render(first.layout, tmp_path).image == first.image).all()


@pytest.mark.parametrize(
    "name, words", [("2020/a.jpg", "subfolders do: use recursive"), ("a.dng", "raw file"), ("a.mov", "name the file")]
)
def test_a_folder_without_photos_says_why(engine, tmp_path, name, words):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"contents")
    with pytest.raises(PhotoError, match=words):
        engine.generate(tmp_path)


@pytest.fixture
def tree(tmp_path):
    """Named in one order and taken in another. The last has no date."""
    for image, name, day in zip(
        SMALL, ["z.jpg", "2/a.jpg", "2/x/b.jpg", "10/c.jpg", "10/d.jpg"], [3, 4, 1, 2, 0], strict=False
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / name, exif=camera_exif(day and datetime(2020, 1, day)))
    (tmp_path / ".thumbnails").mkdir()
    SMALL[0].save(tmp_path / ".thumbnails/z.jpg")
    (tmp_path / "2/loop").symlink_to(tmp_path)
    return tmp_path


def test_subfolders_are_read_once_in_natural_order(tree):
    assert names(gather(tree).sources) == ["z.jpg"]
    assert names(gather(tree, recursive=True).sources) == ["z.jpg", "a.jpg", "b.jpg", "c.jpg", "d.jpg"]


def test_sort_by_date_orders_the_collage_and_keeps_the_indices(engine, tree):
    for images in (tree, engine.load(tree, recursive=True)):
        collage = engine.generate(images, 7.5, recursive=True, sort="date", style="tiles", size=900)
        from_the_left = sorted(collage.placements, key=lambda placement: placement.matrix[0] @ (120, 80, 1))
        assert names(from_the_left) == ["b.jpg", "c.jpg", "z.jpg", "a.jpg", "d.jpg"]
        assert [placement.index for placement in from_the_left] == [2, 3, 0, 1, 4]
    assert (engine.render(collage.layout, tree).image == collage.image).all()


def test_a_layout_finds_its_photos_in_a_folder_that_has_grown(engine, tree):
    collage = engine.generate(tree, recursive=True, **QUICK)
    SMALL[7].save(tree / "2/0.jpg")
    assert (engine.render(collage.layout, tree).image == collage.image).all()
    SMALL[8].save(tree / "z.jpg")
    with pytest.raises(LayoutError, match="not the photo"):
        engine.render(collage.layout, tree)


@pytest.fixture(scope="module")
def roll(tmp_path_factory):
    """520 blurred photos, but for one sharp shot of each sample."""
    folder = tmp_path_factory.mktemp("roll")
    blurred = [image.filter(ImageFilter.GaussianBlur(4)) for image in SMALL]
    for k in range(520):
        image = SMALL[k // 60] if k % 60 == 7 else blurred[k % 9]
        thumbnail = image.resize((160, 107))
        exif = camera_exif(datetime(2020, 1, 1) + timedelta(hours=k), thumbnail)
        image.save(folder / f"{k}.jpg", exif=exif)
    return folder


def test_a_roll_is_chosen_from_by_thumbnails_and_holds_no_pixels(engine, roll, monkeypatch):
    monkeypatch.setattr("collage_engine.analyse.shortlist.LEAST_SEEN", 0)
    decodes = []
    decode_file = sources.decode_file
    monkeypatch.setattr(sources, "decode_file", lambda *given: decodes.append(1) or decode_file(*given))
    reports = []
    album = engine.load(roll, count=5, hero="500.jpg", progress=lambda *report: reports.append(report))
    assert len(album) == 520 and len(decodes) < 60 and all(photo.decoded is None for photo in album.photos)
    assert max(reports) == (len(reports), len(reports))

    collage = engine.generate(album, count=5, hero="500.jpg", **QUICK)
    chosen = {placement.index for placement in collage.placements}
    assert 500 in chosen and all(index % 60 == 7 for index in chosen - {500}) and len(chosen) == 5
    assert (engine.render(collage.layout, roll).image == collage.image).all()

    unlisted = min(set(range(520)) - {photo.index for photo in album.photos})
    assert unlisted in [
        placement.index for placement in engine.generate(album, count=2, hero=unlisted, **QUICK).placements
    ]


def test_a_stale_thumbnail_is_never_drawn(engine):
    exif = camera_exif(thumbnail=SMALL[0].resize((160, 107)))
    edited = encoded(Image.new("RGB", (240, 160), (200, 0, 0)), "JPEG", exif=exif)
    image = engine.generate([edited] * 200, count=1, gap=0, style="tiles", **QUICK).image
    assert np.abs(image - np.array([200, 0, 0])).max() < 4


def test_too_many_photos_are_refused_with_the_remedy(engine, roll):
    with pytest.raises(OptionError, match=r"more than 500 photos.*count"):
        engine.generate(roll)
    with pytest.raises(OptionError, match="more than 50000 photos"):
        engine.generate([PHOTOS[0]] * 50_001, count=9)
