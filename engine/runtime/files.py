"""Writing a file so that a full disk or a kill leaves the old one whole."""

import os
import secrets
import shutil
from pathlib import Path

from collage_engine.errors import SaveError

PathLike = str | os.PathLike[str]

DRAFTS = ".*.part"  # hidden, so that one left by a kill is not taken for a photo of its folder


def write_atomically(path: PathLike, data: bytes, drafts: Path | None = None) -> None:
    """`drafts` is a folder on the same file system for the unfinished file, by default the target's own."""
    target = Path(os.path.realpath(path))
    draft = (drafts or target.parent) / DRAFTS.replace("*", secrets.token_hex(8))
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
            target.write_bytes(data)
            return
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SaveError(f"cannot write {path}: {error.strerror}") from error
