"""The public `Layout`: the stored record, with its file and its edits."""

import functools
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from collage_engine.arrange.reopen import best_crop
from collage_engine.arrange.stored import describe
from collage_engine.errors import LayoutError, OptionError
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import Card, LayoutRecord, Place, rounded
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.files import PathLike, write_atomically
from collage_engine.runtime.manifest import Models


class Describer(Protocol):
    """What an edit needs of an `Engine`."""

    def describe(self, image: Any, index: int, layout: LayoutRecord) -> StoredPhoto: ...


class Layout(LayoutRecord, frozen=True):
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

    def swap(self, first: int, second: int) -> "Layout":
        """A layout in which two photos, named by their index, have each other's place and a crop to suit it."""
        a, b = self._card_of(first), self._card_of(second)
        return self._with(self._cropped(a.photo, b.place), self._cropped(b.photo, a.place))

    def replace(self, index: int, image: Any, engine: Describer | None = None) -> "Layout":
        """A layout with `image` in the place of that photo. Render it with `image` at that index."""
        if self.inputs is None:
            raise LayoutError("a frame of a video cannot be replaced")
        place = self._card_of(index).place
        photo = engine.describe(image, index, self) if engine else describe(image, index, self, _shipped_networks())
        return self._with(self._cropped(photo, place))

    def _card_of(self, index: int) -> Card:
        for entry in self.cards:
            if entry.photo.index == index:
                return entry
        raise OptionError(f"the layout has no photo {index!r}: it has {[entry.photo.index for entry in self.cards]}")

    def _cropped(self, photo: StoredPhoto, place: Place) -> Card:
        if not self.cropped:
            return Card(photo, place, (0, 0, 1, 1))
        return Card(photo, place, rounded(best_crop(photo, place)))

    def _with(self, *changed: Card) -> "Layout":
        by_index = {entry.photo.index: entry for entry in changed}
        return replace(self, cards=tuple(by_index.get(entry.photo.index, entry) for entry in self.cards))


@functools.cache
def _shipped_networks() -> Backend:
    return OnnxCpu(Models())
