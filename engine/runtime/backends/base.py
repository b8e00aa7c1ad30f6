"""What the pipeline asks of a device: memory for the kernels, and running the networks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from collage_engine._native import Launch
from collage_engine.errors import CollageError, DeviceError

Buffer = Any  # a NumPy array on the CPU; on a GPU, an array with __cuda_array_interface__


class NotInstalledError(DeviceError):
    """A backend's library is absent, which is no fault on a machine that never asked for it."""


class Backend(ABC):
    name: str
    stream = 0

    @abstractmethod
    def run(self, graph: str, **inputs: Buffer) -> list[Buffer]:
        """Inputs may be on the host or the device. Outputs stay on the device."""

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        return np.empty(shape, dtype)

    def upload(self, array: Buffer) -> Buffer:
        """What is already on the device stays as it is."""
        return array

    def download(self, buffer: Buffer) -> np.ndarray:
        return np.asarray(buffer)

    def launch(self, threads: int = 1) -> Launch:
        return Launch(threads, self.stream)


def is_on_gpu(array: object) -> bool:
    return hasattr(array, "__cuda_array_interface__")


@contextmanager
def as_device_error(what_failed: str) -> Iterator[None]:
    """The GPU libraries raise many types of error, with no base class in common. Our callers catch one."""
    try:
        yield
    except CollageError:
        raise
    except Exception as error:
        raise DeviceError(f"{what_failed}: {error}") from error
