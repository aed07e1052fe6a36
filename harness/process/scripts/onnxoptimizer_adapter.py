import onnx
import onnxoptimizer


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxoptimizer.optimize(model)
    return result


# For the worker

# These clear the way for other passes, and would take the blame for them.
ENABLERS = ["eliminate_identity", "eliminate_deadend", "extract_constant_to_initializer"]


def version() -> str:
    return str(onnxoptimizer.__version__)


def switches() -> list[str]:
    return sorted(onnxoptimizer.get_fuse_and_elimination_passes(), key=ENABLERS.__contains__)


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    passes = [name for name in onnxoptimizer.get_fuse_and_elimination_passes() if name not in off]
    result: onnx.ModelProto = onnxoptimizer.optimize(model, passes)
    return result
