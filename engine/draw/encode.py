"""A collage as the bytes of a file: tagged sRGB, with nothing of the sources' metadata."""

import io
import zlib
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from collage_engine.draw.jpeg import encode_jpeg
from collage_engine.errors import OptionError, SaveError
from collage_engine.load.profile import srgb_profile
from collage_engine.options import checked_number
from collage_engine.runtime.cores import Cores

FORMATS = {"jpg": "JPEG", "jpeg": "JPEG", "png": "PNG", "webp": "WEBP", "tif": "TIFF", "tiff": "TIFF", "pdf": "PDF"}
WITH_ALPHA = ("PNG", "WEBP", "TIFF")
DEFAULT_QUALITY = 90
WEBP_SIDE = 16383
SCREEN_DPI = 96  # a PDF page needs some size


def format_named(name: str) -> str:
    try:
        return FORMATS[str(name).lower().lstrip(".")]
    except KeyError:
        raise OptionError(f"cannot write the format {name!r}: choose from {', '.join(FORMATS)}") from None


def encode(
    pixels: np.ndarray, format: str, quality: int, dpi: float | None = None, cores: Cores | None = None
) -> bytes:
    """`pixels` are RGB or, in a format with alpha, RGBA."""
    quality = checked_number("quality", quality, Integral, 1, 100)
    if format in ("JPEG", "PDF"):
        jpeg = encode_jpeg(pixels, quality, srgb_profile(), dpi, cores or Cores(1))
        return jpeg if format == "JPEG" else _pdf(jpeg, (pixels.shape[1], pixels.shape[0]), dpi or SCREEN_DPI)
    image = Image.fromarray(pixels)
    if format == "WEBP" and max(image.size) > WEBP_SIDE:
        raise SaveError(f"WebP holds at most {WEBP_SIDE} pixels a side")
    settings: dict[str, Any] = {
        "PNG": {"compress_type": zlib.Z_RLE},  # photos have few repeats to search for
        "WEBP": {"quality": quality, "method": 2},
        "TIFF": {},
    }[format]
    if dpi and format != "WEBP":
        settings["dpi"] = (dpi, dpi)
    file = io.BytesIO()
    image.save(file, format, icc_profile=srgb_profile(), **settings)
    return file.getvalue()


def _pdf(jpeg: bytes, size: tuple[int, int], dpi: float) -> bytes:
    """Pillow's own PDF plugin would leave out the profile, and stamp the time."""
    from PIL import PdfParser

    name, file = PdfParser.PdfName, io.BytesIO()
    pdf = PdfParser.PdfParser(f=file, mode="w+b")
    pdf.start_writing()
    pdf.write_header()
    pdf.pages.append(pdf.next_object_id(0))
    pdf.write_catalog()
    space = [name("ICCBased"), pdf.write_obj(None, stream=srgb_profile(), N=3)]
    layout = {"Width": size[0], "Height": size[1], "BitsPerComponent": 8, "ColorSpace": space}
    picture = pdf.write_obj(
        None, stream=jpeg, Type=name("XObject"), Subtype=name("Image"), Filter=name("DCTDecode"), **layout
    )
    width, height = (round(side * 72 / dpi, 3) for side in size)
    contents = pdf.write_obj(None, stream=b"q %f 0 0 %f 0 0 cm /collage Do Q\n" % (width, height))
    resources = PdfParser.PdfDict(XObject=PdfParser.PdfDict(collage=picture))
    pdf.write_page(0, Resources=resources, MediaBox=[0, 0, width, height], Contents=contents)
    pdf.write_xref_and_trailer()
    return file.getvalue()
