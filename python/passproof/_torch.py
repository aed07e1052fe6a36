"""PyTorch's programs as files for the program."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.utils._pytree import tree_map_only

from ._program import NO_CALL, Call, Error
from ._tracing import Trace
from ._worker.torch_archive import Role, archive_of
from ._worker.torch_programs import traced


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
) -> bytes:
    """Whatever the graph calls, be it functions, methods or modules, comes out as PyTorch's operators."""

    def call(*inputs: object) -> object:
        results = torch.fx.Interpreter(module).run(*inputs, enable_io_processing=False)
        return tree_map_only(torch.Tensor, torch.clone, results) if copies_results else results

    # The casts of an autocast only show after dispatch.
    options = {"pre_dispatch": not torch._C._is_any_autocast_enabled()}
    paths = {id(tensor): path for path, tensor in (*module.named_parameters(), *module.named_buffers())}
    return archive_of(traced(call, examples, **options), roles_of(names, examples), paths=paths)


def trace_of(model: object, call: Call) -> Trace | None:
    is_module = isinstance(model, torch.nn.Module) and not isinstance(model, torch.fx.GraphModule)
    return Trace(model, call) if is_module else None


def save(model: object, spare: Path, like: object = None, call: Call = NO_CALL) -> Path:
    """Returns the file. A GraphModule takes the inputs of the one that it is `like`, by position."""
    file = spare.with_suffix(".pt2")
    if isinstance(model, torch.fx.GraphModule):
        file.write_bytes(archive_like(model, like, call.inputs))
    elif isinstance(model, torch.nn.Module | torch.export.ExportedProgram):
        trace = trace_of(model, call)
        torch.export.save(trace.program if trace else model, file)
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
