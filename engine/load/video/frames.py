"""One frame of a video as a photo: deinterlaced, upright, with square pixels, in sRGB."""

import math
import struct
from pathlib import Path
from typing import Any, Self

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace
from PIL import Image

from collage_engine.load.colour import Rgb
from collage_engine.load.decode import SIDEWAYS, Decoded
from collage_engine.load.exif import Turn
from collage_engine.load.named_colour import BT_2020, USUAL_MATRICES, NamedSpace
from collage_engine.load.pixels import pixels_of
from collage_engine.load.sources import Source
from collage_engine.load.video.reader import reading

Box = tuple[int, int, int, int]

NEARLY_SQUARE = 0.01  # a pixel this close to square is the rounding of a resize
LARGEST_STRETCH = 4
SD_WIDTH = 1024
SD_HEIGHT = 576
PROGRESSIVE = 1  # of a field order; 0 is unknown, and all others are interlaced

# By the signs of the display matrix's a, b, c and d.
_TURNS = {
    (-1, 0, 0, 1): Turn.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Turn.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Turn.ROTATE_180,
    (0, 1, -1, 0): Turn.ROTATE_270,
    (0, -1, 1, 0): Turn.ROTATE_90,
    (0, 1, 1, 0): Turn.TRANSPOSE,
    (0, -1, -1, 0): Turn.TRANSVERSE,
}


class Picture:
    """A frame, upright, but still with the video's own pixel shape and colours."""

    def __init__(self, frame: av.VideoFrame, stream: av.VideoStream) -> None:
        self._space = NamedSpace(frame.color_primaries, frame.color_trc)
        turn = _turn_of(frame)
        stretch = float(stream.sample_aspect_ratio or 1)
        if abs(stretch - 1) < NEARLY_SQUARE or not 1 / LARGEST_STRETCH <= stretch <= LARGEST_STRETCH:
            stretch = 1
        self._stretch = (1, stretch) if turn in SIDEWAYS else (stretch, 1)
        if frame.interlaced_frame or stream.codec_context.field_order > PROGRESSIVE:
            frame = _deinterlaced(frame)
        rgb = frame.reformat(format="rgba", src_colorspace=self._guessed_matrix(frame), threads=1)
        plane: Any = rgb.planes[0]
        self._image = Image.frombuffer("RGBX", (rgb.width, rgb.height), plane, "raw", "RGBX", plane.line_size, 1)
        if turn is not None:
            self._image = self._image.transpose(turn)
        self.size = self._image.size

    def brightness(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """The brightest channel at a grid of points."""
        points = np.asarray(self._image.resize(size, Image.Resampling.NEAREST, box))
        return np.maximum(np.maximum(points[..., 0], points[..., 1]), points[..., 2])

    def shown_size(self, trim: Box) -> tuple[int, int]:
        left, top, right, bottom = trim
        return max(round((right - left) * self._stretch[0]), 1), max(round((bottom - top) * self._stretch[1]), 1)

    def cut(self, trim: Box, size: tuple[int, int], least_pixels: float) -> Decoded:
        """The part inside `trim`, as a photo whose full size is `size`."""
        shrink = max(1, min(int(math.sqrt(math.prod(size) / least_pixels)), *size))
        image = self._image.reduce(shrink, trim)
        shown = (math.ceil(size[0] / shrink), math.ceil(size[1] / shrink))
        image = image.resize(shown, Image.Resampling.LANCZOS).convert("RGB")
        pixels = pixels_of(image, least_pixels)
        return Decoded(pixels if self._space.is_srgb else self._space.to_srgb(pixels), size)

    def _guessed_matrix(self, frame: av.VideoFrame) -> Colorspace | None:
        """As players guess it where the video names no usual one. FFmpeg would assume that of standard definition."""
        if frame.colorspace in USUAL_MATRICES or frame.format.is_rgb:
            return None
        if self._space.primaries == BT_2020:
            return Colorspace.BT2020
        is_hd = max(frame.width, frame.height) > SD_WIDTH or min(frame.width, frame.height) > SD_HEIGHT
        is_jpeg = frame.format.name.startswith("yuvj")
        return Colorspace.ITU709 if is_hd and not is_jpeg else Colorspace.ITU601


class FrameSource(Source):
    time: float
    trim: Box

    def __init__(self, path: Path, time: float, trim: Box, size: tuple[int, int]) -> None:
        super().__init__(f"{path} at {time:.2f} s")
        self.time = time
        self.trim = trim
        self._path = path.absolute()
        self._size = size
        self._held: Decoded | None = None

    @property
    def origin(self) -> tuple[float, float]:
        left, top, right, bottom = self.trim
        return left * self._size[0] / max(right - left, 1), top * self._size[1] / max(bottom - top, 1)

    def hold(self, picture: Picture, least_pixels: float) -> Self:
        """Keeps a picture that is at hand for the next decode."""
        self._held = picture.cut(self.trim, self._size, least_pixels)
        return self

    def _decode(self, least_pixels: float, background: Rgb) -> Decoded:
        held, self._held = self._held, None
        if held:
            return held
        with reading(self._path) as reader:
            frame = reader.advance(self.time)
            picture = Picture(frame, reader.stream) if frame else None
        left, top, right, bottom = self.trim
        if not (picture and left < right <= picture.size[0] and top < bottom <= picture.size[1]):
            raise ValueError("the video has no such frame")
        if math.prod(self._size) > LARGEST_STRETCH * math.prod(picture.size):
            raise ValueError("the video's frames are smaller than the layout says")
        return picture.cut(self.trim, self._size, least_pixels)


def _turn_of(frame: av.VideoFrame) -> Turn | None:
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    largest = max(abs(a), abs(b), abs(c), abs(d), 1)
    return _TURNS.get((round(a / largest), round(b / largest), round(c / largest), round(d / largest)))


def _deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    """From one field alone, so that a frame does not depend on which others were read."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("estdif", "mode=frame"), graph.add("buffersink")).configure()
    graph.push(frame)
    graph.push(None)
    return graph.vpull()
