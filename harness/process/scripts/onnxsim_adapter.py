from typing import Any

import onnx
import onnxsim


def optimize(model: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    # By default it takes an initializer that is also an input for a constant, and says so.
    result: onnx.ModelProto = onnxsim.simplify(model, mutable_initializer=True, **options)[0]
    return result


# For the worker

STAGES = ["constant_folding", "shape_inference"]


def version() -> str:
    return str(onnxsim.__version__)


def switches() -> list[str]:
    # onnxsim registers its own passes on this call. Until then it lists only those of onnxoptimizer.
    onnxsim.onnx_simplifier.C._list_other_optimizers()
    return [*onnxsim.onnx_simplifier.C._list_optimizers(), *STAGES]


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    return optimize(
        model,
        skipped_optimizers=[name for name in off if name not in STAGES],
        skip_constant_folding="constant_folding" in off,
        skip_shape_inference="shape_inference" in off,
    )
