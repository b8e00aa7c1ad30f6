"""The index of a HEIF container (ISO 23008-12), which HEIC and AVIF share: its items, and their properties."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import IO, NamedTuple

LARGEST_READ = 64 << 20  # bytes; a damaged length must not be allocated
_VERSION_AND_FLAGS = 4  # bytes, at the start of most boxes
_IN_INDEX = 1  # the construction method of an item whose bytes lie in the `idat` box


class ColourTags(NamedTuple):
    primaries: int
    transfer: int
    matrix: int
    is_full_range: bool


class Items:
    """Raises ValueError, KeyError or struct.error on a damaged index. An animation may have no items at all."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        index = next((_read(file, size) for kind, size in boxes(file) if kind == b"meta"), b"")
        self._boxes = dict(_children(index[_VERSION_AND_FLAGS:]))
        self.primary = int.from_bytes(self._boxes.get(b"pitm", b"")[_VERSION_AND_FLAGS:])
        self._properties = self._read_properties() if b"iprp" in self._boxes else {}

    def properties(self, item: int) -> list[tuple[bytes, bytes]]:
        """The kind and content of each, in the order in which they apply."""
        return self._properties.get(item, [])

    def size(self, item: int) -> tuple[int, int]:
        """As stored, before any turn."""
        return struct.unpack(">4xII", dict(self.properties(item))[b"ispe"])

    def colour_tags(self, item: int) -> ColourTags | None:
        """A grid may leave them to its tiles."""
        for owner in (item, *self.references(b"dimg").get(item, [])[:1]):
            for kind, content in self.properties(owner):
                if kind == b"colr" and content.startswith(b"nclx"):
                    primaries, transfer, matrix, flags = struct.unpack_from(">4xHHHB", content)
                    return ColourTags(primaries, transfer, matrix, bool(flags & 0x80))
        return None

    def references(self, wanted: bytes) -> dict[int, list[int]]:
        """From a grid to its tiles (`dimg`), or from a thumbnail to its photo (`thmb`)."""
        box = self._boxes.get(b"iref", bytes(_VERSION_AND_FLAGS))
        id_bytes = 4 if box[0] else 2
        references = {}
        for kind, content in _children(box[_VERSION_AND_FLAGS:]):
            if kind == wanted:
                fields = _Fields(content)
                item = fields.take(id_bytes)
                references[item] = [fields.take(id_bytes) for _ in range(fields.take(2))]
        return references

    def content(self, item: int) -> bytes:
        parts = []
        for method, start, length in self._extents[item]:
            store = io.BytesIO(self._boxes[b"idat"]) if method == _IN_INDEX else self._file
            store.seek(start)
            parts.append(_read(store, length))
        return b"".join(parts)

    def lacks_tiles(self) -> bool:
        """Whether the file breaks off, or runs out in zeros. libheif would leave those tiles blank without a word."""
        file_bytes = self._file.seek(0, io.SEEK_END)
        for tile in self.references(b"dimg").get(self.primary, []):
            for method, start, length in self._extents[tile][:1]:
                self._file.seek(min(start, file_bytes))
                if method != _IN_INDEX and (start + length > file_bytes or not any(self._file.read(8))):
                    return True
        return False

    def _read_properties(self) -> dict[int, list[tuple[bytes, bytes]]]:
        children = list(_children(self._boxes[b"iprp"]))
        numbered = dict(enumerate(_children(dict(children)[b"ipco"]), 1))
        properties = defaultdict(list)
        for fields in (_Fields(content) for kind, content in children if kind == b"ipma"):
            id_bytes = 4 if fields.take(1) else 2
            number_bytes = 2 if fields.take(3) & 1 else 1
            for _ in range(fields.take(4)):
                item = fields.take(id_bytes)
                for _ in range(fields.take(1)):
                    number = fields.take(number_bytes) % 2 ** (8 * number_bytes - 1)  # the top bit is a flag
                    if number:
                        properties[item].append(numbered[number])
        return properties

    @cached_property
    def _extents(self) -> dict[int, list[tuple[int, int, int]]]:
        """The construction method, start and length of each item's parts."""
        fields = _Fields(self._boxes[b"iloc"])
        version = fields.take(_VERSION_AND_FLAGS) >> 24
        offset_bytes, length_bytes = divmod(fields.take(1), 16)
        base_bytes, index_bytes = divmod(fields.take(1), 16)
        if not length_bytes:
            raise ValueError("its items have no lengths")
        id_bytes = 4 if version == 2 else 2
        extents = defaultdict(list)
        for _ in range(fields.take(id_bytes)):
            item = fields.take(id_bytes)
            method = fields.take(2) % 16 if version else 0
            fields.take(2)  # the data reference
            base = fields.take(base_bytes)
            for _ in range(fields.take(2)):
                fields.take(index_bytes if version else 0)
                extents[item].append((method, base + fields.take(offset_bytes), fields.take(length_bytes)))
        return extents


class _Fields:
    """Big-endian integers, one after another."""

    def __init__(self, content: bytes) -> None:
        self._file = io.BytesIO(content)

    def take(self, size: int) -> int:
        return int.from_bytes(_read(self._file, size))


def _read(file: IO[bytes], size: int) -> bytes:
    content = file.read(min(size, LARGEST_READ))
    if len(content) < size:
        raise ValueError("a box is cut short")
    return content


def boxes(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """The kind and size of each box's content, with the file at the start of that content."""
    end = file.seek(0, io.SEEK_END)
    start = 0
    while start + 8 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        if size == 1:
            size = int.from_bytes(file.read(8))
        box_end = start + size if size else end
        if box_end < file.tell():
            raise ValueError("a box is shorter than its header")
        yield kind, box_end - file.tell()
        start = box_end


def _children(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    file = io.BytesIO(content)
    return ((kind, _read(file, size)) for kind, size in boxes(file))
