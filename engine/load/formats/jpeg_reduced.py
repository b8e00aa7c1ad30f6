"""Two short cuts to a large JPEG at a quarter of its size or less, where its fine detail does not show."""

import math

import numpy as np

from collage_engine import _native
from collage_engine.load.formats import jpeg_segments as jpeg
from collage_engine.load.formats.jpeg_segments import Segment

_DC_TABLE = 0x00  # added to a Huffman table's number
_AC_TABLE = 0x10
_CODE_LENGTHS = 16
_STEPS = 64  # in a quantization table
_LAST_BIT = 0x10  # the approximation of a scan that refines from the second bit to the last
_FINE_STEP = 16  # of the lowest frequencies: leaving out half of such a step moves a pixel by a level or two


def decode_sequential(content: bytes, size: tuple[int, int], shrink: int) -> np.ndarray | None:
    """By our own decoder. None for a file of another kind, or with any flaw in its picture."""
    header = jpeg.header_of(content)
    frame = jpeg.frame_of(header)
    last = {segment.marker: segment for segment in header}
    scan = last[jpeg.SCAN]
    components = jpeg.components_of(frame)
    ids = bytes(component.id for component in components)
    is_ycbcr = len(ids) == 3 and ids != b"RGB" and (jpeg.ADOBE not in last or last[jpeg.ADOBE].body[11:12] == b"\1")
    if frame.marker not in jpeg.SEQUENTIAL_FRAMES or not is_ycbcr or scan.body[1:-3:2] != ids:
        return None
    steps = _quantization_tables(header)
    codes = _huffman_tables(header)
    restart_interval = int.from_bytes(last[jpeg.RESTART_INTERVAL].body[:2]) if jpeg.RESTART_INTERVAL in last else 0
    pixels = np.empty((math.ceil(size[1] / shrink), math.ceil(size[0] / shrink), 3), np.uint8)
    try:
        described = [
            (part.across, part.down, steps[part.table], codes[_DC_TABLE + used // 16], codes[_AC_TABLE + used % 16])
            for part, used in zip(components, scan.body[2:-3:2], strict=True)
        ]
        is_whole = _native.decode_reduced_jpeg(content, scan.end, described, restart_interval, shrink, pixels)
    except (KeyError, ValueError):  # a missing table, or unusual sampling
        return None
    return pixels if is_whole else None


def without_last_bit(content: bytes) -> bytes:
    """A progressive JPEG without the scans that add the last bit to its detail, which are about half of its data.

    The other scans are then declared to be complete, at twice the quantization step. Otherwise libjpeg would
    spend the time saved on smoothing.
    """
    segments = jpeg.picture_segments(content)
    steps = _quantization_tables(segments)
    table_of = {part.id: part.table for part in jpeg.components_of(jpeg.frame_of(segments))}

    def table_used(segment: Segment) -> int | None:
        """Of a scan of detail. Those of the blocks' means stay as they are."""
        is_detail = segment.marker == jpeg.SCAN and segment.body[-3] > 0
        return table_of.get(segment.body[1]) if is_detail else None

    coarsened = {table for table, values in steps.items() if max(values[1:5]) <= _FINE_STEP}
    coarsened -= {
        table_used(segment) for segment in segments if segment.body[-1:] == b"\0"
    }  # it sends all bits at once
    if len(steps) != sum(len(s.body) for s in segments if s.marker == jpeg.QUANTIZATION_TABLES) / (_STEPS + 1):
        return content  # its tables change between scans, or have 16 bits

    kept = []
    for segment in segments:
        if segment.marker == jpeg.QUANTIZATION_TABLES:
            continue
        if table_used(segment) not in coarsened:
            kept.append(segment)
        elif segment.body[-1] != _LAST_BIT:
            from_bit, to_bit = divmod(segment.body[-1], 16)
            approximation = 16 * max(from_bit - 1, 0) + max(to_bit - 1, 0)
            kept.append(segment._replace(body=segment.body[:-1] + bytes([approximation])))
    for table in coarsened:
        steps[table] = steps[table][:1] + bytes(min(2 * step, 255) for step in steps[table][1:])
    tables = [Segment(jpeg.QUANTIZATION_TABLES, bytes([table]) + values) for table, values in steps.items()]
    return jpeg.joined(tables + kept)


def _quantization_tables(segments: list[Segment]) -> dict[int, bytes]:
    """Those of 8 bits, by number."""
    tables = {}
    for segment in segments:
        rest = segment.body if segment.marker == jpeg.QUANTIZATION_TABLES else b""
        while len(rest) > _STEPS:
            is_wide, number = divmod(rest[0], 16)
            if not is_wide:
                tables[number] = rest[1 : 1 + _STEPS]
            rest = rest[1 + _STEPS * (1 + is_wide) :]
    return tables


def _huffman_tables(segments: list[Segment]) -> dict[int, bytes]:
    tables = {}
    for segment in segments:
        rest = segment.body if segment.marker == jpeg.HUFFMAN_TABLES else b""
        while rest:
            end = 1 + _CODE_LENGTHS + sum(rest[1 : 1 + _CODE_LENGTHS])
            tables[rest[0]] = rest[1:end]
            rest = rest[end:]
    return tables
