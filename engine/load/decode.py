"""Decoding one still image, upright and as small as its use allows."""

import math
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import simplejpeg
from PIL import Image

from collage_engine.load.colour import Rgb, is_srgb, named_space, to_eight_bits, to_srgb
from collage_engine.load.exif import Exif, Turn
from collage_engine.load.formats import open_image
from collage_engine.load.formats.jpeg import JpegFile, decode_jpeg
from collage_engine.load.limits import RawFile, check_size, decoding
from collage_engine.load.pixels import pixels_of, without_surplus
from collage_engine.runtime.backends.base import Buffer

BOX_FILTER_MARGIN = 1.5  # a box filter aliases, so it stops this far above the size needed and Lanczos does the rest
LARGE_HEIC = 2_000_000  # pixels; a smaller one is not worth loading FFmpeg for
LEAST_THUMBNAIL_SIDE = 64
LARGEST_THUMBNAIL = 1_000_000  # pixels
SIDEWAYS = (Turn.TRANSPOSE, Turn.TRANSVERSE, Turn.ROTATE_90, Turn.ROTATE_270)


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


def decode_file(file: IO[bytes], least_pixels: float, background: Rgb) -> Decoded:
    header = open_image(file)
    check_size(*header.size)
    if isinstance(header, JpegFile):
        with decoding():
            pixels = decode_jpeg(header, file, least_pixels)
        return _convert_jpeg(pixels, header, least_pixels, background)
    if header.format == "HEIF" and (image := _decode_heic(header, file, least_pixels)):
        return convert_image(image, least_pixels, background, header.size)
    with decoding():
        header.load()  # the TIFF and HEIC readers turn the photo here, and drop the tag
    return convert_image(header, least_pixels, background)


def decode_thumbnail(header: Image.Image, file: IO[bytes], background: Rgb) -> Decoded | None:
    """The small picture that a camera embeds, if there is one. It may be stale, so it must never be drawn."""
    check_size(*header.size)
    if isinstance(header, JpegFile) and (pixels := _exif_thumbnail(header)) is not None:
        return _convert_jpeg(pixels, header, pixels.size, background)
    if header.format == "HEIF":
        from collage_engine.load.formats import heic

        thumbnail = heic.decode_thumbnail(file)
        if thumbnail and min(thumbnail.size) >= LEAST_THUMBNAIL_SIDE:
            thumbnail.info = header.info
            return convert_image(thumbnail, math.prod(thumbnail.size), background, header.size)
    return None


def info_of(image: Image.Image) -> dict[Any, Any]:
    """Its `info`, with what a copy of the image would otherwise lose."""
    if image.format != "TIFF":
        return image.info
    from collage_engine.load.formats.tiff import is_raw, sample_facts

    if is_raw(image):
        raise RawFile
    return image.info | sample_facts(image)


def convert_image(
    image: Image.Image, least_pixels: float, background: Rgb, full_size: tuple[int, int] | None = None
) -> Decoded:
    """Leaves the image, which is loaded, as it is. `full_size` is the photo's, where the image is already reduced."""
    exif = Exif(image)
    info = info_of(image)
    named = named_space(image, exif)
    width, height = full_size or image.size
    image = to_eight_bits(image, info)
    shrink = _whole_shrink(image, least_pixels * BOX_FILTER_MARGIN**2)
    if shrink > 1:
        image = image.reduce(shrink)
    if (turn := exif.turn()) is not None:
        image = image.transpose(turn)
    size = (height, width) if turn in SIDEWAYS else (width, height)
    pixels = pixels_of(to_srgb(image, info, named, background), least_pixels)
    if image.mode not in ("LA", "RGBA") or image.getchannel("A").getextrema()[0] == 255:
        return Decoded(pixels, size)
    alpha = image.getchannel("A").resize((pixels.shape[1], pixels.shape[0]), Image.Resampling.LANCZOS)
    return Decoded(pixels, size, background, np.array(alpha))


def _convert_jpeg(pixels: np.ndarray, header: JpegFile, least_pixels: float, background: Rgb) -> Decoded:
    if header.mode == "RGB":
        pixels = without_surplus(pixels, least_pixels)
        exif = Exif(header)
        if exif.turn() is None and is_srgb(header.info, named_space(header, exif)):
            return Decoded(pixels, header.size)
    image = Image.frombuffer(header.mode, (pixels.shape[1], pixels.shape[0]), pixels, "raw", header.mode, 0, 1)
    image.info = header.info
    return convert_image(image, least_pixels, background, header.size)


def _decode_heic(header: Image.Image, file: IO[bytes], least_pixels: float) -> Image.Image | None:
    """None where libheif is to decode it."""
    from collage_engine.load.formats.heif_items import Items

    with decoding():
        if Items(file).lacks_tiles():
            raise ValueError("some of its tiles are missing")
    if header.mode != "RGB" or header.width * header.height < LARGE_HEIC:
        return None
    from collage_engine.load.formats.heic import decode_heic

    if image := decode_heic(file, _whole_shrink(header, least_pixels)):
        image.info = header.info
    return image


def _exif_thumbnail(header: JpegFile) -> np.ndarray | None:
    """Without the black bars that fill it to 4:3. None if it is of no use, or lies the other way than the photo."""
    content = Exif(header).thumbnail()
    if not content or header.mode != "RGB":
        return None
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(content)
        is_smaller = width < header.width and height < header.height and width * height < LARGEST_THUMBNAIL
        is_turned = (width - height) * (header.width - header.height) < 0
        if not is_smaller or is_turned:
            return None
        pixels = simplejpeg.decode_jpeg(content)
    except ValueError:
        return None
    scale = min(width / header.width, height / header.height)
    left = math.ceil((width - scale * header.width) / 2)
    top = math.ceil((height - scale * header.height) / 2)
    pixels = pixels[top : height - top, left : width - left]
    return np.ascontiguousarray(pixels) if min(pixels.shape[:2]) >= LEAST_THUMBNAIL_SIDE else None


def _whole_shrink(image: Image.Image, least_pixels: float) -> int:
    """The largest whole factor by which the sides may shrink."""
    return max(1, min(int(math.sqrt(image.width * image.height / least_pixels)), *image.size))
