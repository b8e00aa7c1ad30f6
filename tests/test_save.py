import io
import re

import numpy as np
import pytest
import simplejpeg
from helpers import PHOTOS, difference, run_python, sample
from PIL import Image, ImageCms

from collage_engine import OptionError, Options, ResolutionWarning, SaveError
from collage_engine.draw.encode import encode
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
    one, three = (encode(photo, "JPEG", quality, 300, Cores(count)) for count in (1, 3))
    saved = Image.open(io.BytesIO(one))
    assert one == three and saved.info["dpi"] == (300, 300)
    assert np.array_equal(saved, Image.open(whole))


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


def test_a_notebook_shows_it(engine, album):
    assert Image.open(io.BytesIO(engine.generate(album)._repr_png_())).size == (1024, 768)


def test_explain_and_animate(engine, album, tmp_path):
    collage = engine.generate(album, size=400, steps=3)
    colours = {colour for _, colour in collage.explain().getcolors(10**6)}
    assert {(255, 0, 0), (255, 255, 0)} <= colours
    collage.animate(tmp_path / "steps.gif")
    assert 3 <= Image.open(tmp_path / "steps.gif").n_frames <= 5  # the start, one to three steps, and the best
