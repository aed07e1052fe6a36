"""What the user says that custom operators mean."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._program import DEFINED, Error, file_of, is_torchs

if TYPE_CHECKING:
    from ._program import Model

# By PyTorch's operator. _worker/torch_notes.py traces them for each call.
REFERENCES: dict[Any, Callable[..., Any]] = {}


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def operator_of(op: Any) -> Any:
    import torch

    if isinstance(op, str):
        namespace, _, name = op.partition("::")
        op = functools.reduce(
            lambda owner, part: getattr(owner, part, None), [namespace, *name.split(".")], torch.ops
        )
    op = getattr(op, "_opoverload", op)
    return op.default if isinstance(op, torch._ops.OpOverloadPacket) else op


def define(op: object, reference: Callable[..., object] | Model) -> None:
    """From now on, the custom operator `op` is assumed to mean `reference`.

    For PyTorch, `op` is the operator or its name, and `reference` a function with the same parameters, a
    module or an ExportedProgram. For ONNX, `op` is "DOMAIN::NAME", and `reference` a ModelProto, a
    FunctionProto or an onnxscript function. For either it may be the path of a graph.
    """
    is_onnx = hasattr(reference, "to_function_proto") or type(reference).__module__.startswith("onnx")
    if not is_onnx and not isinstance(reference, str | os.PathLike):
        import torch

        operator = operator_of(op)
        if not isinstance(operator, torch._ops.OpOverload):
            raise Error(
                f"{op!r} is no operator that PyTorch has registered; register it before it is defined"
            )
        function = reference.module() if isinstance(reference, torch.export.ExportedProgram) else reference
        if not callable(function):
            raise TypeError(f"a definition is a function or a graph, not {type(reference).__name__}")
        REFERENCES[operator] = function
        DEFINED.pop(operator.name(), None)
        return
    name = operator_of(op).name() if is_torchs(op) else op
    if not isinstance(name, str) or "::" not in name:
        raise Error(f"an operator is named DOMAIN::NAME, not {op!r}")
    graph: Any = getattr(reference, "to_function_proto", lambda: reference)()
    spare = Path(folder().name, f"{len(os.listdir(folder().name))}.onnx")
    if type(graph).__name__ != "FunctionProto":
        DEFINED[name] = f"{name}={Path(file_of(graph, spare)).absolute()}"
        return
    import onnx

    library = onnx.ModelProto(functions=[graph])
    library.functions[0].domain, _, library.functions[0].name = name.partition("::")
    DEFINED[name] = file_of(library, spare)
