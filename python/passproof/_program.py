"""Runs the program, and reads its JSON."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

# Importing onnx and NumPy takes longer than most commands do, so it waits until they are needed.
if TYPE_CHECKING:
    import numpy.typing
    import onnx
    import torch

    Model: TypeAlias = (
        str
        | os.PathLike[str]
        | onnx.ModelProto
        | torch.export.ExportedProgram
        | torch.nn.Module
        | torch.onnx.ONNXProgram
    )
    Witness = dict[str, numpy.typing.NDArray[Any]]

PROGRAM = Path(__file__).with_name("bin") / "passproof"
# The words of --define that passproof.define has left, by their operators.
DEFINED: dict[str, str] = {}


class Error(Exception):
    """Bad input, a bad option or a fault of passproof itself. A refutation is a result, not an error."""


@dataclass(frozen=True)
class Answer:
    holds: bool
    fields: dict[str, Any]
    report: str


@dataclass(frozen=True)
class Call:
    """How a module is called, as torch.export takes it."""

    inputs: Any = None
    keywords: Mapping[str, object] | None = None
    dynamic_shapes: Any = None


NO_CALL = Call()


def environment() -> dict[str, str]:
    """Optimizers are looked for where this package is installed."""
    return {"PASSPROOF_PYTHON": sys.executable, **os.environ}


def flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(given, Mapping):
            words += [word for pair in given.items() for word in (flag, "=".join(pair))]
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    return words


def is_torchs(model: object) -> bool:
    kinds = (model if isinstance(model, type) else type(model)).__mro__
    return any(kind.__module__.startswith(("torch.", "executorch.")) for kind in kinds)


def file_of(model: Model, spare: Path, like: object = None, call: Call = NO_CALL) -> str:
    """A model in memory is written to `spare`, with its kind's extension. The rest is for a module."""
    # Only where PyTorch is loaded can an operator be registered.
    may_be_noted = (
        isinstance(model, str | os.PathLike) and Path(model).suffix == ".pt2" and "torch" in sys.modules
    )
    if isinstance(model, str | os.PathLike) and not may_be_noted:
        return os.fspath(model)
    if may_be_noted or is_torchs(model):
        from ._torch import save

        return str(save(model, spare, like, call))
    import onnx

    if not isinstance(model, onnx.ModelProto):
        raise TypeError(f"a model is a path or an onnx.ModelProto, not {type(model).__name__}")
    onnx.save(model, spare)
    return str(spare)


def run(
    command: str,
    files: list[str],
    options: Mapping[str, object],
    meanwhile: Callable[[subprocess.Popen[bytes]], None] = lambda _: None,
    folder: Path | None = None,
) -> Answer:
    words = ["passproof", command, "--json", *flags(options), *flags({"define": list(DEFINED.values())})]
    words += ["--", *files] if files else []
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile("w+", errors="replace") as prose:
        with subprocess.Popen(
            words, executable=PROGRAM, stdout=out, stderr=prose, cwd=folder, env=environment()
        ) as process:
            try:
                meanwhile(process)
                process.wait()
            finally:
                process.kill()
        out.seek(0)
        prose.seek(0)
        fields, report = out.read(), prose.read()
    if not fields:
        raise Error(report.strip() or f"passproof ended with status {process.returncode}")
    return Answer(process.returncode == 0, json.loads(fields), report)


def witness_of(inputs: dict[str, Any] | None) -> Witness | None:
    import numpy
    import onnx

    def array(tensor: dict[str, Any]) -> numpy.typing.NDArray[Any]:
        if "file" in tensor:
            return onnx.numpy_helper.to_array(onnx.load_tensor(tensor["file"]))
        values = [float(value) if isinstance(value, str) else value for value in tensor["values"]]
        return numpy.array(values, tensor["dtype"]).reshape(tensor["shape"])

    return None if inputs is None else {name: array(tensor) for name, tensor in inputs.items()}
