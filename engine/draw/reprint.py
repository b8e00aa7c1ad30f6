"""A saved layout on the page, and with the finish, that `render` is asked for."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from collage_engine.analyse.names import resolve_names
from collage_engine.draw.finish import refinish
from collage_engine.errors import OptionError
from collage_engine.layout.page import MM_PER_INCH, Page, size_at
from collage_engine.layout.record import LayoutRecord
from collage_engine.load.sources import Source
from collage_engine.options import Options
from collage_engine.options.calls import RenderOptions
from collage_engine.options.values import shown

PAGE_OPTIONS = ("ratio", "size", "dpi")
SAME_SHAPE = 0.006  # papers of one series differ by this much, as they are rounded to millimetres


def page_for(layout: LayoutRecord, changes: Mapping[str, Any]) -> Page:
    for name in changes.keys() - RenderOptions.__optional_keys__:
        raise OptionError(f"render cannot change {shown(name)}, only {', '.join(RenderOptions.__annotations__)}")
    given = {name: changes[name] for name in PAGE_OPTIONS if changes.get(name) is not None}
    if "ratio" in given or isinstance(given.get("size"), tuple | list):
        # The bleed is a part of the picture, so it grows with the paper.
        trimmed = Options(**given).page
        return Options(**given, bleed=layout.bleed * (trimmed.millimetres or 1)).page

    checked = Options.of(layout.ratio, **{"size": layout.size} | given)
    size, millimetres = checked.page.size, layout.millimetres
    if checked.dpi:
        if millimetres and "size" not in given:
            size = size_at(checked.dpi, millimetres)
        millimetres = size / checked.dpi * MM_PER_INCH
    return Page(layout.ratio, size, millimetres, layout.bleed)


def options_for(layout: LayoutRecord, page: Page, changes: Mapping[str, Any]) -> Options:
    finish = {name: value for name, value in changes.items() if name not in PAGE_OPTIONS}
    return Options.of(page.ratio, size=page.size, style=layout.style, crop=layout.cropped, **finish)


def reprinted[AnyLayout: LayoutRecord](
    layout: AnyLayout,
    page: Page,
    options: Options,
    changes: Mapping[str, Any],
    inputs: Sequence[Source] | Path,
    sources: Sequence[Source],
) -> AnyLayout:
    """`inputs` are all the photos or the video, and `sources` has one for each card."""
    given = changes.keys() - PAGE_OPTIONS
    if not given and page.ratio == layout.ratio:
        return layout
    if abs(math.log(page.ratio / layout.ratio)) > SAME_SHAPE and "margin" not in given:
        # Setting the margin again fits the photos, whole, on the page of another shape.
        given |= {"margin"}
        options = options_for(layout, page, {**changes, "margin": layout.margin * page.size})
    if isinstance(inputs, Path):
        names = dict.fromkeys(range(1 + max(card.photo.index for card in layout.cards)), str(inputs))
    else:
        names = {index: source.name for index, source in enumerate(inputs)}
    layout = refinish(layout, resolve_names(options, names), given, sources)
    return replace(layout, ratio=page.ratio, size=page.size, millimetres=page.millimetres)
