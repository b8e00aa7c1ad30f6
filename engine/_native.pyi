"""The C++ and CUDA kernels. All check their arguments, raise ValueError, and release the GIL.

A `Buffer` is a NumPy array or has `__cuda_array_interface__`; a kernel runs where its buffers are.
B is the number of collages and N the number of photos in each. Boxes are left, top, right, bottom.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Buffer: TypeAlias = Any

HAS_CUDA: bool
SHAPES: int
SHAPE_STEP: float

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
    cards: np.ndarray,  # [B, N, 14], see collage_engine.layout.geometry
    views: np.ndarray,  # [B, 4]
    pixels: Buffer,  # out: [B, H, W, 3] uint8, laid on the background
    *,
    owners: Buffer | None = None,  # out: [B, H, W] int16, the card that shows or -1
    alpha: Buffer | None = None,  # out: [B, H, W] uint8
    draft: bool = False,  # a tent filter in place of Lanczos, and no snapping to pixels
    border: float = 0,
    corner: float = 0,
    shadow: float = 0,
    gutter: float = 0,  # what lies between upright cards, so that it can be made a whole number of pixels
    caption_band: float = 0,  # by which the bottom border is deeper
    border_colour: Sequence[int] = ...,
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
def measure_views(
    cards: np.ndarray,  # [B, N, 14]
    maps: Buffer,  # [B, N, 24, 24] float32
    views: np.ndarray,  # [B, V, 4]
    *,
    owners: Buffer | None = None,  # [B, H, W] int16, over the whole canvas
    canvas: Sequence[float] = ...,
    border: float = 0,
    launch: Launch = ...,
) -> tuple[np.ndarray, np.ndarray]:
    """[B, N, V, 2]: the sum of each map that shows, and the share of each photo. [B, V]: the blank share."""

def fit_crops(profiles: np.ndarray, frames: np.ndarray, *, launch: Launch = ...) -> np.ndarray:
    """Profiles [M, 53] and frames [M, 5] (aspect, hidden shares) -> [M, 5]: the crop's box and its cost."""

def search_grid(
    wishes: np.ndarray, canvas: Sequence[float], seeds: Sequence[int], *, launch: Launch = ...
) -> tuple[np.ndarray, np.ndarray]:
    """Wishes [B, N, 49] -> sides [B, N, 4] and seams [B, N + 3]."""

def fit_seams(
    wishes: np.ndarray, sides: np.ndarray, seams: np.ndarray, *, launch: Launch = ...
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fitted seams, each cell's cost apart from its crop [B, N], and each grid's whole cost [B]."""

def tabulate_moves(wishes: np.ndarray, cells: np.ndarray, canvas: Sequence[float]) -> np.ndarray:
    """[B, N, N]: what each photo would cost in each cell."""

def decode_reduced_jpeg(
    content: bytes,
    start: int,  # of the scan's data
    components: Sequence[tuple[int, int, bytes, bytes, bytes]],  # blocks across and down; quantization, DC, AC tables
    restart_interval: int,
    shrink: int,  # 4 or 8
    pixels: np.ndarray,  # out: [h, w, 3] uint8
) -> bool:
    """A sequential YCbCr scan, on the CPU. False if it has any flaw."""
