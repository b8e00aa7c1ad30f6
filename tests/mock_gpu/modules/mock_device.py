"""The stand-in driver's controls, and our CUDA kernels' stand-ins. Importing it puts the latter in place.

The extension's CUDA runtime cannot start on the stand-in driver. So the extension only checks the arguments of a call
with device buffers, and the CPU's kernel then does the work on the same memory.
"""

import ctypes
import inspect
import threading
from contextlib import suppress

import numpy as np

from collage_engine import DeviceError, _native

driver = ctypes.CDLL("libcuda.so.1")
driver.mock_is_allocated.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

queued_work = []  # functions that stand for another library's kernels: they run when the GPU is waited for
_working = threading.Lock()


def variable(name):
    """One of the variables at the top of driver.c."""
    return ctypes.c_long.in_dll(driver, f"mock_{name}")


def is_allocated(address, size):
    return driver.mock_is_allocated(address, size)


def on_host(value):
    """A device buffer as a NumPy array over the same memory. Anything else is returned as it is."""
    if isinstance(value, list | tuple):
        return [on_host(item) for item in value]
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return value
    address, _ = interface["data"]
    shape, dtype, strides = interface["shape"], np.dtype(interface["typestr"]), interface.get("strides")
    if strides:
        size = dtype.itemsize + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    else:
        size = dtype.itemsize * int(np.prod(shape))
    assert is_allocated(address, size), "a buffer lies outside the device's allocated memory"
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address), strides=strides)


def _has_device_buffer(value):
    if isinstance(value, list | tuple):
        return any(_has_device_buffer(item) for item in value)
    return hasattr(value, "__cuda_array_interface__")


def _stand_in_for(kernel):
    def call(*arguments, **keywords):
        if _has_device_buffer([*arguments, *keywords.values()]):
            # This refuses, say, a host array among device ones. If all is well, it gets as far as CUDA and fails there.
            with suppress(DeviceError):
                kernel(*arguments, **keywords)
        return kernel(*on_host(arguments), **{name: on_host(value) for name, value in keywords.items()})

    return call


def _synchronize(device):
    with _working:
        while queued_work:
            queued_work.pop(0)()


# A kernel is a function of the extension, or a method of one of its classes, that takes a Launch.
for owner in [_native, *filter(inspect.isclass, vars(_native).values())]:
    for name, kernel in inspect.getmembers(owner, inspect.isroutine):
        if not name.startswith("_") and "launch: " in (kernel.__doc__ or ""):
            setattr(owner, name, _stand_in_for(kernel))
_native.HAS_CUDA = True
_native.cuda_device_count = lambda: 1
_native.cuda_device_of = lambda address: 0
_native.cuda_synchronize = _synchronize
