"""A second opinion on a finding, from onnx.checker and from onnxruntime with optimizations off."""

import platform

import onnx
import onnxruntime

from .onnx_reproducer import fault_in, feeds_of, run_unoptimized
from .server import Service
from .wire import Message, texts


def review(request: Message) -> Message:
    """The failure's kind, the float contract, BEFORE, AFTER if there is one, and then the inputs."""
    kind, floats = request[0].decode(), request[1].decode()
    before = onnx.load_model_from_string(request[2])
    feeds = feeds_of([onnx.load_tensor_from_string(tensor) for tensor in request[4:]])
    try:
        onnx.checker.check_model(before, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return texts("rejects", f"onnx.checker rejects the original model: {error}")
    try:
        run_unoptimized(before, feeds)
    except Exception as error:
        lacks_kernel = "NOT_IMPLEMENTED" in str(error) or "onnxruntime" not in type(error).__module__
        return texts("absent" if lacks_kernel else "balks", str(error))
    if not request[3]:
        return texts("confirms", "the original model is valid, and runs")
    fault = fault_in(onnx.load_model_from_string(request[3]), before, feeds, kind, floats == "exact")
    return texts("confirms", fault) if fault else texts("disagrees", "both models give the same outputs")


def start() -> Service:
    versions = f"onnx {onnx.__version__}, onnxruntime {onnxruntime.__version__}"
    return texts(f"{versions}, Python {platform.python_version()}"), review
