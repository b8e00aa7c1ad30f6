"""Finds the photos of a saved layout among the caller's images."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from collage_engine.analyse.album import Album
from collage_engine.errors import CollageError, LayoutError
from collage_engine.layout.record import LayoutRecord
from collage_engine.load.gather import MAX_INPUTS, Inputs, gather
from collage_engine.load.sources import Source, UnreadableSource


def sources_for(layout: LayoutRecord, images: Any) -> list[Source]:
    """One for each card."""
    given = inputs_for(layout, images)
    photos = [card.photo for card in layout.cards]
    if not isinstance(given, Path):
        return [given[photo.index] for photo in photos]
    from collage_engine.load.video.frames import FrameSource

    return [FrameSource(given, photo.time or 0, photo.trim or (0, 0, *photo.size), photo.size) for photo in photos]


def inputs_for(layout: LayoutRecord, images: Any) -> list[Source] | Path:
    """The video, or all the photos by the layout's indices. They may have been in a folder's subfolders."""
    if isinstance(images, Album):
        given = images.given
    elif _has_folder(images):
        given = _from_folders(layout, images)
    else:
        given = gather(images, limit=MAX_INPUTS)
    if given.video and layout.inputs is not None:
        raise LayoutError(f"the layout was made from {layout.inputs} photos, not from a video")
    if not given.video and len(given.sources) != layout.inputs:
        made_from = f"{layout.inputs} photos" if layout.inputs else "a video"
        raise LayoutError(f"the layout was made from {made_from}, but {len(given.sources)} photos were given")
    return given.video or list(given.sources)


def _has_folder(images: Any) -> bool:
    items = images if isinstance(images, list | tuple) else [images]
    return any(isinstance(item, str | os.PathLike) and os.path.isdir(item) for item in items)


def _from_folders(layout: LayoutRecord, images: Any) -> Inputs:
    """By position where the number of photos is the layout's. A camera roll grows, so otherwise by name."""
    listings = []
    errors = []
    for recursive in (False, True):
        try:
            listings.append(gather(images, recursive, MAX_INPUTS))
        except CollageError as error:  # the photos may all be in subfolders, or those may hold too many
            errors.append(error)
        if listings and len(listings[-1].sources) == layout.inputs:
            return listings[-1]
    if not listings:
        raise errors[-1]
    return next(filter(None, (_by_name(layout, listing) for listing in listings)), listings[0])


def _by_name(layout: LayoutRecord, given: Inputs) -> Inputs | None:
    """None unless each card's name fits exactly one file. Drawing checks that it is the same photo."""
    namesakes = defaultdict(list)
    for source in given.sources:
        namesakes[os.path.basename(source.name)].append(source)
    photos = [card.photo for card in layout.cards]
    if not layout.inputs or layout.inputs > MAX_INPUTS or any(len(namesakes[photo.name]) != 1 for photo in photos):
        return None
    sources: list[Source] = [UnreadableSource("a photo", "the layout does not use it")] * layout.inputs
    for photo in photos:
        [sources[photo.index]] = namesakes[photo.name]
    return Inputs(sources)
