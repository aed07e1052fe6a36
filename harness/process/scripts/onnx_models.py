from collections.abc import Callable

import onnx


def applied(optimizer: Callable[[onnx.ModelProto], object], model: bytes) -> bytes:
    result = optimizer(onnx.load_model_from_string(model))
    if not isinstance(result, onnx.ModelProto):
        raise TypeError(f"the optimizer returned {type(result).__name__}, not a ModelProto")
    return bytes(result.SerializeToString())
