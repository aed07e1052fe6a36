"""PyTorch's programs as files for the program."""

from __future__ import annotations

import json
import os
import shutil
import zipfile
from collections.abc import Callable, Sequence
from operator import getitem
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ._program import NO_CALL, Call, Error
from ._tracing import Trace
from ._worker.torch_archive import Role, archive_of
from ._worker.torch_notes import notes_on
from ._worker.torch_passes import Plain, function_of, is_edge, traced


def examples_in(module: torch.fx.GraphModule) -> list[object] | None:
    """What torch.export, make_fx or Dynamo has noted of the inputs."""
    notes = [node.meta for node in module.graph.find_nodes(op="placeholder")]
    keys = [next((key for key in ("val", "example_value") if key in note), "") for note in notes]
    return [note[key] for note, key in zip(notes, keys, strict=True)] if all(keys) else None


def input_names(module: torch.fx.GraphModule) -> list[str]:
    return [node.name for node in module.graph.find_nodes(op="placeholder")]


def roles_of(names: Sequence[str], examples: Sequence[object]) -> list[Role]:
    return [
        name if isinstance(one, torch.Tensor) else None for name, one in zip(names, examples, strict=True)
    ]


def retraced_archive(
    module: torch.fx.GraphModule,
    examples: Sequence[object],
    names: Sequence[str],
    copies_results: bool = False,
    notes: Callable[[Any], dict[str, bytes]] = notes_on,
) -> bytes:
    """Whatever the graph calls, be it functions, methods or modules, comes out as PyTorch's operators."""

    def call(*inputs: object) -> object:
        results = Plain(module).run(*inputs, enable_io_processing=False)
        return tree_map_only(torch.Tensor, torch.clone, results) if copies_results else results

    # The casts of an autocast only show after dispatch.
    options = {"pre_dispatch": not torch._C._is_any_autocast_enabled()}
    paths = {id(tensor): path for path, tensor in (*module.named_parameters(), *module.named_buffers())}
    return archive_of(traced(call, examples, **options), roles_of(names, examples), paths=paths, notes=notes)


def trace_of(model: object, call: Call) -> Trace | None:
    is_module = isinstance(model, torch.nn.Module) and not isinstance(model, torch.fx.GraphModule)
    return Trace(model, call) if is_module else None


def program_in(model: Any) -> Any:
    """ExecuTorch's managers have this method. An ONNXProgram has a field of the same name."""
    return model.exported_program() if callable(getattr(type(model), "exported_program", None)) else model


def form_of_example(model: object) -> str | None:
    """None if the example could be of the usual form."""
    model = program_in(model)
    nodes = [
        node for node in getattr(getattr(model, "graph", None), "nodes", ()) if node.op.startswith("call_")
    ]
    operators = [node.target for node in nodes if isinstance(node.target, torch._ops.OperatorBase)]
    if any(is_edge(node.target) for node in nodes):
        return "edge"
    if (
        isinstance(model, torch.fx.GraphModule)
        and any(node.target is not getitem for node in nodes)
        and not operators
    ):
        return "modules"
    if getattr(model, "dialect", "") == "ATEN":
        builtins = [
            one for one in operators if one.namespace == "aten" and not one.name().startswith("aten::_assert")
        ]
        return "core-aten" if all(torch.Tag.core in one.tags for one in builtins) else "functional"
    return "functional" if any(str(one).startswith("auto_functionalized") for one in operators) else None


def with_notes(file: Path, spare: Path) -> Path:
    """If there is anything to note, that is added to a copy. The program says what is wrong with a file."""
    try:
        with zipfile.ZipFile(file) as archive:
            [member] = [name for name in archive.namelist() if name.endswith("/models/model.json")]
            notes = notes_on(json.loads(archive.read(member)))
            is_noted = any(name.endswith("/extra/passproof.json") for name in archive.namelist())
    except (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile):
        return file
    if not notes or is_noted:
        return file
    with zipfile.ZipFile(spare if file == spare else shutil.copyfile(file, spare), "a") as archive:
        for name, contents in notes.items():
            archive.writestr(member.replace("models/model.json", f"extra/{name}"), contents)
    return spare


def edge_archive(program: torch.export.ExportedProgram) -> bytes:
    """torch.export.save would name ExecuTorch's operators, which stand for ATen's."""
    signature = program.graph_signature
    inputs = [
        node for node in program.graph.find_nodes(op="placeholder") if node.name in signature.user_inputs
    ]
    if len(signature.user_outputs) != len(signature.output_specs):
        raise Error(
            "an edge program that writes to a buffer or an input is not read; pass the program before to_edge"
        )
    examples = [node.meta["val"] for node in inputs]
    module = traced(function_of(program.graph_module, program), examples)
    return archive_of(module, roles_of([node.name for node in inputs], examples), notes=notes_on)


def save(model: object, spare: Path, like: object = None, call: Call = NO_CALL) -> Path:
    """Returns the file. A GraphModule takes the inputs of the one that it is `like`, by position."""
    file = spare.with_suffix(".pt2")
    model = program_in(model)
    if isinstance(model, str | os.PathLike):
        file = with_notes(Path(model), file)
    elif isinstance(model, torch.export.ExportedProgram) and form_of_example(model) == "edge":
        file.write_bytes(edge_archive(model))
    elif isinstance(model, torch.fx.GraphModule):
        file.write_bytes(archive_like(model, like, call.inputs))
    elif isinstance(model, torch.nn.Module | torch.export.ExportedProgram):
        trace = trace_of(model, call)
        torch.export.save(trace.program if trace else model, file)
        with_notes(file, file)
    elif isinstance(model, torch.onnx.ONNXProgram):
        model.save(file := spare.with_suffix(".onnx"))
    else:
        raise TypeError(f"{type(model).__name__} is no Module, ExportedProgram or ONNXProgram")
    return file


def archive_like(model: torch.fx.GraphModule, like: object, examples: Sequence[object] | None) -> bytes:
    if not isinstance(like, torch.fx.GraphModule) or len(input_names(like)) != len(input_names(model)):
        like = model
    examples = examples if examples is not None else examples_in(like) or examples_in(model)
    if examples is None:
        raise Error("the GraphModule does not say what its inputs are; pass example_inputs=(...)")
    return retraced_archive(model, examples, input_names(like))
