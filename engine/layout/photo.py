"""What a layout stores of one photo: enough to recognise it, and to crop it for another place without a network."""

import base64
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

MAP_SHAPE = (24, 24)
CROP_SCORES_SHAPE = (6, 5, 6, 5)
LARGEST_STORED = 60_000  # within the range of 16-bit floats

Pixels = Annotated[int, Meta(ge=0, le=2**28)]
Side = Annotated[int, Meta(ge=1, le=2**28)]
Share = Annotated[float, Meta(ge=0, le=1)]
Boxes = tuple[tuple[Share, Share, Share, Share], ...]


class StoredPhoto(Struct, frozen=True, forbid_unknown_fields=True):
    index: Annotated[int, Meta(ge=0)]
    name: str
    size: tuple[Side, Side]
    signature: Annotated[str, Meta(pattern="^[0-9a-f]{96}$")]
    importance: str  # packed; see importance_map
    crop_scores: str  # packed; see crop_score_table
    zoom_reward: Share = 0
    least_zoom: Annotated[float, Meta(ge=0.1, le=1)] = 1
    faces: Boxes = ()  # what the engine never cuts
    focus: Boxes = ()  # what the caller asked to keep
    product: tuple[Share, Share, Share, Share] | None = None  # on a plain background; a grid frames it
    time: Annotated[float, Meta(ge=0, le=1e7)] | None = None
    trim: tuple[Pixels, Pixels, Pixels, Pixels] | None = None

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def colours(self) -> np.ndarray:
        """[16, 3]: the signature's mean colours."""
        return np.frombuffer(bytes.fromhex(self.signature), np.uint8).reshape(-1, 3)

    def importance_map(self) -> np.ndarray:
        """What it costs to lose each cell of the upright photo."""
        return _unpacked(self.importance, MAP_SHAPE)

    def crop_score_table(self) -> np.ndarray:
        """The aesthetic network's scores, by a crop's height, vertical position, width and horizontal position."""
        return _unpacked(self.crop_scores, CROP_SCORES_SHAPE)

    def check(self) -> None:
        """Raises ValueError if a field that the types cannot check is damaged."""
        if not (np.isfinite(self.importance_map()).all() and np.isfinite(self.crop_score_table()).all()):
            raise ValueError(f"photo {self.index} has scores that are not numbers")
        boxes = filter(None, (*self.faces, *self.focus, self.product))
        if any(left >= right or top >= bottom for left, top, right, bottom in boxes):
            raise ValueError(f"photo {self.index} has an empty box")


def packed(values: np.ndarray) -> str:
    """An array as 16-bit floats in base64, which is a fifth of the size of its numbers written out."""
    return base64.b64encode(values.clip(-LARGEST_STORED, LARGEST_STORED).astype("<f2").tobytes()).decode()


def _unpacked(text: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32).reshape(shape)


def photo_from_version_1(photo: dict[str, Any]) -> dict[str, Any]:
    """Version 1 stored the importance summed along each axis. Their product is the map with those same sums."""
    zoom_reward, least_zoom, *sums = msgspec.convert(photo["importance"], list[float], strict=False)
    across, down = np.diff(np.reshape(sums, (2, -1))).clip(0)
    importance = np.outer(down, across) / max(across.sum(), 1e-9)

    # A reward below zero marked a scene, and was the cost of cropping it to 1/e of its area.
    sizes = np.linspace(0.25, 1, CROP_SCORES_SHAPE[0])
    log_areas = np.log(np.outer(sizes, sizes))[:, None, :, None]
    crop_scores = np.broadcast_to(max(-zoom_reward, 0) * log_areas, CROP_SCORES_SHAPE)
    return photo | {
        "importance": packed(importance),
        "crop_scores": packed(crop_scores),
        "zoom_reward": min(max(zoom_reward, 0), 1),
        "least_zoom": min(max(least_zoom, 0.1), 1),
    }
