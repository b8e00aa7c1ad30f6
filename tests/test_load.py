import io
import struct
import zlib

import numpy as np
import pytest
from helpers import PHOTOS, difference, encoded, run_python, sample
from PIL import Image, ImageCms

import collage_engine
from collage_engine import PhotoError
from collage_engine.load.decode import decode_file
from collage_engine.load.pixels import pixels_of

PHOTO = sample("brushes", (240, 160))
PIXELS = np.asarray(PHOTO)
GREY = PHOTO.convert("L")
TURN = Image.Transpose
STORED = [
    None,
    None,
    TURN.FLIP_LEFT_RIGHT,
    TURN.ROTATE_180,
    TURN.FLIP_TOP_BOTTOM,
    TURN.TRANSPOSE,
    TURN.ROTATE_90,
    TURN.TRANSVERSE,
    TURN.ROTATE_270,
]


def read(image, **options):
    return collage_engine.generate([image], "3:2", size=240, **options).image


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(9))
def test_orientation_is_applied_once(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = PHOTO if STORED[orientation] is None else PHOTO.transpose(STORED[orientation])
    content = encoded(stored, format, exif=exif.tobytes())
    assert difference(read(content), PIXELS) < 5
    if format != "HEIF":
        assert difference(read(Image.open(io.BytesIO(content))), PIXELS) < 5


FORMS = {
    "progressive": lambda: encoded(PHOTO, "JPEG", progressive=True),
    "cmyk": lambda: encoded(PHOTO.convert("CMYK"), "JPEG"),
    "motion photo": lambda: encoded(PHOTO, "JPEG") + b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 99,
    "mpo": lambda: encoded(PHOTO, "MPO", save_all=True, append_images=[PHOTO.rotate(180)]),
    "gif": lambda: encoded(PHOTO, "GIF", save_all=True, append_images=[PHOTO.rotate(180)]),
    "bmp": lambda: encoded(PHOTO, "BMP"),
    "broken exif": lambda: encoded(PHOTO, "PNG", exif=b"Exif\0\0nonsense"),
    "broken profile": lambda: encoded(PHOTO, "JPEG", icc_profile=b"nonsense"),
    "open file": lambda: io.BytesIO(encoded(PHOTO, "PNG")),
    "bytearray": lambda: bytearray(encoded(PHOTO, "PNG")),
    "rgba array": lambda: np.asarray(PHOTO.convert("RGBA")),
    "uint16": lambda: PIXELS.astype(">u2") * 257,
    "float": lambda: PIXELS / 255,
    "strided": lambda: np.asfortranarray(PIXELS.repeat(2, 1))[:, ::2],
    "bgr": lambda: collage_engine.from_bgr(PIXELS[..., ::-1]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form):
    assert difference(read(FORMS[form]()), PIXELS) < 6


def test_grey_at_any_depth():
    deep = np.asarray(GREY).astype(np.uint16) * 257
    for form in (
        GREY,
        np.asarray(GREY),
        deep[..., None],
        *(encoded(Image.fromarray(deep), f) for f in ("PNG", "TIFF")),
    ):
        assert difference(read(form), GREY.convert("RGB")) < 0.5


def test_a_profile_is_converted_to_srgb():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    stored = Image.fromarray(PIXELS[..., ::-1])
    for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"):
        assert difference(read(encoded(stored, format, icc_profile=red_and_blue_swapped)), PIXELS) < 5


def test_display_p3_named_by_number_in_a_heic():
    red_in_p3 = Image.new("RGB", (240, 160), (234, 51, 35))
    content = encoded(
        red_in_p3, "HEIF", color_primaries=12, transfer_characteristics=13, matrix_coefficients=6, full_range_flag=1
    )
    assert difference(read(content)[80, 120], [255, 0, 0]) < 6


def test_transparency_lies_on_the_background(engine):
    clear = Image.new("RGBA", (240, 160), (0, 0, 0, 0))
    assert (read(clear) == 255).all()
    assert (read(encoded(clear, "GIF"), background="lime") == (0, 255, 0)).all()
    assert (engine.generate(engine.load([clear]), background="blue").image == (0, 0, 255)).all()


def test_a_callers_image_is_left_as_it_was():
    image = Image.open(PHOTOS[1])
    size = image.size
    collage_engine.generate([image] * 4, size=100)
    assert image.size == size and (np.asarray(image) == np.asarray(Image.open(PHOTOS[1]))).all()


def test_a_generator_may_close_each_file():
    def files():
        for path in PHOTOS[:3]:
            with path.open("rb") as file:
                yield file

    assert (
        collage_engine.generate(files(), size=200).image == collage_engine.generate(PHOTOS[:3], size=200).image
    ).all()


def test_a_folder_is_read_in_natural_order_and_by_content(tmp_path):
    photos = ["2 東京.heic", "10.JPG", "a", "B.txt"]
    for name in [*photos, ".hidden.jpg", "._10.JPG"]:
        (tmp_path / name).write_bytes(encoded(PHOTO, "JPEG"))
    (tmp_path / "notes.txt").write_text("BMW")
    (tmp_path / "raw.NEF").write_bytes(encoded(PHOTO, "TIFF"))
    (tmp_path / "folder.jpg").mkdir()
    assert [p.name for p in collage_engine.generate(tmp_path, size=200).placements] == [
        str(tmp_path / name) for name in photos
    ]


def huge_png():
    header = b"IHDR" + struct.pack(">IIBB3x", 20000, 20000, 8, 2)
    return encoded(PHOTO, "PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded(PHOTO, "PNG")[33:]


@pytest.mark.parametrize(
    "content, cause",
    [(b"", "empty"), (b"<html>", "not a JPEG"), (huge_png(), "250 MP")]
    + [
        (encoded(PHOTO, format)[:3000], "truncated")
        for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "GIF")
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_or_skipped(tmp_path, content, cause):
    (tmp_path / "bad.jpg").write_bytes(content)
    images = [PHOTOS[0], tmp_path / "bad.jpg", PHOTOS[1]]
    with pytest.raises(PhotoError, match=rf"bad\.jpg.*{cause}"):
        collage_engine.generate(images)
    collage = collage_engine.generate(images, size=200, on_error="skip")
    assert [p.index for p in collage.placements] == [0, 2] and [s.index for s in collage.skipped] == [1]


@pytest.mark.parametrize(
    "image",
    [
        None,
        3,
        np.zeros((0, 5, 3), np.uint8),
        np.zeros((3, 9, 9), np.uint8),
        PIXELS * 1.0,
        PIXELS.astype(int),
        np.full((4, 4), np.nan),
        io.StringIO(""),
    ],
)
def test_a_bad_object_is_named(image):
    with pytest.raises(PhotoError, match="photo 1"):
        collage_engine.generate([PIXELS, image])


def test_damaged_files_never_crash():
    rng, outcomes = np.random.default_rng(0), set()
    for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "GIF", "BMP"):
        for _ in range(12):
            content = np.frombuffer(encoded(PHOTO.reduce(4), format), np.uint8).copy()
            content[rng.integers(min(len(content), 700), size=3)] = rng.integers(256, size=3)
            outcomes.add(
                len(collage_engine.generate([PIXELS, content.tobytes()], size=64, steps=0, on_error="skip").skipped)
            )
    assert outcomes == {0, 1}


def test_a_200_megapixel_jpeg_reads_in_little_memory_and_leaves_pillow_as_it_was(tmp_path):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "huge.jpg")
    code = """
import sys, collage_engine
from PIL import Image, ImageFile
before = Image.MAX_IMAGE_PIXELS
assert (collage_engine.generate([sys.argv[1]]).image == 90).all()
assert Image.MAX_IMAGE_PIXELS == before and not ImageFile.LOAD_TRUNCATED_IMAGES
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0] if sys.platform == "linux" else 0)
"""
    result = run_python(code, tmp_path / "huge.jpg")
    assert int(result.stdout) < 250 * 1024 and not result.stderr


def test_a_very_large_photo_is_copied_exactly_or_shrunk_without_seams():
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(2000, 2400, 3), dtype=np.uint8))
    assert (pixels_of(image, 1e9) == np.asarray(image)).all()
    shrunk = pixels_of(image, 2e6)
    expected = np.asarray(image.resize(shrunk.shape[1::-1], Image.LANCZOS), int)
    assert 2e6 <= shrunk.size / 3 < 2.01e6 and np.abs(shrunk - expected).mean((1, 2)).max() < 1


@pytest.mark.parametrize("least_pixels", [1e7, 7e4, 2e4])
def test_a_flaw_that_only_pillow_forgives_changes_no_pixel(least_pixels):
    clean = PHOTOS[0].read_bytes()
    scan = clean.rindex(b"\xff\xda")
    flawed = clean[:scan] + b"junk" + clean[scan:]
    one, other = (decode_file(io.BytesIO(content), least_pixels, (0, 0, 0)) for content in (clean, flawed))
    assert one.size == other.size and np.array_equal(one.pixels, other.pixels)


def test_load_refuses_a_huge_array_before_copying_it(engine):
    with pytest.raises(PhotoError, match="past the limit"):
        engine.load([np.broadcast_to(np.uint8(0), (10**7, 10**7, 3))])
