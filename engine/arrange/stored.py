"""Photos as a layout stores them: enough to crop them again without a network."""

import os
from typing import Any

import numpy as np

from collage_engine.analyse.album import load_album
from collage_engine.analyse.analysis import Analysis
from collage_engine.analyse.importance import weigh
from collage_engine.errors import OptionError
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import LayoutRecord, rounded
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores


def stored_photo(index: int, source: Source, analysis: Analysis, profile: np.ndarray) -> StoredPhoto:
    name = os.path.basename(source.name)
    signature = analysis.signature.tobytes().hex()
    return StoredPhoto(index, name, analysis.size, signature, rounded(profile[1:], 3), source.time, source.trim)


def describe(image: Any, index: int, layout: LayoutRecord, backend: Backend) -> StoredPhoto:
    """One photo as `layout` would store it at that index."""
    options = Options(layout.ratio, size=min(layout.size, 640), background=layout.background or "white")
    album = load_album([image], options, backend, Cores(1))
    if album.inputs != 1:
        raise OptionError("one photo can only be replaced by one photo")
    [photo] = album.photos
    profile = weigh(photo.analysis.maps[None], np.divide(*photo.analysis.size)[None], np.zeros(1)).profiles[0]
    return stored_photo(index, photo.source, photo.analysis, profile)
