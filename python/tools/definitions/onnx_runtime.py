"""ONNX's runtime: onnxruntime with its optimizations off, together with onnx.checker."""

import ctypes
import re
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from .judge import Outcome
from .tensors import Array

onnxruntime.set_default_logger_severity(4)
# It says that it lacks something, and not that the model is at fault.
NO_OPINION = re.compile(
    "Could not find an implementation|Failed to find kernel|Opset 29 is under development|Opset 28 is under dev"
    "|not a registered function.*FLOAT6|not currently registered or supported|Invalid tensor data type 2[78]"
)


def value_for(array: Array) -> Any:
    if array.dtype.kind in "fiub" and array.dtype.isbuiltin == 1:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array.copy())
    tensor = numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
    ctypes.memmove(value.data_ptr() if array.size else 0, tensor.raw_data, len(tensor.raw_data))
    return value


def array_of(value: Any) -> Array:
    size = value.tensor_size_in_bytes()
    data = ctypes.string_at(value.data_ptr(), size) if size else b""
    return numpy_helper.to_array(TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data))


def gist(error: Exception) -> str:
    """Without the C++ that it quotes."""
    text = " ".join(str(error).split())
    text = re.sub(r"^.*(Status Message:|Exception during initialization:|ONNXRuntimeError\] : \d+ : \w+ :)", "", text)
    return re.sub(r"/onnxruntime_src\S* .*?\)( const)?( \[with .*?\])? ", "", text).strip()[:300]


def outcome_of(model: onnx.ModelProto, feeds: dict[str, Array]) -> Outcome:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        if any(output.type.startswith("seq") for output in session.get_outputs()):
            return Outcome("works", outputs=session.run(None, feeds))
        values = session.run_with_ort_values(None, {name: value_for(array) for name, array in feeds.items()})
        return Outcome("works", outputs=[array_of(value) for value in values])
    except Exception as error:
        is_theirs = "onnxruntime" in type(error).__module__ or "onnxruntime" in str(error).lower()
        return Outcome("fails" if is_theirs and not NO_OPINION.search(str(error)) else "silent", gist(error))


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
        return "onnx.checker: " + " ".join(str(error).split())[:300]
    return ""


def declared(name: str, array: Array, symbolic: bool = False) -> onnx.ValueInfoProto:
    dims = [f"{name}_{axis}" if symbolic and size else size for axis, size in enumerate(array.shape)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(array.dtype)), dims)
