"""Photos as a layout stores them. The search works from the same record, so an edit crops as the search did."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from collage_engine.analyse.album import Photo, load_album
from collage_engine.analyse.importance import Importance, weigh
from collage_engine.arrange.products import with_products
from collage_engine.arrange.settings import FRAMES_PRODUCTS
from collage_engine.arrange.styles import style_of
from collage_engine.errors import OptionError
from collage_engine.layout.photo import Boxes, StoredPhoto, packed
from collage_engine.layout.record import LayoutRecord
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores

TIGHTEST_ZOOM = 0.66  # the side of the tightest crop over that of the largest
LARGEST_ENLARGEMENT = 3.0  # past this, a photo is not zoomed into
SCREEN_PIXELS = 1600 * 1200  # a layout must not depend on the size of the output, so resolutions are set against this
LONGEST_WHOLE = 6.0  # past this aspect, losing part of a photo costs less and less, or it would shrink to a line


def screen_shares(photos: Sequence[Photo], count: int) -> np.ndarray:
    """How many equal shares of a screen-sized collage of `count` photos each photo's pixels would fill."""
    return np.array([photo.analysis.size for photo in photos], float).prod(-1) * count / SCREEN_PIXELS


def stored_photos(
    photos: Sequence[Photo], importance: Importance, least_zooms: np.ndarray, focus: Mapping[int, np.ndarray]
) -> list[StoredPhoto]:
    stored = []
    for k, (photo, costs) in enumerate(zip(photos, importance.costs, strict=True)):
        analysis, source = photo.analysis, photo.source
        length = max(analysis.size) / min(analysis.size)
        stored.append(
            StoredPhoto(
                index=photo.index,
                name=os.path.basename(source.name),
                size=analysis.size,
                signature=analysis.signature.tobytes().hex(),
                importance=packed(costs * min(LONGEST_WHOLE / length, 1)),
                crop_scores=packed(analysis.crop_scores),
                zoom_reward=round(float(importance.zoom_rewards[k]), 3),
                least_zoom=round(float(least_zooms[k]), 3),
                faces=_boxes(importance.binding_boxes(k).astype(float).round(4)),
                focus=_boxes(focus.get(photo.index, np.empty((0, 4)))),
                time=source.time,
                trim=source.trim,
            )
        )
    return stored


def least_zooms_of(shares: np.ndarray) -> np.ndarray:
    return np.clip(1 / (LARGEST_ENLARGEMENT * np.sqrt(shares)), TIGHTEST_ZOOM, 1)


def describe(image: Any, index: int, layout: LayoutRecord, backend: Backend) -> StoredPhoto:
    """One photo as `layout` would store it at that index."""
    options = Options(layout.ratio, size=min(layout.size, 640), background=layout.background or "white")
    album = load_album([image], options, backend, Cores(1))
    if album.inputs != 1:
        raise OptionError("one photo can only be replaced by one photo")
    importance = weigh([album.photos[0].analysis], style_of(layout).people_weight, len(layout.cards))
    least_zooms = least_zooms_of(screen_shares(album.photos, len(layout.cards)))
    [photo] = stored_photos(album.photos, importance, least_zooms, {})
    if FRAMES_PRODUCTS in layout.settings:
        [photo] = with_products([photo], album.photos, backend.download)
    return replace(photo, index=index)


def _boxes(boxes: np.ndarray) -> Boxes:
    return tuple(map(tuple, boxes.tolist()))
