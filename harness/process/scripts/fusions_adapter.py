import onnx
import onnx_ir
import onnxscript
from onnxscript.rewriter.ort_fusions import optimize_for_ort


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnx_ir.to_proto(optimize_for_ort(onnx_ir.from_proto(model))[0])
    return result


# For the worker


def version() -> str:
    return str(onnxscript.__version__)


def switches() -> list[str]:
    return []


def optimize_without(model: onnx.ModelProto, _off: list[str]) -> onnx.ModelProto:
    return optimize(model)
