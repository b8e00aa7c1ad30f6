"""A PNG encoded in strips, on several cores. Pillow's encoder tries every filter on every row, on one core."""

import struct
import zlib
from collections.abc import Callable

import numpy as np

from collage_engine.layout.page import MM_PER_INCH
from collage_engine.runtime.cores import Cores

STRIP_PIXELS = 60_000  # small enough for the filter's arrays to stay in the cache

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {3: 2, 4: 6}  # by the number of channels
_PAETH = 4
_ZLIB_HEADER = b"\x78\x01"
_EMPTY_LAST_BLOCK = b"\x03\x00"
_ADLER_MODULUS = 65521


def encode_png(
    rows: Callable[[int, int], np.ndarray], size: tuple[int, int], profile: bytes, dpi: float | None, cores: Cores
) -> list[bytes]:
    """The file, in pieces. `rows(top, bottom)` gives those rows as RGB or RGBA."""
    width, height = size
    rows_a_strip = max(1, STRIP_PIXELS // width)

    def encode(top: int) -> tuple[bytes, int, int]:
        """The strip's chunk, and the checksum and length of what it holds."""
        strip = rows(max(top - 1, 0), top + rows_a_strip)
        filtered = _paeth_filtered(strip, has_row_above=top > 0)
        # Photos have few repeats to search for, so runs are all that it looks for.
        deflate = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, memLevel=9, strategy=zlib.Z_RLE)
        blocks = deflate.compress(filtered.data) + deflate.flush(zlib.Z_SYNC_FLUSH)
        return _chunk(b"IDAT", blocks if top else _ZLIB_HEADER + blocks), zlib.adler32(filtered.data), filtered.size

    strips = cores.map(encode, range(0, height, rows_a_strip))
    checksum = zlib.adler32(b"")
    for _, own_checksum, length in strips:
        checksum = _joined_checksum(checksum, own_checksum, length)

    colour_type = _COLOUR_TYPES[rows(0, 1).shape[2]]
    pieces = [
        _SIGNATURE,
        _chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, 8, colour_type)),
        _chunk(b"iCCP", b"sRGB\0\0" + zlib.compress(profile)),
    ]
    if dpi:
        pixels_a_metre = min(round(dpi / MM_PER_INCH * 1000), 2**31 - 1)
        pieces.append(_chunk(b"pHYs", struct.pack(">IIB", pixels_a_metre, pixels_a_metre, 1)))
    pieces += [chunk for chunk, _, _ in strips]
    return [*pieces, _chunk(b"IDAT", _EMPTY_LAST_BLOCK + struct.pack(">I", checksum)), _chunk(b"IEND", b"")]


def _paeth_filtered(strip: np.ndarray, has_row_above: bool) -> np.ndarray:
    """Each row as its filter's number, then each level less that of the neighbour which predicts it best."""
    channels = strip.shape[2]
    levels = np.pad(strip.reshape(len(strip), -1), ((0 if has_row_above else 1, 0), (channels, 0)))
    left = levels[1:, :-channels]
    above = levels[:-1, channels:]
    corner = levels[:-1, :-channels]

    # The estimate is left + above - corner. The neighbour nearest to it wins, and ties go in that order.
    step_across = above.astype(np.int16) - corner
    step_down = left.astype(np.int16) - corner
    left_error = np.abs(step_across)
    above_error = np.abs(step_down)
    corner_error = np.abs(step_across + step_down)
    # Multiplying by a mask selects several times as fast as np.where. The levels wrap around, as PNG's do.
    prediction = corner + (above - corner) * (above_error <= corner_error)
    prediction += (left - prediction) * ((left_error <= above_error) & (left_error <= corner_error))

    filtered = np.empty((len(left), 1 + left.shape[1]), np.uint8)
    filtered[:, 0] = _PAETH
    np.subtract(levels[1:, channels:], prediction, out=filtered[:, 1:])
    return filtered


def _joined_checksum(first: int, second: int, second_length: int) -> int:
    """The Adler-32 of two runs of bytes, from that of each. Its low half sums the bytes, its high half those sums."""
    first_high, first_low = divmod(first, 1 << 16)
    second_high, second_low = divmod(second, 1 << 16)
    low = (first_low + second_low - 1) % _ADLER_MODULUS
    high = (first_high + second_high + second_length * (first_low - 1)) % _ADLER_MODULUS
    return high << 16 | low


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(content, zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])
