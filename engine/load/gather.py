"""The `images` argument as a list of sources: a sequence, one photo, one folder or one video."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from collage_engine.errors import OptionError, PhotoError
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.load.decode import open_image
from collage_engine.load.profile import is_ours
from collage_engine.load.sources import Source, source_of

PHOTO_SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".mpo",
    ".heic",
    ".heif",
    ".hif",
    ".avif",
    ".webp",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
}
VIDEO_SUFFIXES = {
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".mts",
    ".m2ts",
    ".ts",
    ".wmv",
    ".3gp",
    ".ogv",
}
# Camera raw files look like TIFFs, and would be read as their thumbnails.
RAW_SUFFIXES = {".dng", ".cr2", ".nef", ".nrw", ".arw", ".sr2", ".orf", ".pef", ".srw", ".rw2", ".3fr", ".iiq"}


def gather(images: Any) -> list[Source] | Path:
    """A Path is a video."""
    is_single = isinstance(images, str | os.PathLike | bytes | bytearray | memoryview | Image.Image)
    if is_single or hasattr(images, "read") or len(getattr(images, "shape", ())) in (2, 3):
        images = [images]
    if not isinstance(images, Iterable):
        raise OptionError(f"images must be a sequence of photos, a folder or a video, not {images!r}")
    # Each item becomes a source at once: a generator may close one file when it is asked for the next.
    sources: list[Source] = []
    items = iter(images)
    for item in items:
        is_path = isinstance(item, str | os.PathLike)
        if is_path and os.path.isdir(item):
            paths = list_photos(Path(item))
            if not paths:
                raise PhotoError(f"the folder {item} holds no photos")
            sources += [source_of(path, 0) for path in paths]
        elif is_path and Path(item).suffix.lower() in VIDEO_SUFFIXES and not _header(Path(item)):
            if not sources and not list(itertools.islice(items, 1)):
                return Path(item)
            raise OptionError(f"{item} is a video, and must be the only input")
        else:
            sources.append(source_of(item, len(sources)))
        if len(sources) > MAX_PHOTOS:
            raise OptionError(f"there are more than {MAX_PHOTOS} photos, which is the limit")
    if not sources:
        raise OptionError("there are no photos: the list of images is empty")
    return sources


def list_folder(folder: Path) -> list[Path]:
    """In natural order, without hidden files."""

    def natural(path: Path) -> tuple[list[Any], str]:
        parts = re.split(r"(\d+)", path.stem.casefold())
        return [int(part) if k % 2 else part for k, part in enumerate(parts)], path.name

    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural)
    except OSError as error:
        raise PhotoError(f"cannot read the folder {folder}: {error.strerror}") from error


def list_photos(folder: Path) -> list[Path]:
    """A damaged file with a photo's name is listed, so that it is reported and not silently missing."""

    def is_photo(path: Path) -> bool:
        if path.suffix.lower() in RAW_SUFFIXES or (path.exists() and not path.is_file()):
            return False
        header = _header(path)
        return not is_ours(header) if header else path.suffix.lower() in PHOTO_SUFFIXES

    return list(filter(is_photo, list_folder(folder)))


def is_collage(path: Path) -> bool:
    """Whether this engine wrote the file."""
    header = _header(path)
    return header is not None and is_ours(header)


def _header(path: Path) -> Image.Image | None:
    try:
        with path.open("rb") as file:
            return open_image(file)
    except Exception:  # decoding it will name the cause
        return None
