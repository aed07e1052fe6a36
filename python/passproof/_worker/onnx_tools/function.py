import importlib
import operator

import onnx


def optimize(model: onnx.ModelProto, module: str, name: str) -> onnx.ModelProto:
    result: onnx.ModelProto = operator.attrgetter(name)(importlib.import_module(module))(model)
    return result
