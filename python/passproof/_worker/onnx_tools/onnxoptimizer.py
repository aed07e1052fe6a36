from typing import Any

import onnx
import onnxoptimizer


def optimize(model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxoptimizer.optimize(model, **options)
    return result
