"""One photo as the caller gave it, ready to be decoded at any scale."""

import io
import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from collage_engine.errors import CollageError, PhotoError
from collage_engine.load.colour import Rgb, to_levels
from collage_engine.load.decode import Decoded, check_size, convert_image, decode_file, open_image
from collage_engine.load.exif import date_taken
from collage_engine.runtime.backends.base import is_on_gpu

_lazy_load = threading.Lock()  # an unread PIL image has one file position, whoever reads it


class Source(ABC):
    time: float | None = None  # a frame's place in its video, in seconds
    trim: tuple[int, int, int, int] | None = None  # the part of a frame inside its bars, in pixels

    def __init__(self, name: str) -> None:
        self.name = name

    def decode(self, least_pixels: float, background: Rgb) -> Decoded:
        """At least that many pixels, if the photo has them. Transparency is laid on the background."""
        with self._reading():
            return self._decode(least_pixels, background)

    @property
    def taken(self) -> datetime | None:
        """When the photo was taken, by the camera's clock."""
        try:
            header = self._header()
        except (OSError, ValueError):  # decoding it will name the cause
            return None
        return date_taken(header) if header else None

    @property
    def origin(self) -> tuple[float, float]:
        """Where the decoded picture begins in the upright, full-size source."""
        return (self.trim or (0, 0))[:2]

    def small_copy(self, decoded: Decoded | None, background: Rgb) -> "Source":
        return self

    def _header(self) -> Image.Image | None:
        return None

    def effort(self) -> float:
        """Grows with the time that decoding will take."""
        return 0

    def detach(self) -> None:  # noqa: B027
        """Puts the photo out of the reach of later changes to the caller's object."""

    @abstractmethod
    def _decode(self, least_pixels: float, background: Rgb) -> Decoded: ...

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (CollageError, MemoryError):
            raise
        except Exception as error:  # each decoder has its own ways to fail
            raise PhotoError(f"cannot read {self.name}: {getattr(error, 'strerror', None) or error}") from error


class FileSource(Source):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._path = Path(path).absolute()
        self._version: tuple[int, int] | None = None

    def effort(self) -> float:
        try:
            return self._path.stat().st_size
        except (OSError, ValueError):
            return math.inf  # so that it fails first

    def _header(self) -> Image.Image:
        return open_image(io.BytesIO(self._path.read_bytes()))

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        with self._path.open("rb") as file:
            status = os.fstat(file.fileno())
            if self._version not in (None, (status.st_size, status.st_mtime_ns)):
                raise ValueError("the file has changed since it was loaded")
            self._version = status.st_size, status.st_mtime_ns
            return decode_file(file, least_pixels, background)


class BytesSource(Source):
    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(name)
        self._content = content

    def effort(self) -> float:
        return len(self._content)

    def _header(self) -> Image.Image:
        return open_image(io.BytesIO(self._content))

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        return decode_file(io.BytesIO(self._content), least_pixels, background)


class PillowSource(Source):
    def __init__(self, name: str, image: Image.Image) -> None:
        super().__init__(name)
        self._image = image

    def _header(self) -> Image.Image:
        return self._image

    def detach(self) -> None:
        with self._reading():
            self._image = self._loaded().copy()

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        return convert_image(self._loaded(), least_pixels, background)

    def _loaded(self) -> Image.Image:
        check_size(*self._image.size)
        try:
            with _lazy_load:
                self._image.load()
        except (AssertionError, AttributeError):
            raise ValueError("its file was closed before the image was loaded") from None
        return self._image


class ArraySource(Source):
    def __init__(self, name: str, array: Any) -> None:
        super().__init__(name)
        self._array = array

    def detach(self) -> None:
        if not is_on_gpu(self._array):
            with self._reading():
                self._array = self._checked().copy()

    def _checked(self) -> Any:
        array: Any = self._array if is_on_gpu(self._array) else np.asarray(self._array)
        shape = tuple(array.shape)
        if len(shape) not in (2, 3) or shape[2:] > (4,) or shape[2:] == (0,):
            raise ValueError(f"an array must be height x width, with 1 to 4 channels last, not {shape}")
        check_size(shape[1], shape[0])
        return array

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        array = self._checked()
        shape = tuple(array.shape)
        if is_on_gpu(array):
            interface = array.__cuda_array_interface__
            if (
                shape[2:] != (3,)
                or interface["typestr"] != "|u1"
                or (interface.get("strides") or (0, 3, 1))[1:] != (3, 1)
            ):
                raise ValueError("a photo on the GPU must be uint8 RGB, with its channels and columns contiguous")
            return Decoded(array, (shape[1], shape[0]))
        array = _as_levels(array)
        if shape[2:] == (3,):
            return Decoded(np.ascontiguousarray(array), (shape[1], shape[0]))
        return convert_image(Image.fromarray(array[..., 0] if shape[2:] == (1,) else array), least_pixels, background)


class UnreadableSource(Source):
    """Fails when it is decoded, like any other bad photo, so that it can be skipped."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name)
        self._cause = cause

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        raise ValueError(self._cause)


def _as_levels(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.itemsize == 2:
        return to_levels(array, 65535)
    if array.dtype.kind not in "fb":
        raise ValueError(f"an array must be uint8, uint16 or float, not {array.dtype}")
    low, high = array.min(), array.max()
    if not (low >= -0.25 and high <= 1.25):  # resampling overshoots a little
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
    return (
        BytesSource(name, content) if isinstance(content, bytes) else UnreadableSource(name, "it is open in text mode")
    )
