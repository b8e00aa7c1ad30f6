"""A phone's HEIC, through FFmpeg's HEVC decoder. It is faster than libheif's, and each tile is shrunk at once."""

import math
import struct
from typing import IO

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from PIL import Image

from collage_engine.load.formats.heif_items import Items
from collage_engine.load.named_colour import UNSPECIFIED, USUAL_MATRICES

Turn = Image.Transpose

_TURNS = {
    (b"irot", b"\1"): Turn.ROTATE_90,
    (b"irot", b"\2"): Turn.ROTATE_180,
    (b"irot", b"\3"): Turn.ROTATE_270,
    (b"imir", b"\0"): Turn.FLIP_TOP_BOTTOM,
    (b"imir", b"\1"): Turn.FLIP_LEFT_RIGHT,
}
_AVERAGE = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_CODING_BLOCK = 64  # pixels, to which an encoder may round a picture's sides up
_ROUGH_FROM = 4  # shrunk this far, a picture needs no smoothing of its blocks' edges
_UNUSUAL = (ValueError, LookupError, struct.error, av.FFmpegError)


def decode_heic(file: IO[bytes], most_shrink: int) -> Image.Image | None:
    """Upright. None for a file that is unusual or damaged, which libheif then reads or explains."""
    try:
        items = Items(file)
        return _decode_item(items, items.primary, most_shrink)
    except _UNUSUAL:
        return None


def decode_thumbnail(file: IO[bytes]) -> Image.Image | None:
    try:
        items = Items(file)
        thumbnails = [item for item, photos in items.references(b"thmb").items() if items.primary in photos]
        thumbnail = min(thumbnails, key=items.size)
        return _decode_item(items, thumbnail, 1) if items.size(thumbnail) < items.size(items.primary) else None
    except _UNUSUAL:
        return None


def _decode_item(items: Items, item: int, most_shrink: int) -> Image.Image:
    if b"clap" in dict(items.properties(item)):
        raise ValueError("it is cropped")
    width, height = items.size(item)
    tiles = items.references(b"dimg").get(item, [item])
    tile_width, tile_height = items.size(tiles[0])
    if not (0 < tile_width <= 2 * width and 0 < tile_height <= 2 * height):
        raise ValueError("its tiles are out of proportion")
    columns = math.ceil(width / tile_width)
    rows = math.ceil(height / tile_height)
    if tiles != [item] and items.content(item)[2:4] != bytes([rows - 1, columns - 1]):
        raise ValueError("it is no plain grid")
    # Tiles that shrink by a whole factor join without a seam.
    shrink = max(k for k in range(1, most_shrink + 1) if tile_width % k == tile_height % k == 0)
    across = tile_width // shrink
    down = tile_height // shrink

    decoder = _TileDecoder(items, tiles[0], item, smooth=shrink < _ROUGH_FROM)
    pixels = np.empty((rows * down, columns * across, 3), np.uint8)
    for (row, column), tile in zip(np.ndindex(rows, columns), tiles, strict=True):
        pixels[row * down :, column * across :][:down, :across] = decoder.decode(tile, across, down)
    image = Image.fromarray(pixels[: math.ceil(height / shrink), : math.ceil(width / shrink)])
    for step in items.properties(item):
        if step in _TURNS:
            image = image.transpose(_TURNS[step])
    return image


class _TileDecoder:
    """Tiles that share their settings are decoded as the frames of one video."""

    def __init__(self, items: Items, first_tile: int, photo: int, smooth: bool) -> None:
        self._items = items
        self._size = items.size(first_tile)
        self._settings = dict(items.properties(first_tile))[b"hvcC"]
        self._colour = items.colour_tags(photo)
        if self._colour and self._colour.matrix not in (*USUAL_MATRICES, UNSPECIFIED):
            raise ValueError("its colours are coded in an unusual way")
        self._reformatter = VideoReformatter()
        self._codec = av.CodecContext.create("hevc", "r")
        self._codec.extradata = self._settings
        self._codec.thread_count = 1
        most_pixels = math.prod(side + _CODING_BLOCK for side in self._size)
        self._codec.options = {
            "err_detect": "explode",
            "max_pixels": str(most_pixels),
            "skip_loop_filter": "default" if smooth else "all",
        }

    def decode(self, tile: int, width: int, height: int) -> np.ndarray:
        if dict(self._items.properties(tile))[b"hvcC"] != self._settings:
            raise ValueError("its tiles differ")
        [frame] = self._codec.decode(av.Packet(self._items.content(tile))) + self._codec.decode(None)
        self._codec.flush_buffers()
        if (frame.width, frame.height) != self._size or frame.is_corrupt:
            raise ValueError("a tile is damaged")
        if self._colour:  # the container overrules the stream
            frame.colorspace = self._colour.matrix
            frame.color_range = ColorRange.JPEG if self._colour.is_full_range else ColorRange.MPEG
        return self._reformatter.reformat(frame, width, height, "rgb24", interpolation=_AVERAGE, threads=1).to_ndarray()
