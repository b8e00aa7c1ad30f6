"""Runs the subject network, the crop head and the quality network on one decoded photo."""

import math
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.layout.geometry import UNIT_BOX, WHOLE_PHOTO
from collage_engine.load.decode import Decoded
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.cores import Cores, Steps
from collage_engine.runtime.shapes import MAP_SIDE, MAPS, MINIATURE_SIDE, PATCH_SIDE, PATCHES, PHOTO_SIDE

SIGNATURE_SIDE = 4
_SUBJECT_INTEREST = 0.2  # beside the gaze map, in placing patches
_BLOCKS = 4  # patches come from different blocks of a grid this fine
_CELLS_BY_BLOCK = (
    np.arange(MAP_SIDE**2).reshape(_BLOCKS, MAP_SIDE // _BLOCKS, _BLOCKS, -1).swapaxes(1, 2).reshape(_BLOCKS**2, -1)
)


@dataclass(frozen=True)
class Analysis:
    size: tuple[int, int]
    maps: np.ndarray  # [MAPS, MAP_SIDE, MAP_SIDE]
    densities: np.ndarray  # [DENSITIES, MAP_SIDE, MAP_SIDE]
    embedding: np.ndarray
    quality: float  # in standard deviations of the human ratings
    miniature: Buffer  # on the device
    signature: np.ndarray  # [4, 4, 3] mean colours, which tell a photo from others at any resolution
    crop_scores: np.ndarray  # [6, 5, 6, 5], as crop_scores.py reads it; the whole photo scores 0


def analyse(photo: Decoded, backend: Backend) -> Analysis:
    [analysis] = Cores(1).interleave([analyse_in_steps(photo, backend)])
    return analysis


def analyse_in_steps(photo: Decoded, backend: Backend) -> Steps[Analysis]:
    pixels = backend.upload(photo.pixels)
    square = squeeze(pixels, PHOTO_SIDE, backend)
    yield
    maps, embedding, features = backend.run("subject", photos=square)
    yield
    [densities] = backend.run("subject_densities", maps=maps, features=features)
    [crop_scores] = backend.run("aesthetic_crops", maps=maps, features=features, log_aspect=log_aspect(photo.size))
    maps = backend.download(maps)[0]
    miniature = squeeze(square[0], MINIATURE_SIDE, backend)
    patches = cut_patches(pixels, maps, backend)
    [quality] = backend.run("quality", patches=patches, embedding=embedding, features=features, miniature=miniature)
    return Analysis(
        size=photo.size,
        maps=maps,
        densities=backend.download(densities)[0],
        embedding=backend.download(embedding)[0],
        quality=float(backend.download(quality)[0]),
        miniature=miniature[0],
        signature=signature_of(miniature[0], backend),
        crop_scores=backend.download(crop_scores)[0],
    )


def log_aspect(size: tuple[int, int]) -> np.ndarray:
    """The crop head's input [1, 1] for a photo of this width and height."""
    return np.array([[math.log(size[0] / size[1])]], np.float32)


def squeeze(pixels: Buffer, side: int, backend: Backend) -> Buffer:
    """The whole photo as a batch of one square."""
    square = backend.empty((1, side, side, 3), np.uint8)
    _native.rasterize([pixels], WHOLE_PHOTO[None, None], UNIT_BOX[None], square, draft=True, launch=backend.launch())
    return square


def signature_of(pixels: Buffer, backend: Backend) -> np.ndarray:
    return backend.download(squeeze(pixels, SIGNATURE_SIDE, backend))[0]


def cut_patches(pixels: Buffer, maps: np.ndarray, backend: Backend, scale: tuple[int, int] | None = None) -> Buffer:
    """[1, PATCHES, PATCH_SIDE, PATCH_SIDE, 3] from where people look: a soft background is no flaw.

    With `scale`, they are cut as if the photo had that height and width.
    """
    interest = maps[MAPS.index("gaze")] + _SUBJECT_INTEREST * maps[MAPS.index("subject")]
    blocks = interest.take(_CELLS_BY_BLOCK)
    best_blocks = (-blocks.max(1)).argsort(kind="stable")[:PATCHES]
    cells = _CELLS_BY_BLOCK[best_blocks, blocks.argmax(1)[best_blocks]].tolist()
    height, width = scale or pixels.shape[:2]
    windows = []
    for row, column in (divmod(cell, MAP_SIDE) for cell in cells):  # for five, plain numbers are quicker than arrays
        left, right = _patch_span(column, width)
        top, bottom = _patch_span(row, height)
        windows.append((left, top, right, bottom))
    patches = backend.empty((1, PATCHES, PATCH_SIDE, PATCH_SIDE, 3), np.float32)
    _native.cut_windows(pixels[None], np.array([windows]), patches, launch=backend.launch())
    return patches


def _patch_span(cell: int, side: int) -> tuple[float, float]:
    """Where a patch around a map's cell starts and ends, in shares of a side. Both fall on whole pixels."""
    length = min(side, PATCH_SIDE)
    centre = (cell + 0.5) / MAP_SIDE * side
    start = min(max(round(centre - length / 2), 0), side - length)
    return start / side, (start + length) / side
