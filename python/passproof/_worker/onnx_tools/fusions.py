import onnx
import onnx_ir
from onnxscript.rewriter.ort_fusions import optimize_for_ort


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnx_ir.to_proto(optimize_for_ort(onnx_ir.from_proto(model))[0])
    return result
