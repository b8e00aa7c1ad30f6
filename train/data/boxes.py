"""Files of labelled boxes, and the maps that they give.

A file maps each photo's name to its boxes: `[left, top, right, bottom]` in shares, and a score if a detector found it.
A photo with no entry has no boxes. One whose entry is `null` was not searched.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from collage_engine.errors import OptionError
from collage_engine.runtime.shapes import MAP_SIDE

LABEL_SIDE = 4 * MAP_SIDE  # finer than the maps, since views are cut from the labels

# The kinds of file, each with the score from which its detector is believed. A box below that is doubtful.
SURE_SCORES = {"faces": 0.7, "people": 0.85, "text": 0.87, "animals": 0.85, "animal_heads": 0.03}
NO_BOXES = np.zeros((0, 5))
NOT_SEARCHED = np.array([[0.0, 0, 1, 1, 0]])  # as good as a doubtful box over the whole photo

# Room around a face (left, top, right, bottom), in face widths and heights: hair, ears and headroom.
HEAD_ROOM = np.array([-0.3, -0.6, 0.3, 0.1])
HEAD_AND_SHOULDERS = 0.4  # of a person's box, from its top
# Heights, in shares of the photo's. What is smaller than "small" counts as absent; up to "large" it is doubtful.
SMALL_PERSON, LARGE_PERSON = 0.1, 0.2
SMALL_TEXT, LARGE_TEXT = 0.025, 0.035
SHORTEST_LINE = 1.5  # in heights of the line. The text detector mistakes many things for a single letter.


class Label(NamedTuple):
    """One map of one photo. The arrays are [LABEL_SIDE, LABEL_SIDE], from 0 to 1."""

    target: np.ndarray
    known: np.ndarray  # 0 where the labels cannot tell, so that no answer is punished there
    boxes: np.ndarray | None = None  # [K, 4]: those that the target was drawn from


def read_boxes(path: Path) -> dict[str, np.ndarray]:
    """Each photo's [boxes, 5]. A box with no score is certain."""

    def scored(boxes: list[list[float]] | None) -> np.ndarray:
        if boxes is None:
            return NOT_SEARCHED
        rows = np.array([box if len(box) == 5 else [*box, 1] for box in boxes], float).reshape(len(boxes), 5)
        for row in rows:
            # A box may reach past the photo's edge, but one in pixels reaches much further.
            if not ((row[:2] <= row[2:4]).all() and np.abs(row[:4]).max() < 2):
                raise ValueError(f"{row[:4].tolist()} is not such a box")
        return rows

    try:
        return {name: scored(boxes) for name, boxes in json.loads(path.read_text("utf-8-sig")).items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        expected = "must map file names to lists of [left, top, right, bottom] in shares"
        raise OptionError(f"{path} {expected}: {error}") from error


def is_sure(kind: str, boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 4] >= SURE_SCORES[kind]


def sure_faces(boxes: Mapping[str, np.ndarray]) -> np.ndarray:
    """A doubtful face is believed where a person's head should be. Most small, turned and dark faces come this way."""
    faces, people, animals = (boxes.get(kind, NO_BOXES) for kind in ("faces", "people", "animals"))
    on_a_person = _centres_inside(faces, upper_parts(people[is_sure("people", people)])).any(1)
    on_an_animal = _centres_inside(faces, animals[is_sure("animals", animals)]).any(1)
    return faces[on_a_person | (is_sure("faces", faces) & ~on_an_animal), :4]


def labels_of(boxes: Mapping[str, np.ndarray], aspect: float) -> dict[str, Label]:
    """The maps that one photo's kinds of boxes can teach."""
    labels = {}
    if "faces" in boxes:
        labels["face"] = _label(sure_faces(boxes), doubtful=boxes["faces"])
        labels["head"] = _head_label(boxes)
    if boxes.get("people", NOT_SEARCHED) is not NOT_SEARCHED:
        labels["person"] = _person_label(boxes["people"], sure_faces(boxes))
    if "text" in boxes:
        labels["text"] = _text_label(boxes["text"], aspect)
    return labels


def with_room(faces: np.ndarray) -> np.ndarray:
    return faces[:, :4] + HEAD_ROOM * np.tile(faces[:, 2:4] - faces[:, :2], 2)


def upper_parts(people: np.ndarray) -> np.ndarray:
    left, top, right, bottom = people[:, :4].T
    return np.column_stack([left, top, right, top + HEAD_AND_SHOULDERS * (bottom - top)])


def covered(*box_lists: np.ndarray) -> np.ndarray:
    """[LABEL_SIDE, LABEL_SIDE]: the share of each cell that lies in a box."""
    cells = np.arange(LABEL_SIDE)
    cover = np.zeros((LABEL_SIDE, LABEL_SIDE), np.float32)
    for boxes in box_lists:
        for box in LABEL_SIDE * boxes:
            across, down = np.clip(np.minimum(box[2:4, None], cells + 1) - np.maximum(box[:2, None], cells), 0, 1)
            np.maximum(cover, np.outer(down, across), out=cover)
    return cover


def _label(sure: np.ndarray, doubtful: np.ndarray) -> Label:
    target = covered(sure)
    return Label(target, np.where(target > 0, 1, 1 - covered(doubtful)), sure[:, :4])


def _head_label(boxes: Mapping[str, np.ndarray]) -> Label:
    faces = sure_faces(boxes)
    people, animals, animal_heads = (boxes.get(kind, NO_BOXES) for kind in ("people", "animals", "animal_heads"))
    heads = np.vstack([with_room(faces), animal_heads[is_sure("animal_heads", animal_heads), :4]])
    # A body whose head was not found has one all the same, somewhere.
    bodies = np.vstack([upper_parts(people), animals[:, :4]])
    headless = bodies[~_centres_inside(heads, bodies).any(0)]
    return _label(heads, np.vstack([headless, with_room(boxes["faces"])]))


def _person_label(people: np.ndarray, faces: np.ndarray) -> Label:
    heights = people[:, 3] - people[:, 1]
    sure = people[is_sure("people", people) & (heights >= LARGE_PERSON)]
    # A face whose body was not found has shoulders all the same, within about a head's size of it.
    alone = with_room(faces[~_centres_inside(faces, people).any(1)])
    shoulders = alone + np.array([-1, 0, 1, 1]) * np.tile(alone[:, 2:] - alone[:, :2], 2)
    return _label(upper_parts(sure), np.vstack([upper_parts(people[heights >= SMALL_PERSON]), shoulders]))


def _text_label(lines: np.ndarray, aspect: float) -> Label:
    sides = (lines[:, 2:4] - lines[:, :2]) * [aspect, 1]
    thickness = sides.min(1)
    is_line = (sides.max(1) >= SHORTEST_LINE * thickness) | (lines[:, 4] == 1)
    return _label(lines[is_sure("text", lines) & is_line & (thickness >= LARGE_TEXT)], lines[thickness >= SMALL_TEXT])


def _centres_inside(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[boxes, others]"""
    centres = (boxes[:, None, :2] + boxes[:, None, 2:4]) / 2
    return ((centres >= others[:, :2]) & (centres <= others[:, 2:4])).all(2)
