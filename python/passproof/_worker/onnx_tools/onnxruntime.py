import tempfile
from collections.abc import Sequence

import onnx
import onnxruntime


def optimize_at(level: str, model: onnx.ModelProto, off: Sequence[str] = ()) -> onnx.ModelProto:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath = file.name
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=set(off)
        )
        return onnx.load(file.name)


def optimize(model: onnx.ModelProto, level: str, off: Sequence[str] = ()) -> onnx.ModelProto:
    try:
        return optimize_at(level, model, off)
    except Exception as error:
        try:
            optimize_at("ORT_DISABLE_ALL", model)
        except Exception:
            raise NotImplementedError(f"it does not load even with optimizations off: {error}") from None
        raise RuntimeError(f"it loads only with optimizations off: {error}") from None
