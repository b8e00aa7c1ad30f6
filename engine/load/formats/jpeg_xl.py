"""JPEG XL. The library decodes a file as soon as it opens it, so the size and the EXIF are read here."""

import io
from contextlib import suppress
from typing import IO, Any

from PIL import Image, ImageFile

from collage_engine.load.formats.heif_items import boxes
from collage_engine.load.formats.jpeg import JpegFile

_CODESTREAM = b"\xff\x0a"
_SIZE_HEADER_BYTES = 12
_SIDE_BITS = (9, 13, 18, 30)
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_LARGEST_EXIF = 1 << 20
_ONE_PIXEL = bytes.fromhex("ff0a0010101437020800010018004b188b158201")


class JpegXlFile(ImageFile.ImageFile):
    """Until it is loaded, it has its size before any turn, and the mode RGB."""

    format = "JXL"

    def _open(self) -> None:
        assert self.fp
        self._mode = "RGB"
        self._size = _size_of(self._read_boxes(self.fp))
        self._is_decoded = False

    def load(self) -> Any:
        if not self._is_decoded:
            assert self.fp
            self.fp.seek(0)
            image = _decode(self.fp.read())
            image.load()
            self.im = image.im
            self._mode = image.mode
            self._size = image.size
            self.info = image.info
            self._is_decoded = True
        return Image.Image.load(self)

    def _read_boxes(self, file: IO[bytes]) -> bytes:
        """Returns the start of the codestream."""
        start = file.read(_SIZE_HEADER_BYTES)
        if start.startswith(_CODESTREAM):
            return start
        start = b""
        for kind, size in boxes(file):
            if kind == b"Exif":
                self.info["exif"] = _exif_of(file.read(min(size, _LARGEST_EXIF)))
            elif kind == b"brob" and file.read(4) == b"Exif" and 4 < size < _LARGEST_EXIF:
                self.info["exif"] = _exif_of(_decompressed(b"Exif" + file.read(size - 4)))
            elif kind in (b"jxlc", b"jxlp"):
                counter_bytes = 4 if kind == b"jxlp" else 0
                start += file.read(min(size, counter_bytes + _SIZE_HEADER_BYTES))[counter_bytes:]
        return start


def _exif_of(box: bytes) -> bytes:
    """An offset comes first, which some writers leave out."""
    return box if box.startswith((b"II", b"MM")) else box[4 + int.from_bytes(box[:4]) :]


def _decompressed(box: bytes) -> bytes:
    """The library decompresses a box only along with a picture, so it gets one of a single pixel."""
    from pillow_jxl import Decoder

    parts = {b"JXL ": b"\r\n\x87\n", b"ftyp": b"jxl \0\0\0\0jxl ", b"brob": box, b"jxlc": _ONE_PIXEL}
    container = b"".join((len(content) + 8).to_bytes(4) + kind + content for kind, content in parts.items())
    with suppress(RuntimeError, ValueError):  # broken EXIF is no reason to refuse the photo
        *_, found = Decoder(num_threads=0)(container)
        return b"".join(bytes(box.data) for box in found if box.box_type == b"Exif")
    return b""


def _decode(content: bytes) -> Image.Image:
    from pillow_jxl import Decoder

    was_jpeg, header, data, profile, _ = Decoder(num_threads=0)(content)
    if was_jpeg:
        return JpegFile(io.BytesIO(data))
    # The decoder has turned the picture, so its EXIF is left behind.
    image = Image.frombytes("F" if header.mode == "F;16" else header.mode, (header.width, header.height), data)
    image.info["icc_profile"] = bytes(profile)
    return image


def _size_of(codestream: bytes) -> tuple[int, int]:
    """The SizeHeader of ISO 18181-1."""
    bits = int.from_bytes(codestream[len(_CODESTREAM) : _SIZE_HEADER_BYTES], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 2**count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if is_in_eighths else take(_SIDE_BITS[take(2)]) + 1

    is_in_eighths = take(1)
    height = side()
    ratio = _RATIOS.get(take(3))
    return height * ratio[0] // ratio[1] if ratio else side(), height
