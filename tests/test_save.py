import io
import os
import re
import signal
import subprocess
import sys
import tracemalloc
import zlib
from dataclasses import replace

import numpy as np
import pypdf
import pytest
import simplejpeg
from helpers import PHOTOS, difference, run_python, sample
from PIL import Image, ImageCms

import collage_engine
from collage_engine import OptionError, Options, ResolutionWarning, SaveError
from collage_engine.draw.encode import encode
from collage_engine.runtime import files
from collage_engine.runtime.cores import Cores


@pytest.mark.parametrize("suffix", ["jpg", "JPEG", "png", "webp", "tiff"])
def test_files_are_srgb_and_carry_nothing_of_the_sources(engine, tmp_path, suffix):
    exif, source = Image.Exif(), io.BytesIO()
    exif[0x010F], exif[0x8825] = "SecretCam", {1: "N", 2: (48.0, 51.0, 0.0)}
    sample("cat").save(source, "JPEG", exif=exif, comment="SecretCam")
    collage = engine.generate([source, PHOTOS[0]], size=400)
    collage.save(path := tmp_path / f"out.{suffix}")
    saved = Image.open(path)
    assert difference(saved, collage.image) < 4 and path.read_bytes() == collage.to_bytes(suffix)
    assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(saved.info["icc_profile"]))
    assert b"SecretCam" not in path.read_bytes() and 0x8825 not in saved.getexif()


@pytest.mark.parametrize("size", [(1, 1), (17, 9), (1201, 903), (4001, 1003), (40_000, 33), (9, 40_001)])
@pytest.mark.parametrize("quality, sampling", [(90, "420"), (95, "444")])
def test_a_jpeg_in_strips_is_the_jpeg_in_one_piece(size, quality, sampling):
    photo = np.asarray(sample("cat", size))
    whole = io.BytesIO(simplejpeg.encode_jpeg(photo, quality, "RGB", sampling))
    one, three = (b"".join(encode(photo, "JPEG", quality, 300, Cores(count))) for count in (1, 3))
    saved = Image.open(io.BytesIO(one))
    assert one == three and saved.info["dpi"] == (300, 300)
    assert np.array_equal(saved, Image.open(whole))


@pytest.mark.parametrize("size", [(1, 1), (17, 9), (801, 403), (62_000, 3), (2, 40_001)])
def test_a_png_in_strips_is_lossless_and_no_larger_than_pillows(size):
    photo = np.asarray(sample("cat", size))
    one, three = (b"".join(encode(photo, "PNG", cores=Cores(count))) for count in (1, 3))
    assert one == three and np.array_equal(Image.open(io.BytesIO(one)), photo)
    Image.open(io.BytesIO(one)).verify()
    chunks = [one[at.end() :][: int.from_bytes(one[at.start() - 4 : at.start()])] for at in re.finditer(b"IDAT", one)]
    assert len(zlib.decompress(b"".join(chunks))) == photo.size + size[1]  # zlib checks the sum that Pillow ignores
    pillows = io.BytesIO()
    Image.fromarray(photo).save(pillows, "PNG", compress_type=zlib.Z_RLE)
    assert len(one) < 1.15 * pillows.tell() + 500


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_transparency_is_saved_without_copies_of_the_picture(engine, album, format):
    collage = engine.generate(album, size=100, style="tiles", background="transparent")
    alpha = np.tile(np.arange(256, dtype=np.uint8), (1500, 8))
    on_white = (255 - alpha[..., None] / 255 * (255 - np.array([200, 100, 0]))).round().astype(np.uint8)
    tracemalloc.start()
    content = replace(collage, image=on_white, alpha=alpha).to_bytes(format)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * len(content) + on_white.nbytes
    saved = np.asarray(Image.open(io.BytesIO(content)))
    assert np.array_equal(saved[..., 3], alpha)
    assert np.abs(saved[alpha > 63, :3] - np.array([200, 100, 0])).max() <= 2


def test_quality_and_unknown_formats(engine, album):
    collage = engine.generate(album, size=400)
    assert len(collage.to_bytes(quality=30)) < len(collage.to_bytes(quality=95)) / 2
    with pytest.raises(OptionError, match="format"):
        collage.save("out.doc")
    with pytest.raises(SaveError, match="No such file"):
        collage.save("no/such/folder.jpg")


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "out.png").write_bytes(b"old")
    code = """
import resource, sys, collage_engine
collage = collage_engine.generate(sys.argv[2:], size=400)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    collage.save(sys.argv[1])
except collage_engine.SaveError as error:
    print(error)
"""
    assert "File too large" in run_python(code, tmp_path / "out.png", *PHOTOS[:2]).stdout
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="only Linux has files without a name")
def test_a_killed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "out.png").write_bytes(b"old")
    code = """
import resource, signal, sys
from collage_engine.runtime.files import write_atomically
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
write_atomically(sys.argv[1], bytes(200_000))
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "out.png"]).returncode == -signal.SIGXFSZ
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_where_drafts_need_a_name_a_later_write_removes_the_abandoned(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    abandoned, in_use = (tmp_path / files.DRAFTS.replace("*", name) for name in "ab")
    abandoned.touch()
    in_use.touch()
    os.utime(abandoned, (0, 0))
    files.write_atomically(tmp_path / "out", b"new")
    assert set(tmp_path.iterdir()) == {in_use, tmp_path / "out"}


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "out").touch(0o600)
    files.write_atomically(tmp_path / "out", b"new")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_a_pdf_states_a_version_that_suits_its_profile_and_where_to_trim(engine):
    collage = engine.generate(PHOTOS[:3], "10x15cm", dpi=50, bleed=3)
    for made in (collage, engine.render(collage.layout, PHOTOS[:3], dpi=60)):
        pdf = pypdf.PdfReader(io.BytesIO(made.to_bytes("pdf")), strict=True)
        [page] = pdf.pages
        assert pdf.pdf_header >= "%PDF-1.5"
        assert np.array(page.trimbox, float) / 72 * 25.4 == pytest.approx([3, 3, 103, 153], abs=0.3)
        assert np.array(page.bleedbox, float) / 72 * 25.4 == pytest.approx([0, 0, 106, 156], abs=0.3)
        assert difference(page.images[0].image, made.image) < 8


@pytest.mark.parametrize(
    "options, pixels",
    [
        ({"ratio": "A3"}, (3508, 4961)),
        ({"ratio": "a4 landscape", "dpi": 150}, (1754, 1240)),
        ({"ratio": "Letter"}, (2550, 3300)),
        ({"ratio": "10x15 cm"}, (1181, 1772)),
        ({"ratio": "4x6in", "bleed": 3.175}, (1275, 1875)),
        ({"ratio": "story"}, (1080, 1920)),
        ({"ratio": "link preview"}, (1200, 630)),
    ],
)
def test_papers_and_named_sizes(options, pixels):
    assert Options(**options).page.pixels == pixels


def test_the_dpi_is_in_the_file(engine):
    collage = engine.generate(PHOTOS[:3], "10x15cm", dpi=100)
    for format in ("jpeg", "png", "tiff"):
        assert Image.open(io.BytesIO(collage.to_bytes(format))).info["dpi"] == pytest.approx((100, 100), abs=0.01)
    page = re.search(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", collage.to_bytes("pdf")).groups()
    assert np.array(page, float) / 72 * 25.4 == pytest.approx([100, 150], abs=0.2)


@pytest.mark.parametrize("style", ["overlay", "tiles", "blend"])
def test_bleed_is_filled_and_holds_no_face(engine, album, style):
    collage = engine.generate(album, "10x15cm", dpi=100, bleed=5, gap=0, style=style, background="transparent")
    assert collage.alpha.min() >= 254 and collage.image.shape == (630, 433, 3)
    corners = collage.placements[0].matrix @ [[180, 270], [70, 175], [1, 1]]
    assert corners.min() > 20 and (corners.max(1) < [413, 610]).all()


def test_a_photo_too_small_to_print_is_named(engine):
    large = [np.asarray(sample("fig", (2400, 1600)))] * 2
    with pytest.warns(ResolutionWarning, match=r"cat\.jpg is too small") as caught:
        collage = engine.generate([*large, PHOTOS[2]], "A4")
    assert len(caught) == len(collage.warnings) == 1


def test_the_warning_points_at_the_callers_line(engine):
    layout = engine.generate(PHOTOS[2], size=100).layout
    for call in (
        lambda: collage_engine.generate(PHOTOS[2], size=1500, dpi=150),
        lambda: collage_engine.render(layout, PHOTOS[2], size=1500, dpi=150),
        lambda: list(engine.generate_many([PHOTOS[2]] * 2, size=1500, dpi=150)),
        lambda: engine.book(PHOTOS[2], size=1500, dpi=150).save(io.BytesIO()),
    ):
        with pytest.warns(ResolutionWarning) as caught:
            call()
        assert {warning.filename for warning in caught} == {__file__}


def test_a_notebook_shows_it(engine, album):
    assert Image.open(io.BytesIO(engine.generate(album)._repr_png_())).size == (1024, 768)


def test_explain_and_animate(engine, album, tmp_path):
    collage = engine.generate(album, size=400, steps=3)
    colours = {colour for _, colour in collage.explain().getcolors(10**6)}
    assert {(255, 0, 0), (255, 255, 0)} <= colours
    collage.animate(tmp_path / "steps.gif")
    assert 3 <= Image.open(tmp_path / "steps.gif").n_frames <= 5  # the start, one to three steps, and the best
