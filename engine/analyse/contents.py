"""The photos of a book: which they are, found without holding their pixels, and one page's worth of them loaded."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from collage_engine.analyse.album import Album, Photo, Skipped, load_album, passed_over
from collage_engine.analyse.names import resolve_names
from collage_engine.analyse.request import choose_photos
from collage_engine.analyse.selection import select_photos
from collage_engine.errors import OptionError, PhotoError
from collage_engine.load.gather import MAX_INPUTS, gather
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.options.calls import BookOptions
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.cores import Cores

CHOOSING_SIZE = 256  # of the page for which photos are loaded just to choose among them


class Contents(NamedTuple):
    sources: dict[int, Source]  # by index
    inputs: int | None  # how many images were given; None for a video
    skipped: Sequence[Skipped]
    options: BookOptions  # naming photos by index


def contents_of(images: Any, options: BookOptions, backend: Backend, cores: Cores) -> Contents:
    if options.count:
        return _chosen(images, options, backend, cores)
    given = images.given if isinstance(images, Album) else gather(images, options.recursive, MAX_INPUTS)
    if given.video:
        raise OptionError("a book of a video needs count= to say how many frames it has")
    if options.start is not None or options.end is not None:
        raise OptionError("start and end are times in a video, and do not apply to photos")

    sources = dict(enumerate(given.sources))
    options = cast(BookOptions, resolve_names(options, {index: source.name for index, source in sources.items()}))
    unreadable = []
    if options.on_error == "skip":
        unreadable = _unreadable(given.sources, options, cores)
    elif isinstance(images, Album):
        unreadable = [skipped for skipped in images.skipped if skipped.index is not None]
    for skipped in unreadable:
        del sources[cast(int, skipped.index)]
        if skipped.index == options.hero_index or skipped.index in options.focus_boxes:
            raise OptionError(f"{skipped.name}, named by hero or focus, was skipped")
    if not sources:
        raise PhotoError(f"none of the photos can be read; the first: {unreadable[0].reason}")
    return Contents(sources, len(given.sources), [*unreadable, *passed_over(given)], options)


def load_page(sources: dict[int, Source], options: Options, backend: Backend, cores: Cores) -> list[Photo]:
    """The photos keep their index in the whole album, so the page's layout renders from the book's own images."""
    indices = list(sources)
    plain = {"hero": None, "weights": None, "focus": None, "captions": None, "sort": None, "start": None, "end": None}
    loading = dataclasses.replace(options, count=None, on_error="raise", **cast(Any, plain))
    album = load_album(list(sources.values()), loading, backend, cores)
    photos = [dataclasses.replace(photo, index=indices[photo.index]) for photo in album.photos]
    return select_photos(dataclasses.replace(album, photos=photos), options, cores) if options.count else photos


def _chosen(images: Any, options: BookOptions, backend: Backend, cores: Cores) -> Contents:
    """The best `count` photos or frames, as one collage would choose them."""
    whole = dataclasses.replace(options, grid=None, size=CHOOSING_SIZE, dpi=None, ratio=1, bleed=0)
    album = load_album(images, whole, backend, cores)
    photos, named = choose_photos(album, whole, cores)
    options = dataclasses.replace(
        options, hero=named.hero, weights=named.weights, focus=named.focus, captions=named.captions
    )
    return Contents({photo.index: photo.source for photo in photos}, album.inputs, album.skipped, options)


def _unreadable(sources: Sequence[Source], options: Options, cores: Cores) -> list[Skipped]:
    """Tried now, at the smallest size, since the pages are planned before any of them is made."""

    def attempt(index: int) -> Skipped | None:
        try:
            sources[index].decode(1, options.photo_background)
        except PhotoError as error:
            return Skipped(index, sources[index].name, str(error))
        return None

    return list(filter(None, cores.map(attempt, range(len(sources)))))
