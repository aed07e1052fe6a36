"""The cases that hold this dialect's definitions to its runtime: see python/tools/definitions."""

EXTENSION = ".onnx"
SUBJECTS = {"onnx": "onnx_nodes", "graphs": "onnx_graphs"}
