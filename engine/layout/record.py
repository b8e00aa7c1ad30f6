"""A collage as plain data, free of any resolution, and its JSON file."""

import json
from typing import Annotated, Any, Literal, Self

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
LONGEST_TEXT = 500  # characters in a title, a subtitle or a caption
MOST_STRETCH = 0.01
WHITE = (255, 255, 255)
FIRM_AREAS = "firm_areas"  # among a layout's settings if the photos' sizes were asked for

Share = Annotated[float, Meta(ge=0, le=1)]
Hidden = Annotated[float, Meta(ge=0, le=0.5)]
Position = Annotated[float, Meta(ge=-4, le=4)]
Length = Annotated[float, Meta(gt=1e-8, le=4)]
Width = Annotated[float, Meta(ge=0, le=4)]
CropEdge = Annotated[float, Meta(ge=-1e6, le=1e6)]  # a share of the photo; a crop may reach outside it
Level = Annotated[int, Meta(ge=0, le=255)]
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
Colour = tuple[Level, Level, Level]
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


class Heading(Struct, frozen=True, forbid_unknown_fields=True):
    """The title and the subtitle, and the box of the canvas that is theirs."""

    title: Text
    subtitle: Text
    box: Box


class LayoutRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/layouts.md describes each field. Lengths are in canvas units, unless they are a `Share`."""

    # The page. Shares are of the output's long side.
    ratio: Annotated[float, Meta(ge=1 / MAX_RATIO, le=MAX_RATIO)]
    size: Annotated[int, Meta(ge=1, le=MAX_SIDE)]
    millimetres: Annotated[float, Meta(gt=0, le=1e9)] | None
    bleed: Annotated[float, Meta(ge=0, le=1e3)] = 0  # as in `Page`: a share of the trimmed long side
    margin: Share = 0
    view: Box
    arranged_view: Box | None = None  # the view before a margin or a title widened it
    clip: Box | None = None  # no card or shadow is drawn outside it

    # The cards' look.
    style: str
    cropped: bool
    gap: Share
    corner: Share
    shadow: Share
    frame: Width = 0  # around every card, outside its size
    frame_colour: Colour | None = None
    caption_band: Width = 0  # by which the bottom frame is deeper
    seam: Width = 0  # above 0 the cards are blended, and this is the widest seam
    cut_outs: bool = False  # photos keep their transparency

    # What lies behind the cards.
    on_backdrop: bool = False
    background: Colour | None  # None is transparent
    backdrop: Literal["blur"] | None = None
    backdrop_image: bytes | None = None  # a JPEG

    # Words.
    heading: Heading | None = None
    captions: dict[int, Text] = {}  # by the photo's index
    font: str | None = None  # the name of the user's font file

    score: float
    terms: dict[str, float] = {}  # the parts of the score
    settings: dict[str, float] = {}  # what edits need to know of the request
    inputs: Annotated[int, Meta(ge=1)] | None  # how many images were given; None for a video
    cards: Annotated[tuple[Card, ...], Meta(min_length=1, max_length=MAX_PHOTOS)]

    @property
    def photo_view(self) -> np.ndarray:
        """The box of the canvas in which the cards were arranged."""
        return np.array(self.arranged_view or self.view)

    @property
    def long_side(self) -> float:
        """Of the output, in canvas units."""
        left, top, right, bottom = self.view
        return max(right - left, bottom - top)

    @property
    def bleed_width(self) -> float:
        return self.long_side * self.bleed / (1 + 2 * self.bleed)

    @property
    def trimmed_view(self) -> np.ndarray:
        return card.grown(np.array(self.view), -self.bleed_width)

    @property
    def shown_frame_colour(self) -> Colour:
        """Unless given: white on a backdrop, and otherwise the background's."""
        return self.frame_colour or (WHITE if self.on_backdrop else self.background or WHITE)

    def to_json(self) -> str:
        def line(name: str, value: Any, indent: int) -> str:
            return f'{" " * indent}"{name}": {json.dumps(value, ensure_ascii=False)}'

        fields = msgspec.to_builtins(self, enc_hook=np.generic.item)  # the stages compute with NumPy's numbers
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **fields}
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
        """[N] of `geometry.CARD`."""
        places = [(entry.place, entry.crop) for entry in self.cards]
        cards = np.array([(p.centre, p.size, p.angle, p.layer, crop, p.feather) for p, crop in places], card.CARD)
        cards["angle"] = np.radians(cards["angle"])
        if not self.cropped:
            shown = card.sizes(cards["crop"]) * [entry.photo.size for entry in self.cards]
            cards["size"] = card.contained(cards["size"], shown[:, 0] / shown[:, 1])
        return cards

    def _check_geometry(self) -> None:
        boxes = {"view": self.view, "arranged_view": self.arranged_view, "clip": self.clip}
        for name, box in (boxes | {"heading's box": self.heading and self.heading.box}).items():
            if box and not (card.sizes(np.array(box)) > 1e-8).all():
                raise ValueError(f"its {name} is empty")
        for entry in self.cards:
            entry.photo.check()
            name = f"photo {entry.photo.index}"
            if (entry.photo.time is None) == (self.inputs is None) or entry.photo.index >= (self.inputs or np.inf):
                raise ValueError(f"{name} is not among its inputs")
            if self.seam and entry.place.angle:
                raise ValueError(f"{name} is tilted, and blended cards must be upright")
            crop = np.array(entry.crop)
            if not (card.sizes(crop.clip(0, 1)) > 1e-9).all():
                raise ValueError(f"the crop of {name} is empty")
            scale_x, scale_y = entry.place.size / (card.sizes(crop) * entry.photo.size)
            if self.cropped and abs(scale_x / scale_y - 1) > MOST_STRETCH:
                raise ValueError(f"the crop of {name} has another shape than its place, and would be stretched")


def rounded(values: np.ndarray, digits: int = 11) -> Any:
    return tuple((values.astype(float).round(digits) + 0.0).tolist())
