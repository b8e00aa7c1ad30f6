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
FEWEST_PHOTOS = 3
KEY_FRAMES = 10  # asked of each video; sampling offers four times as many


@dataclass(frozen=True)
class TrainingPhoto:
    decoded: Decoded
    analysis: Analysis
    video: str | None


def photo_paths(folder: Path) -> list[Path]:
    """A folder that gives nothing is an error, or training would go on without it unnoticed."""
    paths = list_photos(folder / "images" if (folder / "images").is_dir() else folder)
    if not paths and not video_paths(folder):
        raise OptionError(f"{folder} has no photos or videos, in it or in its images/")
    return paths


def video_paths(folder: Path) -> list[Path]:
    return [path for path in list_folder(folder) if path.suffix.lower() in VIDEO_SUFFIXES]


def read_photo(path: Path) -> np.ndarray:
    return np.ascontiguousarray(FileSource(str(path)).decode(ENOUGH_TO_SEE, WHITE).pixels)


def is_held_out(name: str) -> bool:
    """By name alone, so that no trainer sees what another one holds out."""
    return zlib.crc32(name.encode(errors="replace")) % HELD_OUT_ONE_IN == 0


def see_folders(folders: Sequence[Path], backend: Backend) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    """The photos, and the key frames of the videos: those to learn from, and those held out."""
    contents = [(photo_paths(folder), video_paths(folder)) for folder in folders]  # fails before any slow work

    def decoded() -> Iterator[tuple[Path, Decoded, str | None]]:
        for photos, videos in contents:
            for path in photos:
                yield path, FileSource(str(path)).decode(ENOUGH_TO_SEE, WHITE), None
            for path in videos:
                for frame in sample_frames(path, KEY_FRAMES, ENOUGH_TO_SEE):
                    yield path, frame.decode(ENOUGH_TO_SEE, WHITE), str(path)

    training: list[TrainingPhoto] = []
    held_out: list[TrainingPhoto] = []
    for path, photo, video in tqdm(decoded(), "seeing photos", leave=False, disable=None):
        split = held_out if is_held_out(path.name) else training
        split.append(TrainingPhoto(photo, analyse(photo, backend), video))
    if len(training) < FEWEST_PHOTOS:  # too few to spare any
        training, held_out = training + held_out, []
    if len(training) < FEWEST_PHOTOS:
        names = ", ".join(map(str, folders))
        raise OptionError(f"training needs at least {FEWEST_PHOTOS} photos, and {names} gave {len(training)}")
    return training, held_out
