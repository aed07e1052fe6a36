"""onnxruntime with its optimizations off. It needs no `onnx`, which takes a second to import."""

import ctypes
import re
from typing import Any

import onnxruntime

from .runtime_wire import Elements, Runner, runs_service
from .server import Service

# It says that it lacks something, and not that the model is at fault.
LACKS = re.compile(
    "Could not find an implementation|Failed to find kernel|is under development|not a registered function"
    "|not currently registered or supported|Invalid tensor data type|does not support double yet"
    "|data type is not supported with|Type Error.*(_inlfunc_|InsertedPrecisionFreeCast)|No Op registered"
    "|Unsupported model IR version|bad_alloc|Failed to allocate"
)
STRING = 8


def plain_session(model: bytes | str) -> Any:
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)


def ort_value(tensor: Elements) -> Any:
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(tensor.shape, tensor.code)
    if tensor.data:
        ctypes.memmove(value.data_ptr(), tensor.data, len(tensor.data))
    return value


def elements_of(value: Any) -> Elements | None:
    if not value.has_value() or not value.is_tensor() or value.element_type() == STRING:
        return None
    size = value.tensor_size_in_bytes()
    return Elements(
        value.element_type(), value.shape(), ctypes.string_at(value.data_ptr(), size) if size else b""
    )


def load_model(model: bytes, is_path: bool) -> Runner:
    session = plain_session(model.decode() if is_path else model)
    wanted = {value.name for value in (*session.get_inputs(), *session.get_overridable_initializers())}

    def run(inputs: dict[str, Elements]) -> list[Elements | None]:
        feeds = {name: ort_value(tensor) for name, tensor in inputs.items() if name in wanted}
        return list(map(elements_of, session.run_with_ort_values(None, feeds)))

    return run


def judge_error(error: Exception) -> tuple[bool, str]:
    """Whether the model is at fault, and the message without the C++ that it quotes."""
    text = " ".join(str(error).split())
    is_theirs = "onnxruntime" in type(error).__module__ or "onnxruntime" in text.lower()
    gist = re.sub(
        r"^.*(Status Message:|during initialization:|Error\] : \d+ : \w+ :)( Load model from .*? failed:)?",
        "",
        text,
    )
    return is_theirs and not LACKS.search(text), re.sub(
        r"/onnxruntime_src\S* .*?\)( const)?( \[with .*?\])? ", "", gist
    ).strip()


def start() -> Service:
    return runs_service(onnxruntime.__version__, load_model, judge_error)
