"""Runs the subject and quality networks on one decoded photo."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.layout.geometry import UNIT_BOX, WHOLE_PHOTO
from collage_engine.load.decode import Decoded
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.shapes import MAP_SIDE, MAPS, MINIATURE_SIDE, PATCH_SIDE, PATCHES, PHOTO_SIDE

SIGNATURE_SIDE = 4
_BLOCKS = 4  # patches come from different blocks of a grid this fine
_CELLS_BY_BLOCK = (
    np.arange(MAP_SIDE**2).reshape(_BLOCKS, MAP_SIDE // _BLOCKS, _BLOCKS, -1).swapaxes(1, 2).reshape(_BLOCKS**2, -1)
)


@dataclass(frozen=True)
class Analysis:
    size: tuple[int, int]
    maps: np.ndarray  # [MAPS, MAP_SIDE, MAP_SIDE]
    embedding: np.ndarray
    quality: float  # in standard deviations of the human ratings
    descriptor: np.ndarray  # the embedding as the policy sees it
    miniature: Buffer  # on the device
    signature: np.ndarray  # [4, 4, 3] mean colours, which tell a photo from others at any resolution


def analyse(photo: Decoded, backend: Backend) -> Analysis:
    pixels = backend.upload(photo.pixels)
    square = squeeze(pixels, PHOTO_SIDE, backend)
    maps, embedding = backend.run("subject", photos=square)
    maps = backend.download(maps)[0]
    quality, descriptor = backend.run("quality", patches=cut_patches(pixels, maps, backend), embedding=embedding)
    miniature = squeeze(square[0], MINIATURE_SIDE, backend)[0]
    embedding, quality, descriptor = (backend.download(output)[0] for output in (embedding, quality, descriptor))
    return Analysis(
        photo.size, maps, embedding, float(quality), descriptor, miniature, signature_of(miniature, backend)
    )


def squeeze(pixels: Buffer, side: int, backend: Backend) -> Buffer:
    """The whole photo as a batch of one square."""
    square = backend.empty((1, side, side, 3), np.uint8)
    _native.rasterize([pixels], WHOLE_PHOTO[None, None], UNIT_BOX[None], square, draft=True, launch=backend.launch())
    return square


def signature_of(pixels: Buffer, backend: Backend) -> np.ndarray:
    return backend.download(squeeze(pixels, SIGNATURE_SIDE, backend))[0]


def cut_patches(pixels: Buffer, maps: np.ndarray, backend: Backend) -> Buffer:
    """[1, PATCHES, PATCH_SIDE, PATCH_SIDE, 3] from where people look: a soft background is no flaw."""
    interest = maps[MAPS.index("gaze")] + 0.2 * maps[MAPS.index("subject")]
    blocks = interest.take(_CELLS_BY_BLOCK)
    chosen = (-blocks.max(1)).argsort(kind="stable")[:PATCHES]
    height, width = pixels.shape[:2]
    across, down = min(width, PATCH_SIDE), min(height, PATCH_SIDE)

    def window(cell: int) -> tuple[float, ...]:  # for five, plain numbers are quicker than arrays
        left = min(max(round((cell % MAP_SIDE + 0.5) / MAP_SIDE * width - across / 2), 0), width - across)
        top = min(max(round((cell // MAP_SIDE + 0.5) / MAP_SIDE * height - down / 2), 0), height - down)
        return left / width, top / height, (left + across) / width, (top + down) / height

    windows = np.array([window(cell) for cell in _CELLS_BY_BLOCK[chosen, blocks.argmax(1)[chosen]].tolist()])
    patches = backend.empty((1, PATCHES, PATCH_SIDE, PATCH_SIDE, 3), np.float32)
    _native.cut_windows(pixels[None], windows[None], patches, launch=backend.launch())
    return patches
