"""Turns photos into a collage at an exact ratio: `collage_engine.generate(images, "4:3").save("out.jpg")`."""

from __future__ import annotations

import importlib
import logging
from typing import TYPE_CHECKING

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
    from collage_engine.books import Book
    from collage_engine.collage import Collage, Placement
    from collage_engine.edit import Layout
    from collage_engine.engine import Engine, book, generate, render
    from collage_engine.options import Options

__version__ = "0.1.0"
__all__ = [
    "Album",
    "Book",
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
    "book",
    "from_bgr",
    "generate",
    "render",
]

# Imported on first use, so that importing the package costs nothing.
_MODULES = {
    "Album": "analyse.album",
    "Skipped": "analyse.album",
    "Book": "books",
    "Collage": "collage",
    "Placement": "collage",
    "Engine": "engine",
    "Layout": "edit",
    "Options": "options",
    "book": "engine",
    "generate": "engine",
    "render": "engine",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def from_bgr(array: np.ndarray) -> np.ndarray:
    """OpenCV's BGR or BGRA as RGB or RGBA."""
    if array.ndim != 3 or array.shape[2] not in (3, 4):
        return array
    return array[..., [2, 1, 0, 3][: array.shape[2]]]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or else type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
