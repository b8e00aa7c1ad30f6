"""A JPEG encoded in strips, on several cores. Pillow's encoder would copy the picture, and hold the GIL throughout."""

import math
import struct

import numpy as np
import simplejpeg

from collage_engine.runtime.cores import Cores

STRIP_PIXELS = 300_000  # by size alone, so that the file does not depend on the cores
BLOCK = 16  # pixels a side that share their colour samples
FULL_COLOUR_FROM = 95

_JFIF, _PROFILE, _FRAME, _RESTARTS, _SCAN = 0xE0, 0xE2, 0xC0, 0xDD, 0xDA
_START, _END = b"\xff\xd8", b"\xff\xd9"


def encode_jpeg(pixels: np.ndarray, quality: int, profile: bytes, dpi: float | None, cores: Cores) -> bytes:
    """The strips become the file's restart intervals, and decode to the same pixels as one pass would."""
    height, width = pixels.shape[:2]
    sampling, block = ("444", BLOCK // 2) if quality >= FULL_COLOUR_FROM else ("420", BLOCK)
    rows = BLOCK * math.ceil(height / math.ceil(height * width / STRIP_PIXELS) / BLOCK)

    def encode(top: int) -> tuple[dict[int, bytes], bytes]:
        return _parts(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels[top : top + rows]), quality, "RGB", sampling))

    with cores.one():
        strips = cores.map(encode, range(0, height, rows))
    tables = strips[0][0]
    tables[_FRAME] = tables[_FRAME][:5] + struct.pack(">H", height) + tables[_FRAME][7:]
    scan_header, density = tables.pop(_SCAN), min(max(round(dpi or 0), 1), 0xFFFF)
    del tables[_JFIF]
    parts = [
        _START,
        _segment(_JFIF, b"JFIF\0\1\1" + struct.pack(">BHHH", bool(dpi), density, density, 0)),
        _segment(_PROFILE, b"ICC_PROFILE\0\1\1" + profile),
        *tables.values(),
        _segment(_RESTARTS, struct.pack(">H", rows // block * math.ceil(width / block))),
        scan_header,
    ]
    for k, (_, scan) in enumerate(strips):
        parts += [scan, bytes([0xFF, 0xD0 + k % 8])]
    return b"".join([*parts[:-1], _END])


def _segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def _parts(jpeg: bytes) -> tuple[dict[int, bytes], bytes]:
    """The header's segments by marker, and the coded pixels."""
    segments: dict[int, bytes] = {}
    at = len(_START)
    while _SCAN not in segments:
        _, marker, length = struct.unpack_from(">BBH", jpeg, at)
        segments[marker] = segments.get(marker, b"") + jpeg[at : at + 2 + length]
        at += 2 + length
    return segments, jpeg[at : -len(_END)]
