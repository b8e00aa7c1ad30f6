"""From the network's maps to what it costs to lose each part of a photo."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.layout.geometry import OUTWARD, for_sides, sizes
from collage_engine.runtime.shapes import MAP_SIDE

# The cost of losing all of each, in the layout's one currency: 1 is a subject shown e times smaller.
SUBJECT_COST = 250.0
ROOM_COST = 3.5  # the space around the subject, most of all above it
GAZE_COST = 1.7
HEAD_COST = 110.0  # of each head
CROWD_COST = 110.0  # of the whole frame of a busy photo with people, where more may hide
FOCUS_COST = 6000.0
LEAST_ZOOM = 0.62
FAINTEST_HEAD = 1.5  # in map cells
SCENE_COST = 4.0  # of cropping a scene to 1/e of its area
GROUP_ZOOM = 0.3  # a group may have more faces than were found, so it gains less by zooming
CALM, BUSY = 11.0, 33.0  # map cells of gaze that stray off the subject
DOUBTFUL, CERTAIN = 0.4, 0.65  # the subject map, averaged over its own mass
NOISE = 0.016  # below this, a map says nothing

# A profile's columns, as in csrc/crops.h.
ASPECT, ZOOM_REWARD, ZOOM_LIMIT, SUMS = 0, 1, 2, slice(3, None)

_CELLS = np.arange(MAP_SIDE)


def _blur(sigma: float, shift: float = 0) -> np.ndarray:
    return np.exp(-0.5 * ((_CELLS[:, None] + shift - _CELLS) / sigma) ** 2).astype(np.float32)


_AROUND, _ABOVE, _NEARBY = _blur(1.5), _blur(1.5, 1.2), _blur(4)


@dataclass(frozen=True)
class Importance:
    costs: np.ndarray  # [N, MAP_SIDE, MAP_SIDE]
    profiles: np.ndarray  # [N, 53]: what cropping needs, with the costs summed along each axis
    subjects: np.ndarray  # [N, MAP_SIDE, MAP_SIDE], cleared of noise
    faces: np.ndarray
    people: np.ndarray  # [N]: about how many faces each photo has


def weigh(
    maps: np.ndarray, aspects: np.ndarray, least_zooms: np.ndarray, focus: np.ndarray | None = None
) -> Importance:
    subjects, faces, heads, gaze = np.maximum(maps[:, :4].swapaxes(0, 1) - np.float32(NOISE), 0, order="C")
    faces = faces * (_peak(faces) > 0.15)[:, None, None]
    people = _count_peaks(faces)
    # A subject that is small, doubtful or rivalled marks a scene, whose worth is its whole frame.
    certainty = _mass(subjects * subjects) / (_mass(subjects) + 3)
    is_calm = np.interp(_mass(gaze * (1 - subjects)), (CALM, BUSY), (1, 0))
    has_subject = np.interp(certainty, (DOUBTFUL, CERTAIN), (0, 1)) * is_calm

    def spread(part: np.ndarray, cost: float, least_mass: float) -> np.ndarray:
        return part * (cost / np.maximum(_mass(part), least_mass))[:, None, None]

    costs = (
        spread(subjects, SUBJECT_COST, 15)
        + spread(_ABOVE @ subjects @ _AROUND, ROOM_COST, 100)
        + spread(gaze, GAZE_COST, 5)
        # Over the mass nearby, so that a small head counts beside a large one.
        + HEAD_COST * (heads + faces) / (_NEARBY @ (heads + faces) @ _NEARBY + FAINTEST_HEAD)
        + (CROWD_COST * (1 - is_calm) * np.minimum(people, 2) / 2)[:, None, None] / MAP_SIDE**2
    )
    if focus is not None:
        costs = costs + spread(focus, FOCUS_COST, 1e-6)
    profiles = np.zeros((len(maps), 3 + 2 * (MAP_SIDE + 1)), np.float32)
    profiles[:, ASPECT] = aspects
    profiles[:, ZOOM_REWARD] = has_subject * np.where(people > 1, GROUP_ZOOM, 1) - SCENE_COST * (1 - has_subject)
    profiles[:, ZOOM_LIMIT] = np.clip(least_zooms, LEAST_ZOOM, 1)
    profiles[:, 4 : 4 + MAP_SIDE] = costs.sum(1).cumsum(1)
    profiles[:, 5 + MAP_SIDE :] = costs.sum(2).cumsum(1)
    return Importance(costs.astype(np.float32), profiles, subjects, faces, people)


def focus_map(boxes: np.ndarray) -> np.ndarray:
    """Marks each cell that a box touches."""
    low, high = np.floor(boxes[:, :2, None] * MAP_SIDE), np.ceil(boxes[:, 2:, None] * MAP_SIDE)
    inside = (low <= _CELLS) & (high > _CELLS)
    return (inside[:, 1, :, None] & inside[:, 0, None, :]).any(0).astype(np.float32)


def best_crops(profiles: np.ndarray, aspects: np.ndarray, hidden: np.ndarray | float = 0.0) -> np.ndarray:
    """[..., 5]: the box and the cost of the best crop, for cards of which `hidden` [..., 4] shares are covered."""
    frames = np.empty((*aspects.shape, 5))
    frames[..., 0], frames[..., 1:] = aspects, hidden
    return _native.fit_crops(profiles.reshape(aspects.size, -1), frames.reshape(-1, 5)).reshape(frames.shape)


def edge_costs(profiles: np.ndarray, crops: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    """[..., 4]: what it costs to lose a strip at each side of the crops, `depth` of their size deep."""
    cells = np.stack([crops, crops - OUTWARD * depth * for_sides(sizes(crops))]) * MAP_SIDE
    whole = np.clip(cells.astype(int), 0, MAP_SIDE - 1)
    rows = np.arange(0, profiles.size, profiles.shape[-1]).reshape(*profiles.shape[:-1], 1)
    index = rows + whole + [3, 4 + MAP_SIDE, 3, 4 + MAP_SIDE]
    before, after = profiles.take(index), profiles.take(index + 1)
    sums = before + (after - before) * (cells - whole)
    return np.abs(sums[0] - sums[1])


def _mass(maps: np.ndarray) -> np.ndarray:
    return maps.sum((1, 2))


def _peak(maps: np.ndarray) -> np.ndarray:
    return maps.max((1, 2))


def _count_peaks(maps: np.ndarray) -> np.ndarray:
    """Blobs, by Euler's formula: cells less edges plus squares. Each hole takes one away, hence the floor."""
    on = maps > 0.35
    across, down = on[:, :, 1:] & on[:, :, :-1], on[:, 1:] & on[:, :-1]
    blobs = _mass(on) - _mass(across) - _mass(down) + _mass(across[:, 1:] & across[:, :-1])
    return np.maximum(blobs, _peak(on))
