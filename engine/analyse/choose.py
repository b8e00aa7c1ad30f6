"""Choosing the best and most varied photos of an album, or frames of a video.

Photos are chosen one at a time: the next has the most merit, less penalties for repeating those already chosen. Merits
and penalties are in the quality score's unit, a standard deviation of people's ratings.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from collage_engine.analyse.analysis import Analysis, squeeze
from collage_engine.load.decode import Decoded
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.shapes import MAPS

FACE_MERIT = 1.2
SHARPNESS_MERIT = 1.5
FULLY_SHARP = 1.1
UNFIT = 20.0  # the penalty that puts a blurred photo, a document or a duplicate behind all others
NOT_A_PHOTO_BELOW = -3.0  # the quality of a screenshot, a receipt or a document
BLURRED_BELOW = 0.62  # a sharpness
BLURRED_SHARE = 0.75  # in an album that is soft throughout, only what is softer than this share of its best is blurred

# Cosines of two embeddings.
ALIKE_ABOVE = 0.32
DUPLICATE_ABOVE = 0.86
SAME_FRAME_ABOVE = 0.95
COPY_ABOVE = 0.997  # the correlation of two thumbnails of one picture, whatever their files' size and quality
LIKENESS_PENALTY = 4.0

NEAR_FRAME_PENALTY = 4.0  # for a frame at the very time of a chosen one
OFF_CENTRE_PENALTY = 6.0  # for a frame of a contact sheet at the very end of its stretch of the clip
SEED_SPREAD = 1.0  # of the luck that a seed other than 0 adds to each frame

BURST_SECONDS = 3.0
BURST_PENALTY = 6.0
EVENT_GAP_SECONDS = 2 * 3600.0  # a pause this long ends an event
DAY_SECONDS = 24 * 3600.0
PERIOD_PENALTY = 3.0  # grows with the logarithm of the photos already chosen from the same event, day or month

SHARPNESS_SIDE = 224
STRONGEST_EDGES = 150  # pixels
FAINTEST_SLOPE = 4  # in levels; keeps a blank picture's noise from counting as sharp
THUMBNAIL_SIDE = 12


@dataclass(frozen=True, slots=True)
class Candidate:
    """What the choice needs of a photo, in under 2 kB."""

    merit: float
    sharpness: float
    pixels: int  # at full size
    embedding: np.ndarray  # of length 1
    thumbnail: np.ndarray  # flat, with mean 0 and length 1


def candidate_of(decoded: Decoded, analysis: Analysis, backend: Backend) -> Candidate:
    square = squeeze(backend.upload(decoded.pixels), SHARPNESS_SIDE, backend)
    sharp = sharpness(backend.download(square)[0])
    thumbnail = backend.download(squeeze(analysis.miniature, THUMBNAIL_SIDE, backend)).ravel()
    has_face = float(analysis.maps[MAPS.index("face")].max())
    merit = analysis.quality + FACE_MERIT * has_face + SHARPNESS_MERIT * min(sharp, FULLY_SHARP)
    return Candidate(
        merit=merit - UNFIT * (analysis.quality < NOT_A_PHOTO_BELOW),
        sharpness=sharp,
        pixels=analysis.size[0] * analysis.size[1],
        embedding=_unit(analysis.embedding).astype(np.float16),
        thumbnail=_unit(thumbnail - thumbnail.mean()).astype(np.float16),
    )


def sharpness(square: np.ndarray) -> float:
    """How abrupt the strongest edges are, whatever their contrast: about 1 for a sharp photo, and half when blurred.

    The worse direction counts, since a shaken camera blurs only one.
    """
    grey = square[..., 1].astype(np.int32)  # which NumPy partitions ten times as fast as int16

    def strongest(values: np.ndarray) -> float:
        return float(np.partition(np.abs(values), -STRONGEST_EDGES, None)[-STRONGEST_EDGES:].mean())

    def along(axis: int) -> float:
        slopes = np.diff(grey, axis=axis)
        return strongest(np.diff(slopes, axis=axis)) / (strongest(slopes) + FAINTEST_SLOPE)

    return min(along(0), along(1))


def choose(
    candidates: Sequence[Candidate],
    count: int,
    required: Collection[int] = (),
    taken: Sequence[datetime | None] | None = None,
    best_copy: Callable[[list[int]], int] | None = None,
) -> list[int]:
    """The positions of an album's chosen photos, in order. The least unfit fill the count.

    Of several copies of one picture, the largest is used. Or `best_copy` gets their positions, the largest first, and
    returns one.
    """
    likeness = _Likeness(candidates)
    calendar = _Calendar(taken or [None] * len(candidates))
    merits = _merits(candidates)
    chosen: list[int] = []

    def take(position: int) -> None:
        chosen.append(position)
        merits[position] = -np.inf
        likeness.add(position)
        calendar.add(position)

    for position in required:
        take(position)
    while len(chosen) < min(count, len(candidates)):
        best = int((merits - likeness.penalties() - calendar.penalties()).argmax())
        copies = [position for position in likeness.copies_of(best) if position not in chosen]
        copies.sort(key=lambda position: (-candidates[position].pixels, -merits[position]))
        take(best_copy(copies) if best_copy and len(copies) > 1 else copies[0])
    return sorted(chosen)


def choose_frames(candidates: Sequence[Candidate], count: int, times: np.ndarray, seed: int = 0) -> list[int]:
    """The positions of a video's best frames, in order. A video with too few different frames gives fewer."""
    likeness = _Likeness(candidates)
    merits = _merits(candidates) + _luck(seed, len(candidates))
    fair_gap = np.ptp(times) / count + 1e-9
    nearness = np.zeros(len(candidates))
    chosen: list[int] = []
    while len(chosen) < count and np.isfinite(merits).any():
        best = int((merits - likeness.penalties() - NEAR_FRAME_PENALTY * nearness).argmax())
        chosen.append(best)
        likeness.add(best)
        nearness = np.maximum(nearness, 1 - np.abs(times - times[best]) / fair_gap)
        merits[best] = -np.inf
        merits[likeness.nearest > SAME_FRAME_ABOVE] = -np.inf
    return sorted(chosen)


def spread_frames(candidates: Sequence[Candidate], count: int, times: np.ndarray, seed: int = 0) -> list[int]:
    """For a contact sheet: a good frame from near the middle of each of `count` equal stretches of the video."""
    merits = _merits(candidates) + _luck(seed, len(candidates))
    stretch = np.ptp(times) / count + 1e-9
    chosen = []
    for middle in times.min() + stretch * (np.arange(min(count, len(candidates))) + 0.5):
        off_centre = np.abs(times - middle) / (stretch / 2)
        # A frame from another stretch is the last resort, behind even a blurred one.
        penalties = OFF_CENTRE_PENALTY * off_centre**2 + 2 * UNFIT * (off_centre > 1)
        chosen.append(int((merits - penalties).argmax()))
        merits[chosen[-1]] = -np.inf
    return sorted(chosen)


def _merits(candidates: Sequence[Candidate]) -> np.ndarray:
    sharpnesses = np.array([candidate.sharpness for candidate in candidates])
    is_blurred = sharpnesses < min(BLURRED_BELOW, BLURRED_SHARE * np.quantile(sharpnesses, 0.75))
    return np.asarray(np.array([candidate.merit for candidate in candidates]) - UNFIT * is_blurred)


def _luck(seed: int, count: int) -> np.ndarray:
    """None for seed 0, which so gives the best frames."""
    return np.random.default_rng(seed % 2**64).normal(0, SEED_SPREAD if seed else 0, count)


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9))


class _Likeness:
    """How much each candidate looks like the chosen ones."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._embeddings = np.array([candidate.embedding for candidate in candidates], np.float32)
        self._thumbnails = np.array([candidate.thumbnail for candidate in candidates], np.float32)
        self._is_copy = np.zeros(len(candidates), bool)
        self.nearest = np.zeros(len(candidates))  # the largest cosine with a chosen one

    def copies_of(self, position: int) -> list[int]:
        """The candidate itself is among them."""
        is_copy = _cosines(self._thumbnails, position) > COPY_ABOVE
        is_copy[position] = True
        return [int(copy) for copy in np.flatnonzero(is_copy)]

    def add(self, position: int) -> None:
        self.nearest = np.maximum(self.nearest, _cosines(self._embeddings, position))
        self._is_copy[self.copies_of(position)] = True

    def penalties(self) -> np.ndarray:
        is_duplicate = self._is_copy | (self.nearest > DUPLICATE_ABOVE)
        return np.asarray(LIKENESS_PENALTY * np.maximum(self.nearest - ALIKE_ABOVE, 0) + UNFIT * is_duplicate)


def _cosines(vectors: np.ndarray, position: int) -> np.ndarray:
    return np.asarray(np.einsum("if,f->i", vectors, vectors[position]))  # einsum starts no BLAS threads


class _Calendar:
    """How close in time each photo is to the chosen ones. A photo with no date counts as an average one."""

    def __init__(self, taken: Sequence[datetime | None]) -> None:
        self._seconds = np.array([(time - datetime.min).total_seconds() if time else np.nan for time in taken])
        is_dated = ~np.isnan(self._seconds)
        dated = self._seconds[is_dated]
        moments = np.sort(dated)
        event_starts = moments[1:][np.diff(moments) > EVENT_GAP_SECONDS]
        months = [12 * time.year + time.month for time in taken if time]
        # Each photo's event, day and month.
        self._periods = np.full((3, len(taken)), -1)
        self._periods[:, is_dated] = np.searchsorted(event_starts, dated, "right"), dated // DAY_SECONDS, months
        self._chosen_in_period = np.zeros(self._periods.shape)
        self._in_burst = np.zeros(len(taken), bool)

    def add(self, position: int) -> None:
        self._chosen_in_period += self._periods == self._periods[:, [position]]
        self._in_burst |= np.abs(self._seconds - self._seconds[position]) <= BURST_SECONDS

    def penalties(self) -> np.ndarray:
        is_dated = ~np.isnan(self._seconds)
        crowding = np.log1p(self._chosen_in_period).mean(0)
        crowding[~is_dated] = crowding[is_dated].mean() if is_dated.any() else 0
        return np.asarray(PERIOD_PENALTY * crowding + BURST_PENALTY * self._in_burst)
