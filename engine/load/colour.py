"""Any of Pillow's modes and colour spaces to 8-bit sRGB."""

import functools
import io
from typing import Any

import numpy as np
from PIL import Image

Rgb = tuple[int, int, int]

# Linear RGB to linear sRGB, for the primaries that a HEIC file names by number instead of by profile.
_NAMED_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # BT.2020
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],  # Display P3
}


def to_eight_bits(image: Image.Image) -> Image.Image:
    """Into a mode that can be averaged, with any transparency as an alpha band."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        white = 1 if image.mode == "F" else 65535
        if image.mode in ("I", "F") and 1 < values.max() <= 255:  # 8-bit values in a wide mode
            white = 255
        grey = Image.fromarray(to_levels(values, white))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
        return grey
    if image.mode in ("LA", "RGBA", "CMYK", "LAB"):
        return image
    grey_modes = ("1", "L", "La")
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "La") else "RGBA")
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode in grey_modes else "RGB")


def to_levels(values: np.ndarray, white: float) -> np.ndarray:
    levels = np.empty(values.shape, np.uint8)
    rows = max(1, 2**16 // values[0].size)  # so that the steps between stay in the cache
    for top in range(0, len(values), rows):
        levels[top : top + rows] = (values[top : top + rows].astype(np.float32) * (255 / white) + 0.5).clip(0, 255)
    return levels


def is_srgb(info: dict[Any, Any]) -> bool:
    """Of an RGB JPEG, whose profile alone tells its colours."""
    profile = info.get("icc_profile")
    return not (profile and isinstance(profile, bytes) and _transform(profile, "RGB"))


def to_srgb(image: Image.Image, info: dict[Any, Any], background: Rgb) -> Image.Image:
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    primaries = (info.get("nclx_profile") or {}).get("color_primaries")
    if isinstance(info.get("icc_profile"), bytes) and info["icc_profile"]:
        if transform := _transform(info["icc_profile"], image.mode):
            image = image.convert("RGB").point(transform) if image.mode == "L" else transform.apply(image)
    elif primaries in _NAMED_PRIMARIES and image.mode == "RGB":
        image = _mix_primaries(image, np.array(_NAMED_PRIMARIES[primaries], np.float32))
    elif info.get("gamma", 0) > 0 and "srgb" not in info and abs(info["gamma"] * 2.2 - 1) > 0.05:
        image = image.point(lambda level: round(255 * (level / 255) ** (1 / (2.2 * info["gamma"]))))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, background), alpha) if alpha else image


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Any:
    """A table for grey, else a transform. None for sRGB itself, and for a broken profile, which viewers ignore too."""
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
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


def _mix_primaries(image: Image.Image, matrix: np.ndarray) -> Image.Image:
    ramp = np.linspace(0, 1, 256, dtype=np.float32)
    to_linear = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    to_level = to_levels(np.interp(np.linspace(0, 1, 4096), to_linear, ramp), 1)
    linear = np.einsum("hwc,kc->hwk", to_linear[np.asarray(image)], matrix)
    return Image.fromarray(to_level[(linear.clip(0, 1) * 4095 + 0.5).astype(np.uint16)])
