"""JPEG: its flaws, and the short cuts to a small picture, against libjpeg."""

import io
import re

import numpy as np
import pytest
import simplejpeg
from helpers import difference, encoded, sample
from PIL import Image

from collage_engine import PhotoError, _native
from collage_engine.load.formats.jpeg_reduced import decode_sequential, without_last_bit
from collage_engine.load.sources import source_of

PHOTO = sample("dogs", (403, 301))
END = b"\xff\xd9"
KINDS = {
    "baseline": encoded(PHOTO, "JPEG"),
    "progressive": encoded(PHOTO, "JPEG", progressive=True),
    "restarts": encoded(PHOTO, "JPEG", restart_marker_rows=1),
    "grey": encoded(PHOTO.convert("L"), "JPEG"),
    "cmyk": encoded(PHOTO.convert("CMYK"), "JPEG"),
}


@pytest.fixture(params=[1e9, 5000], ids=["whole", "reduced"])
def read(request, monkeypatch):
    monkeypatch.setattr("collage_engine.load.formats.jpeg._SHORT_CUTS_FROM", 0)
    return lambda content: source_of(content, 0).decode(request.param, (0, 0, 0)).pixels


def with_junk(content):
    scan = content.index(b"\xff\xda")
    return content[:scan] + b"junk" + content[scan:]


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_picture_is_read_whatever_surrounds_it(read, kind):
    clean = KINDS[kind]
    trailer = b"\0\0\1\x0a\x0e\0\0\0Image_UTC_Data1600000000000SEFH" + bytes(range(256))
    assert difference(read(clean[:-2]), read(clean)) == 0
    assert difference(read(with_junk(clean)[:-2]), read(clean)) == 0
    assert difference(read(clean[:-2] + trailer), read(clean)) < 3
    assert difference(read(clean[:-2] + bytes(5000) + END), read(clean)) < 3


def test_a_scan_header_of_zeros_is_forgiven(read):
    clean = KINDS["baseline"]
    assert difference(read(clean.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0")[:-2]), read(clean)) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_with_a_part_missing_is_refused(read, kind):
    clean = KINDS[kind]
    part = clean[: len(clean) // 4]
    for content in (part, part + END, with_junk(part) + END, part + bytes(9 * len(clean)) + END):
        with pytest.raises(PhotoError, match="truncated"):
            read(content)


@pytest.mark.parametrize("shrink", [4, 8])
@pytest.mark.parametrize("subsampling", ["444", "422", "420", "440"])
@pytest.mark.parametrize("quality", [30, 100])
def test_the_reduced_decoder_agrees_with_libjpeg(shrink, subsampling, quality):
    content = simplejpeg.encode_jpeg(np.asarray(PHOTO), quality, colorsubsampling=subsampling)
    expected = Image.open(io.BytesIO(content)).reduce(shrink)
    assert difference(decode_sequential(content, PHOTO.size, shrink), expected) < 2.5


@pytest.mark.parametrize("options", [{"optimize": True}, {"restart_marker_blocks": 3}, {"restart_marker_rows": 1}])
def test_the_coding_changes_no_pixel_of_the_reduced_decoder(options):
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(99, 131, 3), dtype=np.uint8))
    for image in (PHOTO, noise):  # noise fills its blocks, which then have no end code
        plain, other = (encoded(image, "JPEG", quality=100, **given) for given in ({}, options))
        assert difference(decode_sequential(other, image.size, 4), decode_sequential(plain, image.size, 4)) == 0


def test_at_an_eighth_the_reduced_decoder_gives_libjpegs_pixels():
    content = encoded(PHOTO, "JPEG", subsampling=0)
    expected = simplejpeg.decode_jpeg(content, min_width=51, min_height=38).astype(int)
    assert np.abs(decode_sequential(content, PHOTO.size, 8) - expected).max() <= 2


def test_the_reduced_decoder_leaves_other_kinds_to_libjpeg():
    others = [KINDS["progressive"], KINDS["grey"], KINDS["cmyk"], encoded(PHOTO, "JPEG", keep_rgb=True)]
    assert all(decode_sequential(content, PHOTO.size, 4) is None for content in others)


def test_the_reduced_decoder_survives_any_tables_and_data():
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(300):
        counts = rng.integers(rng.choice([2, 3, 256]), size=16).astype(np.uint8).tobytes()
        dc, ac = (counts + rng.integers(most, size=rng.integers(300), dtype=np.uint8).tobytes() for most in (16, 256))
        components = [(*rng.integers(1, 3, 2), rng.bytes(64), dc, ac) for _ in range(3)]
        data = rng.bytes(rng.integers(400)).replace(b"\xff", b"\xff\0")
        pixels = np.empty((*rng.integers(1, 9, 2), 3), np.uint8)
        outcomes.add(_native.decode_reduced_jpeg(data, 0, components, rng.integers(3), rng.choice([4, 8]), pixels))
    for kind in ("baseline", "restarts"):
        for _ in range(100):
            content = bytearray(KINDS[kind])
            content[rng.integers(700, len(content))] = rng.integers(255)
            outcomes.add(decode_sequential(bytes(content), PHOTO.size, 4) is not None)
    assert outcomes == {False, True}


def test_a_progressive_jpeg_looks_the_same_small_without_its_last_bit():
    content = KINDS["progressive"]
    thinned = without_last_bit(content)
    small, expected = (simplejpeg.decode_jpeg(c, min_width=100, min_height=75) for c in (thinned, content))
    assert len(thinned) < 0.8 * len(content) and difference(small, expected) < 1


def test_a_coarse_progressive_jpeg_keeps_all_its_scans():
    content = encoded(PHOTO, "JPEG", progressive=True, quality=20)
    assert len(re.findall(b"\xff\xda", without_last_bit(content))) == len(re.findall(b"\xff\xda", content))
