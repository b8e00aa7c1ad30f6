"""A view of GPU memory, with the little of NumPy's interface that the pipeline uses."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from collage_engine import _native
from collage_engine.errors import DeviceError

GPU = 0  # every backend runs on the first visible one


@dataclass(frozen=True)
class DeviceArray:
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: Any  # keeps the memory alive
    strides: tuple[int, ...] | None = None  # None is packed

    @classmethod
    def of(cls, array: Any) -> "DeviceArray":
        """A view of the caller's own GPU array, ready to be read from any of our threads and streams."""
        if isinstance(array, cls):
            return array
        interface = array.__cuda_array_interface__
        address, _ = interface["data"]
        if (device := _native.cuda_device_of(address)) != GPU:
            raise DeviceError(
                f"a photo is on GPU {device}, but the engine runs on GPU {GPU}: "
                "move it there, or choose the engine's GPU with CUDA_VISIBLE_DEVICES"
            )
        # The interface's "stream" cannot tell us what to wait for. CuPy reports the stream of the thread that asks,
        # which may be one of our helpers, and torch reports none. So wait for the whole GPU.
        _native.cuda_synchronize(GPU)
        return cls(address, tuple(interface["shape"]), np.dtype(interface["typestr"]), array, interface.get("strides"))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": self.strides,
        }

    def __getitem__(self, index: int | None) -> "DeviceArray":
        """One row of a packed array or, for None, a batch of one."""
        if index is None:
            return replace(self, shape=(1, *self.shape), strides=self.strides and (0, *self.strides))
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        return replace(self, address=self.address + range(self.shape[0])[index] * row_bytes, shape=self.shape[1:])

    def reshape(self, shape: tuple[int, ...]) -> "DeviceArray":
        return replace(self, shape=np.broadcast_to(0, self.shape).reshape(shape).shape)
