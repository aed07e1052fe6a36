import onnx
import onnxslim


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxslim.slim(model)
    return result


# For the worker

STAGES = ["weight_tying", "subexpression_elimination", "dead_node_elimination", "constant_folding"]


def version() -> str:
    return str(onnxslim.__version__)


def switches() -> list[str]:
    return [*onnxslim.core.pattern.registry.DEFAULT_FUSION_PATTERNS, *STAGES, "shape_inference"]


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    patterns = onnxslim.core.pattern.registry.DEFAULT_FUSION_PATTERNS
    result: onnx.ModelProto = onnxslim.slim(
        model,
        skip_fusion_patterns=[name for name in off if name in patterns],
        skip_optimizations=[name for name in off if name in STAGES],
        no_shape_infer="shape_inference" in off,
    )
    return result
