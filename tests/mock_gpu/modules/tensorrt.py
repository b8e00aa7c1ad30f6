"""A stand-in for the part of TensorRT that we call. It holds us to TensorRT's rules, and builds no engine.

An "engine" is the ONNX model with its optimization profile. On the stand-in driver, ONNX Runtime runs it on the CPU.
On a real GPU, or with STAND_IN_NETWORKS=torch, PyTorch runs the project's checkpoint of the same graph.
"""

import functools
import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pycuda.driver as cuda

from collage_engine.runtime.backends.device_array import DeviceArray
from collage_engine.runtime.backends.onnx_cpu import open_session
from collage_engine.runtime.graphs import GRAPHS

IS_MOCK = os.environ.get("COLLAGE_TEST_GPU") == "mock"
if IS_MOCK:
    import mock_device

__version__ = "stand-in"

CHECKPOINTS = Path(__file__).parents[3] / "train/checkpoints"
ALIGNMENT = 256  # of a tensor's address, in bytes

NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)


class ILogger:
    ERROR = 1


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network.model = model
        return True


class OptimizationProfile(dict):
    def set_shape(self, name, least, usual, most):
        assert all(a <= b <= c for a, b, c in zip(least, usual, most, strict=True))
        self[name] = least, most


class BuilderConfig:
    def add_optimization_profile(self, profile):
        self.profile = dict(profile)
        return 0


class Builder:
    create_optimization_profile = OptimizationProfile
    create_builder_config = BuilderConfig

    def __init__(self, logger):
        pass

    def create_network(self, flags):
        return SimpleNamespace()

    def build_serialized_network(self, network, config):
        return pickle.dumps((network.model, config.profile))


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, engine):
        return SimpleNamespace(create_execution_context=lambda: ExecutionContext(self._logger, *pickle.loads(engine)))


class ExecutionContext:
    def __init__(self, logger, model, profile):
        self._logger = logger
        self._profile = profile
        self._session = open_session(model)
        self._inputs = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}
        self._outputs = {tensor.name: tensor.shape for tensor in self._session.get_outputs()}
        [self.graph] = [
            name for name, graph in GRAPHS.items() if {*graph.inputs, *graph.outputs} == {*self._inputs, *self._outputs}
        ]
        self._shapes = {}
        self._addresses = {}
        # Like a real one, it holds device memory, which pycuda can free from any thread only with the context current.
        self._workspace = cuda.mem_alloc(1 << 20)

    def set_input_shape(self, name, shape):
        assert type(shape) is tuple and all(type(size) is int for size in shape)
        least, most = self._profile[name]
        if len(shape) != len(least) or not all(a <= b <= c for a, b, c in zip(least, shape, most, strict=True)):
            return self._fail(f"{name} is outside the profile, {least} to {most}")
        self._shapes[name] = shape
        return True

    def get_tensor_shape(self, name):
        """The model gives each size of an output as a number, or as a formula of its inputs' sizes."""
        sizes = {
            symbol: size
            for tensor, symbols in self._inputs.items()
            for symbol, size in zip(symbols, self._shapes[tensor], strict=True)
        }
        return [eval(size, {}, sizes) if isinstance(size, str) else size for size in self._outputs[name]]

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return address % ALIGNMENT == 0 or self._fail(f"{name} is not aligned")

    def execute_async_v3(self, stream):
        if cuda.Context.get_current() is None:
            return self._fail("no context is current")
        inputs = {
            name: self._buffer(name, self._shapes[name], dtype)
            for name, (_, dtype) in GRAPHS[self.graph].inputs.items()
        }
        outputs = [self._buffer(name, self.get_tensor_shape(name), np.float32) for name in GRAPHS[self.graph].outputs]
        if IS_MOCK and os.environ.get("STAND_IN_NETWORKS") != "torch":
            self._run_in_onnxruntime(inputs, outputs)
        else:
            self._run_in_torch(inputs, outputs, stream)
        return True

    def _run_in_onnxruntime(self, inputs, outputs):
        arrays = {name: mock_device.on_host(buffer) for name, buffer in inputs.items()}
        results = self._session.run(list(GRAPHS[self.graph].outputs), arrays)
        for output, result in zip(mock_device.on_host(outputs), results, strict=True):
            assert output.shape == result.shape
            output[...] = result

    def _run_in_torch(self, inputs, outputs, stream):
        import torch

        def as_tensor(buffer):
            return torch.as_tensor(mock_device.on_host(buffer)) if IS_MOCK else torch.as_tensor(buffer, device="cuda")

        with torch.cuda.StreamContext(None if IS_MOCK else torch.cuda.ExternalStream(stream)):
            results = _torch_networks().run(self.graph, **{name: as_tensor(x) for name, x in inputs.items()})
            for output, result in zip(outputs, results, strict=True):
                as_tensor(output).copy_(torch.as_tensor(result))

    def _buffer(self, name, shape, dtype):
        return DeviceArray(self._addresses[name], tuple(shape), np.dtype(dtype), None)

    def _fail(self, message):
        self._logger.log(ILogger.ERROR, message)
        return False


@functools.cache
def _torch_networks():
    import torch

    from collage_engine.train.frozen import TorchBackend, load_trained

    names = {graph.network for graph in GRAPHS.values()}
    networks = {name: load_trained(CHECKPOINTS, name) for name in names}
    return TorchBackend(networks, torch.device("cpu" if IS_MOCK else "cuda"))
