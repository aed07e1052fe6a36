from collections.abc import Sequence

import onnx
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
