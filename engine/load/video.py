"""Candidate key frames from across a video, without black frames, fades or letterbox bars."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from collage_engine.errors import PhotoError
from collage_engine.load.colour import Rgb
from collage_engine.load.decode import Decoded
from collage_engine.load.sources import Source
from collage_engine.timing import Progress

CANDIDATES_A_FRAME = 4
SEEK_BEYOND = 3.0  # seconds; a seek decodes from the last key frame, so short hops are quicker read through
FADE_PROBE = 0.12  # seconds to a second frame, whose brightness shows a fade
BLACK = 24


class Reader:
    """Reads forward by timestamp: with a phone's varying frame rate, frame numbers do not survive a seek."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture, self.time = capture, -math.inf
        frames, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        self.frame_seconds = 1 / rate if rate > 0 else 0.04
        self.stated_seconds = max(frames, 0) * self.frame_seconds

    def advance(self, time: float) -> bool:
        """Goes to the first frame at or after `time`."""
        if time - max(self.time, 0) > SEEK_BEYOND and time < math.inf:
            for margin in (0.1, 2.0, 20.0, time):  # a seek may land late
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

    def _grab(self) -> bool:
        if grabbed := self._capture.grab():
            self.time = max(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0)
        return grabbed


@contextmanager
def reading(path: Path, threads: int = 1) -> Iterator[Reader]:
    try:
        path.open("rb").close()
    except OSError as error:
        raise PhotoError(f"cannot read {path}: {error.strerror}") from error
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or FFmpeg prints its complaints
    # The protocol is spelled out, so that no file name is taken for an address.
    capture = cv2.VideoCapture(f"file:{path.absolute()}", cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])
    try:
        if not capture.isOpened():
            raise PhotoError(f"cannot read {path}: it is damaged, or not a video")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield Reader(capture)
    finally:
        capture.release()


class FrameSource(Source):
    time: float
    trim: tuple[int, int, int, int]

    def __init__(self, path: Path, time: float, trim: tuple[int, int, int, int]) -> None:
        super().__init__(f"{path} at {time:.2f} s")
        self._path, self.time, self.trim = path.absolute(), time, trim
        self._held: Decoded | None = None

    def hold(self, frame: np.ndarray, least_pixels: float) -> "FrameSource":
        """Keeps a frame that is at hand for the next decode."""
        self._held = self._cut(frame, least_pixels)
        return self

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        held, self._held = self._held, None
        if held:
            return held
        with reading(self._path) as reader:
            frame = reader.frame() if reader.advance(self.time) else None
        if frame is None or frame.shape[0] < self.trim[3] or frame.shape[1] < self.trim[2]:
            raise ValueError("the video has no such frame")
        return self._cut(frame, least_pixels)

    def _cut(self, frame: np.ndarray, least_pixels: float) -> Decoded:
        left, top, right, bottom = self.trim
        picture, size = frame[top:bottom, left:right], (right - left, bottom - top)
        shrink = min(int(math.sqrt(math.prod(size) / least_pixels)), *size)
        if shrink > 1:
            picture = cv2.resize(picture, (size[0] // shrink, size[1] // shrink), interpolation=cv2.INTER_AREA)
        return Decoded(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), size)


def sample_frames(
    path: Path, count: int, least_pixels: float, threads: int = 1, progress: Progress | None = None
) -> list[FrameSource]:
    """Some frames for each of the `count` wanted. Only these are held, however long the clip."""
    samples = max(24, CANDIDATES_A_FRAME * count)

    def steps() -> Iterator[float]:
        for k in range(samples):
            if progress:
                progress(k + 1, samples)
            yield (k + 0.4) / samples

    with reading(path, threads) as reader:
        stated = reader.stated_seconds
        frames = list(_sample(reader, path, (stated * at for at in steps()), least_pixels)) if stated else []
    # A recording that was never finished states no length, or a wrong one.
    if not stated or reader.time + reader.frame_seconds < 0.8 * stated:
        with reading(path, threads) as reader:
            reader.advance(math.inf)
        length = max(reader.time, 0) + reader.frame_seconds
        with reading(path, threads) as reader:
            frames = list(_sample(reader, path, (length * at for at in steps()), least_pixels))
    fit = [frame for frame, fading in frames if not fading] or [frame for frame, _ in frames]
    if not fit:
        raise PhotoError(f"cannot read {path}: it has no frames, or only blank ones")
    return fit


def _sample(
    reader: Reader, path: Path, times: Iterable[float], least_pixels: float
) -> Iterator[tuple[FrameSource, bool]]:
    taken = -math.inf
    for time, next_time in itertools.pairwise(itertools.chain(times, [math.inf])):
        # The frame on show at that time began a little before it.
        if not reader.advance(time - reader.frame_seconds):
            return
        frame = reader.frame() if reader.time > taken else None
        if frame is None:
            continue
        taken = reader.time
        left, top, right, bottom = trim = _inside_bars(frame)
        now = _thumbnail(frame[top:bottom, left:right])
        if np.quantile(now, 0.97) < 1.7 * BLACK or now.std() < 4:
            continue
        later = reader.frame() if reader.advance(min(taken + FADE_PROBE, next_time - reader.frame_seconds)) else None
        fading = (
            later is not None
            and later.shape == frame.shape
            and _is_fade(now, _thumbnail(later[top:bottom, left:right]), reader.time - taken)
        )
        yield FrameSource(path, round(taken, 4), trim).hold(frame, least_pixels), fading


def _thumbnail(frame: np.ndarray) -> np.ndarray:
    step = max(1, min(frame.shape[:2]) // 96)
    return cv2.resize(frame[::step, ::step], (32, 24), interpolation=cv2.INTER_AREA).max(-1).astype(float)


def _is_fade(now: np.ndarray, later: np.ndarray, seconds: float) -> bool:
    """The same picture, with its contrast changing by a fifth a second or more."""
    if later.std() < 1:
        return True
    change = abs(math.log(later.std() / now.std()))
    return bool(change > max(0.2 * seconds, 0.01) and np.corrcoef(now.ravel(), later.ravel())[0, 1] > 0.9)


def _inside_bars(frame: np.ndarray) -> tuple[int, int, int, int]:
    def bar(lines: np.ndarray) -> int:
        lit = (lines > BLACK).mean(1)
        depth = int(max(np.argmax(lit > 0.005), np.argmax(lit[::-1] > 0.005)))
        # Bars come in pairs, though one may hold subtitles. Dark at one side alone is the picture.
        is_pair = depth > 0 and max(lit[:depth].mean(), lit[-depth:].mean()) < 0.06
        if not is_pair:
            depth = int(min(np.argmax(lit > 0.005), np.argmax(lit[::-1] > 0.005)))
        return depth + 2 if 0 < depth < 0.37 * len(lit) - 2 else 0  # the codec smears the bar's edge

    height, width = frame.shape[:2]
    top = bar(frame[:, :: max(1, width // 128)].max(-1))
    left = bar(frame[top : height - top : max(1, height // 128)].max(-1).T)
    return left, top, width - left, height - top
