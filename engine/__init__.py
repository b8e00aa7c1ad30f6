"""Turns photos into a collage at an exact ratio: `collage_engine.generate(images, "4:3").save("out.jpg")`."""

from __future__ import annotations

import importlib
import logging
from typing import TYPE_CHECKING, Any

from collage_engine.errors import (
    CollageError,
    DeviceError,
    LayoutError,
    ModelError,
    OptionError,
    PhotoError,
    ResolutionWarning,
    SaveError,
)

if TYPE_CHECKING:
    import numpy as np

    from collage_engine.analyse.album import Album, Skipped
    from collage_engine.collage import Collage, Placement
    from collage_engine.edit import Layout
    from collage_engine.engine import Engine
    from collage_engine.layout.page import Ratio
    from collage_engine.options import Options
    from collage_engine.runtime.files import PathLike

__version__ = "0.1.0"
__all__ = [
    "Album",
    "Collage",
    "CollageError",
    "DeviceError",
    "Engine",
    "Layout",
    "LayoutError",
    "ModelError",
    "OptionError",
    "Options",
    "PhotoError",
    "Placement",
    "ResolutionWarning",
    "SaveError",
    "Skipped",
    "from_bgr",
    "generate",
    "render",
]

# Imported on first use, so that importing the package costs nothing.
_MODULES = {
    "Album": "analyse.album",
    "Skipped": "analyse.album",
    "Collage": "collage",
    "Placement": "collage",
    "Engine": "engine",
    "Layout": "edit",
    "Options": "options",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def generate(images: Any, *ratio: Ratio, **options: Any) -> Collage:
    """Makes a collage of paths, bytes, open files, PIL images or RGB arrays; or of one folder; or of one video.

    `ratio` is width to height. `Options` lists the rest: size, style, gap, steps, seed and more.
    """
    from collage_engine.engine import default_engine

    return default_engine().generate(images, *ratio, **options)


def render(layout: Layout | PathLike, images: Any, *, size: int | None = None, dpi: float | None = None) -> Collage:
    """Draws a saved layout at any size."""
    from collage_engine.engine import default_engine

    return default_engine().render(layout, images, size=size, dpi=dpi)


def from_bgr(array: np.ndarray) -> np.ndarray:
    """OpenCV's BGR or BGRA as RGB or RGBA."""
    if array.ndim != 3 or array.shape[2] not in (3, 4):
        return array
    return array[..., [2, 1, 0, 3][: array.shape[2]]]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
