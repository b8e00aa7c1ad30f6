"""Writing a file so that a full disk or a kill leaves the old one whole, and nothing else behind."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from collage_engine.errors import SaveError

PathLike = str | os.PathLike[str]

DRAFTS = ".collage-engine-*.part"  # hidden, so that a draft is not taken for a photo of its folder
ABANDONED_AFTER = 600  # seconds in which a draft has not grown


def write_atomically(path: PathLike, content: bytes | Iterable[bytes]) -> None:
    """The content may come in pieces, so that a long file is never in memory as a whole."""
    pieces = [content] if isinstance(content, bytes) else content
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            with open(path, "wb") as file:
                file.writelines(pieces)
        else:
            _replace(_resolved(path), pieces)
    except OSError as error:
        raise SaveError(f"cannot write {path}: {error.strerror}") from error


def write_to(file: PathLike | IO[bytes], pieces: Iterable[bytes]) -> None:
    """To a path, atomically, or to an open file."""
    if isinstance(file, str | os.PathLike):
        return write_atomically(file, pieces)
    for piece in pieces:
        try:
            file.write(piece)
        except (AttributeError, OSError, TypeError, ValueError) as error:  # no file, or closed, full or in text mode
            raise SaveError(f"cannot write {getattr(file, 'name', 'the file')}: {error}") from error


def _resolved(path: PathLike) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (TypeError, ValueError) as error:
        raise SaveError(f"cannot write {path!r}: {error}") from error


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    draft = target.parent / DRAFTS.replace("*", os.urandom(8).hex())
    unnamed = _open_unnamed(target.parent)
    if not unnamed:
        _remove_abandoned_drafts(target.parent)
    try:
        with unnamed or draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, _link_to(file) if unnamed else draft)
            file.writelines(pieces)
            file.flush()
            if unnamed:
                # Only with a folder's descriptor does Python follow the link. An absolute path ignores which it is.
                os.link(_link_to(file), draft, src_dir_fd=file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> IO[bytes] | None:
    """A file that vanishes if the process is killed. Linux offers them on its local file systems."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _link_to(file: IO[bytes]) -> str:
    return f"/proc/self/fd/{file.fileno()}"


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(DRAFTS):
        with suppress(OSError):  # another writer has just finished or removed it
            if time.time() - draft.stat().st_mtime > ABANDONED_AFTER:
                draft.unlink()
