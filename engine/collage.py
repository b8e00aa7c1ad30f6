"""The result of a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

from collage_engine.analyse.album import Skipped
from collage_engine.draw.encode import DEFAULT_QUALITY, WITH_ALPHA, encode, format_named
from collage_engine.edit import Layout
from collage_engine.errors import OptionError, SaveError
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.files import PathLike, write_atomically

if TYPE_CHECKING:
    from collage_engine.draw.explain import Story

PREVIEW_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Placement:
    index: int  # in the inputs
    matrix: np.ndarray  # 2x3, from the upright, full-size source to the output
    name: str
    time: float | None  # of a video's frame, in seconds
    subject_visible: float | None  # a share, by the network's maps; None where it found no subject
    faces_visible: float | None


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
    _story: "Story | None" = None
    _cores: Cores | None = None

    @property
    def score(self) -> float:
        return self.layout.score

    def save(self, file: PathLike | IO[bytes], format: str | None = None, *, quality: int = DEFAULT_QUALITY) -> None:
        """To a path, atomically, or to an open file. The format is that of the name, unless it is given."""
        content = self.to_bytes(format or Path(str(getattr(file, "name", file))).suffix, quality=quality)
        if not hasattr(file, "write"):
            return write_atomically(file, content)
        try:
            file.write(content)
        except (OSError, ValueError) as error:
            raise SaveError(f"cannot write {getattr(file, 'name', 'the file')}: {error}") from error

    def to_bytes(self, format: str = "jpeg", *, quality: int = DEFAULT_QUALITY) -> bytes:
        format = format_named(format)
        pixels = np.asarray(self.to_pil()) if format in WITH_ALPHA and self.alpha is not None else self.image
        return encode(pixels, format, quality, self.dpi, self._cores)

    def to_pil(self) -> Image.Image:
        """RGBA where the background is transparent, and otherwise RGB."""
        if self.alpha is None:
            return Image.fromarray(self.image)
        white = 255 - self.alpha[..., None]
        premultiplied = np.dstack([np.maximum(self.image, white) - white, self.alpha])
        return Image.frombytes("RGBa", self.alpha.shape[::-1], premultiplied.tobytes()).convert("RGBA")

    def explain(self) -> Image.Image:
        """The uncropped canvas with the subject maps, the best windows and AutoCrop's view drawn on it."""
        return self._generated().explain()

    def animate(self, path: PathLike) -> None:
        """Writes the agent's steps and their scores as a GIF, WebP or PNG animation."""
        write_atomically(path, self._generated().animate(Path(path).suffix))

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
        preview = self.to_pil()
        preview.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        return encode(np.asarray(preview), "PNG", DEFAULT_QUALITY)
