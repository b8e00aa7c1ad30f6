"""Options name photos by index or by file name. This step turns them all into indices, once the photos are known."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from collage_engine.errors import OptionError
from collage_engine.options import Options
from collage_engine.options.values import shown


def index_of(photo: int | str, names: Mapping[int, str]) -> int:
    """`names` has each photo's path. A name fits a path that it ends: "b.jpg" and "a/b.jpg" both fit "x/a/b.jpg"."""
    if isinstance(photo, int):
        if photo not in names:
            raise OptionError(f"photo {photo} does not exist: there are {len(names)}, from 0")
        return photo
    ending = os.sep + os.path.normpath(photo)
    whole = os.path.abspath(photo)
    paths = {index: os.path.abspath(name) for index, name in names.items()}
    fits = [index for index, path in paths.items() if path == whole or path.endswith(ending)]
    if not fits:
        raise OptionError(f"none of the photos is called {shown(photo)}")
    if len(fits) > 1:
        first, second = (f"{names[index]} (photo {index})" for index in fits[:2])
        raise OptionError(f"the name {shown(photo)} fits both {first} and {second}: give its folder too, or its index")
    return fits[0]


def resolve_names(options: Options, names: Mapping[int, str]) -> Options:
    """The options with `hero` an index, `focus` by index, and `weights` and `captions` one for each of `names`."""
    changes: dict[str, Any] = {}
    if options.hero is not None:
        changes["hero"] = _index_for("hero", options.hero, names)
    if options.focus:
        boxes: dict[int, list[Any]] = {}
        for photo, own in options.focus.items():
            boxes.setdefault(_index_for("focus", photo, names), []).append(own)
        changes["focus"] = {index: np.concatenate(own) for index, own in boxes.items()}
    if options.weights is not None:
        changes["weights"] = _one_for_each("weights", options.weights, 1.0, names)
    if options.captions is not None and not isinstance(options.captions, str):
        changes["captions"] = _one_for_each("captions", options.captions, "", names)
    return dataclasses.replace(options, **changes) if changes else options


def _index_for(option: str, photo: Any, names: Mapping[int, str]) -> int:
    try:
        return index_of(photo, names)
    except OptionError as error:
        raise OptionError(f"{option}: {error}") from None


def _one_for_each[Value](option: str, given: Any, default: Value, names: Mapping[int, str]) -> tuple[Value, ...]:
    if not isinstance(given, Mapping):
        if len(given) != len(names):
            others = ", or one of name, date and time" if option == "captions" else ""
            raise OptionError(f"there are {len(given)} {option} for {len(names)} photos: give one for each{others}")
        return tuple(given)
    by_index = {_index_for(option, photo, names): value for photo, value in given.items()}
    if len(by_index) < len(given):
        raise OptionError(f"{option} names one photo twice")
    return tuple(by_index.get(index, default) for index in range(len(names)))
