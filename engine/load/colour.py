"""Any of Pillow's modes and colour spaces to 8-bit sRGB."""

import functools
import io
import struct
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from collage_engine.load.exif import Exif
from collage_engine.load.named_colour import ADOBE_RGB, NamedSpace

Rgb = tuple[int, int, int]

# Keys that the loader adds to Pillow's `info`.
NAMED_SPACE = "named_space"
WHITE_IS_ZERO = "white_is_zero"
BITS = "bits_per_sample"

STRIP_VALUES = 2**16  # so that the steps between stay in the cache
FLOAT_OVERSHOOT = 4  # how far past white a float picture's highlights may lie
DISPLAY_GAMMA = 2.2
_ICC_TAG_TABLE = 128


def to_eight_bits(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    """Into a mode that can be averaged, with any transparency as an alpha band."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        levels = to_levels(values, white_of(values, info.get(BITS, 16)))
        grey = Image.fromarray(255 - levels if info.get(WHITE_IS_ZERO) else levels)
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
        return grey
    if image.mode in ("LA", "RGBA", "CMYK", "LAB"):
        return image
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "La") else "RGBA")
    if image.mode in ("L", "RGB", "RGBX"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def white_of(values: np.ndarray, bits: int = 16) -> float:
    """Files of floats and of 32-bit integers do not say what white is. It is the first usual value that fits."""
    if values.dtype.kind == "f":
        sample = np.nan_to_num(values[::4, ::4], posinf=0)
        bright = np.quantile(sample, 0.99)
        return next((white for white in (1, 255) if bright <= FLOAT_OVERSHOOT * white), 65535)
    if values.itemsize <= 2:
        return 2 ** min(bits, 8 * values.itemsize) - 1
    brightest = values.max()
    return next((white for white in (255, 65535) if brightest <= white), 2**31 - 1)


def to_levels(values: np.ndarray, white: float) -> np.ndarray:
    levels = np.empty(values.shape, np.uint8)
    rows = max(1, STRIP_VALUES // values[0].size)
    with np.errstate(all="ignore"):  # what is no number becomes black
        for top in range(0, len(values), rows):
            scaled = values[top : top + rows].astype(np.float32) * (255 / white) + 0.5
            levels[top : top + rows] = np.fmin(np.fmax(scaled, 0), 255)
    return levels


def named_space(image: Image.Image, exif: Exif) -> NamedSpace | None:
    """None where a profile describes the colours, or nothing does. For HDR the name wins: a profile cannot tone-map."""
    profile = _profile_of(image.info)
    named = image.info.get(NAMED_SPACE)
    if nclx := image.info.get("nclx_profile"):  # from pillow-heif
        named = NamedSpace(nclx["color_primaries"], nclx["transfer_characteristics"])
    if profile:
        return next((space for space in (named, _named_in(profile)) if space and space.is_hdr), None)
    if named and not named.is_srgb:
        return named
    return ADOBE_RGB if exif.says_adobe_rgb() else None


def is_srgb(info: dict[Any, Any], named: NamedSpace | None) -> bool:
    """Of an RGB JPEG."""
    profile = _profile_of(info)
    return not named and not (profile and _transform(profile, "RGB"))


def to_srgb(image: Image.Image, info: dict[Any, Any], named: NamedSpace | None, background: Rgb) -> Image.Image:
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha or image.mode == "RGBX":
        image = image.convert(image.mode[:-1])
    gamma = info.get("gamma", 0)
    if named:
        image = Image.fromarray(named.to_srgb(np.asarray(image.convert("RGB"))))
    elif profile := _profile_of(info):
        if transform := _transform(profile, image.mode):
            image = image.convert("RGB").point(transform) if image.mode == "L" else transform.apply(image)
    elif gamma > 0 and "srgb" not in info and abs(gamma * DISPLAY_GAMMA - 1) > 0.05:
        image = image.point(lambda level: round(255 * (level / 255) ** (1 / (DISPLAY_GAMMA * gamma))))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, background), alpha) if alpha else image


def _profile_of(info: dict[Any, Any]) -> bytes:
    profile = info.get("icc_profile")
    return profile if isinstance(profile, bytes) else b""


def _named_in(profile: bytes) -> NamedSpace | None:
    """From a profile's `cicp` tag."""
    with suppress(struct.error):
        [count] = struct.unpack_from(">I", profile, _ICC_TAG_TABLE)
        table = profile[_ICC_TAG_TABLE + 4 :][: 12 * count]
        for name, start, _ in struct.iter_unpack(">4sII", table):
            if name == b"cicp":
                return NamedSpace(*struct.unpack_from("8xBB", profile, start))
    return None


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Any:
    """A table for grey, else a transform. None for sRGB itself, and for a broken profile, which viewers ignore too."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)  # thread-safe
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode == "L":
        ramp = transform.apply(Image.frombytes("L", (256, 1), bytes(range(256))))
        return np.asarray(ramp)[0].T.ravel().tolist()
    if mode == "RGB":
        probe = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
        if np.abs(np.asarray(transform.apply(Image.fromarray(probe)), int) - probe).max() <= 2:
            return None
    return transform
