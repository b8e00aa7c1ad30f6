"""Checks of single values. Each returns the value in a plain form, or raises an OptionError that names it."""

import math
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageColor

from collage_engine.errors import OptionError
from collage_engine.errors import shown as shown
from collage_engine.layout.record import LONGEST_TEXT

Rgb = tuple[int, int, int]
BackgroundKind = Literal["default", "colour", "transparent", "blur", "image"]

LIGHTEST, HEAVIEST = 1e-6, 1e9  # a photo's weight
BOX_SLACK = 1e-6  # by which rounding may push a computed box outside its photo


def checked_number(name: str, value: Any, kind: type, low: float, high: float) -> Any:
    """The value as a plain int or float. `kind` is Integral or Real."""
    if kind is Integral and isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high:  # type: ignore[operator]
        convert: Any = int if kind is Integral else float
        return convert(value)
    number = "a whole number" if kind is Integral else "a number"
    if high < math.inf:
        number += f" from {low:g} to {high:g}"
    elif low > -math.inf:
        number += f" of at least {low:g}"
    raise OptionError(f"{name} must be {number}, not {shown(value)}")


def checked_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {shown(value)}")
    return value


def checked_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{name} must be true or false, not {shown(value)}")
    return bool(value)


def checked_text(name: str, value: Any) -> str | None:
    """None for no text, which a blank one is too."""
    if value is None:
        return None
    if not isinstance(value, str):
        raise OptionError(f"{name} must be text, not {shown(value)}")
    if len(value) > LONGEST_TEXT:
        raise OptionError(f"{name} is too long: it has {len(value):,} characters, and the limit is {LONGEST_TEXT}")
    return value if value.strip() else None


def checked_photo_name(name: str, value: Any) -> int | str:
    """An index, or a file name. JSON and the command line can only write an index as digits, so those are one."""
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        return int(text) if text.isdecimal() and len(text) < 10 else text
    try:
        return checked_number(name, value, Integral, 0, math.inf)
    except OptionError:
        raise OptionError(f"{name} must be a photo's index, from 0, or its file name, not {shown(value)}") from None


def checked_weights(weights: Any) -> tuple[float, ...] | dict[int | str, float]:
    def weight(value: Any) -> float:
        return checked_number("each weight", value, Real, LIGHTEST, HEAVIEST)

    if hasattr(weights, "items"):
        return {checked_photo_name("each key of weights", key): weight(value) for key, value in weights.items()}
    if not _is_ordered(weights):
        raise OptionError(f"weights must be a list of numbers, or map photos to numbers, not {shown(weights)}")
    return tuple(map(weight, weights))


def checked_captions(captions: Any, kinds: Collection[str]) -> str | tuple[str, ...] | dict[int | str, str]:
    """A photo without a caption has an empty one."""

    def caption(value: Any) -> str:
        return checked_text("each caption", value) or ""

    if isinstance(captions, str) and captions in kinds:
        return captions
    if hasattr(captions, "items"):
        return {checked_photo_name("each key of captions", key): caption(value) for key, value in captions.items()}
    if not _is_ordered(captions):
        raise OptionError(f"captions must be a list of texts or one of {', '.join(kinds)}, not {shown(captions)}")
    return tuple(map(caption, captions))


def checked_boxes(name: str, given: Any) -> np.ndarray:
    """One box or several as [N, 4] shares."""
    with suppress(TypeError, ValueError, OverflowError):
        boxes = np.array(given, float)
        if boxes.size == 0 or boxes.shape[-1:] == (4,):
            boxes = boxes.reshape(-1, 4)
            inside = boxes.clip(0, 1)
            if (abs(boxes - inside) <= BOX_SLACK).all() and (inside[:, :2] < inside[:, 2:]).all():
                return inside
    raise OptionError(f"{name} must be (left, top, right, bottom) in shares from 0 to 1, not {shown(given)}")


def checked_focus(focus: Any) -> dict[int | str, np.ndarray]:
    if not isinstance(focus, Mapping):
        raise OptionError(f"focus must map photos to boxes (left, top, right, bottom), not {shown(focus)}")
    checked: dict[int | str, np.ndarray] = {}
    for key, given in focus.items():
        photo = checked_photo_name("each key of focus", key)
        boxes = checked_boxes("focus", given)
        if len(boxes):
            checked[photo] = np.concatenate([checked[photo], boxes]) if photo in checked else boxes
    return checked


def as_colour(value: Any) -> Rgb | None:
    """A colour's name, '#rrggbb' or (r, g, b) as three levels; None if the value is no colour."""
    try:
        channels = ImageColor.getrgb(value.strip()) if isinstance(value, str) else value
        red, green, blue = (checked_number("a channel", channel, Integral, 0, 255) for channel in channels)
    except (TypeError, ValueError):
        return None
    return red, green, blue


def checked_colour(name: str, value: Any) -> Rgb:
    colour = as_colour(value)
    if colour is None:
        raise OptionError(f"{name} must be a colour's name, '#rrggbb' or (r, g, b), not {shown(value)}")
    return colour


def background_kind(background: Any) -> BackgroundKind:
    """A word or a colour's name wins over a file of the same name."""
    if background is None:
        return "default"
    word = background.strip().lower() if isinstance(background, str) else None
    if word == "transparent":
        return "transparent"
    if word == "blur":
        return "blur"
    if isinstance(background, os.PathLike | bytes | bytearray | memoryview | Image.Image):
        return "image"
    if len(getattr(background, "shape", ())) in (2, 3):
        return "image"
    if as_colour(background):
        return "colour"
    if isinstance(background, str) and os.path.isfile(background):
        return "image"
    raise OptionError(
        "background must be a colour's name, '#rrggbb', (r, g, b), 'transparent', 'blur' or an image that exists, "
        f"not {shown(background)}"
    )


def content_of(name: str, file: Any) -> bytes:
    """The bytes of an open file."""
    try:
        return bytes(memoryview(file.read()))
    except (OSError, TypeError, ValueError) as error:
        raise OptionError(
            f"cannot read the file given as {name}, which must be open in binary mode: {error}"
        ) from error


def _is_ordered(values: Any) -> bool:
    """Whether these are values in an order, as a set's and a string's are not."""
    return np.iterable(values) and not isinstance(values, str | bytes | set | frozenset)
