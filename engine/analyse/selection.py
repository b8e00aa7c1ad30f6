"""Which of an album's photos a collage uses, given the options."""

import numpy as np

from collage_engine.analyse.album import Album, Photo
from collage_engine.analyse.choose import Candidate, candidate_of, choose, choose_frames, spread_frames
from collage_engine.analyse.copies import best_copy
from collage_engine.errors import OptionError
from collage_engine.options import Options
from collage_engine.runtime.cores import Cores


def select_photos(album: Album, options: Options, cores: Cores) -> list[Photo]:
    photos = album.photos
    required = _named_positions(album, options)
    count = options.frame_count if album.video else options.count or len(photos)
    if len(required) > count:
        raise OptionError(f"hero and focus name {len(required)} photos, but count is {count}")
    if count >= len(photos) and not album.video:
        return list(photos)

    def candidate(photo: Photo) -> Candidate:
        if photo.candidate:
            return photo.candidate
        assert photo.decoded
        return candidate_of(photo.decoded, photo.analysis, album.backend)

    def best_of(positions: list[int]) -> int:
        return positions[best_copy([photos[position].source for position in positions], album.backend, cores)]

    candidates = cores.map(candidate, photos)
    if album.video:
        pick = choose_frames if options.grid_cells is None else spread_frames
        chosen = pick(candidates, count, np.array([photo.source.time for photo in photos]), options.seed)
    else:
        chosen = choose(candidates, count, required, [photo.source.taken for photo in photos], best_of)
    return [photos[position] for position in chosen]


def _named_positions(album: Album, options: Options) -> list[int]:
    """Where the photos that `hero` and `focus` name lie in the album. Refuses wishes that do not fit it."""
    named = sorted(index for index in {*options.focus_boxes, options.hero_index} if index is not None)
    weights = options.input_weights
    if album.video and (named or weights):
        raise OptionError("hero, weights and focus name photos by index, and do not apply to a video")
    positions = {photo.index: position for position, photo in enumerate(album.photos)}
    for index in named:
        if index not in positions:
            exists = 0 <= index < (album.inputs or 0)
            cause = "was skipped" if exists else f"does not exist: there are {album.inputs}, from 0"
            raise OptionError(f"photo {index}, named by hero or focus, {cause}")
    if weights is not None and len(weights) != album.inputs:
        raise OptionError(f"there are {len(weights)} weights for {album.inputs} photos")
    return [positions[index] for index in named]
