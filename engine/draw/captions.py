"""What each photo's caption says, and where it lies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from collage_engine.draw.text import Block, fit
from collage_engine.errors import OptionError
from collage_engine.layout import geometry as card
from collage_engine.layout.record import LONGEST_TEXT, LayoutRecord
from collage_engine.load.font import Font
from collage_engine.load.sources import Source

BAND_TEXT_SIZE = 0.46  # of the bottom frame's depth
BAND_TEXT_HEIGHT = 0.8
LEAST_FREE_BAND = 0.4  # of its width; with less, the caption goes on the photo

LABEL_SIZE = 0.058  # of an average card's side
LABEL_SIZE_LIMITS = np.array([0.008, 0.022])  # of the page's long side
LABEL_WIDTH = 0.8  # at most, of the part of the card that shows
LABEL_HEIGHT = 0.3
LABEL_PADDING = np.array([0.55, 0.18])  # in font sizes, between the text and its plate's edge
LABEL_INSET = 0.5  # in font sizes, between the plate and the card's edge

SAMPLES = 33  # points along each side of a card, at which it is tested for being covered
# What a label's place costs. The bottom middle is free, so that labels line up unless something is in the way.
COST_OF_RISING = 6.0
COST_OF_SIDE = 1.0
COST_OF_A_FACE = 200.0
COST_OF_BEING_COVERED = 1000.0


@dataclass(frozen=True)
class Caption:
    block: Block
    centre: np.ndarray  # on the canvas
    degrees: float
    plate: np.ndarray | None  # the size of the plate behind a label that lies on its photo


def caption_texts(wanted: str | Sequence[str], layout: LayoutRecord, sources: Sequence[Source]) -> dict[int, str]:
    """By the index of each photo that has one."""
    indices = [entry.photo.index for entry in layout.cards]
    if wanted == "name":
        texts = [PurePath(entry.photo.name).stem for entry in layout.cards]
    elif wanted == "date":
        texts = [f"{day.day} {day:%B} {day.year}" if (day := s.taken) else "" for s in sources]
    elif wanted == "time":
        if layout.inputs is not None:
            raise OptionError("captions='time' needs a video: for photos there is captions='date'")
        texts = _clock_times([entry.photo.time or 0 for entry in layout.cards])
    else:
        count = layout.inputs or max(indices) + 1
        if len(wanted) != count:
            raise OptionError(f"there are {len(wanted)} captions for {count} photos")
        texts = [wanted[index] for index in indices]
    return {index: text[:LONGEST_TEXT] for index, text in zip(indices, texts, strict=True) if text.strip()}


def _clock_times(times: Sequence[float]) -> list[str]:
    """As 1:05, or as 1:01:05 in a long video. Tenths are added where two frames share a second."""
    needs_tenths = len({int(time) for time in times}) < len(times)

    def written(time: float) -> str:
        seconds, tenths = divmod(int(10 * time + 1e-6), 10)
        minutes, seconds = divmod(seconds, 60)
        start = f"{minutes // 60}:{minutes % 60:02}" if max(times) >= 3600 else f"{minutes}"
        return f"{start}:{seconds:02}" + (f".{tenths}" if needs_tenths else "")

    return [written(time) for time in times]


def place_captions(layout: LayoutRecord, font: Font) -> Iterator[Caption]:
    cards = layout.card_array()
    typical_side = math.sqrt(np.median(cards["size"].prod(-1)))
    label_size = np.clip(LABEL_SIZE * typical_side, *LABEL_SIZE_LIMITS * layout.long_side)
    for k, entry in enumerate(layout.cards):
        text = font.checked(layout.captions.get(entry.photo.index, ""), f"the caption of {entry.photo.name}")
        if text:
            in_band = _in_band(layout, cards, k, font, text) if layout.caption_band else None
            yield in_band or _on_photo(layout, cards, k, font, text, label_size)


def _in_band(layout: LayoutRecord, cards: np.ndarray, k: int, font: Font, text: str) -> Caption | None:
    """In the longest stretch of the bottom frame that nothing covers."""
    width, height = cards["size"][k]
    depth = layout.frame + layout.caption_band
    x = np.linspace(-width / 2, width / 2, SAMPLES)
    y = height / 2 + depth * np.array([0.25, 0.75])
    is_free = _is_free(layout, cards, k, x, y).all(0)
    starts, ends = np.flatnonzero(np.diff(is_free, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts) or (ends - starts).max() < LEAST_FREE_BAND * SAMPLES:
        return None
    longest = (ends - starts).argmax()
    left = x[starts[longest]]
    right = x[ends[longest] - 1]
    block = fit(font, [(text, BAND_TEXT_SIZE * depth)], right - left, BAND_TEXT_HEIGHT * depth)
    middle = np.clip(0, left + block.width / 2, right - block.width / 2)
    [centre] = card.to_canvas(cards[k], np.array([[middle, (height + depth) / 2]]))
    return Caption(block, centre, layout.cards[k].place.angle, None)


def _on_photo(layout: LayoutRecord, cards: np.ndarray, k: int, font: Font, text: str, size: float) -> Caption:
    """As low and central as it can lie, clear of other cards and of faces."""
    extent = cards["size"][k]
    shares = (np.arange(SAMPLES) + 0.5) / SAMPLES
    x, y = np.outer(extent, shares - 0.5)
    is_free = _is_free(layout, cards, k, x, y)
    free_width = max(np.sort(is_free.mean(1))[SAMPLES // 2], 1 / 3) * extent[0]
    width, height = np.minimum([free_width, extent[1]], layout.long_side)
    block = fit(font, [(text, size)], LABEL_WIDTH * width, LABEL_HEIGHT * height)
    plate = np.array([block.width, block.height]) + 2 * LABEL_PADDING * block.size

    costs = COST_OF_BEING_COVERED * ~is_free
    photo = layout.cards[k].photo
    points = np.stack(np.meshgrid(shares, shares), -1)
    for box in photo.faces + photo.focus:
        costs += COST_OF_A_FACE * _inside(card.shares_of(cards["crop"][k], np.array(box)), points)

    # Every place for the plate and its inset, from the one that touches the card's left and top.
    taken = np.minimum(plate + 2 * LABEL_INSET * block.size, extent)
    window = np.ceil(SAMPLES * taken / extent).clip(1, SAMPLES).astype(int)
    costs = np.lib.stride_tricks.sliding_window_view(costs, tuple(window[::-1])).mean((2, 3))
    across = np.linspace(-1, 1, 2 * costs.shape[1] + 1)[1::2]
    down = np.linspace(1, -1, costs.shape[0])[::-1]
    costs += COST_OF_RISING * (1 - down[:, None]) / 2 + COST_OF_SIDE * np.abs(across)
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    is_central = abs(across[column]) <= 1.01 / len(across)
    offset = np.array([0 if is_central else across[column], down[row]]) * (extent - taken) / 2
    return Caption(block, card.to_canvas(cards[k], offset[None])[0], layout.cards[k].place.angle, plate)


def _is_free(layout: LayoutRecord, cards: np.ndarray, k: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[y, x], for points along card k's own axes: whether they are on the trimmed page, and under no other card."""
    points = card.to_canvas(cards[k], np.stack(np.meshgrid(x, y), -1).reshape(-1, 2))
    page = card.intersection(layout.trimmed_view, np.array(layout.clip or layout.view))

    layers = cards["layer"]
    order = np.arange(len(cards))
    # In a blend, any overlap is a seam.
    covers = order != k if layout.seam else (layers > layers[k]) | ((layers == layers[k]) & (order > k))
    frames = layout.frame + np.array([0, 0, 0, layout.caption_band])
    reach = np.hypot(*cards["size"].T) / 2 + 2 * frames.max()
    is_near = np.hypot(*(cards["centre"] - cards["centre"][k]).T) < reach + reach[k]
    others = cards[covers & is_near]
    outlines = card.grown(card.boxes_around(0 * others["centre"], others["size"]), frames)
    is_covered = _inside(outlines[:, None], card.from_canvas(others, points)).any(0)
    return (_inside(page, points) & ~is_covered).reshape(len(y), len(x))


def _inside(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(((points >= boxes[..., :2]) & (points <= boxes[..., 2:])).all(-1))
