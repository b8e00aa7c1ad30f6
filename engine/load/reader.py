"""Reading a video with OpenCV: its frames by time, and where its key frames are."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from collage_engine.errors import PhotoError

SEEK_BEYOND = 3.0  # seconds; a seek decodes from the last key frame, so short hops are quicker read through
SEEK_LEAD = 18  # frames; OpenCV starts a seek from the last key frame that lies about this far before its target


class Reader:
    """Reads forward by timestamp: with a phone's varying frame rate, frame numbers do not survive a seek."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture, self.time = capture, -math.inf
        frames, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        self.frame_seconds = 1 / rate if rate > 0 else 0.04
        self.stated_seconds = max(frames, 0) * self.frame_seconds

    def advance(self, time: float, key: float | None = None) -> bool:
        """Goes to the first frame at or after `time`. `key` is the last key frame before it, if that is known."""
        now = max(self.time, 0)
        if SEEK_BEYOND < time - now < math.inf if key is None else key - now > SEEK_LEAD * self.frame_seconds / 2:
            for margin in (0.1 if key is None else 0, 2.0, 20.0, time):  # a seek may land late
                self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * max(time - margin, 0))
                if self._grab() and self.time <= time + 1e-3:
                    break
        while self.time < time - 1e-3:
            if not self._grab():
                return False
        return True

    def frame(self) -> np.ndarray | None:
        """Upright, in BGR."""
        return self._capture.retrieve()[1]

    def key_times(self) -> Iterator[float]:
        while self._grab():
            if self._capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
                yield self.time

    def _grab(self) -> bool:
        if grabbed := self._capture.grab():
            self.time = max(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0)
        return grabbed


@contextmanager
def reading(path: Path, threads: int = 1, decoding: bool = True) -> Iterator[Reader]:
    try:
        path.open("rb").close()
    except OSError as error:
        raise PhotoError(f"cannot read {path}: {error.strerror}") from error
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or FFmpeg prints its complaints
    settings = [cv2.CAP_PROP_N_THREADS, threads] if decoding else [cv2.CAP_PROP_FORMAT, -1]
    # The protocol is spelled out, so that no file name is taken for an address.
    capture = cv2.VideoCapture(f"file:{path.absolute()}", cv2.CAP_FFMPEG, settings)
    try:
        if not capture.isOpened():
            raise PhotoError(f"cannot read {path}: it is damaged, or not a video")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield Reader(capture)
    finally:
        capture.release()


def key_times(path: Path) -> list[float]:
    """Reads the whole file, and decodes none of it."""
    with reading(path, decoding=False) as reader:
        return sorted(reader.key_times())
