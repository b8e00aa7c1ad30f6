"""One photo as the caller gave it, ready to be decoded at any scale."""

import io
import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import IO, Any

import numpy as np
from PIL import Image

from collage_engine.errors import CollageError, PhotoError
from collage_engine.load.colour import Rgb, to_levels
from collage_engine.load.decode import Decoded, convert_image, decode_file, decode_thumbnail, info_of
from collage_engine.load.exif import Exif
from collage_engine.load.formats import open_image
from collage_engine.load.limits import check_size
from collage_engine.load.pixels import resized
from collage_engine.load.scale import SMALL_COPY, THUMBNAIL
from collage_engine.runtime.backends.base import is_on_gpu

FLOAT_SLACK = 0.25  # by which a float array may leave the range from 0 to 1: resampling overshoots a little
SMALL_FILE = 512 << 10  # bytes

_lazy_load = threading.Lock()  # an unread PIL image has one file position, whoever reads it


class Source(ABC):
    time: float | None = None  # a frame's place in its video, in seconds
    trim: tuple[int, int, int, int] | None = None  # the part of a frame inside its bars, in the video's own pixels

    def __init__(self, name: str) -> None:
        self.name = name

    def decode(self, least_pixels: float, background: Rgb) -> Decoded:
        """At least that many pixels, if the photo has them. Transparency is laid on the background."""
        with self._reading():
            return self._decode(least_pixels, background)

    def thumbnail(self, background: Rgb) -> Decoded:
        """For ruling photos out, never for drawing. All have one size, so that their sharpness can be compared."""
        with self._reading():
            return _shrunk(self._embedded_thumbnail(background) or self._decode(THUMBNAIL, background), THUMBNAIL)

    @cached_property
    def taken(self) -> datetime | None:
        """When the photo was taken, by the camera's clock."""
        with suppress(OSError, ValueError):  # decoding it will name the cause
            return self._taken()
        return None

    @property
    def origin(self) -> tuple[float, float]:
        """Where the decoded picture begins in the upright, full-size source."""
        return 0, 0

    def effort(self) -> float:
        """Grows with the time that decoding will take."""
        return 0

    def bytes_held(self) -> int:
        return 0

    def detach(self) -> None:  # noqa: B027
        """Puts the photo out of the reach of later changes to the caller's object."""

    def small_copy(self, decoded: Decoded | None, background: Rgb) -> "Source":
        """A source of the same picture that keeps no large object alive. `decoded` spares a decode."""
        if self.bytes_held() <= 3 * SMALL_COPY:
            return self
        return CopySource(self.name, _shrunk(decoded or self.decode(SMALL_COPY, background), SMALL_COPY, draft=True))

    @abstractmethod
    def _decode(self, least_pixels: float, background: Rgb) -> Decoded: ...

    def _embedded_thumbnail(self, background: Rgb) -> Decoded | None:
        return None

    def _taken(self) -> datetime | None:
        return None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (CollageError, MemoryError):
            raise
        except Exception as error:  # each decoder has its own ways to fail
            raise PhotoError(f"cannot read {self.name}: {getattr(error, 'strerror', None) or error}") from error


class EncodedSource(Source):
    """An image file, wherever it lies."""

    @abstractmethod
    def _open(self) -> AbstractContextManager[IO[bytes]]: ...

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        with self._open() as file:
            return decode_file(file, least_pixels, background)

    def _embedded_thumbnail(self, background: Rgb) -> Decoded | None:
        with self._open() as file:
            header = open_image(file)
            self.taken = Exif(header).taken()  # whoever wants a thumbnail wants this next
            return decode_thumbnail(header, file, background)

    def _taken(self) -> datetime | None:
        with self._open() as file:
            return Exif(open_image(file)).taken()


class FileSource(EncodedSource):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        self._version: tuple[int, int] | None = None

    def effort(self) -> float:
        try:
            return os.path.getsize(self._path)
        except (OSError, ValueError):
            return math.inf  # so that it fails first

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with open(self._path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            version = status.st_size, status.st_mtime_ns
            if self._version not in (None, version):
                raise ValueError("the file has changed since it was loaded")
            self._version = version
            # Each call into the system hands Python's lock to another thread, so a small file is read in one go.
            yield io.BytesIO(file.readall()) if 0 < status.st_size <= SMALL_FILE else io.BufferedReader(file)


class BytesSource(EncodedSource):
    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(name)
        self._content = content

    def effort(self) -> float:
        return len(self._content)

    def bytes_held(self) -> int:
        return len(self._content)

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self._content)


class ObjectSource(Source):
    """Pixels in an object that the caller may change, refill or close."""

    _is_detached = False

    def detach(self) -> None:
        if not self._is_detached:
            with self._reading():
                self._copy()
            self._is_detached = True

    def small_copy(self, decoded: Decoded | None, background: Rgb) -> Source:
        # Even a small one is copied: an array may be a view that keeps a large one alive.
        decoded = decoded or self.decode(SMALL_COPY, background)
        return self if is_on_gpu(decoded.pixels) else CopySource(self.name, _shrunk(decoded, SMALL_COPY, draft=True))

    @abstractmethod
    def _copy(self) -> None: ...


class PillowSource(ObjectSource):
    def __init__(self, name: str, image: Image.Image) -> None:
        super().__init__(name)
        self._image = image

    def bytes_held(self) -> int:
        return 4 * self._image.width * self._image.height

    def _copy(self) -> None:
        image = self._loaded()
        self.taken = self._taken()  # a copy of a TIFF has no tags
        self._image = image.copy()
        self._image.info = dict(info_of(image))

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        return convert_image(self._loaded(), least_pixels, background)

    def _taken(self) -> datetime | None:
        with _lazy_load:
            return Exif(self._image).taken()

    def _loaded(self) -> Image.Image:
        check_size(*self._image.size)
        try:
            with _lazy_load:
                self._image.load()
        except (AssertionError, AttributeError):
            raise ValueError("its file was closed before the image was loaded") from None
        return self._image


class ArraySource(ObjectSource):
    def __init__(self, name: str, array: Any) -> None:
        super().__init__(name)
        self._array = array

    def bytes_held(self) -> int:
        return int(getattr(self._array, "nbytes", 0))

    def _copy(self) -> None:
        array = self._checked()
        # NumPy, CuPy and pycuda say `copy`, and torch `clone`. A bare device buffer has neither.
        copy = getattr(array, "copy", None) or getattr(array, "clone", None)
        self._array = copy() if copy else array

    def _checked(self) -> Any:
        array: Any = self._array if is_on_gpu(self._array) else np.asarray(self._array)
        shape = tuple(array.shape)
        if len(shape) not in (2, 3) or shape[2:] > (4,) or shape[2:] == (0,):
            raise ValueError(f"an array must be height x width, with 1 to 4 channels last, not {shape}")
        check_size(shape[1], shape[0])
        return array

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        array = self._checked()
        height, width, *channels = array.shape
        if is_on_gpu(array):
            interface = array.__cuda_array_interface__
            is_contiguous = (interface.get("strides") or (0, 3, 1))[1:] == (3, 1)
            if channels != [3] or interface["typestr"] != "|u1" or not is_contiguous:
                raise ValueError("a photo on the GPU must be uint8 RGB, with its channels and columns contiguous")
            return Decoded(array, (width, height))
        array = _as_levels(array)
        if channels == [3]:
            return Decoded(np.ascontiguousarray(array), (width, height))
        return convert_image(Image.fromarray(array[..., 0] if channels == [1] else array), least_pixels, background)


class CopySource(Source):
    """A small copy, at the one size and on the one background that it was made with."""

    def __init__(self, name: str, decoded: Decoded) -> None:
        super().__init__(name)
        self._decoded = decoded

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        return self._decoded


class UnreadableSource(Source):
    """Fails when it is decoded, like any other bad photo, so that it can be skipped."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name)
        self._cause = cause

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        raise ValueError(self._cause)


def _shrunk(decoded: Decoded, area: float, draft: bool = False) -> Decoded:
    """In memory of its own, unless it is on a GPU."""
    if is_on_gpu(decoded.pixels):
        return decoded
    pixels = resized(decoded.pixels, area, draft)
    height, width = pixels.shape[:2]
    alpha = None if decoded.alpha is None else np.array(Image.fromarray(decoded.alpha).resize((width, height)))
    return replace(decoded, pixels=pixels, alpha=alpha)


def _as_levels(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.itemsize == 2:
        return to_levels(array, 65535)
    if array.dtype.kind not in "fb":
        raise ValueError(f"an array must be uint8, uint16 or float, not {array.dtype}")
    low, high = array.min(), array.max()
    if not (low >= -FLOAT_SLACK and high <= 1 + FLOAT_SLACK):
        raise ValueError(f"a float array must lie between 0 and 1, not {low:g} and {high:g}")
    return to_levels(array, 1)


def source_of(item: Any, index: int) -> Source:
    name = f"photo {index}"
    if isinstance(item, Source):
        return item
    if isinstance(item, str | os.PathLike):
        return FileSource(os.fsdecode(item))
    if isinstance(item, bytes | bytearray | memoryview):
        return BytesSource(name, bytes(item))
    if isinstance(item, Image.Image):
        return PillowSource(os.fsdecode(getattr(item, "filename", "") or name), item)
    if is_on_gpu(item) or hasattr(item, "__array__"):
        return ArraySource(name, item)
    if not hasattr(item, "read"):
        return UnreadableSource(name, f"a {type(item).__name__} is no path, bytes, file, PIL image or array")
    if isinstance(getattr(item, "name", None), str):
        name = item.name
    try:
        if hasattr(item, "seekable") and item.seekable():
            item.seek(0)
        content = item.read()
    except (OSError, ValueError) as error:
        return UnreadableSource(name, "it is open in text mode" if isinstance(error, UnicodeError) else str(error))
    if not isinstance(content, bytes):
        return UnreadableSource(name, "it is open in text mode")
    return BytesSource(name, content)
