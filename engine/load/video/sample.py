"""Candidate key frames from across a video, without black frames, fades or letterbox bars."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from collage_engine.errors import OptionError, PhotoError
from collage_engine.load.video.frames import Box, FrameSource, Picture
from collage_engine.load.video.reader import Reader, reading
from collage_engine.runtime.timing import Progress

CANDIDATES_A_FRAME = 4
LEAST_CANDIDATES = 24
PHASE = 0.4  # where in its stretch of the clip a candidate lies
READ_THROUGH = 25  # frames a candidate: a shorter clip is decoded whole
KEY_LEAD = 0.6  # seconds; a key frame often opens a shot, before its subject is in view
LEAST_PARTS = 9  # of a clip, each with a candidate, however few frames are wanted
LONGEST_GAP = 0.75  # of a part, that is left without a candidate

FADE_PROBE = 0.12  # seconds to a second frame, whose brightness shows a fade
FADE_RATE = 0.2  # the change of contrast a second
LEAST_FADE = 0.01
SAME_PICTURE = 0.9  # correlation

BLACK = 24
DARK = 1.7 * BLACK  # a frame is blank if nearly all of it is darker
NEARLY_ALL = 0.97
FLAT = 4  # or if its standard deviation is less
THUMBNAIL = (32, 24)
POINTS_A_SIDE = 4  # of each of its pixels

BAR_POINTS = 128  # along each line that may belong to a bar
LIT_LINE = 0.005  # the share of lit points from which a line is part of the picture
SUBTITLES = 0.06  # the share of a bar that they may light
DEEPEST_BAR = 0.37
BAR_SMEAR = 2  # pixels; the codec blurs a bar's edge


class Stop(NamedTuple):
    time: float
    key: float | None = None  # the key frame that decoding it starts from


def sample_frames(
    path: Path,
    count: int,
    least_pixels: float,
    threads: int = 1,
    progress: Progress | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
) -> list[FrameSource]:
    """Some frames for each of the `count` wanted. Only these are held, however long the clip."""
    with reading(path, threads) as reader:
        timeline = reader.timeline(path.stat().st_size)
        if start and start >= timeline.seconds:
            raise OptionError(f"start is {start:g} s, but {path} ends at {timeline.seconds:.2f} s")
        end = min(end or math.inf, timeline.seconds)
        stops = _stops(start or 0, end, count, np.array(timeline.keys), reader.frame_seconds)
        frames = list(_candidates(path, reader, stops, end, least_pixels, progress))
    fit = [frame for frame, is_fading in frames if not is_fading] or [frame for frame, _ in frames]
    if not fit:
        raise PhotoError(f"cannot read {path}: it has no frames, or only blank ones")
    return fit


def _stops(start: float, end: float, count: int, keys: np.ndarray, frame_seconds: float) -> list[Stop]:
    samples = max(LEAST_CANDIDATES, CANDIDATES_A_FRAME * count)
    seconds = end - start
    # The frame on show at a time began a little before it.
    times = np.maximum(start + seconds * (np.arange(samples) + PHASE) / samples - frame_seconds, start)
    if seconds > READ_THROUGH * samples * frame_seconds:
        cheap = keys + KEY_LEAD
        times = near_keys(times, cheap[(start <= cheap) & (cheap < end)], seconds / max(count, LEAST_PARTS))
    keys_before = np.searchsorted(keys, times, "right")
    return [Stop(time, keys[k - 1] if k else None) for time, k in zip(times, keys_before, strict=True)]


def near_keys(times: np.ndarray, keys: np.ndarray, part_seconds: float) -> np.ndarray:
    """A frame costs all those since its key frame. So times move to these, or stay only to fill a long gap."""
    if len(keys) < 2:
        return times
    spacing = times[1] - times[0]
    nearest = keys[np.searchsorted((keys[:-1] + keys[1:]) / 2, times)]
    moved = np.unique(nearest[np.abs(nearest - times) <= spacing / 2])
    marks = np.append(moved, times[-1] + spacing)
    wait = marks[np.searchsorted(marks, times)] - times
    in_gaps = [time for time in times[wait > LONGEST_GAP * part_seconds] if np.abs(marks - time).min() > spacing / 2]
    # Too few would leave no choice, once the black and the blurred are gone.
    return np.sort(np.append(moved, in_gaps)) if 2 * (len(moved) + len(in_gaps)) >= len(times) else times


def _candidates(
    path: Path, reader: Reader, stops: Sequence[Stop], end: float, least_pixels: float, progress: Progress | None
) -> Iterator[tuple[FrameSource, bool]]:
    """Each frame that is not blank, and whether it is fading."""
    time = -math.inf
    for done, (stop, next_stop) in enumerate(itertools.pairwise([*stops, Stop(math.inf)]), 1):
        if progress:
            progress(done, len(stops))
        frame = reader.advance(stop.time, stop.key)
        if frame is None or not time < reader.time <= end:
            continue
        time = reader.time
        picture = Picture(frame, reader.stream)
        trim = _inside_bars(picture)
        thumbnail = _thumbnail(picture, trim)
        if _is_blank(thumbnail):
            continue
        is_fading = False
        frame = reader.advance(min(time + FADE_PROBE, next_stop.time))
        if frame and reader.time > time and (later := Picture(frame, reader.stream)).size == picture.size:
            is_fading = _is_fade(thumbnail, _thumbnail(later, trim), reader.time - time)
        source = FrameSource(path, round(time, 4), trim, picture.shown_size(trim))
        yield source.hold(picture, least_pixels), is_fading


def _thumbnail(picture: Picture, trim: Box) -> np.ndarray:
    width, height = THUMBNAIL
    points = picture.brightness(trim, (POINTS_A_SIDE * width, POINTS_A_SIDE * height))
    return points.reshape(height, POINTS_A_SIDE, width, POINTS_A_SIDE).mean((1, 3))


def _is_blank(thumbnail: np.ndarray) -> bool:
    return bool(np.quantile(thumbnail, NEARLY_ALL) < DARK or thumbnail.std() < FLAT)


def _is_fade(now: np.ndarray, later: np.ndarray, seconds: float) -> bool:
    """The same picture, with its contrast changing."""
    if later.std() < 1:
        return True
    change = abs(math.log(later.std() / now.std()))
    is_changing = change > max(FADE_RATE * seconds, LEAST_FADE)
    return bool(is_changing and np.corrcoef(now.ravel(), later.ravel())[0, 1] > SAME_PICTURE)


def _inside_bars(picture: Picture) -> Box:
    width, height = picture.size
    top = _bar_depth(picture.brightness((0, 0, width, height), (BAR_POINTS, height)))
    left = _bar_depth(picture.brightness((0, top, width, height - top), (width, BAR_POINTS)).T)
    return left, top, width - left, height - top


def _bar_depth(lines: np.ndarray) -> int:
    lit = (lines > BLACK).mean(1)
    dark_ends = int(np.argmax(lit > LIT_LINE)), int(np.argmax(lit[::-1] > LIT_LINE))
    depth = max(dark_ends)
    # Bars come in pairs, though one may hold subtitles. Dark at one side alone is the picture.
    is_pair = depth > 0 and max(lit[:depth].mean(), lit[-depth:].mean()) < SUBTITLES
    if not is_pair:
        depth = min(dark_ends)
    return depth + BAR_SMEAR if 0 < depth < DEEPEST_BAR * len(lit) - BAR_SMEAR else 0
