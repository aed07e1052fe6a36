from typing import Any

import onnx
import onnxslim


def optimize(model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxslim.slim(model, **options)
    return result
