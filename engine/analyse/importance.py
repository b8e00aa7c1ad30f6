"""From the subject network's maps and densities to what it costs to lose each part of a photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.analyse.analysis import Analysis
from collage_engine.runtime.shapes import DENSITIES, MAP_SIDE, MAPS

# The cost of losing all of each, in the objective's units.
SUBJECT_COST = 1550.0
FACE_COST = 1500.0  # of each face
HEAD_COST = 220.0  # of each head, with its hair and some room
PERSON_COST = 1000.0  # of each person's head and shoulders
TEXT_COST = 250.0  # of each line of text
ROOM_COST = 10.0  # of the space around the subject and the heads
TRACE_COST = 200.0  # of all traces of a subject: where the network misses a tail or a second bird, it still leaves one
FRAME_COST = 1.0  # of the whole photo, so that nothing is hidden for no reason
# A larger crowd shares the cost of this many, or its photo would outweigh all the others and could never tilt.
MOST_COUNTED = 8.0  # faces, heads or lines of text
MOST_PEOPLE = 1.0  # in a group, the faces and heads matter, and a shoulder much less

# Below these, a map says nothing.
NOISE = {"subject": 0.016, "face": 0.02, "head": 0.008, "gaze": 0.016, "person": 0.008, "text": 0.05}

# A small or faint region is priced as if it had this mass, in map cells, so that it costs less than a clear one.
LEAST_SUBJECT_MASS = 15.0
LEAST_FACE_MASS = 1.0
LEAST_TEXT_MASS = 4.0

FAINTEST_TRACE = 0.002
BLOB_LEVEL = 0.15  # the cells above this make up a face or a line of text
SURE_FACE = 0.6  # a face that reaches this is never cut
SURE_PERSON = 0.3  # an animal's face can pass for a human one, but the person map does not reach this there
# One or two photos have no other layout to turn to, and are cropped hard. So doubtful heads and clear text bind too.
FEW_PHOTOS = 2
SURE_TEXT = 0.85
POSSIBLE_HEAD = 0.1
CROWD_FROM = 3  # faces
SMALL_FACE, CLOSE_UP = 12.0, 60.0  # map cells

# A photo has one clear subject if the subject map is certain, and little of the gaze strays from it.
DOUBTFUL, CERTAIN = 0.4, 0.65  # the subject map, averaged over its own mass
TINY_SUBJECT = 3.0  # map cells: a subject as small as this is doubted, however high its values
CALM, BUSY = 11.0, 33.0  # map cells of gaze off the subject
BUSY_SUBJECT_SHARE = 0.5  # of its cost: in a busy photo, the subject is one thing among many
PORTRAIT_OUTLINE = 0.19  # of the costs of head and shoulders: a close portrait bears a trim of its hair or its arms
# Every photo has a faint chance of a person somewhere. At full price, that would keep it from being cropped at all.
UNLIKELY_PERSON_SHARE = 0.15
LIKELY_PERSON = 0.5  # from this count on, people have their full price
GROUP_ZOOM = 0.1  # a group may have more faces than were found, so it gains less by zooming

_NOISE = np.array([NOISE[name] for name in MAPS], np.float32)[:, None, None, None]


def _blur(sigma: float) -> np.ndarray:
    """A matrix that blurs a map along one axis, with a peak of 1."""
    cells = np.arange(MAP_SIDE)
    return np.exp(-0.5 * ((cells[:, None] - cells) / sigma) ** 2).astype(np.float32)


_AROUND = _blur(2) / _blur(2).sum(0).max()


@dataclass(frozen=True)
class Region:
    """Something to keep visible, in each of N photos."""

    coverage: np.ndarray  # [N, MAP_SIDE, MAP_SIDE]: the share of each cell that it takes
    costs: np.ndarray  # the same shape: what it costs to lose each cell
    boxes: Sequence[np.ndarray] | None = None  # if it is binding: each photo's [K, 4] boxes, which are never cut


@dataclass(frozen=True)
class Importance:
    regions: dict[str, Region]
    zoom_rewards: np.ndarray  # [N]: from 0 for a scene to 1 for one clear subject
    people: np.ndarray  # [N]: how many faces were found

    @property
    def costs(self) -> np.ndarray:
        return np.array([region.costs for region in self.regions.values()], np.float32).sum(0)

    def binding_boxes(self, photo: int) -> np.ndarray:
        return np.concatenate([region.boxes[photo] for region in self.regions.values() if region.boxes is not None])


@dataclass(frozen=True)
class Kinds:
    """What kind of picture each of N photos is. All but the boxes go from 0 to 1."""

    face_boxes: list[np.ndarray]
    is_group: np.ndarray
    is_portrait: np.ndarray  # one face, from close by
    is_calm: np.ndarray  # nothing draws the eye from the subject
    has_subject: np.ndarray  # one clear subject

    @property
    def face_counts(self) -> np.ndarray:
        return np.array([len(boxes) for boxes in self.face_boxes])


def weigh(analyses: Sequence[Analysis], people_weight: float = 1.0, count: int | None = None) -> Importance:
    """`count` is the number of photos in the collage, where these are only some of them."""
    are_few = (count or len(analyses)) <= FEW_PHOTOS
    if are_few:  # something has to give, and a trimmed shoulder is better than a blur
        people_weight = 1.0

    maps = np.array([analysis.maps for analysis in analyses])
    cleared = np.maximum(maps.swapaxes(0, 1) - _NOISE, 0, order="C")
    named: dict[str, np.ndarray] = dict(zip(MAPS, cleared, strict=True))
    subjects, faces, heads, people, text = (named[name] for name in ("subject", "face", "head", "person", "text"))
    kinds = _kinds_of(named)

    densities = np.array([analysis.densities for analysis in analyses]).swapaxes(0, 1)
    density = dict(zip(DENSITIES, densities, strict=True))

    # The subject's density was learned on photos that have one. Its map says whether this photo does.
    presence = _between(0, 1, np.minimum(_mass(subjects) / LEAST_SUBJECT_MASS, 1))
    subject_share = presence * _between(BUSY_SUBJECT_SHARE, 1, kinds.is_calm)

    # Heads and shoulders count for less in a close portrait, and where there is probably nobody.
    outline_share = _between(1, PORTRAIT_OUTLINE, kinds.is_portrait)
    has_someone = np.minimum(_mass(density["person"]) / LIKELY_PERSON, 1)
    people_share = people_weight * outline_share * _between(UNLIKELY_PERSON_SHARE, 1, has_someone)

    # These three have no density, and spread their cost over a map instead.
    room = _AROUND @ np.maximum(subjects, heads) @ _AROUND
    above_faintest = np.maximum(maps[:, MAPS.index("subject")] - FAINTEST_TRACE, 0)
    traces = np.sqrt(above_faintest)  # the root lifts the faint parts
    whole = np.ones_like(subjects)

    text_boxes = [_sure_boxes(own, SURE_TEXT, LEAST_TEXT_MASS) for own in text] if are_few else None
    # In a close portrait there is nobody else to miss, and binding its hair would only call for a blur.
    head_boxes = list(map(_crowd_box, heads, kinds.face_counts * (kinds.is_portrait == 0))) if are_few else None
    regions = {
        "subject": Region(subjects, SUBJECT_COST * subject_share * density["subject"]),
        "face": Region(faces, FACE_COST * _at_most(MOST_COUNTED, density["face"]), kinds.face_boxes),
        "head": Region(heads, HEAD_COST * outline_share * _at_most(MOST_COUNTED, density["head"]), head_boxes),
        "person": Region(people, PERSON_COST * people_share * _at_most(MOST_PEOPLE, density["person"])),
        "text": Region(text, TEXT_COST * _at_most(MOST_COUNTED, density["text"]), text_boxes),
        "room": Region(room, ROOM_COST * _over_total(room, LEAST_SUBJECT_MASS)),
        "trace": Region(traces, TRACE_COST * presence * outline_share * _over_total(traces, LEAST_SUBJECT_MASS)),
        "frame": Region(whole, FRAME_COST * _over_total(whole, 1)),
    }
    zoom_rewards = kinds.has_subject * np.where(kinds.is_group, GROUP_ZOOM, 1)
    return Importance(regions, zoom_rewards, kinds.face_counts)


def _kinds_of(maps: dict[str, np.ndarray]) -> Kinds:
    subjects, faces = maps["subject"], maps["face"]
    has_people = maps["person"].max((1, 2)) >= SURE_PERSON
    face_boxes = [
        _sure_boxes(face_map * is_human, SURE_FACE, LEAST_FACE_MASS)
        for face_map, is_human in zip(faces, has_people, strict=True)
    ]
    face_counts = np.array([len(boxes) for boxes in face_boxes])
    is_portrait = np.interp(_mass(faces), (SMALL_FACE, CLOSE_UP), (0, 1)) * (face_counts == 1)
    certainty = _mass(subjects * subjects) / (_mass(subjects) + TINY_SUBJECT)
    is_calm = np.interp(_mass(maps["gaze"] * (1 - subjects)), (CALM, BUSY), (1, 0))
    has_subject = np.interp(certainty, (DOUBTFUL, CERTAIN), (0, 1)) * is_calm
    return Kinds(face_boxes, face_counts > 1, is_portrait, is_calm, has_subject)


def _between(at_zero: float, at_one: float, shares: np.ndarray) -> np.ndarray:
    """[N] -> [N, 1, 1], to scale each photo's map."""
    return (at_zero + shares * (at_one - at_zero))[:, None, None]


def _sure_boxes(one_map: np.ndarray, least_peak: float, least_mass: float) -> np.ndarray:
    blobs = _native.find_blobs(one_map, BLOB_LEVEL).tolist()
    sure = [box for box, peak, mass in blobs if peak >= least_peak and mass >= least_mass]
    return np.array(sure, np.float32).reshape(-1, 4)


def _crowd_box(heads: np.ndarray, sure_faces: int) -> np.ndarray:
    """[0 or 1, 4]: around all that may be a head, in a photo that has a face. In a crowd it spans the photo."""
    rows, columns = np.nonzero(heads > POSSIBLE_HEAD)
    if not sure_faces or not len(rows):
        return np.empty((0, 4))
    left, right = (0, MAP_SIDE) if sure_faces >= CROWD_FROM else (columns.min(), columns.max() + 1)
    return np.array([[left, rows.min(), right, rows.max() + 1]]) / MAP_SIDE


def _mass(maps: np.ndarray) -> np.ndarray:
    return maps.sum((1, 2))


def _at_most(count: float, densities: np.ndarray) -> np.ndarray:
    """Scales down each photo's density that sums to more than `count`."""
    return count * _over_total(densities, count)


def _over_total(maps: np.ndarray, least_mass: float) -> np.ndarray:
    return maps / np.maximum(_mass(maps), least_mass)[:, None, None]
