"""JPEG: decoded straight into an array, with its harmless flaws forgiven and any lost pixels refused."""

import io
import math
import struct
from typing import IO

import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from collage_engine.load.formats import jpeg_segments
from collage_engine.load.formats.jpeg_reduced import decode_sequential, without_last_bit
from collage_engine.load.pixels import LARGE_PIXELS

_COLOUR_SPACES = {"RGB": "RGB", "L": "GRAY", "CMYK": "CMYK"}
_MOST_BYTES_A_PIXEL = 16
_USUAL_METADATA, _MOST_METADATA = 128 << 10, 64 << 20
_FRAME_START = struct.Struct(">BHH")  # the bits of a sample, the height and the width
_SHORT_CUTS_FROM = 1_000_000  # pixels; below it, preparing them takes as long as they save

# libjpeg's words
_SURPLUS_AT_END = "extraneous bytes before marker 0xd9"
_LOST_PIXELS = ("premature end", "bad Huffman code", "instead of RST", "bad arithmetic code")


class JpegFile(JpegImagePlugin.JpegImageFile):
    def _open(self) -> None:
        """Pillow holds the size to a process-wide limit that phones exceed, so it reads a header that states 1x1."""
        file = self.fp
        assert file
        segments = _read_header(file)
        frame = jpeg_segments.frame_of(segments)
        bits, height, width = _FRAME_START.unpack_from(frame.body)
        tiny_frame = frame._replace(body=_FRAME_START.pack(bits, 1, 1) + frame.body[_FRAME_START.size :])
        # The tables are left out: only the decoder needs them, and it reads the file itself.
        metadata = [segment for segment in segments if segment.marker >= jpeg_segments.JFIF]
        self.fp = io.BytesIO(jpeg_segments.joined([*metadata, tiny_frame, segments[-1]]))
        try:
            super()._open()
        finally:
            self.fp = file
        self._size = width, height
        self.tile = [tile._replace(extents=(0, 0, width, height)) for tile in self.tile]

    def _read_dpi_from_exif(self) -> None:
        """Not needed, and a mistyped tag would fail the whole file."""


def _read_header(file: IO[bytes]) -> list[jpeg_segments.Segment]:
    """Up to the first scan."""
    content = file.read(_USUAL_METADATA)
    try:
        return jpeg_segments.header_of(content)
    except ValueError:
        return jpeg_segments.header_of(content + file.read(_MOST_METADATA))


def decode_jpeg(header: JpegFile, file: IO[bytes], least_pixels: float) -> np.ndarray:
    """[height, width, channels] in the header's mode, as stored, at the smallest cheap scale with enough pixels."""
    area = header.width * header.height
    shrink = next(k for k in (8, 4, 2, 1) if k == 1 or (area >= k * k * least_pixels and min(header.size) >= k))
    length = min(file.seek(0, io.SEEK_END), _MOST_METADATA + _MOST_BYTES_A_PIXEL * area)
    file.seek(0)
    content = file.read(length)

    if shrink >= 4 and area >= _SHORT_CUTS_FROM:
        if header.info.get("progressive"):
            content = without_last_bit(content)
        elif (pixels := decode_sequential(content, header.size, shrink)) is not None:
            return pixels
    width, height = (math.ceil(side / shrink) for side in header.size)
    if width * height > max(LARGE_PIXELS, least_pixels):
        # The eighths between the halves are slower, and pay where they spare a large array.
        width, height = (int(side * math.sqrt(least_pixels / area)) for side in header.size)

    def decode(content: bytes, strict: bool = True) -> np.ndarray:
        space = _COLOUR_SPACES[header.mode]
        pixels = simplejpeg.decode_jpeg(content, space, min_width=width, min_height=height, strict=strict)
        return 255 - pixels if space == "CMYK" else pixels  # Adobe stores inks inverted, and all follow it

    try:
        return decode(content)
    except ValueError:
        # libjpeg names only the first flaw. With the harmless ones mended, any other comes to light.
        segments = jpeg_segments.picture_segments(content)
    content = jpeg_segments.joined(segments)
    try:
        return decode(content)
    except ValueError as flaw:
        if _SURPLUS_AT_END not in str(flaw):
            _raise_if_pixels_are_lost(flaw)
            return _decode_with_pillow(content, shrink)
    try:
        # An unfinished copy is filled up with zeros, which pass for pixels.
        last = segments.pop()
        return decode(jpeg_segments.joined([*segments, last._replace(data=last.data.rstrip(b"\0") + bytes(16))]))
    except ValueError as flaw:
        _raise_if_pixels_are_lost(flaw)
    return decode(content, strict=False)


def _raise_if_pixels_are_lost(flaw: ValueError) -> None:
    if any(words in str(flaw) for words in _LOST_PIXELS):
        raise flaw


def _decode_with_pillow(content: bytes, shrink: int) -> np.ndarray:
    """It takes any sampling of the colours, where simplejpeg knows the usual ones."""
    image: Image.Image = JpegFile(io.BytesIO(content))
    image.draft(None, (image.width // shrink, image.height // shrink))
    return np.atleast_3d(np.asarray(image))
