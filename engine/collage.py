"""The result of a call."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

from collage_engine.analyse.album import Skipped
from collage_engine.draw.encode import DEFAULT_QUALITY, encode, format_named, to_pil
from collage_engine.draw.render import Picture
from collage_engine.edit import Layout
from collage_engine.errors import OptionError, ResolutionWarning
from collage_engine.layout.page import Page
from collage_engine.load.sources import Source
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.files import PathLike, write_atomically, write_to
from collage_engine.runtime.numerics import default_errstate
from collage_engine.runtime.timing import Stopwatch

if TYPE_CHECKING:
    from collage_engine.draw.explain import Story

log = logging.getLogger(__name__)

PREVIEW_SIDE = 1024  # in a notebook
PREVIEW_DPI = 72  # below this, nothing is meant for print
LEAST_PRINT_DPI = 150
LEAST_SHARE_OF_DPI = 0.75  # on a coarse page, a photo need only come near the page's own resolution


@dataclass(frozen=True, eq=False)
class Placement:
    """Where one photo is in a collage."""

    index: int  # in the inputs; of a video's frame, its position among those shown
    matrix: np.ndarray  # 2x3, from the upright, full-size source to the output
    name: str
    time: float | None  # of a video's frame, in seconds
    subject_visible: float | None  # a share, by the network's maps; None where it found no subject
    faces_visible: float | None
    polygon: np.ndarray  # 4x2: the corners of the photo's card in the output, clockwise from its top left


@dataclass(frozen=True, eq=False, repr=False)
class Collage:
    image: np.ndarray  # [H, W, 3] uint8 sRGB; laid on white where the background is transparent
    alpha: np.ndarray | None  # [H, W] uint8, where it is
    layout: Layout
    placements: Sequence[Placement]
    dpi: float | None
    backend: str
    timings: dict[str, float]  # milliseconds for each stage
    skipped: Sequence[Skipped] = ()
    warnings: Sequence[str] = ()
    bleed: float = 0  # pixels at each edge that the printer trims
    _story: "Story | None" = None
    _cores: Cores | None = None

    @property
    def score(self) -> float:
        return self.layout.score

    def save(self, file: PathLike | IO[bytes], format: str | None = None, *, quality: int = DEFAULT_QUALITY) -> None:
        """To a path, atomically, or to an open file. The format is that of the name, unless it is given."""
        write_to(file, self._encoded(format or Path(str(getattr(file, "name", file))).suffix, quality))

    def to_bytes(self, format: str = "jpeg", *, quality: int = DEFAULT_QUALITY) -> bytes:
        return b"".join(self._encoded(format, quality))

    def to_pil(self) -> Image.Image:
        """RGBA where the background is transparent, and otherwise RGB."""
        return to_pil(self.image, self.alpha)

    @default_errstate()
    def explain(self) -> Image.Image:
        """The uncropped canvas with the subject maps, the best windows and AutoCrop's view drawn on it."""
        return self._generated().explain()

    @default_errstate()
    def animate(self, path: PathLike) -> None:
        """Writes the agent's steps and their scores as a GIF, WebP or PNG animation."""
        write_atomically(path, self._generated().animate(Path(path).suffix))

    def _encoded(self, format: str, quality: int) -> list[bytes]:
        format = format_named(format)
        return encode(self.image, format, quality, self.dpi, self._cores, alpha=self.alpha, bleed=self.bleed)

    def _generated(self) -> "Story":
        if self._story is None:
            raise OptionError("only a collage straight from generate can be explained or animated")
        return self._story

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_story": None, "_cores": None}  # these belong to the engine

    def __repr__(self) -> str:
        height, width = self.image.shape[:2]
        return f"<Collage {width}x{height}, {self.layout.style}, {len(self.placements)} photos, score {self.score:.2f}>"

    def _repr_png_(self) -> bytes:
        preview = Image.fromarray(self.image)
        preview.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        alpha = None if self.alpha is None else np.asarray(Image.fromarray(self.alpha).resize(preview.size))
        return b"".join(encode(np.asarray(preview), "PNG", alpha=alpha))


def collage_of(
    picture: Picture,
    layout: Layout,
    page: Page,
    sources: Sequence[Source],
    backend: str,
    watch: Stopwatch,
    cores: Cores,
) -> Collage:
    """`sources` has one for each of the layout's cards."""
    placements = [
        Placement(
            index=card.photo.index,
            matrix=matrix,
            name=source.name,
            time=source.time,
            subject_visible=card.subject_visible,
            faces_visible=card.faces_visible,
            polygon=polygon,
        )
        for card, source, matrix, polygon in zip(layout.cards, sources, picture.matrices, picture.polygons, strict=True)
    ]
    collage = Collage(
        image=picture.pixels,
        alpha=picture.alpha,
        layout=layout,
        placements=placements,
        dpi=page.dpi,
        backend=backend,
        timings=watch.milliseconds,
        warnings=list(_too_small_to_print(placements, page.dpi)),
        bleed=page.bleed_pixels,
        _cores=cores,
    )
    log.debug("made %r; milliseconds: %s", collage, {stage: round(ms) for stage, ms in collage.timings.items()})
    return collage


def warned(collage: Collage) -> Collage:
    """Issues the collage's warnings, from the caller's own line: the nearest on the stack outside this package."""
    package = os.path.dirname(__file__) + os.sep
    for message in collage.warnings:
        level = 1
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(package):
            frame = frame.f_back
            level += 1
        warnings.warn(message, ResolutionWarning, stacklevel=level)
    return collage


def _too_small_to_print(placements: Sequence[Placement], dpi: float | None) -> Iterator[str]:
    if not dpi or dpi < PREVIEW_DPI:
        return
    for placement in placements:
        enlargement = np.hypot(*placement.matrix[:, 0])
        own_dpi = dpi / enlargement
        if own_dpi < min(LEAST_PRINT_DPI, LEAST_SHARE_OF_DPI * dpi):
            yield f"{placement.name} is too small for its place: it prints at {own_dpi:.0f} DPI"
