"""What the loader refuses, and the words for a decoder's failure."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

MAX_PHOTO_PIXELS = 250_000_000


class Refusal(ValueError):
    """Its message already names the cause."""


class RawFile(Refusal):
    def __init__(self) -> None:
        super().__init__("it is a camera raw file: export it as a JPEG or a TIFF")


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise Refusal("it has no pixels")
    if width * height > MAX_PHOTO_PIXELS:
        raise Refusal(f"{width}x{height} is past the limit of {MAX_PHOTO_PIXELS // 10**6} MP a photo")


@contextmanager
def decoding() -> Iterator[None]:
    """Each decoder has its own errors, and few of them say what a person needs to know."""
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise Refusal(f"it is past Pillow's limit for this format ({error})") from error
    except Exception as error:
        raise Refusal(f"it is truncated or damaged ({str(error).strip()})") from error
