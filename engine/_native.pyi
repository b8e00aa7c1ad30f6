"""The C++ and CUDA kernels. All check their arguments, raise ValueError, and release the GIL.

A `Buffer` is a NumPy array or has `__cuda_array_interface__`; a kernel runs where its buffers are.
B is the number of collages and N the number of photos in each. Boxes are left, top, right, bottom.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

type Buffer = Any

HAS_CUDA: bool
CARD: np.dtype  # see collage_engine.layout.geometry

class Launch:
    @property
    def threads(self) -> int: ...
    def __init__(self, threads: int = 1, stream: int = 0, emulate_gpu: bool = False) -> None: ...

def cuda_device_count() -> int:
    """Raises DeviceError where the build or the machine has no CUDA."""

def cuda_device_of(address: int) -> int:
    """The GPU that holds this address."""

def cuda_synchronize(device: int) -> None:
    """Waits for all the work that is queued on a GPU."""

def rasterize(
    photos: Sequence[Buffer],  # B * N of [h, w, 3] uint8
    cards: np.ndarray,  # [B, N] of CARD
    views: np.ndarray,  # [B, 4]
    pixels: Buffer,  # out: [B, H, W, 3] uint8, laid on the background
    *,
    alpha: Buffer | None = None,  # out: [B, H, W] uint8
    draft: bool = False,  # a tent filter in place of Lanczos, and no snapping to pixels
    frame: float = 0,
    corner: float = 0,
    shadow: float = 0,
    gutter: float = 0,  # what lies between upright cards, so that it can be made a whole number of pixels
    caption_band: float = 0,  # by which the bottom frame is deeper
    frame_colour: Sequence[int] = ...,
    background: Sequence[int] | None = ...,  # None draws over what `pixels` holds
    clip: Sequence[float] | None = None,  # the box of the canvas that cards and shadows may touch
    masks: Sequence[tuple[Buffer, Any] | None] = (),  # B * N: [h, w] uint8, and its box in shares of the card
    fills: Sequence[Buffer | None] = (),  # B * N of [h, w, 3] uint8, which shows where a crop leaves its photo
    blend: bool = False,  # masks are the weights of a mean; otherwise the alpha of a premultiplied, bare photo
    launch: Launch = ...,
) -> None: ...
def cut_windows(
    sources: Buffer,  # [B, h, w, C] uint8 or float32
    windows: np.ndarray,  # [B, K, 4] in shares
    out: Buffer,  # out: [B, K, rows, columns, C] float32
    *,
    launch: Launch = ...,
) -> None: ...

# The structured dtypes of csrc/arrange/records.h, moves.h and board.h.
TERMS: np.dtype
POSE: np.dtype
TARGET: np.dtype
RULES: np.dtype
MOVE: np.dtype
CARD_FEATURES: np.dtype
FULL_TILT_FROM: float
MASK_SIDE: int
MAX_KEPT_BOXES: int
MOST_WHOLE_PHOTOS: int

def find_blobs(map: np.ndarray, level: float) -> np.ndarray:
    """Each connected set of a [24, 24] map's cells above `level`: its `box` in shares, its `peak` and its `mass`."""

class Problem:
    def __init__(
        self,
        targets: np.ndarray,  # [N] of TARGET
        maps: np.ndarray,  # [N, 24, 24]: what it costs to lose each cell
        rules: np.ndarray,  # one RULES
        weights: np.ndarray,  # one TERMS
        mask: np.ndarray | None = None,  # [MASK_SIDE, MASK_SIDE] over the canvas
    ) -> None: ...
    def price(self, poses: np.ndarray, *, maps: Buffer | None = None, launch: Launch = ...) -> np.ndarray:
        """Poses [V, N] -> [V, N]: each card's `costs` by term, their `total` and its `visible_area`.

        `maps` stand in for the problem's own, and the kernel runs where they are.
        """

    def fit_crops(self, poses: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The poses [N] with their best crops, and those crops' costs. `hidden` [N, 4] is in shares of each card."""

class Crew:
    """Threads that stay from one search or observation to the next, until the `with` block ends. One caller uses it."""

    def __init__(self, threads: int) -> None: ...
    def __enter__(self) -> Crew: ...
    def __exit__(self, *error: object) -> None: ...

class GridSearch:
    def __init__(self, problem: Problem, hidden: float = 0, *, crew: Crew = ...) -> None: ...
    def search(self, seed: int, chains: int, *, crew: Crew = ...) -> np.ndarray:
        """[N, 4]: the cells of the best slicing tree found. A card is its cell less half a gap at each side."""

    def fit_seams(self, sides: Any, seams: Any) -> np.ndarray:
        """Slides seams [N + 3] to suit the photos, and returns the cells. `sides` [N, 4] are indices into them."""

    def price(self, cells: np.ndarray) -> float:
        """The objective's cost of upright cards in these cells."""

    def estimate(self, cells: np.ndarray) -> np.ndarray:
        """[N, cells]: about what each photo would cost in each cell."""

class Board:
    """Free cards, priced incrementally. One thread at a time may use it."""

    def __init__(self, problem: Problem, poses: np.ndarray, cells: np.ndarray | None = None) -> None:
        """With the `cells` [N, 4] of a grid, the cards hold on to its junctions, and no move can open a hole."""

    @property
    def poses(self) -> np.ndarray: ...
    @property
    def cost(self) -> float: ...
    @property
    def moves_priced(self) -> int: ...
    def observe(self, probes: np.ndarray, *, crew: Crew = ...) -> tuple[np.ndarray, np.ndarray]:
        """[N] of CARD_FEATURES, with the gains of one MOVE's amounts; and [N, N], who covers whom."""

    def attempt(self, moves: np.ndarray, least_gain: float = 0) -> np.ndarray:
        """Makes each card's MOVE in turn, if it gains more than `least_gain`. Returns what each would gain."""

    def anneal(
        self,
        sizes: np.ndarray,
        moves: int,
        temperatures: Sequence[float],
        scales: Sequence[float],
        seed: int,
    ) -> None: ...
    def cut_depths(self) -> np.ndarray:
        """[N, MAX_KEPT_BOXES]: how much of each kept box is lost, in shares of its size."""

    def close_holes(self) -> None: ...
    def uncover_kept_boxes(self, card: int) -> None: ...

def decode_reduced_jpeg(
    content: bytes,
    start: int,  # of the scan's data
    components: Sequence[tuple[int, int, bytes, bytes, bytes]],  # blocks across and down; quantization, DC, AC tables
    restart_interval: int,
    shrink: int,  # 4 or 8
    pixels: np.ndarray,  # out: [h, w, 3] uint8
) -> bool:
    """A sequential YCbCr scan, on the CPU. False if it has any flaw."""
