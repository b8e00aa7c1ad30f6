"""Which of an album's photos a collage uses, given the options."""

import numpy as np

from collage_engine.analyse.album import FRAMES_BY_DEFAULT, Album, Photo
from collage_engine.analyse.analysis import squeeze
from collage_engine.analyse.choose import SHARPNESS_SIDE, choose, sharpness
from collage_engine.errors import OptionError
from collage_engine.options import Options
from collage_engine.runtime.cores import Cores


def select_photos(album: Album, options: Options, cores: Cores) -> list[Photo]:
    named = sorted({*options.focus_boxes, *([] if options.hero is None else [options.hero])})
    if album.video and (named or options.weights):
        raise OptionError("hero, weights and focus name photos by index, and do not apply to a video")
    positions = {entry.index: k for k, entry in enumerate(album.photos)}
    for index in named:
        if index not in positions:
            cause = (
                "was skipped"
                if 0 <= index < (album.inputs or 0)
                else f"does not exist: there are {album.inputs}, from 0"
            )
            raise OptionError(f"photo {index}, named by hero or focus, {cause}")
    if options.weights is not None and len(options.weights) != album.inputs:
        raise OptionError(f"there are {len(options.weights)} weights for {album.inputs} photos")

    entries, count = album.photos, options.count or (FRAMES_BY_DEFAULT if album.video else len(album))
    if len(named) > count:
        raise OptionError(f"hero and focus name {len(named)} photos, but count is {count}")
    if count < len(album) or album.video:
        backend = album.backend

        def sharpness_of(entry: Photo) -> float:
            return sharpness(
                backend.download(squeeze(backend.upload(entry.decoded.pixels), SHARPNESS_SIDE, backend))[0]
            )

        sharpnesses = cores.map(sharpness_of, entries)
        times = np.array([entry.source.time for entry in entries]) if album.video else None
        chosen = choose(
            [e.analysis for e in entries], np.array(sharpnesses), count, [positions[i] for i in named], times
        )
        entries = [entries[k] for k in chosen]

    return list(entries)
