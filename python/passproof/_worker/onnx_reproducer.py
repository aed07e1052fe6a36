# A finding's repro.py quotes this file whole, so it imports nothing of passproof's.
import faulthandler
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

Feeds = dict[str, Any]


def feeds_of(tensors: list[onnx.TensorProto]) -> Feeds:
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def run_unoptimized(model: onnx.ModelProto, feeds: Feeds) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    wanted = {value.name for value in model.graph.input}
    return list(session.run(None, {name: array for name, array in feeds.items() if name in wanted}))


def difference(name: str, old: Any, new: Any, exact: bool) -> str:
    if isinstance(old, list) or isinstance(new, list):
        if not isinstance(new, type(old)) or len(old) != len(new):
            return f"{name}: a sequence has another length"
        return next(filter(None, (difference(name, a, b, exact) for a, b in zip(old, new, strict=True))), "")
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return f"{name}: {old.dtype}{list(old.shape)} before, {new.dtype}{list(new.shape)} after"
    wrong = old != new
    if old.dtype.kind == "f":
        wrong = ~np.isclose(new, old, 0 if exact else 4 * np.finfo(old.dtype).eps, 0, equal_nan=True)
        wrong |= exact & (old == 0) & (np.signbit(old) != np.signbit(new))
    if not wrong.any():
        return ""
    gaps = np.nan_to_num(np.abs(old.astype(float) - new.astype(float)), nan=np.inf)
    index = np.unravel_index(np.argmax(np.where(wrong, gaps, -1)), old.shape)
    return f"{name}{[int(i) for i in index]}: {old[index]!s} before, {new[index]!s} after"


def interface_change(before: onnx.GraphProto, after: onnx.GraphProto) -> str:
    """An input may be dropped."""
    old, new = ([output.name for output in graph.output] for graph in (before, after))
    if old != new:
        return f"the outputs were {old}, and are now {new}"
    constants = {tensor.name for tensor in after.initializer}
    for tensor in before.initializer:
        if tensor.name not in constants and any(value.name == tensor.name for value in after.input):
            return f"input '{tensor.name}' has lost its initializer"
    declared = {value.name: value.type.tensor_type.shape.dim for value in after.input}
    for value in before.input:
        dims = zip(value.type.tensor_type.shape.dim, declared.get(value.name, ()), strict=False)
        if any(a.HasField("dim_value") and a != b for a, b in dims):
            return f"input '{value.name}' is declared with another shape"
    old, new = ([value.name for value in graph.input] for graph in (before, after))
    return "" if new == [name for name in old if name in new] else f"the inputs were {old}, and are now {new}"


def fault_in(after: onnx.ModelProto, before: onnx.ModelProto, feeds: Feeds, kind: str, exact: bool) -> str:
    """What is wrong with AFTER, if anything. Raises if onnxruntime cannot run BEFORE."""
    if change := interface_change(before.graph, after.graph):
        return change
    if kind == "invalid":
        try:
            onnx.checker.check_model(after)
        except onnx.checker.ValidationError as error:
            # The checker does not know onnxruntime's own operators.
            if "No Op registered" not in str(error):
                return f"onnx.checker rejects the optimized model: {error}"
    expected = run_unoptimized(before, feeds)
    try:
        actual = run_unoptimized(after, feeds)
    except Exception as error:
        return f"the optimized model does not run: {error}"
    pairs = zip(before.graph.output, expected, actual, strict=True)
    return next(filter(None, (difference(output.name, old, new, exact) for output, old, new in pairs)), "")


def reproduce(
    optimize: Callable[[onnx.ModelProto], onnx.ModelProto], kind: str, exact: bool, seconds: float
) -> int:
    folder = Path(__file__).resolve().parent
    faulthandler.enable()
    faulthandler.dump_traceback_later(seconds, exit=True)
    after = optimize(onnx.load(folder / "before.onnx"))
    faulthandler.cancel_dump_traceback_later()
    feeds = feeds_of([onnx.load_tensor(path) for path in folder.glob("input_*.pb")])
    fault = fault_in(after, onnx.load(folder / "before.onnx"), feeds, kind, exact)
    print(f"reproduced: {fault}" if fault else "not reproduced: both models give the same outputs")
    return 1 if fault else 0
