"""The public `Layout`: the stored record, with its file and its edits."""

import functools
import os
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from collage_engine.analyse.names import index_of
from collage_engine.arrange.edits.crops import recropped_cards
from collage_engine.arrange.edits.resize import resized
from collage_engine.arrange.reopen import reopen, with_seams
from collage_engine.arrange.settings import RECROPPED
from collage_engine.arrange.stored import describe
from collage_engine.errors import LayoutError, OptionError
from collage_engine.layout import geometry
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import Card, LayoutRecord, rounded
from collage_engine.options.values import checked_boxes, checked_number, checked_photo_name
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.files import PathLike, write_atomically
from collage_engine.runtime.manifest import Models
from collage_engine.runtime.numerics import default_errstate

PhotoName = int | PathLike  # an index or a file name; of a video's frame, its position

LEAST_FACTOR = 0.1
MOST_FACTOR = 100
INDICES_LISTED = 20  # in an error


class Describer(Protocol):
    """What an edit needs of an `Engine`."""

    def describe(self, image: Any, index: int, layout: LayoutRecord) -> StoredPhoto: ...


class Layout(LayoutRecord, frozen=True):
    """Each edit returns a new layout. Photos keep their indices, so it renders from the same list of images."""

    @classmethod
    def of(cls, record: LayoutRecord) -> "Layout":
        return cls(**{name: getattr(record, name) for name in record.__struct_fields__})

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json().encode(errors="backslashreplace"))

    @classmethod
    def load(cls, path: PathLike) -> "Layout":
        try:
            content = Path(path).read_bytes()
        except (OSError, TypeError, ValueError) as error:
            raise LayoutError(f"cannot read the layout {path}: {getattr(error, 'strerror', error)}") from error
        return cls.from_json(content, f"the layout {path}")

    @default_errstate()
    def swap(self, first: PhotoName, second: PhotoName) -> "Layout":
        """Two photos get each other's place, and a crop to suit it."""
        one, other = self._position_of(first), self._position_of(second)
        if one == other:
            return self
        return self._with_cards(
            {
                one: Card(self.cards[one].photo, self.cards[other].place, self.cards[one].crop),
                other: Card(self.cards[other].photo, self.cards[one].place, self.cards[other].crop),
            }
        )

    @default_errstate()
    def replace(self, index: PhotoName, image: Any, engine: Describer | None = None) -> "Layout":
        """`image` takes the place of that photo, and has no caption. Render it with `image` at that index."""
        if self.inputs is None:
            raise LayoutError("a frame of a video cannot be replaced")
        position = self._position_of(index)
        old = self.cards[position]
        index = old.photo.index
        photo = engine.describe(image, index, self) if engine else describe(image, index, self, _shipped_networks())
        return self._forgetting(index)._with_cards({position: Card(photo, old.place, (0, 0, 1, 1))})

    @default_errstate()
    def recrop(self, photo: PhotoName, box: ArrayLike) -> "Layout":
        """Shows this box of a photo: left, top, right and bottom, in shares. Later edits keep showing it.

        The crop grows to the card's shape, and until nothing covers the box.
        """
        position = self._position_of(photo)
        boxes = checked_boxes("box", box)
        if len(boxes) != 1:
            raise OptionError(f"recrop takes one box, not {len(boxes)}")
        old = self.cards[position]
        if (geometry.sizes(boxes[0]) * old.photo.size < 1).any():
            raise OptionError(f"the box is smaller than a pixel of {old.photo.name}")
        crop = rounded(boxes[0])
        marked = replace(self, settings=self.settings | {RECROPPED.format(old.photo.index): 1.0})
        return marked._with_cards({position: Card(replace(old.photo, focus=(crop,), product=None), old.place, crop)})

    @default_errstate()
    def enlarge(self, photo: PhotoName, factor: float) -> "Layout":
        """Multiplies the visible area of a photo, and its neighbours make room. A factor below 1 shrinks it."""
        position = self._position_of(photo)
        factor = checked_number("factor", factor, Real, LEAST_FACTOR, MOST_FACTOR)
        return self if factor == 1 else self._resized(position, factor)

    @default_errstate()
    def remove(self, photo: PhotoName) -> "Layout":
        """Takes a photo out, and its neighbours close the gap. Render it from the full list of images."""
        position = self._position_of(photo)
        if len(self.cards) == 1:
            raise OptionError("the layout's only photo cannot be removed")
        return self._resized(position, 0)._forgetting(self.cards[position].photo.index)

    def _position_of(self, photo: PhotoName) -> int:
        """Among the cards."""
        index = checked_photo_name("a photo", photo)
        if isinstance(index, str):
            if self.inputs is None:
                raise OptionError("a video's frames go by their position, from 0, and not by name")
            # A layout stores no folders.
            index = index_of(os.path.basename(index), {card.photo.index: card.photo.name for card in self.cards})
        indices = [card.photo.index for card in self.cards]
        if index not in indices:
            listed = ", ".join(map(str, indices[:INDICES_LISTED])) + (", ..." if indices[INDICES_LISTED:] else "")
            raise OptionError(f"the layout has no photo {index}: it has {listed}")
        return indices.index(index)

    def _with_cards(self, changed: dict[int, Card]) -> "Layout":
        """These cards, by their position, are cropped for their places."""
        layout = replace(self, cards=tuple(changed.get(k, card) for k, card in enumerate(self.cards)))
        if not self.cropped:
            return layout
        is_changed = np.isin(np.arange(len(self.cards)), list(changed))
        return replace(layout, cards=recropped_cards(reopen(layout), is_changed))

    def _resized(self, position: int, factor: float) -> "Layout":
        layout = self.of(with_seams(self))
        return replace(layout, cards=resized(reopen(layout), position, factor))

    def _forgetting(self, index: int) -> "Layout":
        """Without the caption and the chosen crop of a photo that has gone."""
        captions = {own: text for own, text in self.captions.items() if own != index}
        settings = {name: value for name, value in self.settings.items() if name != RECROPPED.format(index)}
        return replace(self, captions=captions, settings=settings, font=self.font if captions or self.heading else None)


@functools.cache
def _shipped_networks() -> Backend:
    return OnnxCpu(Models())
