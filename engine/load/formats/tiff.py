"""TIFF: telling it from a camera raw file, and reading the kinds of samples that Pillow does not."""

from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base

from collage_engine.load.colour import BITS, WHITE_IS_ZERO, to_levels, white_of
from collage_engine.load.exif import Exif
from collage_engine.load.limits import RawFile, Refusal

_WHITE_IS_ZERO = 0  # of PhotometricInterpretation
_SENSOR_DATA = (32803, 34892)  # likewise: a colour filter array, and linear raw
_REDUCED = 1  # a bit of NewSubfileType


def is_raw(image: Image.Image) -> bool:
    """Most raw files are TIFFs that begin with a small preview, and keep the sensor's data in a subdirectory."""
    tags = getattr(image, "tag_v2", {})
    hides_its_picture = _is_preview(image) and Base.SubIFDs in tags
    return hides_its_picture or Base.DNGVersion in tags or tags.get(Base.PhotometricInterpretation) in _SENSOR_DATA


def sample_facts(image: Image.Image) -> dict[str, Any]:
    """For `info`. Pillow gives grey samples of more than 8 bits as they are stored."""
    tags = getattr(image, "tag_v2", {})
    return {
        WHITE_IS_ZERO: tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO,
        BITS: tags.get(Base.BitsPerSample, (16,))[0],
    }


def _is_preview(image: Image.Image) -> bool:
    return bool(getattr(image, "tag_v2", {}).get(Base.NewSubfileType, 0) & _REDUCED)


class TiffFile(TiffImagePlugin.TiffImageFile):
    _needs_ffmpeg = False

    def _open(self) -> None:
        super()._open()
        if _is_preview(self) and self.is_animated:  # as some scanners write: the picture is the next page
            self.seek(1)

    def _setup(self) -> None:
        if is_raw(self):
            raise RawFile
        try:
            super()._setup()
        except SyntaxError:  # Pillow has no mode for these samples, such as colour in floats
            self._needs_ffmpeg = True
            self._mode = "RGB"

    def load(self) -> Any:
        if self._needs_ffmpeg:
            self._needs_ffmpeg = False
            image = self._decode_with_ffmpeg()
            if (turn := Exif(self).turn()) is not None:  # as Pillow's reader does, which then drops the tag
                image = image.transpose(turn)
                self.getexif().pop(Base.Orientation, None)
            self.im = image.im
            self._mode = image.mode
            self._size = image.size
        return super().load()

    def _decode_with_ffmpeg(self) -> Image.Image:
        import av

        assert self.fp
        self.fp.seek(0)
        try:
            [frame] = av.CodecContext.create("tiff", "r").decode(av.Packet(self.fp.read()))
            samples = frame.to_ndarray(channel_last=True)
        except (av.FFmpegError, ValueError) as error:
            raise Refusal(
                "it is damaged, or a TIFF with an unusual kind of samples: save it with 8 or 16 bits"
            ) from error
        return Image.fromarray(to_levels(samples, white_of(np.asarray(samples))))
