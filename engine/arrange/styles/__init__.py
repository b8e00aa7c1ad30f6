"""The styles. A new one is a subclass of Style and a line in STYLES."""

from collage_engine.arrange.styles.base import Style
from collage_engine.arrange.styles.blend import Blend
from collage_engine.arrange.styles.overlay import Overlay
from collage_engine.arrange.styles.prints import Prints
from collage_engine.arrange.styles.tiles import Tiles
from collage_engine.errors import LayoutError, OptionError
from collage_engine.layout.record import LayoutRecord
from collage_engine.options import Options
from collage_engine.options.values import shown

STYLES: dict[str, Style] = {style.name: style for style in (Overlay(), Tiles(), Blend(), Prints())}


def check(options: Options) -> Style:
    """The options' style. Raises OptionError if there is none of that name, or if another option does not suit it."""
    if options.style not in STYLES:
        raise OptionError(f"style must be one of {', '.join(STYLES)}, not {shown(options.style)}")
    style = STYLES[options.style]
    style.check(options)
    return style


def style_of(layout: LayoutRecord) -> Style:
    """The style by whose rules a stored layout is edited."""
    if layout.style not in STYLES:
        raise LayoutError(f"a layout in the unknown style {shown(layout.style)} cannot be edited")
    return STYLES[layout.style if layout.cropped or layout.on_backdrop else "tiles"]
