"""Keeps the caller's NumPy settings out of the engine's arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def default_errstate() -> Iterator[None]:
    """NumPy's own defaults, as a context or a decorator. Under `errstate(all="raise")` a harmless underflow raises."""
    with np.errstate(divide="warn", over="warn", under="ignore", invalid="warn"):
        yield
