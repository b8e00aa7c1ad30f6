"""A JPEG encoded in strips, on several cores. Pillow's encoder would copy the picture, and hold the GIL throughout."""

import math
import struct

import numpy as np
import simplejpeg

from collage_engine.runtime.cores import Cores

STRIP_PIXELS = 300_000  # by size alone, so that the file does not depend on the cores
BLOCK = 16  # pixels a side that share their colour samples
FULL_COLOUR_FROM = 95  # from this quality on, every pixel has its own colour

# The markers of the file's segments.
_JFIF = 0xE0
_PROFILE = 0xE2
_FRAME = 0xC0
_RESTART_INTERVAL = 0xDD
_SCAN = 0xDA
_RESTARTS = [bytes([0xFF, marker]) for marker in range(0xD0, 0xD8)]  # used in turn, between the strips
_START = b"\xff\xd8"
_END = b"\xff\xd9"
_HEIGHT_IN_FRAME = slice(5, 7)


def encode_jpeg(pixels: np.ndarray, quality: int, profile: bytes, dpi: float | None, cores: Cores) -> bytes:
    """The strips become the file's restart intervals, and decode to the same pixels as one pass would."""
    height, width = pixels.shape[:2]
    sampling = "444" if quality >= FULL_COLOUR_FROM else "420"
    strip_count = math.ceil(height * width / STRIP_PIXELS)
    rows = BLOCK * math.ceil(height / strip_count / BLOCK)

    def encode(top: int) -> tuple[dict[int, bytes], bytes]:
        strip = np.ascontiguousarray(pixels[top : top + rows])
        return _split(simplejpeg.encode_jpeg(strip, quality, "RGB", sampling))

    strips = cores.map(encode, range(0, height, rows))

    # All strips have the same header. The first one's serves for the file, once it states the whole height.
    header, _ = strips[0]
    frame = bytearray(header[_FRAME])
    frame[_HEIGHT_IN_FRAME] = struct.pack(">H", height)
    header[_FRAME] = bytes(frame)
    scan_header = header.pop(_SCAN)
    del header[_JFIF]

    density = min(max(round(dpi or 0), 1), 0xFFFF)
    block = BLOCK if sampling == "420" else BLOCK // 2
    blocks_a_strip = rows // block * math.ceil(width / block)
    pieces = [
        _START,
        _segment(_JFIF, b"JFIF\0\1\1" + struct.pack(">BHHH", bool(dpi), density, density, 0)),
        _segment(_PROFILE, b"ICC_PROFILE\0\1\1" + profile),
        *header.values(),
        _segment(_RESTART_INTERVAL, struct.pack(">H", blocks_a_strip)),
        scan_header,
    ]
    for number, (_, scan) in enumerate(strips):
        pieces += [scan, _RESTARTS[number % len(_RESTARTS)]]
    pieces[-1] = _END
    return b"".join(pieces)


def _segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def _split(jpeg: bytes) -> tuple[dict[int, bytes], bytes]:
    """The header's segments by marker, and the coded pixels."""
    segments: dict[int, bytes] = {}
    at = len(_START)
    while _SCAN not in segments:
        _, marker, length = struct.unpack_from(">BBH", jpeg, at)
        segments[marker] = segments.get(marker, b"") + jpeg[at : at + 2 + length]
        at += 2 + length
    return segments, jpeg[at : -len(_END)]
