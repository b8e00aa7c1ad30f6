"""Stills as cameras, phones, scanners and editors really save them."""

import io
import struct
import zlib
from datetime import datetime

import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401  (lets Pillow write JPEG XL)
import pytest
from helpers import as_hdr, camera_exif, difference, encoded, sample
from PIL import ExifTags, Image, PngImagePlugin

from collage_engine import PhotoError
from collage_engine.load.formats import heic, open_image
from collage_engine.load.sources import source_of

PHOTO = sample("coffee", (192, 128))
PIXELS = np.asarray(PHOTO)
GREY = np.asarray(PHOTO.convert("L"))
Tag = ExifTags.Base


def read(item, least_pixels=1e9):
    return source_of(item, 0).decode(least_pixels, (255, 255, 255)).pixels


def in_primaries(matrix, gamma=None):
    """`matrix` is from linear sRGB. Without a gamma, the curve is sRGB's."""
    srgb = PIXELS / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4) @ np.transpose(matrix)
    curved = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * (light ** (1 / gamma) if gamma else curved)).round().astype(np.uint8))


def named(image, format, primaries, transfer):
    if format == "HEIF":
        tags = {"color_primaries": primaries, "transfer_characteristics": transfer}
        return encoded(image, "HEIF", **tags, matrix_coefficients=6, full_range_flag=1)
    if format == "PNG":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
        return encoded(image, "PNG", pnginfo=chunks)
    content = bytearray(encoded(image, "AVIF", subsampling="4:4:4", quality=100))
    struct.pack_into(">HH", content, content.index(b"colrnclx") + 8, primaries, transfer)
    return content


def tiff(samples, order="<", deflate=False, **tags):
    """Pillow cannot write these."""
    height, width, channels = np.atleast_3d(samples).shape
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    data = zlib.compress(data) if deflate else data
    entries = {
        "ImageWidth": width,
        "ImageLength": height,
        "BitsPerSample": 8 * samples.itemsize,
        "Compression": 8 if deflate else 1,
        "PhotometricInterpretation": 2 if channels == 3 else 1,
        "StripOffsets": 8,
        "SamplesPerPixel": channels,
        "RowsPerStrip": height,
        "StripByteCounts": len(data),
        "SampleFormat": 3 if samples.dtype.kind == "f" else 1,
    } | tags
    fields = [
        struct.pack(order + "HHII", Tag[name], 4, 1, entries[name]) for name in sorted(entries, key=Tag.__getitem__)
    ]
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(data))
    return header + data + struct.pack(order + "H", len(fields)) + b"".join(fields) + bytes(4)


@pytest.mark.parametrize("format", ["AVIF", "HEIF", "PNG"])
def test_display_p3_named_by_number(format):
    stored = in_primaries([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    assert difference(read(named(stored, format, 12, 13)), PIXELS) < 2 < difference(stored, PIXELS) / 2


@pytest.mark.parametrize("format", ["AVIF", "HEIF", "PNG"])
@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_tone_mapped(format, transfer):
    assert difference(read(named(Image.fromarray(as_hdr(PIXELS, transfer)), format, 9, transfer)), PIXELS) < 5


def test_hdr_highlights_keep_their_order_instead_of_clipping():
    white = np.full((1, 1, 3), 255)
    steps = np.hstack([as_hdr(white, 16, brightness) for brightness in (1, 1.5, 2.5, 5)])
    levels = read(named(Image.fromarray(steps), "PNG", 9, 16))[0, :, 1].astype(int)
    assert levels[0] > 235 and (np.diff(levels) > 0).all()


@pytest.mark.parametrize("camera", [{Tag.ColorSpace: 65535, ExifTags.IFD.Interop: {1: "R03"}}, {Tag.ColorSpace: 2}])
def test_adobe_rgb_marked_only_in_exif(camera):
    stored = in_primaries([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]], gamma=2.2)
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = camera
    content = encoded(stored, "JPEG", exif=exif, quality=100, subsampling=0)
    for form in (content, Image.open(io.BytesIO(content))):
        assert difference(read(form), PIXELS) < 2 < difference(stored, PIXELS) / 2


@pytest.mark.parametrize(
    "entries",
    [
        [(Tag.Orientation, 3, 1, 6), (Tag.XResolution, 1, 1, 72), (Tag.ResolutionUnit, 3, 1, 2)],
        [(Tag.Make, 12, 40, 5000), (Tag.Orientation, 3, 1, 6)],
        [(Tag.Orientation, 1, 1, 6)],
        [(Tag.Orientation, 2, 2, ord("6"))],
        [(Tag.Orientation, 3, 2, 6), (ExifTags.IFD.Exif, 2, 3, 0x4141)],
    ],
)
def test_one_mistyped_exif_tag_costs_nothing(entries):
    fields = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + fields + bytes(4)
    stored = encoded(PHOTO.transpose(Image.Transpose.ROTATE_90), "JPEG")
    content = stored[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + stored[2:]
    assert difference(read(content), PIXELS) < 5


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "AVIF", "WEBP", "PNG", "TIFF", "JXL"])
def test_the_date_taken_is_read_from_any_format(format):
    taken = datetime(2019, 7, 14, 9, 30, 5)
    assert source_of(encoded(PHOTO, format, exif=camera_exif(taken)), 0).taken == taken
    assert source_of(encoded(PHOTO, format), 0).taken is None


def test_a_date_in_xmp_counts_and_an_unset_clock_does_not():
    xmp = b'<rdf:Description photoshop:DateCreated="2021-03-04T05:06:07+01:00"/>'
    assert source_of(encoded(PHOTO, "JPEG", xmp=xmp), 0).taken == datetime(2021, 3, 4, 5, 6, 7)
    unset = camera_exif(datetime(2019, 7, 14)).replace(b"2019:07:14", b"0000:00:00")
    assert source_of(encoded(PHOTO, "JPEG", exif=unset), 0).taken is None


def test_jpeg_xl_plain_transparent_and_made_from_a_jpeg(tmp_path):
    assert difference(read(encoded(PHOTO, "JXL")), PIXELS) < 3
    assert (read(encoded(Image.new("RGBA", (40, 30)), "JXL")) == 255).all()
    PHOTO.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", quality=95, exif=camera_exif(orientation=6))
    assert difference(read(encoded(Image.open(tmp_path / "a.jpg"), "JXL", lossless_jpeg=True)), PIXELS) < 5


@pytest.mark.parametrize("size", [(64, 64), (96, 64), (101, 37), (1600, 900), (9000, 3)])
@pytest.mark.parametrize("boxed", [False, True])
def test_the_size_of_a_jpeg_xl_is_known_before_it_is_decoded(size, boxed):
    content = encoded(Image.new("L", size), "JXL", effort=1, use_container=boxed)
    assert open_image(io.BytesIO(content)).size == size


def test_a_huge_or_truncated_jpeg_xl_is_refused():
    square_of_100_000 = (3 << 1 | 99_999 << 3 | 1 << 33).to_bytes(10, "little")
    with pytest.raises(PhotoError, match=r"100000x100000.*limit"):
        read(b"\xff\x0a" + square_of_100_000)
    with pytest.raises(PhotoError, match="truncated"):
        read(encoded(PHOTO, "JXL")[:3000])


def with_holes(values):
    values = values.copy()
    values[0, :3] = np.nan, np.inf, 40
    return values


FLOATS = GREY.astype(np.float32) / 255
DEEP = GREY.astype(np.uint16) * 257


@pytest.mark.parametrize(
    "content",
    [
        tiff(with_holes(FLOATS)),
        tiff(FLOATS * 255),
        tiff(FLOATS * 65535, ">"),
        tiff(1 - FLOATS, PhotometricInterpretation=0),
        tiff(~DEEP, PhotometricInterpretation=0),
        tiff(~DEEP, deflate=True, PhotometricInterpretation=0),
        tiff(~DEEP, ">", PhotometricInterpretation=0),
        tiff(~GREY, PhotometricInterpretation=0),
    ],
    ids=range(8),
)
def test_grey_tiffs_of_floats_or_with_white_as_zero(content):
    with np.errstate(all="raise"):
        assert difference(read(content)[..., 0], GREY) < 0.5


def test_a_white_is_zero_tiff_stays_right_as_a_pil_image():
    source = source_of(Image.open(io.BytesIO(tiff(~DEEP, PhotometricInterpretation=0))), 0)
    source.detach()
    assert difference(source.decode(1e9, (0, 0, 0)).pixels[..., 0], GREY) < 0.5


@pytest.mark.parametrize("order", "<>")
def test_a_colour_tiff_of_floats(order):
    stored = np.rot90(PIXELS).astype(np.float32) / 255
    assert difference(read(tiff(stored, order, deflate=True, Orientation=6)), PIXELS) < 0.5


@pytest.mark.parametrize(
    "content",
    [
        tiff(PIXELS[::8, ::8], DNGVersion=0x401),
        tiff(PIXELS[::8, ::8], NewSubfileType=1, SubIFDs=8),
        tiff(DEEP, PhotometricInterpretation=32803),
        b"II*\0\x10\0\0\0CR\2\0" + bytes(99),
        b"FUJIFILMCCD-RAW 0201" + bytes(99),
        b"\0\0\0\x18ftypcrx " + bytes(99),
    ],
    ids=["dng", "nef", "pef", "cr2", "raf", "cr3"],
)
def test_a_raw_file_is_refused_and_its_preview_is_not_used(content):
    with pytest.raises(PhotoError, match="camera raw"):
        read(content)


def test_transparency_is_kept_at_the_size_of_the_pixels():
    cut_out = PHOTO.convert("RGBA")
    cut_out.paste((0, 0, 0, 0), (0, 0, 96, 128))
    decoded = source_of(encoded(cut_out, "PNG", exif=camera_exif(orientation=6)), 0).decode(2000, (0, 255, 0))
    assert decoded.alpha.shape == decoded.pixels.shape[:2] == (96, 64)
    assert (decoded.alpha[:48] == 0).all() and (decoded.alpha[48:] == 255).all()
    assert (decoded.pixels[:48] == decoded.laid_on).all()
    assert source_of(PHOTO.convert("RGBA"), 0).decode(2000, (0, 0, 0)).alpha is None


def tiled_heic(**options):
    if not hasattr(pillow_heif.options, "GRID_TILE_SIZE"):
        pytest.skip("this pillow-heif cannot write tiles")
    return encoded(sample("coffee", (360, 250)), "HEIF", tile_size=128, chroma=420, quality=80, **options)


@pytest.mark.parametrize(
    "options",
    [{"exif": camera_exif(orientation=k)} for k in range(1, 9)] + [{"matrix_coefficients": 1, "full_range_flag": 0}],
    ids=range(9),
)
def test_ffmpeg_reads_a_tiled_heic_as_libheif_does(options):
    content = tiled_heic(**options)
    expected = pillow_heif.open_heif(content).to_pillow()
    assert difference(heic.decode_heic(io.BytesIO(content), 1), expected) < 2
    assert difference(heic.decode_heic(io.BytesIO(content), 3), expected.reduce(2)) < 2


def test_a_heic_with_an_unusual_colour_matrix_is_left_to_libheif():
    content = bytearray(tiled_heic(matrix_coefficients=6))
    struct.pack_into(">H", content, content.index(b"colrnclx") + 12, 0)
    assert heic.decode_heic(io.BytesIO(content), 1) is None


def test_a_large_heic_is_shrunk_as_it_is_decoded_and_refused_if_cut(monkeypatch):
    monkeypatch.setattr("collage_engine.load.decode.LARGE_HEIC", 0)
    content = tiled_heic(exif=camera_exif(orientation=6))
    decoded = source_of(content, 0).decode(5000, (0, 0, 0))
    assert decoded.size == (250, 360) and decoded.pixels.shape == (90, 63, 3)
    part = content[: len(content) * 3 // 4]
    for cut in (part, part.ljust(len(content), b"\0")):
        with pytest.raises(PhotoError, match="truncated"):
            read(cut)


def test_a_damaged_heic_index_is_left_to_libheif():
    content = np.frombuffer(tiled_heic(), np.uint8)
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        damaged = content.copy()
        damaged[rng.integers(900, size=2)] = rng.integers(256, size=2)
        outcomes.add(heic.decode_heic(io.BytesIO(damaged), 4) is None)
    assert outcomes == {False, True}


@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_an_embedded_thumbnail_is_upright_and_without_bars(format):
    stored = sample("coffee", (640, 360))
    thumbnail = Image.new("RGB", (160, 120))
    thumbnail.paste(stored.resize((160, 90)), (0, 15))
    if format == "JPEG":  # the photo is black, to show that it is not what was read
        content = encoded(Image.new("RGB", stored.size), "JPEG", exif=camera_exif(None, thumbnail, 6))
    else:
        content = encoded(stored, "HEIF", exif=camera_exif(orientation=6), thumbnails=[160])
    decoded = source_of(content, 0).thumbnail((0, 0, 0))
    assert decoded.size == (360, 640)
    assert difference(decoded.pixels, stored.transpose(Image.Transpose.ROTATE_270).resize((90, 160))) < 10
