"""The manual's common jobs, run as written there."""

import json
import shlex
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pypdf
import pytest
from helpers import PHOTOS, ROOT, sample
from PIL import ExifTags, Image, ImageDraw

from collage_engine import Layout

MANUAL = (ROOT / "docs/usage.md").read_text()
NEW_YEAR = datetime(2024, 1, 1, 12)


@pytest.fixture
def run(command, workdir):
    def run_job(output, *more):
        """Runs the manual's command that writes this file, and returns what it prints as JSON."""
        [line] = [line for line in MANUAL.splitlines() if line.endswith(f"-o {output}")]
        return json.loads(command(*shlex.split(line)[1:], *more, "--json").stdout)

    return run_job


def copy_photos(folder, names):
    Path(folder).mkdir()
    for name, photo in zip(names, PHOTOS, strict=False):
        shutil.copy(photo, f"{folder}/{name}.jpg")


def write_dated(folder, dates):
    """Tiny crops of the samples, under names that say nothing of their dates."""
    rng = np.random.default_rng(0)
    samples = [sample(photo.stem, (128, 96)) for photo in PHOTOS]
    by_name = {}
    for number, taken in zip(rng.permutation(len(dates)), dates, strict=True):
        path = Path(folder.format(number % 7), f"{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        left, top = rng.integers(48, size=2).tolist()
        samples[number % 9].crop((left, top, left + 64, top + 48)).save(path, exif=exif)
        by_name[str(path)] = taken
    return by_name


def boxes_of(result):
    polygons = np.array([placement["polygon"] for placement in result["placements"]])
    return np.concatenate([polygons.min(1), polygons.max(1)], 1)


def test_a_birthday_card(run):
    copy_photos("party", "abcde")
    result = run("card.jpg", "--dpi", 100)
    top = int(boxes_of(result)[:, 1].min())
    above_the_photos = np.asarray(Image.open("card.jpg").convert("L"))[:top]
    assert (result["width"], result["height"]) == (827, 583) and top > 60
    assert (above_the_photos < 100).mean() > 0.02  # the title's ink


def test_six_products(run):
    Path("products").mkdir()
    for k, (width, height) in enumerate([(300, 300), (200, 400), (400, 200), (300, 400), (400, 300), (240, 300)]):
        product = Image.new("RGB", (width, height), "white")
        ImageDraw.Draw(product).ellipse((30, 30, width - 30, height - 30), (40 * k, 60, 200 - 30 * k))
        product.save(f"products/{k}.png")
    result = run("products.png")
    boxes, picture = boxes_of(result), np.asarray(Image.open("products.png"))
    assert len(set(boxes[:, 0].round())) == 3 and len(set(boxes[:, 1].round())) == 2
    for left, top, right, bottom in boxes.round().astype(int):
        is_product = picture[top:bottom, left:right].min(-1) < 200
        edges = [is_product[0], is_product[-1], is_product[:, 0], is_product[:, -1]]
        assert is_product.mean() > 0.15 and not np.concatenate(edges).any()


def test_a_listing_card(run):
    copy_photos("house", ["bath", "bed", "front", "garden", "kitchen"])
    result = run("listing.jpg")
    [hero] = boxes_of(result)[[placement["name"] == "house/front.jpg" for placement in result["placements"]]]
    assert Image.open("listing.jpg").size == (1200, 628)
    assert hero == pytest.approx([0, 0, 600, 628], abs=15)


def test_a_contact_sheet(run, clip):
    shutil.copy(clip, "clip.mp4")
    result = run("sheet.jpg", "--layout", "sheet.json")
    left, top = boxes_of(result)[:, :2].round().T
    times = [result["placements"][k]["time"] for k in np.lexsort((left, top))]
    assert len(times) == 16 and times == sorted(times) and times[0] < 2 and times[-1] > 16
    assert len(set(json.loads(Path("sheet.json").read_text())["captions"].values())) == 16


def test_the_best_of_a_camera_roll(run):
    dates = [NEW_YEAR + timedelta(days=3 * (k // 50), minutes=k % 50) for k in range(5000)]
    taken = write_dated("roll/{}", dates)
    result = run("best.jpg")
    left, top = boxes_of(result)[:, :2].round().T
    shown = [taken[result["placements"][k]["name"]] for k in np.lexsort((left, top))]
    assert len(shown) == 24 and shown == sorted(shown)
    assert len({date.month for date in shown}) >= 8


def test_a_book(run):
    dates = [NEW_YEAR + timedelta(days=30 * (k // 10), minutes=k % 10) for k in range(120)]
    taken = write_dated("year", dates)
    _, *inside = run("year.pdf", "--dpi", 40)["pages"]
    pages = [sorted(taken[placement["name"]] for placement in page["placements"]) for page in inside]
    assert [date for page in pages for date in page] == dates
    assert all(page[0].date() == page[-1].date() for page in pages) and len(set(map(len, pages))) > 2
    assert len(pypdf.PdfReader("year.pdf").pages) == 1 + len(pages)


def test_an_edited_layout_printed_at_a3(run):
    def shares(result):
        return {
            Path(placement["name"]).stem: np.linalg.norm(np.diff(placement["polygon"][:3], axis=0), axis=1).prod()
            / (result["width"] * result["height"])
            for placement in result["placements"]
        }

    preview = run("preview.jpg")
    poster = run("poster.pdf", "--layout", "edited.json")
    [page] = pypdf.PdfReader("poster.pdf").pages
    assert np.array(page.mediabox[2:], float) / 72 * 25.4 == pytest.approx([420, 297], abs=0.2)
    assert shares(poster)["dogs"] > 1.25 * shares(preview)["dogs"]
    before, after = (Layout.load(name).cards[2].crop for name in ("poster.json", "edited.json"))
    left, top, right, bottom = after
    assert left <= 0.301 and top <= 0.301 and right >= 0.749 and bottom >= 0.849
    assert right - left < 0.9 * (before[2] - before[0])
