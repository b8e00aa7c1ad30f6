"""What a layout stores of one photo."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Pixels = Annotated[int, Meta(ge=0, le=2**28)]
Side = Annotated[int, Meta(ge=1, le=2**28)]


class StoredPhoto(Struct, frozen=True, forbid_unknown_fields=True):
    """Enough to recognise a photo, and to crop it for another place without a network."""

    index: Annotated[int, Meta(ge=0)]
    name: str
    size: tuple[Side, Side]
    signature: Annotated[str, Meta(pattern="^[0-9a-f]{96}$")]
    importance: Annotated[tuple[Annotated[float, Meta(ge=-1e6, le=1e6)], ...], Meta(min_length=52, max_length=52)]
    time: Annotated[float, Meta(ge=0, le=1e7)] | None = None
    trim: tuple[Pixels, Pixels, Pixels, Pixels] | None = None

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]


def photo_from_version_1(photo: dict[str, Any]) -> dict[str, Any]:
    return photo
