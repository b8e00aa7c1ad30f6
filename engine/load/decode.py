"""Decoding one still image, upright and as small as its use allows."""

import importlib
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, JpegImagePlugin

from collage_engine.load.colour import Rgb, is_srgb, to_eight_bits, to_srgb
from collage_engine.load.pixels import LARGE_PIXELS, pixels_of, without_surplus
from collage_engine.runtime.backends.base import Buffer

MAX_PHOTO_PIXELS = 250_000_000
LARGEST_READ = 32 << 20  # bytes of a file held at once
FORMATS = ("Jpeg", "Png", "WebP", "Tiff", "Bmp", "Gif", "Avif")

_TURN = Image.Transpose
_TO_UPRIGHT = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}


@dataclass(frozen=True)
class Decoded:
    pixels: Buffer  # [height, width, 3] uint8, perhaps with a byte of padding after each pixel
    size: tuple[int, int]  # of the upright photo at full size
    laid_on: Rgb | None = None  # the background, if the photo has transparency
    alpha: np.ndarray | None = None  # [height, width] uint8, if it has

    @property
    def area(self) -> int:
        return int(self.pixels.shape[0] * self.pixels.shape[1])

    @property
    def is_reduced(self) -> bool:
        return self.area < math.prod(self.size)


def open_image(file: IO[bytes]) -> Image.Image:
    """Reads the header only.

    Pillow's own tests tell the format, but `Image.open` is passed over: it would refuse a 200 MP phone photo
    unless a process-wide limit were raised, and would hand uploads to readers that no photo needs.
    """
    prefix = file.read(16)
    if not prefix:
        raise ValueError("the file is empty")
    for name in FORMATS:
        importlib.import_module(f"PIL.{name}ImagePlugin")
        factory, accept = Image.OPEN[name.upper()]
        if accept and accept(prefix) is True:
            file.seek(0)
            # HEIC shares a generic brand with AVIF, and gets its turn below.
            with suppress(ValueError) if prefix[8:12] in (b"mif1", b"msf1") else nullcontext(), _decoding():
                return JpegImagePlugin.JpegImageFile(file) if name == "Jpeg" else factory(file, "")
    import pillow_heif

    if not pillow_heif.is_supported(prefix):
        raise ValueError("it is not a JPEG, HEIC, AVIF, WebP, PNG, TIFF, BMP or GIF image")
    file.seek(0)
    with _decoding():
        return pillow_heif.HeifImageFile(file)


@contextmanager
def _decoding() -> Iterator[None]:
    """Each decoder has its own errors, and few of them say what a person needs to know."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ValueError(f"it is past Pillow's limit for this format ({error})") from error
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it is truncated or damaged ({str(error).strip()})") from error


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise ValueError("it has no pixels")
    if width * height > MAX_PHOTO_PIXELS:
        raise ValueError(f"{width}x{height} is past the limit of {MAX_PHOTO_PIXELS // 10**6} MP a photo")


def decode_file(file: IO[bytes], least_pixels: float, background: Rgb) -> Decoded:
    image: Image.Image = open_image(file)
    check_size(*image.size)
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return convert_image(image, least_pixels, background)
    width, height = image.size
    shrink = max(1, min(int(math.sqrt(width * height / least_pixels)), width, height))
    image.draft(None, (width // shrink, height // shrink))
    image.decodermaxblock = 1 << 20  # Pillow takes the GIL back after each block
    if (pixels := _rgb_jpeg(image, file, least_pixels)) is not None:
        pixels = without_surplus(pixels, least_pixels)
        if _turn_of(image) is None and is_srgb(image.info):
            return Decoded(pixels, (width, height))
        info, image = image.info, Image.fromarray(pixels)
        image.info = info
    return convert_image(image, least_pixels, background, (width, height))


def _rgb_jpeg(image: Image.Image, file: IO[bytes], least_pixels: float) -> np.ndarray | None:
    """Most photos need nothing but decoding. The same libjpeg then fills an array, with no image or padding between."""
    if image.mode != "RGB" or file.seek(0, os.SEEK_END) > LARGEST_READ:
        return None
    # Pillow's scales are halves. The eighths between are slower, and pay where they spare a large array.
    area = image.width * image.height
    width, height = (
        int(side * min(least_pixels / area, 1) ** 0.5) if area > LARGE_PIXELS else side for side in image.size
    )
    file.seek(0)
    try:
        return simplejpeg.decode_jpeg(file.read(), min_width=width, min_height=height)
    except ValueError:  # a flaw, which Pillow forgives or names
        return None


def convert_image(
    image: Image.Image, least_pixels: float, background: Rgb, full_size: tuple[int, int] | None = None
) -> Decoded:
    """Leaves the image as it is."""
    with _decoding():
        image.load()  # the TIFF and HEIC readers turn the photo here, and drop the tag
    info, turn, (width, height) = image.info, _turn_of(image), full_size or image.size
    image = to_eight_bits(image)
    # A box filter aliases, so it stops well above what is needed and Lanczos does the rest.
    shrink = min(int(math.sqrt(image.width * image.height / least_pixels) / 1.5), *image.size)
    image = image.reduce(shrink) if shrink > 1 else image
    if turn is not None:
        image = image.transpose(turn)
        if turn in (_TURN.TRANSPOSE, _TURN.TRANSVERSE, _TURN.ROTATE_90, _TURN.ROTATE_270):
            width, height = height, width
    pixels = pixels_of(to_srgb(image, info, background), least_pixels)
    if not image.has_transparency_data or image.getchannel("A").getextrema()[0] == 255:
        return Decoded(pixels, (width, height))
    alpha = image.getchannel("A").resize(pixels.shape[1::-1], Image.Resampling.LANCZOS)
    return Decoded(pixels, (width, height), background, np.array(alpha))


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken EXIF fails in many ways, and all mean upright
        return None
