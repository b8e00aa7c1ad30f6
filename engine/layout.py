"""A collage as plain data, free of any resolution, and its JSON file."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from collage_engine import cards as card
from collage_engine.errors import LayoutError, OptionError
from collage_engine.files import PathLike, write_atomically
from collage_engine.load.sources import Source
from collage_engine.options import MAX_PHOTOS, Style
from collage_engine.page import MAX_RATIO, MAX_SIDE
from collage_engine.see.importance import ZOOM_LIMIT, best_crops
from collage_engine.see.photo import Seen

if TYPE_CHECKING:
    from collage_engine.engine import Engine

FORMAT = "collage-engine layout"
FORMAT_VERSION = 1

Share = Annotated[float, Meta(ge=0, le=1)]
Hidden = Annotated[float, Meta(ge=0, le=0.5)]
Position = Annotated[float, Meta(ge=-4, le=4)]
Length = Annotated[float, Meta(gt=1e-8, le=4)]
Pixels = Annotated[int, Meta(ge=0, le=2**28)]
Side = Annotated[int, Meta(ge=1, le=2**28)]
Level = Annotated[int, Meta(ge=0, le=255)]


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """A card on the canvas, whose long side is 1."""

    centre: tuple[Position, Position]
    size: tuple[Length, Length]
    angle: Annotated[float, Meta(ge=-45, le=45)]  # degrees, clockwise
    layer: Annotated[int, Meta(ge=-(10**6), le=10**6)]
    feather: tuple[Share, Share, Share, Share]
    hidden: tuple[Hidden, Hidden, Hidden, Hidden]


class Photo(Struct, frozen=True, forbid_unknown_fields=True):
    """Enough to recognise a photo, and to crop it for another place without a network."""

    index: Annotated[int, Meta(ge=0)]
    name: str
    size: tuple[Side, Side]
    signature: Annotated[str, Meta(pattern="^[0-9a-f]{96}$")]
    importance: Annotated[tuple[Annotated[float, Meta(ge=-1e6, le=1e6)], ...], Meta(min_length=52, max_length=52)]
    time: Annotated[float, Meta(ge=0, le=1e7)] | None = None
    trim: tuple[Pixels, Pixels, Pixels, Pixels] | None = None

    @classmethod
    def of(cls, index: int, source: Source, seen: Seen, profile: np.ndarray) -> "Photo":
        name, signature = os.path.basename(source.name), seen.signature.tobytes().hex()
        return cls(index, name, seen.size, signature, rounded(profile[1:], 3), source.time, source.trim)

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]


class Card(Struct, frozen=True, forbid_unknown_fields=True):
    photo: Photo
    place: Place
    crop: tuple[Share, Share, Share, Share]
    subject_visible: Share | None = None
    faces_visible: Share | None = None


class Layout(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ratio: Annotated[float, Meta(ge=1 / MAX_RATIO, le=MAX_RATIO)]
    size: Annotated[int, Meta(ge=1, le=MAX_SIDE)]
    millimetres: Annotated[float, Meta(gt=0, le=1e9)] | None
    style: Style
    cropped: bool
    gap: Share  # this and the next two are shares of the output's long side
    corner: Share
    shadow: Share
    background: tuple[Level, Level, Level] | None
    view: tuple[Position, Position, Position, Position]
    score: float
    inputs: Annotated[int, Meta(ge=1)] | None  # how many images were given; None for a video
    cards: Annotated[tuple[Card, ...], Meta(min_length=1, max_length=MAX_PHOTOS)]

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json().encode(errors="backslashreplace"))

    def to_json(self) -> str:
        def line(name: str, value: Any, indent: int) -> str:
            return f'{" " * indent}"{name}": {json.dumps(value, ensure_ascii=False)}'

        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **msgspec.to_builtins(self)}
        cards = [",\n".join(line(name, value, 6) for name, value in entry.items()) for entry in content.pop("cards")]
        head = "".join(line(name, value, 2) + ",\n" for name, value in content.items())
        return "{\n" + head + '  "cards": [\n    {\n' + "\n    },\n    {\n".join(cards) + "\n    }\n  ]\n}\n"

    @classmethod
    def load(cls, path: PathLike) -> "Layout":
        try:
            content = Path(path).read_bytes()
        except (OSError, TypeError, ValueError) as error:
            raise LayoutError(f"cannot read the layout {path}: {getattr(error, 'strerror', error)}") from error
        return cls.from_json(content, f"the layout {path}")

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "the layout") -> "Layout":
        try:
            content = json.loads(text)
            if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
                raise ValueError(f'it does not say "format": "{FORMAT}"')
            version = msgspec.convert(content.pop("format_version", None), int, strict=False)
            if version > FORMAT_VERSION:
                raise LayoutError(f"{name} has the newer format {version}: upgrade collage-engine to read it")
            layout = msgspec.convert(content, cls, strict=False)  # other tools write 1600 as 1600.0
            layout._check_geometry()
        except (ValueError, RecursionError) as error:
            raise LayoutError(f"{name} is damaged: {error}") from error
        return layout

    def swap(self, first: int, second: int) -> "Layout":
        """A layout in which two photos, named by their index, have each other's place and a crop to suit it."""
        a, b = self._card_of(first), self._card_of(second)
        return self._with(self._cropped(a.photo, b.place), self._cropped(b.photo, a.place))

    def replace(self, index: int, image: Any, engine: "Engine | None" = None) -> "Layout":
        """A layout with `image` in the place of that photo. Render it with `image` at that index."""
        from collage_engine.engine import default_engine

        if self.inputs is None:
            raise LayoutError("a frame of a video cannot be replaced")
        place = self._card_of(index).place
        return self._with(self._cropped((engine or default_engine()).describe(image, index, self), place))

    def card_array(self) -> np.ndarray:
        """[N, 14], as the kernels take them."""
        places = [(entry.place, entry.crop) for entry in self.cards]
        cards = np.array([(*p.centre, *p.size, p.angle, p.layer, *crop, *p.feather) for p, crop in places], float)
        cards[:, card.ANGLE] = np.radians(cards[:, card.ANGLE])
        if not self.cropped:
            aspects = np.array([entry.photo.aspect for entry in self.cards])
            cards[:, card.SIZE] = card.contained(cards[:, card.SIZE], aspects)
        return cards

    def _card_of(self, index: int) -> Card:
        for entry in self.cards:
            if entry.photo.index == index:
                return entry
        raise OptionError(f"the layout has no photo {index!r}: it has {[entry.photo.index for entry in self.cards]}")

    def _cropped(self, photo: Photo, place: Place) -> Card:
        if not self.cropped:
            return Card(photo, place, (0, 0, 1, 1))
        profile = np.array([photo.aspect, *photo.importance])
        profile[ZOOM_LIMIT] = np.clip(profile[ZOOM_LIMIT], 0.1, 1)
        crop = best_crops(profile, np.array([place.size[0] / place.size[1]]), np.array(place.hidden))
        return Card(photo, place, rounded(crop[0, :4]))

    def _with(self, *changed: Card) -> "Layout":
        by_index = {entry.photo.index: entry for entry in changed}
        return replace(self, cards=tuple(by_index.get(entry.photo.index, entry) for entry in self.cards))

    def _check_geometry(self) -> None:
        if not (card.sizes(np.array(self.view)) > 1e-8).all():
            raise ValueError("its view is empty")
        for entry, row in zip(self.cards, self.card_array(), strict=True):
            name, crop = f"photo {entry.photo.index}", card.sizes(row[card.CROP])
            if (entry.photo.time is None) == (self.inputs is None) or entry.photo.index >= (self.inputs or np.inf):
                raise ValueError(f"{name} is not among its inputs")
            if not (crop > 1e-9).all():
                raise ValueError(f"the crop of {name} is empty")
            scale_x, scale_y = row[card.SIZE] / (crop * entry.photo.size)
            if abs(scale_x / scale_y - 1) > 0.01:
                raise ValueError(f"the crop of {name} has another shape than its place, and would be stretched")


def rounded(values: np.ndarray, digits: int = 11) -> Any:
    return tuple((values.astype(float).round(digits) + 0.0).tolist())
