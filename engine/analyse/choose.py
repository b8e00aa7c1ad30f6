"""Choosing the best and most varied photos of an album, or frames of a video."""

from collections.abc import Collection, Sequence

import numpy as np

from collage_engine.analyse.analysis import Analysis

SHARPNESS_SIDE = 224
BLURRED_BELOW = 0.62
ALIKE_ABOVE, DUPLICATE_ABOVE, SAME_ABOVE = 0.32, 0.86, 0.95  # cosines of two embeddings
UNFIT = 20.0  # the penalty that puts a blurred photo or a duplicate behind all others


def sharpness(square: np.ndarray) -> float:
    """How abrupt the strongest edges are, whatever their contrast: about 1 for a sharp photo, and half when blurred.

    The worse direction counts, since a shaken camera blurs only one.
    """
    grey = square[..., 1].astype(np.int32)  # which NumPy partitions ten times as fast as int16

    def strongest(values: np.ndarray) -> float:
        return float(np.partition(np.abs(values), -150, None)[-150:].mean())

    slopes = [np.diff(grey, axis=axis) for axis in (0, 1)]
    return min(strongest(np.diff(slope, axis=axis)) / (strongest(slope) + 4) for axis, slope in enumerate(slopes))


def choose(
    photos: Sequence[Analysis],
    sharpnesses: np.ndarray,
    count: int,
    required: Collection[int],
    times: np.ndarray | None = None,
) -> list[int]:
    """Positions in `photos`, in order. An album fills the count with its least unfit; a video gives fewer frames."""
    embeddings = np.array([photo.embedding for photo in photos])
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9
    alike = np.einsum("if,jf->ij", embeddings, embeddings)
    crowding = 4 * np.maximum(alike - ALIKE_ABOVE, 0) + UNFIT * (alike > DUPLICATE_ABOVE)
    if times is not None:
        fair_gap = np.ptp(times) / count + 1e-9
        crowding += 4 * np.maximum(1 - np.abs(times[:, None] - times) / fair_gap, 0)

    has_face = np.array([photo.maps[1].max() for photo in photos])
    merits = np.array([photo.quality for photo in photos]) + 1.2 * has_face + 1.5 * np.minimum(sharpnesses, 1.1)
    merits -= UNFIT * (sharpnesses < min(BLURRED_BELOW, 0.75 * np.quantile(sharpnesses, 0.75)))
    chosen = list(required)
    while len(chosen) < min(count, len(photos)):
        values = merits - crowding[chosen].max(0, initial=0)
        if times is not None and chosen:
            values[alike[chosen].max(0) > SAME_ABOVE] = -np.inf
        values[chosen] = -np.inf
        if np.isneginf(values.max()):
            break
        chosen.append(int(values.argmax()))
    return sorted(chosen)
