"""Comparing two runtimes' outputs for the same inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine.errors import ModelError
from collage_engine.runtime.graphs import GRAPHS, SIZES

TOLERANCE = {"fp32": 1e-3, "fp16": 8e-2}


@dataclass(frozen=True)
class Report:
    file: str
    size: int
    parity: float | None  # None where the result cannot run on this machine


def example_inputs(graph: str, batch: int) -> dict[str, np.ndarray]:
    rng, inputs = np.random.default_rng(0), {}
    for name, (shape, dtype) in GRAPHS[graph].inputs.items():
        sizes = [batch if size == "batch" else SIZES[size][1] if isinstance(size, str) else size for size in shape]
        values = rng.random(sizes)
        if sizes[-1] == 3 and len(sizes) > 3:  # pictures: waves with some grain, since pure noise saturates a trunk
            waves = np.cumsum(np.cumsum(values - 0.5, -2), -3) / 12
            values = 128 + 100 * np.sin(waves) + 10 * values
        inputs[name] = values.astype(dtype)
    return inputs


def parity(graph: str, outputs: Sequence[np.ndarray], expected: Sequence[np.ndarray], precision: str) -> float:
    """The largest difference, over the largest value of its output (at least 1). Too large a one is an error."""
    worst = np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1) for a, b in zip(outputs, expected, strict=True)])
    if not worst <= TOLERANCE[precision]:
        raise ModelError(f"the exported {graph} differs from its source by {worst:.2g}, past {TOLERANCE[precision]:g}")
    return float(worst)
