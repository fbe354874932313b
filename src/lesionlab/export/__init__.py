"""From a trained network to ONNX, and to int8."""
