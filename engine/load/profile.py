"""The sRGB profile in every collage, which is also how the engine knows its own files."""

import functools

from PIL import Image

# Fields of an ICC header
_CREATED = slice(24, 36)
_CREATOR = slice(80, 84)

SIGNATURE = b"clge"


@functools.cache
def srgb_profile() -> bytes:
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[_CREATED] = b"\x07\xd0\0\x01\0\x01" + bytes(6)  # 2000-01-01, so that the same pixels give the same file
    profile[_CREATOR] = SIGNATURE
    return bytes(profile)


def is_ours(image: Image.Image) -> bool:
    profile = image.info.get("icc_profile")
    mark = profile[_CREATOR] if isinstance(profile, bytes) else image.info.get("comment")  # a GIF has no profile
    return mark == SIGNATURE
