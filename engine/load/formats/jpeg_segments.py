"""A JPEG file as its segments, which can be mended or thinned and then joined again."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

START = b"\xff\xd8"
END = b"\xff\xd9"

SEQUENTIAL_FRAMES = (0xC0, 0xC1)
HUFFMAN_TABLES = 0xC4
ARITHMETIC_TABLES = 0xCC
SCAN = 0xDA
QUANTIZATION_TABLES = 0xDB
RESTART_INTERVAL = 0xDD
JFIF = 0xE0
ADOBE = 0xEE
COMMENT = 0xFE

MOST_SEGMENTS = 20_000
MOST_SCANS = 500  # each costs a pass over the picture
_BETWEEN_SCANS = (HUFFMAN_TABLES, SCAN, QUANTIZATION_TABLES, RESTART_INTERVAL, ARITHMETIC_TABLES)
_FRAMES = set(range(0xC0, 0xD0)) - set(_BETWEEN_SCANS)
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # not a restart marker, which is part of a scan's data
_WHOLE_SPECTRUM = b"\0\x3f\0"


class Segment(NamedTuple):
    marker: int
    body: bytes
    end: int = 0  # in the file
    data: bytes = b""  # the coded pixels after a scan's header

    def __bytes__(self) -> bytes:
        return bytes([0xFF, self.marker]) + (len(self.body) + 2).to_bytes(2) + self.body + self.data


class Component(NamedTuple):
    id: int
    across: int  # its blocks in a minimum coded unit
    down: int
    table: int  # of quantization


def frame_of(segments: list[Segment]) -> Segment:
    frames = [segment for segment in segments if segment.marker in _FRAMES]
    if len(frames) != 1:
        raise ValueError(f"it has {len(frames)} frame headers")
    return frames[0]


def components_of(frame: Segment) -> list[Component]:
    fields = struct.iter_unpack("BBB", frame.body[6:])
    return [Component(id, sampling >> 4, sampling & 15, table) for id, sampling, table in fields]


def header_of(content: bytes) -> list[Segment]:
    """Up to the header of the first scan, without its data."""
    header = []
    for segment in _segments_from(content, len(START)):
        header.append(segment)
        if segment.marker == SCAN:
            return header
    raise ValueError("it has no picture")


def picture_segments(content: bytes) -> list[Segment]:
    """All that the picture needs, without metadata, stray bytes between segments, or what follows the last scan."""
    *header, scan = header_of(content)
    segments = [segment for segment in header if segment.marker < JFIF or segment.marker == ADOBE]
    frame = frame_of(header)
    is_sequential = frame.marker in SEQUENTIAL_FRAMES
    is_only_scan = is_sequential and scan.body[0] == len(components_of(frame))
    following: Segment | None = scan
    while following and following.marker in (*_BETWEEN_SCANS, COMMENT):
        if len(segments) > len(header) + 2 * MOST_SCANS:  # a scan and its tables
            raise ValueError("it has too many scans")
        end = following.end
        if following.marker == SCAN:
            end = match.start() if (match := _MARKER.search(content, end)) else len(content)
            body = following.body[:-3] + _WHOLE_SPECTRUM if is_sequential else following.body  # some phones write zeros
            following = Segment(SCAN, body, end, content[following.end : end])
        segments.append(following)
        following = None if is_only_scan else next(_segments_from(content, end), None)
    return segments


def joined(segments: list[Segment]) -> bytes:
    return b"".join([START, *map(bytes, segments), END])


def _segments_from(content: bytes, at: int) -> Iterator[Segment]:
    for _ in range(MOST_SEGMENTS):
        match = _MARKER.search(content, at)
        if not match or match[0] == END:
            return
        start = match.end()
        at = start + max(int.from_bytes(content[start : start + 2]), 2)
        if at > len(content):
            raise ValueError("a segment is cut short")
        yield Segment(match[0][1], content[start + 2 : at], at)
