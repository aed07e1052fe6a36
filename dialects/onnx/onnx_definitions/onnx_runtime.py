"""ONNX's runtime: onnxruntime with its optimizations off, together with onnx.checker."""

import re
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from definitions.judge import Outcome
from definitions.tensors import Array
from passproof._worker.onnx_runtime import elements_of, judge_error, ort_value, plain_session
from passproof._worker.runtime_wire import Elements

# A user's onnxruntime may only be too old, or lack a plug-in. This one is the newest, and needs none.
NEVER_VALID = re.compile("not a registered function|No Op registered|model IR version|data type (?!2[78])\\d")
# Faults of the checker itself: it reads sizes that are no constant as an empty list, and expands the function
# of MeanVarianceNormalization without its default axes.
FALSE_ALARMS = re.compile(
    r"input 'sizes' \(0\) must be same as rank|MeanVarianceNormalization.*One and only one", re.S
)


def value_for(array: Array) -> Any:
    tensor = numpy_helper.from_array(array)
    return ort_value(Elements(tensor.data_type, list(array.shape), tensor.raw_data))


def array_of(value: Any) -> Array:
    code, shape, data = elements_of(value) or (0, [], b"")
    return numpy_helper.to_array(TensorProto(data_type=code, dims=shape, raw_data=data))


def wrong_inference(session: Any, outputs: list[Array]) -> str:
    for declared, array in zip(session.get_outputs(), outputs, strict=True):
        # An unknown rank looks like that of a scalar.
        if declared.shape and (
            len(declared.shape) != array.ndim
            or any(isinstance(a, int) and a != b for a, b in zip(declared.shape, array.shape, strict=True))
        ):
            return f"{declared.shape} for {list(array.shape)}"
    return ""


def outcome_of(model: onnx.ModelProto, feeds: dict[str, Array]) -> Outcome:
    try:
        session = plain_session(model.SerializeToString())
        if any(output.type.startswith("seq") for output in session.get_outputs()):
            return Outcome("works", outputs=session.run(None, feeds))
        values = session.run_with_ort_values(None, {name: value_for(array) for name, array in feeds.items()})
        outputs = [array_of(value) for value in values]
        return Outcome("works", outputs=outputs, misinferred=wrong_inference(session, outputs))
    except Exception as error:
        is_models_fault, gist = judge_error(error)
        return Outcome("fails" if is_models_fault or NEVER_VALID.search(str(error)) else "silent", gist[:300])


def complaint_about_nodes(model: onnx.ModelProto) -> str:
    """As onnx.checker's full check, which would also ask for the outputs' types."""
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {entry.domain: entry.version for entry in model.opset_import}
    try:
        for node in model.graph.node:
            if not any(attribute.HasField("g") for attribute in node.attribute):
                onnx.checker.check_node(node, context)
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except Exception as error:
        return (
            "" if FALSE_ALARMS.search(str(error)) else "onnx.checker: " + " ".join(str(error).split())[:300]
        )
    return ""


def declared(name: str, array: Array, symbolic: bool = False) -> onnx.ValueInfoProto:
    dims = [f"{name}_{axis}" if symbolic and size else size for axis, size in enumerate(array.shape)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(array.dtype)), dims)
