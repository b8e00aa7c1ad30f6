"""Runs the subject and quality networks on one decoded photo."""

from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.backends.base import Backend, Buffer
from collage_engine.cards import UNIT_BOX, WHOLE_PHOTO
from collage_engine.load.decode import Decoded
from collage_engine.shapes import MAP_SIDE, MAPS, MEANING, MINIATURE_SIDE, PATCH_SIDE, PATCHES, PHOTO_SIDE

SIGNATURE_SIDE = 4
_BLOCKS = 4  # patches come from different blocks of a grid this fine


@dataclass(frozen=True)
class Seen:
    size: tuple[int, int]
    maps: np.ndarray  # [MAPS, MAP_SIDE, MAP_SIDE]
    meaning: np.ndarray
    quality: float  # in standard deviations of the human ratings
    descriptor: np.ndarray  # the embedding as the policy sees it
    miniature: Buffer  # on the device
    signature: np.ndarray  # [4, 4, 3] mean colours, which tell a photo from others at any resolution


def see(photo: Decoded, backend: Backend) -> Seen:
    pixels = backend.upload(photo.pixels)
    square = squeeze(pixels, PHOTO_SIDE, backend)
    maps, embedding = backend.run("subject", photos=square)
    maps = backend.download(maps)[0]
    quality, descriptor = backend.run("quality", patches=cut_patches(pixels, maps, backend), embedding=embedding)
    miniature = squeeze(square[0], MINIATURE_SIDE, backend)[0]
    embedding, quality, descriptor = (backend.download(output)[0] for output in (embedding, quality, descriptor))
    return Seen(
        photo.size, maps, embedding[:MEANING], float(quality), descriptor, miniature, signature_of(miniature, backend)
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
    cells = MAP_SIDE // _BLOCKS
    blocks = interest.reshape(_BLOCKS, cells, _BLOCKS, cells).swapaxes(1, 2).reshape(_BLOCKS**2, -1)
    chosen = np.argsort(-blocks.max(1), kind="stable")[:PATCHES]
    middles = np.array(np.divmod(chosen, _BLOCKS)) * cells + np.divmod(blocks[chosen].argmax(1), cells) + 0.5
    size = np.array(pixels.shape[1::-1])
    side = np.minimum(size, PATCH_SIDE)
    corners = np.clip(np.round(middles[::-1].T / MAP_SIDE * size - side / 2), 0, size - side)
    patches = backend.empty((1, PATCHES, PATCH_SIDE, PATCH_SIDE, 3), np.float32)
    windows = np.concatenate([corners / size, (corners + side) / size], -1)
    _native.cut_windows(pixels[None], windows[None], patches, launch=backend.launch())
    return patches
