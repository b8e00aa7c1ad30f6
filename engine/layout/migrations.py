"""Brings the content of a layout file from any earlier format to the present one."""

from collections.abc import Callable
from typing import Any

from collage_engine.layout.photo import photo_from_version_1

Content = dict[str, Any]


def _from_version_1(content: Content) -> Content:
    cards = [card | {"photo": photo_from_version_1(card["photo"])} for card in content["cards"]]
    # Version 1 had no field for the frames: in a cropped overlay, `gap` was their width.
    left, top, right, bottom = content["view"]
    is_framed = content["style"] == "overlay" and content["cropped"]
    frame = content["gap"] * max(right - left, bottom - top) if is_framed else 0
    return content | {"cards": cards, "frame": frame}


# Each step takes the version of its key to the next one.
_STEPS: dict[int, Callable[[Content], Content]] = {1: _from_version_1}
FORMAT_VERSION = max(_STEPS) + 1


def migrate(content: Content, version: int) -> Content:
    """Raises ValueError if the content is not what that version wrote."""
    if version < min(_STEPS):
        raise ValueError(f"there never was a format {version}")
    for step in range(version, FORMAT_VERSION):
        try:
            content = _STEPS[step](content)
        except KeyError as error:
            raise ValueError(f"it lacks the field {error}") from error
        except (TypeError, IndexError) as error:
            raise ValueError(f"a field has the wrong type ({error})") from error
    return content
