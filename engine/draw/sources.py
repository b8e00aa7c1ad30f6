"""Finds the photos of a saved layout among the caller's images."""

from pathlib import Path
from typing import Any

from collage_engine.analyse.album import Album
from collage_engine.errors import LayoutError
from collage_engine.layout.record import LayoutRecord
from collage_engine.load.gather import gather
from collage_engine.load.sources import Source, UnreadableSource


def sources_for(layout: LayoutRecord, images: Any) -> list[Source]:
    """One for each card."""
    given = _sources_of(images) if isinstance(images, Album) else gather(images)
    photos = [card.photo for card in layout.cards]
    if isinstance(given, Path):
        from collage_engine.load.video import FrameSource

        if layout.inputs is not None:
            raise LayoutError(f"the layout was made from {layout.inputs} photos, not from a video")
        return [FrameSource(given, photo.time or 0, photo.trim or (0, 0, *photo.size)) for photo in photos]
    if len(given) != layout.inputs:
        made_from = f"{layout.inputs} photos" if layout.inputs else "a video"
        raise LayoutError(f"the layout was made from {made_from}, but {len(given)} photos were given")
    return [given[photo.index] for photo in photos]


def _sources_of(album: Album) -> list[Source] | Path:
    sources = {entry.index: entry.source for entry in album.photos}
    sources |= {skipped.index: UnreadableSource(skipped.name, "it was skipped") for skipped in album.skipped}
    return album.video or [sources[index] for index in sorted(sources)]


def inputs_for(layout: LayoutRecord, images: Any) -> list[Source] | Path:
    """The video, or all the photos by the layout's indices."""
    return gather(images)
