"""A view of GPU memory, with the little of NumPy's interface that the pipeline uses."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class DeviceArray:
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: Any  # keeps the memory alive
    strides: tuple[int, ...] | None = None  # None is packed
    producer: int | None = None  # a stream to wait for

    @classmethod
    def of(cls, array: Any) -> "DeviceArray":
        if isinstance(array, cls):
            return array
        found = array.__cuda_array_interface__
        return cls(
            found["data"][0],
            tuple(found["shape"]),
            np.dtype(found["typestr"]),
            array,
            found.get("strides"),
            found.get("stream"),
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "typestr": self.dtype.str, "strides": self.strides}
        return {"version": 3, "data": (self.address, False), "stream": self.producer, **layout}

    def __getitem__(self, index: int | None) -> "DeviceArray":
        """One row of a packed array or, for None, a batch of one."""
        if index is None:
            return replace(self, shape=(1, *self.shape), strides=self.strides and (0, *self.strides))
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        return replace(self, address=self.address + range(self.shape[0])[index] * row_bytes, shape=self.shape[1:])

    def reshape(self, shape: tuple[int, ...]) -> "DeviceArray":
        return replace(self, shape=np.broadcast_to(0, self.shape).reshape(shape).shape)
