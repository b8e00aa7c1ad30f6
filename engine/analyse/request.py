"""From an album and the caller's options to the photos of one collage, and options that name them by index."""

import dataclasses

from collage_engine.analyse.album import Album, Photo
from collage_engine.analyse.names import resolve_names
from collage_engine.analyse.selection import select_photos
from collage_engine.errors import OptionError
from collage_engine.options import Options
from collage_engine.runtime.cores import Cores


def choose_photos(album: Album, options: Options, cores: Cores) -> tuple[list[Photo], Options]:
    if album.video:
        # A frame is named by its position among those chosen, so the choice comes first.
        frames = select_photos(album, dataclasses.replace(options, hero=None, weights=None, focus=None), cores)
        photos = [dataclasses.replace(frame, index=position) for position, frame in enumerate(frames)]
        options = resolve_names(options, {photo.index: photo.source.name for photo in photos})
    else:
        options = resolve_names(options, album.names)
        photos = select_photos(album, options, cores)
    _check_grid(options, len(photos))
    return photos, options


def _check_grid(options: Options, photos: int) -> None:
    if options.grid_cells is None or len(options.grid_cells) == photos:
        return
    cells = len(options.grid_cells)
    if cells < photos:
        advice = f"give a larger grid, or count={cells} to use the best"
    else:
        advice = "give a smaller grid, or a mosaic with '.' for each empty cell"
    raise OptionError(f"grid has {cells} cells for {photos} photos: {advice}")
