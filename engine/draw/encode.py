"""A collage as the bytes of a file: tagged sRGB, with nothing of the sources' metadata."""

import io
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from collage_engine.draw.jpeg import encode_jpeg
from collage_engine.draw.pdf import PdfPage, write_pdf
from collage_engine.draw.png import encode_png
from collage_engine.errors import OptionError, SaveError
from collage_engine.load.profile import srgb_profile
from collage_engine.options.values import checked_number, shown
from collage_engine.runtime.cores import Cores

FORMATS = {"jpg": "JPEG", "jpeg": "JPEG", "png": "PNG", "webp": "WEBP", "tif": "TIFF", "tiff": "TIFF", "pdf": "PDF"}
DEFAULT_QUALITY = 90
WEBP_SIDE = 16383
ROWS_AT_ONCE = 64  # when transparency is worked out, so that no temporary array is as large as the picture


def format_named(name: str) -> str:
    """The format for a suffix or a name, such as ".jpg" or "JPEG"."""
    try:
        return FORMATS[str(name).lower().lstrip(".")]
    except KeyError:
        raise OptionError(f"cannot write the format {shown(name)}: choose from {', '.join(FORMATS)}") from None


def check_fits(format: str, size: tuple[int, int]) -> None:
    """Callers that know the format ask this before they draw."""
    if format == "WEBP" and max(size) > WEBP_SIDE:
        raise SaveError(f"WebP holds at most {WEBP_SIDE} pixels a side, not {max(size)}: use JPEG, PNG or TIFF")


def checked_quality(quality: Any) -> int:
    return checked_number("quality", quality, Integral, 1, 100)


def encode(
    pixels: np.ndarray,
    format: str,
    quality: int = DEFAULT_QUALITY,
    dpi: float | None = None,
    cores: Cores | None = None,
    *,
    alpha: np.ndarray | None = None,
    bleed: float = 0,
) -> list[bytes]:
    """The file, in pieces. With `alpha`, the RGB `pixels` lie on white. `bleed` is in pixels."""
    quality = checked_quality(quality)
    size = pixels.shape[1], pixels.shape[0]
    check_fits(format, size)
    cores = cores or Cores(1)
    if format == "JPEG":
        return [encode_jpeg(pixels, quality, srgb_profile(), dpi, cores)]
    if format == "PDF":
        page = PdfPage(encode_jpeg(pixels, quality, srgb_profile(), dpi, cores), size, dpi, bleed)
        return list(write_pdf([page], srgb_profile()))
    if format == "PNG":

        def rows(top: int, bottom: int) -> np.ndarray:
            return pixels[top:bottom] if alpha is None else _rgba(pixels[top:bottom], alpha[top:bottom])

        return encode_png(rows, size, srgb_profile(), dpi, cores)

    settings: dict[str, Any] = {}
    if format == "WEBP":
        settings = {"quality": quality, "method": 2}
    elif dpi:
        settings = {"dpi": (dpi, dpi)}
    file = io.BytesIO()
    try:
        to_pil(pixels, alpha).save(file, format, icc_profile=srgb_profile(), **settings)
    except (OSError, ValueError) as error:  # WebP's encoder also has limits that depend on the picture
        raise SaveError(f"cannot encode the collage as {format}: {error}") from error
    return [file.getvalue()]


def to_pil(pixels: np.ndarray, alpha: np.ndarray | None) -> Image.Image:
    if alpha is None:
        return Image.fromarray(pixels)
    image = Image.new("RGBA", (pixels.shape[1], pixels.shape[0]))
    for top in range(0, len(pixels), ROWS_AT_ONCE):
        rows = slice(top, top + ROWS_AT_ONCE)
        image.paste(Image.fromarray(_rgba(pixels[rows], alpha[rows])), (0, top))
    return image


def _rgba(on_white: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Takes the white out of the pixels that let it through."""
    rgba = np.empty((*alpha.shape, 4), np.uint8)
    is_seen = alpha > 0
    for channel in range(3):  # quicker than all at once, which NumPy copies three bytes at a time
        rgba[..., channel] = on_white[..., channel] * is_seen
    rgba[..., 3] = alpha
    partial = is_seen & (alpha < 255)
    opacity = alpha[partial][:, None].astype(np.int32)
    premultiplied = on_white[partial] - (255 - opacity)
    rgba[partial, :3] = np.clip((255 * premultiplied + opacity // 2) // opacity, 0, 255)
    return rgba
