"""The `images` argument as a list of sources: a sequence, one photo, one folder or one video."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from collage_engine.errors import OptionError, PhotoError
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.load.folders import (
    PHOTO_SUFFIXES,
    PassedOver,
    is_collage,
    list_folder,
    list_photos,
    scan_folder,
    suffixes,
)
from collage_engine.load.formats import format_of
from collage_engine.load.sources import FileSource, Source, UnreadableSource, source_of

__all__ = [
    "MAX_INPUTS",
    "PHOTO_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Inputs",
    "gather",
    "is_collage",
    "is_video",
    "list_folder",
    "list_photos",
]

MAX_INPUTS = 50_000  # to choose from
MOST_COPIED = 2 << 30  # bytes that are taken from an iterator, once it has given more than a collage can hold
# A file is told by its content. These tell what one that cannot be read was meant to be.
VIDEO_SUFFIXES = suffixes("3g2 3gp asf avi dv flv m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv")


@dataclass
class Inputs:
    sources: list[Source] = field(default_factory=list)  # by index; none for a video
    video: Path | None = None
    passed_over: list[PassedOver] = field(default_factory=list)  # files of a folder that are not among the sources


def gather(images: Any, recursive: bool = False, limit: int = MAX_PHOTOS) -> Inputs:
    is_single = isinstance(images, str | os.PathLike | bytes | bytearray | memoryview | Image.Image)
    if is_single or hasattr(images, "read") or len(getattr(images, "shape", ())) in (2, 3):
        images = [images]
    if not isinstance(images, Iterable):
        raise OptionError(f"images must be a sequence of photos, a folder or a video, not {images!r}")
    # An iterator may refill or close an item when it is asked for the next.
    items_last = isinstance(images, list | tuple) or hasattr(images, "shape")
    inputs = Inputs()
    copied = 0
    for found in _sources_in(images, recursive, inputs):
        source = found if items_last else _detached(found)
        inputs.sources.append(source)
        copied += 0 if items_last else source.bytes_held()
        if len(inputs.sources) > limit:
            hint = f": give count, to choose from up to {MAX_INPUTS}" if limit < MAX_INPUTS else ""
            raise OptionError(f"there are more than {limit} photos, which is the limit{hint}")
        if len(inputs.sources) > MAX_PHOTOS and copied > MOST_COPIED:
            raise OptionError(f"the iterator's photos take more than {MOST_COPIED >> 30} GiB: give their paths instead")
    if not inputs.sources:
        raise OptionError("there are no photos: the list of images is empty")

    # Only a lone file is worth starting FFmpeg for. Among photos, a video of another suffix is an unreadable photo.
    files = [source.name for source in inputs.sources if isinstance(source, FileSource)]
    if len(files) == len(inputs.sources) == 1 and is_video(Path(files[0])):
        return Inputs(video=Path(files[0]))
    for file in files:
        if os.path.splitext(file)[1].lower() in VIDEO_SUFFIXES and is_video(Path(file)):
            raise OptionError(f"{file} is a video, and must be the only input")
    return inputs


def is_video(path: Path) -> bool:
    has_suffix = path.suffix.lower() in VIDEO_SUFFIXES
    if not os.path.isfile(path):
        return has_suffix
    with suppress(OSError), path.open("rb") as file:
        if format_of(file):
            return False
    if has_suffix:
        return True
    from collage_engine.load.video.reader import opens_as_video

    return opens_as_video(path)


def _sources_in(items: Iterable[Any], recursive: bool, inputs: Inputs) -> Iterator[Source]:
    for item in items:
        if not (isinstance(item, str | os.PathLike) and os.path.isdir(item)):
            yield source_of(item, len(inputs.sources))
            continue
        before = len(inputs.sources)
        for found in scan_folder(Path(item), recursive):
            if isinstance(found, Path):
                yield FileSource(str(found))
            else:
                inputs.passed_over.append(found)
        if len(inputs.sources) == before:
            raise PhotoError(f"the folder {item} holds no photos{_why_empty(Path(item))}")


def _detached(source: Source) -> Source:
    try:
        source.detach()
    except PhotoError as error:  # it fails in its turn, like any other bad photo
        return UnreadableSource(source.name, str(error.__cause__))
    return source


def _why_empty(folder: Path) -> str:
    found = list(itertools.islice(scan_folder(folder, recursive=True), MAX_PHOTOS))
    if any(isinstance(file, Path) for file in found):
        return " itself, but its subfolders do: use recursive"
    for file in found:
        if isinstance(file, PassedOver):
            return f" that can be used; {file.path.name} is left out because {file.reason}"
    if any(path.suffix.lower() in VIDEO_SUFFIXES for path in list_folder(folder)):
        return ": to use one of its videos, name the file"
    return ""
