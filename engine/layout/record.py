"""A collage as plain data, free of any resolution, and its JSON file."""

import json
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from collage_engine.errors import LayoutError
from collage_engine.layout import geometry as card
from collage_engine.layout.migrations import FORMAT_VERSION, migrate
from collage_engine.layout.page import MAX_RATIO, MAX_SIDE
from collage_engine.layout.photo import StoredPhoto

FORMAT = "collage-engine layout"
MAX_PHOTOS = 500
WHITE = (255, 255, 255)

Share = Annotated[float, Meta(ge=0, le=1)]
Hidden = Annotated[float, Meta(ge=0, le=0.5)]
Position = Annotated[float, Meta(ge=-4, le=4)]
Length = Annotated[float, Meta(gt=1e-8, le=4)]
Width = Annotated[float, Meta(ge=0, le=4)]
CropEdge = Annotated[float, Meta(ge=-1e6, le=1e6)]  # a share of the photo; a crop may reach outside it
Level = Annotated[int, Meta(ge=0, le=255)]
Box = tuple[Position, Position, Position, Position]


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """A card on the canvas, whose long side is 1."""

    centre: tuple[Position, Position]
    size: tuple[Length, Length]
    angle: Annotated[float, Meta(ge=-45, le=45)]  # degrees, clockwise
    layer: Annotated[int, Meta(ge=-(10**6), le=10**6)]
    feather: tuple[Share, Share, Share, Share] = (0, 0, 0, 0)
    hidden: tuple[Hidden, Hidden, Hidden, Hidden] = (0, 0, 0, 0)


class Card(Struct, frozen=True, forbid_unknown_fields=True):
    photo: StoredPhoto
    place: Place
    crop: tuple[CropEdge, CropEdge, CropEdge, CropEdge]
    subject_visible: Share | None = None
    faces_visible: Share | None = None


class LayoutRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ratio: Annotated[float, Meta(ge=1 / MAX_RATIO, le=MAX_RATIO)]
    size: Annotated[int, Meta(ge=1, le=MAX_SIDE)]
    millimetres: Annotated[float, Meta(gt=0, le=1e9)] | None
    style: str
    cropped: bool
    gap: Share  # this and the next two are shares of the output's long side
    corner: Share
    shadow: Share
    background: tuple[Level, Level, Level] | None
    view: Box
    clip: Box | None = None  # no card or shadow is drawn outside it
    frame: Width | None = None  # around every card, outside its size
    caption_band: Width = 0  # by which the bottom frame is deeper
    seam: Width = 0  # above 0 the cards are blended, and this is the widest seam
    on_backdrop: bool = False
    score: float
    terms: dict[str, float] = {}  # the parts of the score
    settings: dict[str, float] = {}  # what edits need to know of the request
    inputs: Annotated[int, Meta(ge=1)] | None  # how many images were given; None for a video
    cards: Annotated[tuple[Card, ...], Meta(min_length=1, max_length=MAX_PHOTOS)]

    def to_json(self) -> str:
        def line(name: str, value: Any, indent: int) -> str:
            return f'{" " * indent}"{name}": {json.dumps(value, ensure_ascii=False)}'

        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **msgspec.to_builtins(self)}
        cards = [",\n".join(line(name, value, 6) for name, value in entry.items()) for entry in content.pop("cards")]
        head = "".join(line(name, value, 2) + ",\n" for name, value in content.items())
        return "{\n" + head + '  "cards": [\n    {\n' + "\n    },\n    {\n".join(cards) + "\n    }\n  ]\n}\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "the layout") -> Self:
        try:
            content = json.loads(text)
            if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
                raise ValueError(f'it does not say "format": "{FORMAT}"')
            version = msgspec.convert(content.pop("format_version", None), int, strict=False)
            if version > FORMAT_VERSION:
                raise LayoutError(f"{name} has the newer format {version}: upgrade collage-engine to read it")
            layout = msgspec.convert(migrate(content, version), cls, strict=False)  # other tools write 1600 as 1600.0
            layout._check_geometry()
        except (ValueError, RecursionError) as error:
            raise LayoutError(f"{name} is damaged: {error}") from error
        return layout

    def card_array(self) -> np.ndarray:
        """[N, 14], as the kernels take them."""
        places = [(entry.place, entry.crop) for entry in self.cards]
        cards = np.array([(*p.centre, *p.size, p.angle, p.layer, *crop, *p.feather) for p, crop in places], float)
        cards[:, card.ANGLE] = np.radians(cards[:, card.ANGLE])
        if not self.cropped:
            aspects = np.array([entry.photo.aspect for entry in self.cards])
            cards[:, card.SIZE] = card.contained(cards[:, card.SIZE], aspects)
        return cards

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
