"""Telling a still image's format by its content, and reading its header. Each format's own needs have a file here."""

import importlib
import re
import struct
from typing import IO

from PIL import Image

from collage_engine.load.colour import NAMED_SPACE
from collage_engine.load.formats.jpeg import JpegFile
from collage_engine.load.limits import RawFile, Refusal, decoding
from collage_engine.load.named_colour import NamedSpace

PREFIX_BYTES = 64
RAW = "raw"

# How each format's files begin. The first match counts.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF....WEBP",
    RAW: rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|....ftypcrx |II....HEAPCCDR|FOVb|\0MRM",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....)+avi[fs])",
    "HEIC": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}
_PILLOW_CLASSES = {"PNG": "Png", "WebP": "WebP", "GIF": "Gif", "BMP": "Bmp", "AVIF": "Avif"}
_PNG_HEADER_BYTES = 2**16


def format_of(file: IO[bytes]) -> str | None:
    prefix = file.read(PREFIX_BYTES)
    file.seek(0)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, prefix, re.DOTALL)), None)


def open_image(file: IO[bytes]) -> Image.Image:
    """Reads the header only.

    `Image.open` is passed over: it would refuse a 200 MP phone photo unless a process-wide limit were raised,
    and would hand uploads to readers that no photo needs.
    """
    format = format_of(file)
    if format == RAW:
        raise RawFile
    if format is None:
        known = "a JPEG, HEIC, AVIF, JPEG XL, WebP, PNG, TIFF, BMP or GIF image"
        raise Refusal(f"it is not {known}" if file.read(1) else "the file is empty")
    reader = _reader_of(format)
    with decoding():
        named = _named_space(file, format)
        image: Image.Image = reader(file)
    if named:
        image.info[NAMED_SPACE] = named
    return image


def _reader_of(format: str) -> type:
    """Imported on first use: most calls meet only JPEG."""
    if format == "JPEG":
        return JpegFile
    if format == "TIFF":
        from collage_engine.load.formats.tiff import TiffFile

        return TiffFile
    if format == "JPEG XL":
        from collage_engine.load.formats.jpeg_xl import JpegXlFile

        return JpegXlFile
    if format == "HEIC":
        from pillow_heif import HeifImageFile

        return HeifImageFile
    name = _PILLOW_CLASSES[format]
    return getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")


def _named_space(file: IO[bytes], format: str) -> NamedSpace | None:
    """Pillow passes over the colour space that an AVIF or a PNG names."""
    named = None
    if format == "AVIF":
        from collage_engine.load.formats.heif_items import Items

        items = Items(file)
        if tags := items.colour_tags(items.primary):
            named = NamedSpace(tags.primaries, tags.transfer)
    elif format == "PNG":
        header = file.read(_PNG_HEADER_BYTES).partition(b"IDAT")[0]
        if chunk := header.partition(b"\0\0\0\4cICP")[2]:
            named = NamedSpace(*struct.unpack_from("BB", chunk))
    file.seek(0)
    return named
