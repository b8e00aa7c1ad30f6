"""Folders of training photos, and the split into those to learn from and those held out."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from collage_engine.analyse.analysis import Analysis, analyse
from collage_engine.errors import OptionError
from collage_engine.layout.record import WHITE
from collage_engine.load.decode import Decoded
from collage_engine.load.gather import VIDEO_SUFFIXES, list_folder, list_photos
from collage_engine.load.scale import ENOUGH_TO_SEE
from collage_engine.load.sources import FileSource
from collage_engine.load.video import sample_frames
from collage_engine.runtime.backends.base import Backend

HELD_OUT_ONE_IN = 16
KEY_FRAMES = 10  # asked of each video; sampling offers four times as many


@dataclass(frozen=True)
class TrainingPhoto:
    decoded: Decoded
    analysis: Analysis
    video: str | None


def photo_paths(folder: Path) -> list[Path]:
    return list_photos(folder / "images" if (folder / "images").is_dir() else folder)


def read_photo(path: Path) -> np.ndarray:
    return np.ascontiguousarray(FileSource(str(path)).decode(ENOUGH_TO_SEE, WHITE).pixels)


def is_held_out(name: str) -> bool:
    """By name alone, so that no trainer sees what another one holds out."""
    return zlib.crc32(name.encode(errors="replace")) % HELD_OUT_ONE_IN == 0


def see_folders(folders: Sequence[Path], backend: Backend) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    """The photos, and the key frames of the videos: those to learn from, and those held out."""

    def decoded() -> Iterator[tuple[Path, Decoded]]:
        for folder in folders:
            for path in photo_paths(folder):
                yield path, FileSource(str(path)).decode(ENOUGH_TO_SEE, WHITE)
            for path in list_folder(folder):
                if path.suffix.lower() in VIDEO_SUFFIXES:
                    for frame in sample_frames(path, KEY_FRAMES, ENOUGH_TO_SEE):
                        yield path, frame.decode(ENOUGH_TO_SEE, WHITE)

    training: list[TrainingPhoto] = []
    held_out: list[TrainingPhoto] = []
    for path, photo in tqdm(decoded(), "seeing photos", leave=False, disable=None):
        video = str(path) if path.suffix.lower() in VIDEO_SUFFIXES else None
        (held_out if is_held_out(path.name) else training).append(TrainingPhoto(photo, analyse(photo, backend), video))
    if len(training) < 3:  # too few to spare any
        training, held_out = training + held_out, []
    if len(training) < 3:
        raise OptionError(f"training needs at least 3 photos, and {', '.join(map(str, folders))} gave {len(training)}")
    return training, held_out
