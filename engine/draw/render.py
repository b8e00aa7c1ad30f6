"""Draws a layout once, at full size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.analyse.analysis import signature_of
from collage_engine.errors import LayoutError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import WHITE, LayoutRecord
from collage_engine.load.decode import Decoded
from collage_engine.load.scale import LARGEST_GUESS, MOST_SURPLUS, SHARP_HEADROOM, SLACK, first_guess
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.cores import Cores

SIGNATURE_TOLERANCE = 7.0  # mean grey levels; a resized or re-encoded copy stays well inside


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # [H, W, 3]; laid on white where the background is transparent
    alpha: np.ndarray | None
    matrices: np.ndarray  # [N, 2, 3]


def draw(
    layout: LayoutRecord,
    page: Page,
    sources: Sequence[Source],
    held: Sequence[Decoded | None],
    backend: Backend,
    cores: Cores,
) -> Picture:
    """`held` has the photos that are already decoded, and known to be the layout's."""
    cards, view, background = layout.card_array(), output_view(layout, page), layout.background or WHITE
    width, height = page.pixels
    needs = card.photo_areas(cards) * (width * height / card.areas(view))
    guess = first_guess(page, len(cards))

    def suffices(decoded: Decoded | None, k: int) -> bool:
        return bool(
            decoded
            and decoded.laid_on in (None, background)
            and (SLACK * decoded.area >= needs[k] or not decoded.is_reduced)
        )

    def decode(k: int) -> Decoded:
        # By the rule that `generate` follows, so that a saved layout gives the same pixels.
        decoded = held[k]
        if not decoded:
            could_do = SLACK * MOST_SURPLUS * guess >= needs[k]
            decoded = sources[k].decode(guess if could_do else SHARP_HEADROOM * needs[k], background)
            _check_identity(layout.cards[k].photo, sources[k], decoded, backend)
        return decoded if suffices(decoded, k) else sources[k].decode(SHARP_HEADROOM * needs[k], background)

    missing = [k for k, decoded in enumerate(held) if not suffices(decoded, k)]
    # A poster's largest photos go first, while little else is held. Otherwise the slowest do.
    missing.sort(key=lambda k: (max(needs[k], LARGEST_GUESS), sources[k].effort()), reverse=True)
    fresh = dict(zip(missing, cores.map(decode, missing), strict=True))
    photos = [decoded for k, old in enumerate(held) if (decoded := fresh.get(k, old))]
    with cores.borrow() as threads:
        pixels, alpha = paint(layout, page, [backend.upload(photo.pixels) for photo in photos], backend, threads)
    matrices = to_output(cards, view, page, np.array([photo.size for photo in photos]))
    origins = np.array([(source.trim or (0, 0))[:2] for source in sources])
    matrices[:, :, 2] -= np.einsum("nij,nj->ni", matrices[:, :, :2], origins)
    return Picture(pixels, alpha, matrices)


def paint(
    layout: LayoutRecord, page: Page, photos: Sequence[Buffer], backend: Backend, threads: int = 1
) -> tuple[np.ndarray, np.ndarray | None]:
    view, (width, height) = output_view(layout, page), page.pixels
    long_side, background = card.sizes(np.array(layout.view)).max(), layout.background or WHITE
    pixels = backend.empty((1, height, width, 3), np.uint8)
    alpha = None if layout.background else backend.empty((1, height, width), np.uint8)
    frame = layout.frame
    if frame is None:
        frame = layout.gap * long_side if layout.style == "overlay" and layout.cropped else 0
    try:
        _native.rasterize(
            photos,
            layout.card_array()[None],
            view[None],
            pixels,
            alpha=alpha,
            border=frame,
            corner=layout.corner * long_side,
            shadow=layout.shadow * long_side,
            border_colour=background,
            background=background,
            launch=backend.launch(threads),
        )
    except ValueError as error:
        raise LayoutError(f"the layout cannot be drawn: {error}") from error
    return backend.download(pixels)[0], None if alpha is None else backend.download(alpha)[0]


def output_view(layout: LayoutRecord, page: Page) -> np.ndarray:
    """The layout's view, trimmed by the part of a pixel that rounding the short side costs: nothing is stretched."""
    view = np.array(layout.view)
    size = card.contained(card.sizes(view), np.array(page.pixels[0] / page.pixels[1]))
    return card.for_sides(card.centres(view)) + card.OUTWARD * card.for_sides(size) / 2


def to_output(cards: np.ndarray, view: np.ndarray, page: Page, photo_sizes: np.ndarray) -> np.ndarray:
    """[N, 2, 3]: from each photo's pixels to the output's."""
    zoom = page.pixels[0] / card.sizes(view)[0]
    cos, sin, crops = np.cos(cards[:, card.ANGLE]), np.sin(cards[:, card.ANGLE]), cards[:, card.CROP]
    scales = zoom * cards[:, card.SIZE] / (card.sizes(crops) * photo_sizes)
    linear = np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0) * scales[:, None]
    shifts = zoom * (cards[:, card.CENTRE] - view[:2]) - np.einsum(
        "nij,nj->ni", linear, card.centres(crops) * photo_sizes
    )
    return np.concatenate([linear, shifts[..., None]], -1)


def _check_identity(photo: StoredPhoto, source: Source, decoded: Decoded, backend: Backend) -> None:
    expected = np.frombuffer(bytes.fromhex(photo.signature), np.uint8).astype(int)
    difference = np.abs(signature_of(backend.upload(decoded.pixels), backend).ravel() - expected).mean()
    rounding = 1 / min(*photo.size, *decoded.size)
    stretch = abs(math.log(decoded.size[0] / decoded.size[1] / photo.aspect))
    if difference > SIGNATURE_TOLERANCE or stretch > 0.005 + min(rounding, 0.02):
        raise LayoutError(f"{source.name} is not the photo that the layout has at index {photo.index} ({photo.name})")
