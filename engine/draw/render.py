"""Draws a layout once, at full size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine import _native
from collage_engine.draw.backdrop import backdrop_of, cover
from collage_engine.draw.identity import check_identity
from collage_engine.draw.sheets import is_cut_out, sheets_of
from collage_engine.errors import LayoutError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.record import WHITE, LayoutRecord
from collage_engine.load.decode import Decoded
from collage_engine.load.scale import LARGEST_GUESS, MOST_SURPLUS, SHARP_HEADROOM, SLACK, first_guess
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.cores import Cores
from collage_engine.runtime.files import PathLike


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # [H, W, 3]; laid on white where the background is transparent
    alpha: np.ndarray | None
    matrices: np.ndarray  # [N, 2, 3]
    polygons: np.ndarray  # [N, 4, 2]: each card's corners in output pixels, clockwise from its top left


def draw(
    layout: LayoutRecord,
    page: Page,
    sources: Sequence[Source],
    held: Sequence[Decoded | None],
    backend: Backend,
    cores: Cores,
    font: PathLike | None = None,
) -> Picture:
    """`held` has the photos that are already decoded, and known to be the layout's."""
    if layout.font and not font:
        raise LayoutError(f"the layout's words are set in {layout.font}: give that file as font=")
    cards = layout.card_array()
    view = output_view(layout, page)
    zoom = page.pixels[0] / card.sizes(view)[0]
    photos = _sharp_photos(layout, page, card.photo_areas(cards) * zoom**2, sources, held, backend, cores)

    cut_outs = {k: photo for k, photo in enumerate(photos) if is_cut_out(photo, layout)}
    buffers = [backend.upload(photo.pixels) for photo in photos]
    with cores.borrow() as threads:
        pixels, alpha = paint(layout, page, buffers, backend, threads, cut_outs)
    if layout.heading or layout.captions:
        from collage_engine.draw.words import write_words  # Pillow's text modules are slow to import

        write_words(layout, view, pixels, alpha, font)

    matrices = _to_output(cards, view, zoom, np.array([photo.size for photo in photos]))
    origins = np.array([source.origin for source in sources])
    matrices[:, :, 2] -= np.einsum("nij,nj->ni", matrices[:, :, :2], origins)
    return Picture(pixels, alpha, matrices, zoom * (card.corners(cards) - view[:2]))


def paint(
    layout: LayoutRecord,
    page: Page,
    photos: Sequence[Buffer],
    backend: Backend,
    threads: int = 1,
    cut_outs: Mapping[int, Decoded] | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels and the alpha of everything but the words. `cut_outs` are by the position of their card."""
    view = output_view(layout, page)
    width, height = page.pixels
    pixels = backend.empty((1, height, width, 3), np.uint8)
    alpha = None if layout.background else backend.empty((1, height, width), np.uint8)
    launch = backend.launch(threads)
    try:
        backdrop = backdrop_of(layout, page)
        if backdrop is not None:
            cover(backend.upload(backdrop), pixels, launch)
        sheets = sheets_of(layout, photos, cut_outs or {}, width / card.sizes(view)[0], backend)
        _native.rasterize(
            [sheet.photo for sheet in sheets],
            np.array([[sheet.card for sheet in sheets]]),
            view[None],
            pixels,
            alpha=alpha,
            frame=layout.frame,
            gutter=0 if layout.frame else layout.gap * layout.long_side,
            caption_band=layout.caption_band,
            corner=layout.corner * layout.long_side,
            shadow=layout.shadow * layout.long_side,
            frame_colour=layout.shown_frame_colour,
            background=(layout.background or WHITE) if backdrop is None else None,
            clip=layout.clip,
            masks=[sheet.mask for sheet in sheets],
            fills=[sheet.fill for sheet in sheets],
            blend=layout.seam > 0,
            launch=launch,
        )
    except ValueError as error:
        raise LayoutError(f"the layout cannot be drawn: {error}") from error
    return backend.download(pixels)[0], None if alpha is None else backend.download(alpha)[0]


def output_view(layout: LayoutRecord, page: Page) -> np.ndarray:
    """The layout's view, trimmed by the part of a pixel that rounding the short side costs: nothing is stretched."""
    view = np.array(layout.view)
    size = card.contained(card.sizes(view), np.array(page.pixels[0] / page.pixels[1]))
    return card.boxes_around(card.centres(view), size)


def _sharp_photos(
    layout: LayoutRecord,
    page: Page,
    needs: np.ndarray,
    sources: Sequence[Source],
    held: Sequence[Decoded | None],
    backend: Backend,
    cores: Cores,
) -> list[Decoded]:
    """Each card's photo, with about as many pixels as it `needs`, or more."""
    # A print that is not cut out shows its own paper through any transparency.
    background = layout.shown_frame_colour if layout.on_backdrop else layout.background or WHITE
    guess = first_guess(page, len(sources))

    def suffices(decoded: Decoded | None, k: int) -> bool:
        if not decoded or decoded.laid_on not in (None, background):
            return False
        return bool(SLACK * decoded.area >= needs[k] or not decoded.is_reduced)

    def decode(k: int) -> Decoded:
        # By the rule that `generate` follows, so that a saved layout gives the same pixels.
        decoded = held[k]
        if not decoded:
            guess_could_do = SLACK * MOST_SURPLUS * guess >= needs[k]
            decoded = sources[k].decode(guess if guess_could_do else SHARP_HEADROOM * needs[k], background)
            check_identity(layout.cards[k].photo, sources[k], decoded, backend)
        return decoded if suffices(decoded, k) else sources[k].decode(SHARP_HEADROOM * needs[k], background)

    missing = [k for k, decoded in enumerate(held) if not suffices(decoded, k)]
    # A poster's largest photos go first, while little else is held. Otherwise the slowest do.
    missing.sort(key=lambda k: (max(needs[k], LARGEST_GUESS), sources[k].effort()), reverse=True)
    fresh = dict(zip(missing, cores.map(decode, missing), strict=True))
    return [decoded for k, old in enumerate(held) if (decoded := fresh.get(k, old))]


def _to_output(cards: np.ndarray, view: np.ndarray, zoom: float, photo_sizes: np.ndarray) -> np.ndarray:
    """[N, 2, 3]: from each photo's pixels to the output's."""
    crops = cards["crop"]
    scales = zoom * cards["size"] / (card.sizes(crops) * photo_sizes)
    linear = card.rotations(cards) * scales[:, None]
    crop_centres = np.einsum("nij,nj->ni", linear, card.centres(crops) * photo_sizes)
    shifts = zoom * (cards["centre"] - view[:2]) - crop_centres
    return np.concatenate([linear, shifts[..., None]], -1)
