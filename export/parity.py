"""Checking an exported graph against its source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collage_engine.errors import ModelError
from collage_engine.runtime.backends.proof import TOLERANCE, example_inputs, largest_difference

__all__ = ["Report", "example_inputs", "parity"]


@dataclass(frozen=True)
class Report:
    file: str
    size: int
    parity: float | None  # None where the result cannot run on this machine


def parity(graph: str, outputs: Sequence[np.ndarray], expected: Sequence[np.ndarray], precision: str) -> float:
    """The largest difference between the two. Too large a one is an error."""
    worst = largest_difference(outputs, expected)
    if not worst <= TOLERANCE[precision]:
        raise ModelError(f"the exported {graph} differs from its source by {worst:.2g}, past {TOLERANCE[precision]:g}")
    return worst
