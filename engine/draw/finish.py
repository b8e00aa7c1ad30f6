"""Sets arranged photos on the whole page: the margin, the title's place, the background, the frames and the words.

The cards never move. The layout's view widens around them, until they lie in the part of the page that is theirs.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace

from collage_engine.draw.backdrop import stored_backdrop
from collage_engine.draw.gaps import is_tiled, with_gap
from collage_engine.errors import LayoutError, OptionError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.record import Heading, LayoutRecord, rounded
from collage_engine.load.sources import Source
from collage_engine.options import Options

PAPER = (238, 232, 222)  # the backdrop of prints, unless another is given
LEAST_PHOTO_SHARE = 0.25  # of each side of the page, which a margin and a title must leave
SPACE_AROUND_SHRUNK = 0.03  # of the page's short side, at least, around photos that made room for a title


@dataclass(frozen=True)
class _Places:
    """Boxes on the page, in pixels."""

    photos: np.ndarray
    heading: np.ndarray | None


def photo_page(options: Options) -> Page:
    """The part of the page that is left for the photos, at the same scale."""
    page = options.page
    if not (options.margin or options.title or options.subtitle):
        return page
    bleed = _bleed_pixels(page.bleed, page)
    places = _places(options, bleed, options.margin or 0, options.title or "", options.subtitle or "")
    width, height = card.sizes(places.photos)
    size = int(max(width, height))
    own_bleed = 0 if options.margin else bleed / (size - 2 * bleed)
    return Page(width / height, size, page.millimetres and page.millimetres * size / page.size, own_bleed)


def finish[AnyLayout: LayoutRecord](layout: AnyLayout, options: Options, sources: Sequence[Source]) -> AnyLayout:
    """Takes a layout that was arranged on `photo_page(options)`. `sources` has one for each card."""
    page = options.page
    layout = replace(layout, bleed=page.bleed, frame_colour=options.frame_rgb)
    if options.margin or options.title or options.subtitle:
        layout = _on_page(layout, options, options.margin or 0, options.title or "", options.subtitle or "")
    layout = _with_background(layout, options)
    return _with_font(_with_captions(layout, options, sources), options)


def refinish[AnyLayout: LayoutRecord](
    layout: AnyLayout, options: Options, given: Collection[str], sources: Sequence[Source]
) -> AnyLayout:
    """Changes what the options named in `given` say, and keeps the rest. Lengths are pixels of `options.page`."""
    if layout.font and not options.font and {"title", "subtitle", "margin"} & set(given):
        raise LayoutError(f"the layout's words are set in {layout.font}: give that file as font=")
    size = options.page.size
    if {"title", "subtitle", "margin"} & set(given):
        old = layout.heading or Heading("", "", (0, 0, 1, 1))
        title = (options.title or "") if "title" in given else old.title
        subtitle = (options.subtitle or "") if "subtitle" in given else old.subtitle
        margin = (options.margin or 0) if "margin" in given else layout.margin * size
        layout = _on_page(layout, options, margin, title, subtitle)
    if options.gap is not None and not layout.seam:
        layout = with_gap(layout, options.gap / size * layout.long_side)
    if "corner" in given:
        layout = replace(layout, corner=min(options.corner / size, 1))
    if options.shadow is not None:
        layout = replace(layout, shadow=min(options.shadow / size, 1))
    if "frame" in given:
        layout = replace(layout, frame_colour=options.frame_rgb)
    if "background" in given:
        layout = _with_background(layout, options)
    if "captions" in given:
        layout = _with_captions(layout, options, sources)
    return _with_font(layout, options)


def _bleed_pixels(bleed: float, page: Page) -> float:
    return page.size * bleed / (1 + 2 * bleed)


def _places(options: Options, bleed: float, margin: float, title: str, subtitle: str) -> _Places:
    page = np.array([0, 0, *options.page.pixels], float)
    trim = card.grown(page, -bleed)
    photos = card.grown(trim, -margin) if margin else page.copy()
    heading = None
    if title or subtitle:
        # Pillow's text modules are slow to import.
        from collage_engine.draw.heading import SPACE_BELOW, heading_box, page_unit
        from collage_engine.load.font import Font

        heading = heading_box(Font(options.font), title, subtitle, trim, margin)
        photos[1] = heading[3] + SPACE_BELOW * page_unit(card.sizes(trim))
    photos = photos.round()
    if (card.sizes(photos) < np.maximum(LEAST_PHOTO_SHARE * card.sizes(page), 0 if margin else 2 * bleed + 1)).any():
        width, height = options.page.pixels
        cause = "the margin leaves" if margin else "the title leaves"
        raise OptionError(f"{cause} too little room for the photos on a page of {width}x{height}")
    return _Places(photos, heading)


def _on_page[AnyLayout: LayoutRecord](
    layout: AnyLayout, options: Options, margin: float, title: str, subtitle: str
) -> AnyLayout:
    page = options.page
    page_box = np.array([0, 0, *page.pixels], float)
    bleed = _bleed_pixels(layout.bleed, page)
    places = _places(options, bleed, margin, title, subtitle)
    arranged = layout.photo_view
    shown = _fitted(arranged, places.photos, card.grown(page_box, -bleed))
    view = card.box_within(arranged, card.shares_of(shown, page_box))

    heading = None
    if places.heading is not None:
        # The words keep their distance from photos that do not fill their place.
        box = places.heading + np.array([0, 1, 0, 1]) * (shown[1] - places.photos[1])
        heading = Heading(title, subtitle, rounded(card.box_within(arranged, card.shares_of(shown, box))))
    rescale = layout.long_side / card.sizes(view).max()
    gap, corner, shadow = rounded(np.minimum(rescale * np.array([layout.gap, layout.corner, layout.shadow]), 1))
    return replace(
        layout,
        ratio=page.ratio,
        size=page.size,
        millimetres=page.millimetres,
        margin=margin / page.size,
        view=rounded(view),
        arranged_view=rounded(arranged),
        clip=_clip_of(layout),
        gap=gap,
        corner=corner,
        shadow=shadow,
        heading=heading,
    )


def _fitted(arranged: np.ndarray, place: np.ndarray, trim: np.ndarray) -> np.ndarray:
    """Where the arranged view lies on the page. If its place has another shape, it lies clear of the page's edges."""
    aspect = np.array(np.divide(*card.sizes(arranged)))
    if (card.sizes(place) - card.contained(card.sizes(place), aspect)).max() < 2:  # the same shape, but for rounding
        return card.boxes_around(card.centres(place), card.contained(card.sizes(place), aspect))
    place = card.intersection(place, card.grown(trim, -SPACE_AROUND_SHRUNK * card.sizes(trim).min()))
    return card.boxes_around(card.centres(place), card.contained(card.sizes(place), aspect))


def _clip_of(layout: LayoutRecord) -> tuple[float, float, float, float] | None:
    """Cards that run off their page must not run into the margin. The others may cast their shadows there."""
    arranged = layout.photo_view
    if layout.clip:
        return rounded(card.intersection(np.array(layout.clip), arranged))
    if layout.on_backdrop:
        return None
    corners = card.corners(layout.card_array())
    bounds = card.grown(np.r_[corners.min((0, 1)), corners.max((0, 1))], layout.frame)
    return rounded(arranged) if (card.OUTWARD * (bounds - arranged) > 1e-6).any() else None


def _with_background[AnyLayout: LayoutRecord](layout: AnyLayout, options: Options) -> AnyLayout:
    kind = options.background_kind
    is_plain = kind in ("default", "colour")
    return replace(
        layout,
        background=PAPER if kind == "default" and layout.on_backdrop else options.background_rgb,
        backdrop="blur" if kind == "blur" else None,
        backdrop_image=stored_backdrop(options.background, options.page) if kind == "image" else None,
        # Where cards cover each other to fill the page, a transparent photo would show the ragged edges under it.
        cut_outs=layout.on_backdrop or (not is_plain and is_tiled(layout)),
    )


def _with_captions[AnyLayout: LayoutRecord](
    layout: AnyLayout, options: Options, sources: Sequence[Source]
) -> AnyLayout:
    if options.captions is None:
        return replace(layout, captions={})
    from collage_engine.draw.captions import caption_texts

    return replace(layout, captions=caption_texts(cast(Sequence[str], options.captions), layout, sources))


def _with_font[AnyLayout: LayoutRecord](layout: AnyLayout, options: Options) -> AnyLayout:
    if not (layout.heading or layout.captions):
        return replace(layout, font=None)
    return replace(layout, font=Path(options.font).name) if options.font else layout
