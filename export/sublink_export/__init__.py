"""Training, and conversion from PyTorch to ONNX. The only package that imports torch."""
