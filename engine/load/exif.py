"""What a photo's EXIF says: which way is up, when it was taken, its colour space and its thumbnail."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

Turn = Image.Transpose

_TO_UPRIGHT = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_270,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_90,
}
_PREFIX = b"Exif\0\0"
_ENTRY_BYTES = 12
_MOST_ENTRIES = 512
_TEXT = 2
_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i", 13: "I"}  # TIFF's types, as struct's
_ADOBE_RGB = 2  # of ColorSpace. Most cameras say it by the interoperability index "R03" instead.
_DATE = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)(?::(\d\d))?")
_XMP_DATE = re.compile(rb"(?:exif:DateTimeOriginal|photoshop:DateCreated)(?:=.|>)([\dT:-]+)")


class Exif:
    """Reads each tag by itself. Pillow's reader gives up at the first faulty one, and takes ten times as long."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        content = image.info.get("exif")
        self._content = content.removeprefix(_PREFIX) if isinstance(content, bytes) else b""
        self._order = "<" if self._content.startswith(b"II") else ">"
        self._main = self._directory(self._integer(4))

    def turn(self) -> Turn | None:
        """What makes the stored pixels upright."""
        orientation = self._value(self._main, Base.Orientation)
        if orientation is None:
            orientation = self._elsewhere(Base.Orientation)
        with suppress(TypeError, ValueError):
            return _TO_UPRIGHT.get(int(orientation))
        return None

    def taken(self) -> datetime | None:
        """By the camera's clock, without a time zone."""
        for text in self._dates():
            if match := _DATE.match(str(text)):
                with suppress(ValueError):  # a clock that was never set writes zeros
                    year, month, day, hour, minute, second = map(int, match.groups("0"))
                    return datetime(year, month, day, hour, minute, second)
        return None

    def says_adobe_rgb(self) -> bool:
        camera = self._directory(self._value(self._main, IFD.Exif))
        interoperability = self._directory(self._value(camera, IFD.Interop))
        index = self._value(interoperability, Base.InteropIndex)
        colour_space = self._value(camera, Base.ColorSpace)
        # An editor that converts to sRGB says so, but may leave the camera's index behind.
        return colour_space == _ADOBE_RGB or (index == "R03" and colour_space != 1)

    def thumbnail(self) -> bytes:
        """A small JPEG, or nothing. It may date from before an edit."""
        first = self._integer(4)
        entries = self._integer(first, "H")
        second = self._directory(self._integer(first + 2 + _ENTRY_BYTES * entries))
        start = self._value(second, Base.JpegIFOffset)
        length = self._value(second, Base.JpegIFByteCount)
        return self._content[start : start + length] if isinstance(start, int) and isinstance(length, int) else b""

    def _dates(self) -> Iterator[Any]:
        """The most trustworthy first."""
        camera = self._directory(self._value(self._main, IFD.Exif))
        yield self._value(camera, Base.DateTimeOriginal)
        yield self._value(self._main, Base.DateTimeOriginal)
        yield self._elsewhere(Base.DateTimeOriginal, IFD.Exif)
        xmp = self._image.info.get("xmp")
        if isinstance(xmp, bytes) and (match := _XMP_DATE.search(xmp)):
            yield match[1].decode()
        yield self._value(camera, Base.DateTimeDigitized)
        yield self._value(self._main, Base.DateTime)
        yield self._elsewhere(Base.DateTime)

    def _elsewhere(self, tag: int, directory: IFD | None = None) -> Any:
        """Pillow knows the other places for a tag: a TIFF's own directories, XMP and a PNG's text."""
        with suppress(Exception):  # broken metadata fails in many ways
            tags = Image.Image.getexif(self._image)  # a PNG's own method would decode the picture
            return (tags.get_ifd(directory) if directory else tags).get(tag)
        return None

    def _directory(self, start: Any) -> dict[int, int]:
        """Where each tag's entry lies."""
        if not start or not isinstance(start, int):
            return {}
        count = min(self._integer(start, "H"), _MOST_ENTRIES)
        entries = range(start + 2, start + 2 + count * _ENTRY_BYTES, _ENTRY_BYTES)
        return {self._integer(entry, "H"): entry for entry in entries}

    def _value(self, directory: dict[int, int], tag: int) -> Any:
        """A text, or the first integer. None where the tag is missing or of another type."""
        if tag not in directory:
            return None
        entry = directory[tag]
        kind = self._integer(entry + 2, "H")
        count = self._integer(entry + 4)
        code = "s" if kind == _TEXT else _INTEGER_CODES.get(kind)
        if code is None:
            return None
        fits_in_entry = count * struct.calcsize(code) <= 4
        start = entry + 8 if fits_in_entry else self._integer(entry + 8)
        if kind == _TEXT:
            return self._content[start : start + count].partition(b"\0")[0].decode("latin-1")
        return self._integer(start, code)

    def _integer(self, start: int, code: str = "I") -> int:
        """Zero past the end."""
        try:
            return int(struct.unpack_from(self._order + code, self._content, start)[0])
        except struct.error:
            return 0
