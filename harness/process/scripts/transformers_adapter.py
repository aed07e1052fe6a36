from collections.abc import Sequence

import onnx
import onnxruntime
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.fusion_options import FusionOptions


def optimize(model: onnx.ModelProto, off: Sequence[str] = ()) -> onnx.ModelProto:
    # The fusions for a decoder are chosen by the cache among its inputs.
    kind = "gpt2" if any("past" in value.name for value in model.graph.input) else "bert"
    options = FusionOptions(kind)
    for name in off:
        setattr(options, name, False)
    fused = optimizer.optimize_by_fusion(model, kind, optimization_options=options)
    fused.topological_sort()
    result: onnx.ModelProto = fused.model
    return result


# For the worker


def version() -> str:
    return str(onnxruntime.__version__)


def switches() -> list[str]:
    return [name for name, on in vars(FusionOptions("bert")).items() if name.startswith("enable_") and on]


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    return optimize(model, off)
