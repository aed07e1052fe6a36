import onnx
import onnxscript.optimizer


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxscript.optimizer.optimize(model)
    return result
