"""The photos of a folder, and the files in it that look like photos but are not used."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from collage_engine.errors import PhotoError
from collage_engine.load.formats import format_of, open_image
from collage_engine.load.limits import RawFile
from collage_engine.load.profile import is_ours


def suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


PHOTO_SUFFIXES = suffixes("jpg jpeg jpe jfif mpo heic heif hif avif jxl webp png tif tiff bmp gif")
RAW_SUFFIXES = suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
)
UNREAD_SUFFIXES = suffixes(
    "afphoto bpg dds eps exr hdp hdr ico j2c j2k jp2 jpf jpx jxr kra pam pbm pcd pcx pct pfm pgm pict pnm ppm psb psd "
    "qoi sgi svg tga wdp xcf"
)
THUMBNAIL_FOLDERS = {"@eaDir"}  # Synology's. Other systems hide theirs behind a dot.
NEVER_WRITTEN = ("HEIC", "JPEG XL", "BMP")  # formats that no collage has, so their headers need not be read

_RAW = str(RawFile())
_UNREAD = "its format is not read: export it as a JPEG or a PNG"
_COLLAGE = "it is an earlier collage, or was made from one: name the file to use it"


class PassedOver(NamedTuple):
    path: Path
    reason: str


def scan_folder(folder: Path, recursive: bool = False) -> Iterator[Path | PassedOver]:
    """In natural order, a folder's own files before its subfolders'."""
    visited = set()  # links may lead to one folder twice, or in a circle
    pending = [folder]
    while pending:
        current = pending.pop()
        if (real := os.path.realpath(current)) in visited:
            continue
        visited.add(real)
        try:
            paths = list_folder(current)
        except PhotoError:
            if current == folder:
                raise
            yield PassedOver(current, "the folder cannot be read")
            continue
        subfolders = [path for path in paths if os.path.isdir(path)]
        yield from _scan_files([path for path in paths if os.path.isfile(path) or not os.path.exists(path)])
        if recursive:
            pending += [path for path in reversed(subfolders) if path.name not in THUMBNAIL_FOLDERS]


def list_photos(folder: Path, recursive: bool = False) -> list[Path]:
    return [found for found in scan_folder(folder, recursive) if isinstance(found, Path)]


def list_folder(folder: Path) -> list[Path]:
    """In natural order, without hidden files."""

    def natural(path: Path) -> tuple[list[Any], str]:
        parts = re.split(r"(\d+)", path.stem.casefold())
        return [int(part) if k % 2 else part for k, part in enumerate(parts)], path.name

    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural)
    except OSError as error:
        raise PhotoError(f"cannot read the folder {folder}: {error.strerror}") from error


def is_collage(path: Path) -> bool:
    """Whether this engine wrote the file."""
    return _examine(path) == PassedOver(path, _COLLAGE)


def _scan_files(paths: list[Path]) -> Iterator[Path | PassedOver]:
    """A raw file beside a photo of its name is that photo, and needs no mention."""
    photo_names = set()
    passed_over = []
    for found in map(_examine, paths):
        if isinstance(found, Path):
            photo_names.add(found.stem.casefold())
            yield found
        elif found:
            passed_over.append(found)
    yield from (file for file in passed_over if file.reason != _RAW or file.path.stem.casefold() not in photo_names)


def _examine(path: Path) -> Path | PassedOver | None:
    """A damaged file with a photo's name counts as a photo, so that it is reported and not silently missing."""
    suffix = path.suffix.lower()
    if suffix in RAW_SUFFIXES:
        return PassedOver(path, _RAW)
    format = None
    try:
        with path.open("rb") as file:
            format = format_of(file)
            if format and format not in NEVER_WRITTEN and is_ours(open_image(file)):
                return PassedOver(path, _COLLAGE)
    except RawFile:
        return PassedOver(path, _RAW)
    except (OSError, ValueError):  # decoding it will name the cause
        pass
    if format or suffix in PHOTO_SUFFIXES:
        return path
    return PassedOver(path, _UNREAD) if suffix in UNREAD_SUFFIXES else None
