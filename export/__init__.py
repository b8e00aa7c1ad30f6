"""PyTorch -> ONNX -> TensorRT, with parity checks."""
