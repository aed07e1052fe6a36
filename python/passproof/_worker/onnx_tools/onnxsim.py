from typing import Any

import onnx
import onnxsim


def optimize(model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    # By default it takes an initializer that is also an input for a constant, and says so.
    result: onnx.ModelProto = onnxsim.simplify(model, mutable_initializer=True, **options)[0]
    return result
