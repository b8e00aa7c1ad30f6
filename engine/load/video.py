"""Candidate key frames from across a video, without black frames, fades or letterbox bars."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from collage_engine.errors import PhotoError
from collage_engine.load.colour import Rgb
from collage_engine.load.decode import Decoded
from collage_engine.load.reader import SEEK_LEAD, Reader, key_times, reading
from collage_engine.load.sources import Source
from collage_engine.runtime.timing import Progress

CANDIDATES_A_FRAME = 4
READ_THROUGH = 25  # frames a candidate: a shorter clip is decoded whole
LARGEST_SCAN = 2**30  # bytes; finding the key frames of a larger file takes longer than they save
LEAST_PARTS = 9  # of a clip, each with a candidate, however few frames are wanted
FADE_PROBE = 0.12  # seconds to a second frame, whose brightness shows a fade
BLACK = 24


class Stop(NamedTuple):
    time: float
    key: float | None = None  # the key frame that decoding it starts from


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
    evenly = (np.arange(samples) + 0.4) / samples
    with reading(path, threads) as reader:
        stated, keys = reader.stated_seconds, np.array([])
        if stated > READ_THROUGH * samples * reader.frame_seconds and path.stat().st_size < LARGEST_SCAN:
            keys = np.array(key_times(path))
        stops = _near_keys(stated * evenly, keys, reader.frame_seconds, stated / max(count, LEAST_PARTS))
        frames = list(_sample(reader, path, stops, least_pixels, progress)) if stated else []
    # A recording that was never finished states no length, or a wrong one.
    if not stated or reader.time + reader.frame_seconds < 0.8 * stops[-1].time:
        with reading(path, threads) as reader:
            reader.advance(math.inf)
        length = max(reader.time, 0) + reader.frame_seconds
        with reading(path, threads) as reader:
            frames = list(_sample(reader, path, [Stop(length * at) for at in evenly], least_pixels, progress))
    fit = [frame for frame, fading in frames if not fading] or [frame for frame, _ in frames]
    if not fit:
        raise PhotoError(f"cannot read {path}: it has no frames, or only blank ones")
    return fit


def _near_keys(times: np.ndarray, keys: np.ndarray, frame_seconds: float, fair_gap: float) -> list[Stop]:
    """A frame costs all those since its key frame. So times move to just after one, or stay only to fill a long gap."""
    if len(keys) < 2:
        return [Stop(time) for time in times]
    spacing, cheap = times[1] - times[0], keys + (SEEK_LEAD + 1) * frame_seconds
    nearest = np.searchsorted((cheap[:-1] + cheap[1:]) / 2, times)
    stops = {Stop(cheap[k], keys[k]) for k in nearest[np.abs(cheap[nearest] - times) <= spacing / 2]}
    marks = np.array([*sorted(stop.time for stop in stops), times[-1] + spacing])
    for time in times[marks[np.searchsorted(marks, times)] - times > 0.75 * fair_gap]:
        if np.abs(marks - time).min() > spacing / 2:
            stops.add(Stop(time, keys[max(np.searchsorted(cheap, time) - 1, 0)]))
    # Too few would leave no choice, once the black and the blurred are gone.
    return sorted(stops) if 2 * len(stops) >= len(times) else [Stop(time) for time in times]


def _sample(
    reader: Reader, path: Path, stops: Sequence[Stop], least_pixels: float, progress: Progress | None
) -> Iterator[tuple[FrameSource, bool]]:
    taken = -math.inf
    for done, ((time, key), (next_time, _)) in enumerate(itertools.pairwise([*stops, Stop(math.inf)]), 1):
        if progress:
            progress(done, len(stops))
        # The frame on show at that time began a little before it.
        if not reader.advance(time - reader.frame_seconds, key):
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


def _brightest(pixels: np.ndarray) -> np.ndarray:
    """Of the channels. `max(-1)` is slow along so short an axis."""
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _thumbnail(frame: np.ndarray) -> np.ndarray:
    step = max(1, min(frame.shape[:2]) // 96)
    return _brightest(cv2.resize(frame[::step, ::step], (32, 24), interpolation=cv2.INTER_AREA)).astype(float)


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
    top = bar(_brightest(frame[:, :: max(1, width // 128)]))
    left = bar(_brightest(frame[top : height - top : max(1, height // 128)]).T)
    return left, top, width - left, height - top
