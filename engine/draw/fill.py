"""The blurred, dimmed extension of a photo that fills the part of its card outside it."""

import numpy as np

from collage_engine import _native
from collage_engine.analyse.products import plain_colour
from collage_engine.draw.blur import blurred
from collage_engine.layout import geometry as card
from collage_engine.runtime.backends.base import Backend, Buffer

SIDE = 64  # pixels of a fill, which the rasterizer stretches over the card
BLUR = 0.06  # of the card's sides
SEAM_BLUR = 0.025  # less in the seam of a blend, where the fill is to pass for more of the photo
BRIGHTNESS = 0.72
FULLY_DIMMED_FROM = 0.1  # of the photo's side; a thinner fill is dimmed less, or it would look like a dark line
LEAST_OVERREACH = 1e-4  # of the photo's side; less is rounding


def fill_for(row: np.ndarray, photo: Buffer, backend: Backend, in_seam: bool = False) -> Buffer | None:
    """None for a card whose crop lies inside its photo."""
    left, top, right, bottom = row["crop"].tolist()
    overreach = max(-left, -top, right - 1, bottom - 1)
    if overreach < LEAST_OVERREACH:
        return None
    thumbnail = _thumbnail(photo, backend)
    if (colour := plain_colour(thumbnail)) is not None:  # such as the white around a product
        return backend.upload(colour[None, None])
    mirrored = thumbnail[_mirrored(top, bottom)][:, _mirrored(left, right)]
    brightness = 1 if in_seam else np.interp(overreach, (0, FULLY_DIMMED_FROM), (1, BRIGHTNESS))
    return backend.upload(
        (brightness * blurred(mirrored, SIDE * (SEAM_BLUR if in_seam else BLUR))).round().astype(np.uint8)
    )


def _thumbnail(photo: Buffer, backend: Backend) -> np.ndarray:
    pixels = backend.empty((1, SIDE, SIDE, 3), np.uint8)
    cards = card.WHOLE_PHOTO[None, None]
    _native.rasterize([photo], cards, card.UNIT_BOX[None], pixels, draft=True, launch=backend.launch())
    return backend.download(pixels)[0]


def _mirrored(low: float, high: float) -> np.ndarray:
    """The thumbnail's pixel for each of the fill's, along one axis. Past its ends, the photo is seen in a mirror."""
    shares = low + (high - low) * (np.arange(SIDE) + 0.5) / SIDE
    folded = 1 - np.abs(shares % 2 - 1)
    return (folded * SIDE).astype(int).clip(0, SIDE - 1)
