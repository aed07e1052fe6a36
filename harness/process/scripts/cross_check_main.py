import platform

import numpy as np
import onnx
import onnxruntime

from .cross_check import Feeds, difference, fault_in, feeds_of, run_unoptimized
from .server import Message, serve, texts


def run_pair(before: onnx.ModelProto, after: onnx.ModelProto, feeds: Feeds) -> Message:
    """Without a meaning for every operator, rounding cannot be told from a difference in values."""
    try:
        expected = run_unoptimized(before, feeds)
    except Exception as error:
        return texts("absent", str(error))
    try:
        actual = run_unoptimized(after, feeds)
    except Exception as error:
        is_missing = "NOT_IMPLEMENTED" in str(error) or "not a registered" in str(error)
        return texts("absent" if is_missing else "confirms", f"AFTER fails: {error}")
    gap = 0.0
    for output, old, new in zip(before.graph.output, expected, actual, strict=True):
        if isinstance(old, np.ndarray) and old.dtype.kind in "fiub":
            if old.shape != np.shape(new):
                return texts("confirms", difference(output.name, old, new, False))
            gap = max(gap, np.nanmax(np.abs(old.astype(float) - new), initial=0))
    return texts("disagrees", f"both graphs run, and their outputs differ by at most {gap:.2g}")


def review(request: Message) -> Message:
    """The failure's kind, the float contract, BEFORE, AFTER if there is one, and then the inputs."""
    kind, floats = request[0].decode(), request[1].decode()
    before = onnx.load_model_from_string(request[2])
    feeds = feeds_of([onnx.load_tensor_from_string(tensor) for tensor in request[4:]])
    if kind == "unknown":
        return run_pair(before, onnx.load_model_from_string(request[3]), feeds)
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


serve(
    texts(
        f"onnx {onnx.__version__}, onnxruntime {onnxruntime.__version__}, Python {platform.python_version()}"
    ),
    review,
)
