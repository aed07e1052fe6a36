"""Serves a pass: the bytes of one graph in, and those of another out."""

import functools
import hashlib
import importlib
import operator
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .insight import Insight
from .server import Service
from .wire import Message, pack, texts, unpack

# It gets a graph and the steps to switch off, and a converter also `samples`.
Optimizer = Callable[..., Any]
OnBytes = Callable[[Optimizer, bytes, list[str]], tuple[bytes, bytes]]


def on_onnx(optimize: Optimizer, model: bytes, off: list[str]) -> tuple[bytes, bytes]:
    import onnx

    result = optimize(onnx.load_model_from_string(model), off)
    if not isinstance(result, onnx.ModelProto):
        raise TypeError(f"the optimizer returned {type(result).__name__}, not a ModelProto")
    return bytes(result.SerializeToString()), b""


def on_torch(optimize: Optimizer, source: bytes, off: list[str]) -> tuple[bytes, bytes]:
    from .torch_programs import applied

    return applied(lambda program: optimize(program, off), source)


def service(
    on_bytes: OnBytes, optimize: Optimizer, insight: Insight, version: str, steps: list[str], form: str = ""
) -> Service:
    def handle(request: Message) -> Message:
        """A model, whether to watch the call, a converter's samples, and then the steps to switch off."""
        model, _, samples, *off = request
        own = functools.partial(optimize, samples=list(map(unpack, unpack(samples)))) if samples else optimize
        return insight.watch(lambda: on_bytes(own, model, [name.decode() for name in off]), request)

    return [*texts(version), pack(map(pack, insight.clues())), pack(texts(*steps)), *texts(form)], handle


def users_service(function: Callable[[Any], object], is_fx_pass: bool, form: str) -> Service:
    insight = Insight(function, is_fx_pass)
    if not is_fx_pass:
        return service(on_onnx, lambda model, _: function(model), insight, "", [])
    import torch

    from .torch_modules import with_modules
    from .torch_passes import FORMS, FxPass
    from .torch_patterns import examples_for
    from .torch_programs import quietly, through_fx_pass

    form = form or insight.form()
    if form not in FORMS:
        raise ValueError(f"the form must be one of {', '.join(FORMS)}, not {form!r}")
    fx_pass = FxPass(function, form, with_modules)
    with quietly():
        insight.examples = list(examples_for(fx_pass, insight.names | insight.words))
    version = f"on torch {torch.__version__}"
    return service(on_torch, lambda program, _: through_fx_pass(fx_pass, program), insight, version, [], form)


def named_function(kind: str, module: str, name: str, may_be_here: str, form: str) -> Service:
    # Ours come first, so that no file of the current folder can stand in for one of theirs.
    importlib.import_module(f"{__package__}.torch_programs" if kind == "fx" else "onnx")
    if may_be_here:
        sys.path.insert(0, os.getcwd())
    function = operator.attrgetter(name)(importlib.import_module(module))
    if not callable(function) and not hasattr(function, "apply"):
        raise TypeError(f"{name} is not a function")
    bases = (function if isinstance(function, type) else type(function)).__mro__
    if kind == "py" and any(base.__module__.startswith("torch.fx") for base in bases):
        raise TypeError(f"{name} is an FX pass, so name it as fx:{module}:{name}")
    return users_service(function, kind == "fx", form)


def named_tool(package: str, module: str, *target: str) -> Service:
    version = str(importlib.import_module(package).__version__)
    if package == "torch":
        tool = importlib.import_module(f"{__package__}.torch_tools.{module}")
        return service(
            on_torch,
            lambda *given: tool.optimize(*given, *target),
            Insight(None),
            version,
            tool.steps(*target),
        )
    from .onnx_steps import with_steps

    steps, optimize = with_steps(importlib.import_module(f"{__package__}.onnx_tools.{module}"), target)
    return service(on_onnx, optimize, Insight(None), version, steps)


def fingerprint() -> str:
    """Of every module that is loaded, and of the Python files beside the user's, which a call may import."""
    files = {
        Path(file)
        for module in list(sys.modules.values())
        if (file := getattr(module, "__dict__", {}).get("__file__"))
    }
    for folder in {file.parent for file in files if not file.is_relative_to(sys.base_prefix)}:
        files.update(folder.glob("*.py"))
    stamps = sorted(
        (str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files if file.is_file()
    )
    return hashlib.sha256(repr((sys.version, stamps)).encode()).hexdigest()


def start(kind: str, *arguments: str) -> Service:
    """The kind is `py`, `fx` or a tool's package."""
    greeting, handle = (named_function if kind in ("py", "fx") else named_tool)(kind, *arguments)
    return [*greeting, *texts(fingerprint())], handle
