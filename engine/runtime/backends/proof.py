"""A GPU backend must give the CPU's results on seeded inputs before it serves."""

from collections.abc import Sequence

import numpy as np

from collage_engine import _native
from collage_engine.errors import DeviceError
from collage_engine.layout.geometry import UNIT_BOX, WHOLE_PHOTO
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.graphs import GRAPHS, SIZES

# For `largest_difference`. GPUs multiply fp32 as TF32, which is as coarse as fp16, so they are held to fp16's.
TOLERANCE = {"fp32": 1e-3, "fp16": 8e-2}
PIXEL_TOLERANCE = 1  # grey level
PROOF_BATCH = 2


def prove(backend: Backend, cpu: Backend) -> dict[str, float]:
    """Runs the rasterizer and every graph on both. Returns each graph's difference, or raises DeviceError."""
    levels = np.abs(_shrunk_picture(backend).astype(int) - _shrunk_picture(cpu)).max()
    if levels > PIXEL_TOLERANCE:
        raise DeviceError(f"the CUDA kernels' pixels differ from the CPU's by {levels} grey levels")
    differences = {}
    for graph in GRAPHS:
        inputs = example_inputs(graph, PROOF_BATCH)
        outputs = [backend.download(output) for output in backend.run(graph, **inputs)]
        difference = largest_difference(outputs, cpu.run(graph, **inputs))
        if not difference <= TOLERANCE["fp16"]:  # true of NaN too
            raise DeviceError(
                f"on {backend.name}, {graph} differs from the CPU's by {difference:.2g}, past {TOLERANCE['fp16']:g}"
            )
        differences[graph] = difference
    return differences


def example_inputs(graph: str, batch: int) -> dict[str, np.ndarray]:
    """The same at every call, with each size that varies at its usual value."""
    rng = np.random.default_rng(0)
    sizes = {name: usual for name, (_, usual, _) in SIZES.items()} | {"batch": batch}
    inputs = {}
    for name, (dimensions, dtype) in GRAPHS[graph].inputs.items():
        shape = [sizes[size] if isinstance(size, str) else size for size in dimensions]
        is_pictures = len(shape) > 3 and shape[-1] == 3
        values = _pictures(rng, shape) if is_pictures else rng.random(shape)
        inputs[name] = values.astype(dtype)
    return inputs


def largest_difference(outputs: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> float:
    """Of any element, over the largest value of its output, or over 1 if that is more."""
    differences = [
        np.abs(output - wanted).max() / max(np.abs(wanted).max(), 1) if output.shape == wanted.shape else np.inf
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.max(differences))


def _pictures(rng: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """Waves with some grain, in grey levels. Pure noise would saturate a convolutional network."""
    grain = rng.random(shape)
    phase = np.cumsum(np.cumsum(grain - 0.5, -2), -3) / 12
    return 128 + 100 * np.sin(phase) + 10 * grain


def _shrunk_picture(backend: Backend) -> np.ndarray:
    picture = backend.upload(_pictures(np.random.default_rng(0), (60, 80, 3)).astype(np.uint8))
    shrunk = backend.empty((1, 32, 32, 3), np.uint8)
    _native.rasterize([picture], WHOLE_PHOTO[None, None], UNIT_BOX[None], shrunk, launch=backend.launch())
    return backend.download(shrunk)
