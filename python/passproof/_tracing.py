"""An nn.Module as a program, and whether that trace does what the module does."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd
from torch.utils import _pytree as pytree

from ._program import Call, Error
from ._worker.torch_notes import are_close


def name_namedtuples(tree: Any) -> None:
    """PyTorch saves only those that have been given a name."""
    if tree.type is collections.namedtuple and tree.context not in pytree.SUPPORTED_SERIALIZED_TYPES:
        name = f"{tree.context.__module__}.{tree.context.__qualname__}"
        pytree._register_namedtuple(tree.context, serialized_type_name=name)
    for child in tree.children():
        name_namedtuples(child)


class Trace:
    def __init__(self, module: torch.nn.Module, call: Call) -> None:
        if call.inputs is None and call.keywords is None:
            raise Error("an nn.Module does not say what its inputs are; pass example_inputs=(...)")
        inputs = (call.inputs,) if isinstance(call.inputs, torch.Tensor) else tuple(call.inputs or ())
        self.module, self.examples = module, (inputs, dict(call.keywords or {}))
        # torch.onnx.export also takes a name for a size.
        shapes = pytree.tree_map_only(str, lambda _: torch.export.Dim.DYNAMIC, call.dynamic_shapes)
        try:
            self.program = torch.export.export(module, *self.examples, dynamic_shapes=shapes)
        except Exception as error:
            raise Error(f"torch.export cannot trace the {type(module).__name__}: {error}") from error
        for tree in self.program.call_spec:
            name_namedtuples(tree)

    def is_training(self) -> bool:
        return any(one.training for one in self.module.modules() if isinstance(one, _DropoutNd | _BatchNorm))

    def doubt(self) -> str:
        """Where the module and its trace differ; empty if no run shows that."""
        traced = self.program.module()
        for place, examples in self.trials():
            try:
                results = [self.results(function, examples) for function in (self.module, traced)]
            except Exception:
                # Where either raises, nothing is claimed.
                continue
            if len(results[0]) != len(results[1]) or not all(map(are_close, *results)):
                return f"the {type(self.module).__name__} and its trace give different results {place}"
        return ""

    def trials(self) -> Iterator[tuple[str, Any]]:
        """Tracing takes each free size to be above 1, and follows only that branch."""
        yield "on the examples", self.examples
        leaves, tree = pytree.tree_flatten(self.examples)
        nodes = self.program.graph.find_nodes(op="placeholder")[-len(leaves) :] if leaves else []
        # Sizes that are equal in the examples may have to stay so.
        axes_by_size = collections.defaultdict(list)
        for number, node in enumerate(nodes):
            for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
                if isinstance(size, torch.SymInt):
                    axes_by_size[leaves[number].shape[axis]].append((number, axis))
        for axes in axes_by_size.values():
            for chosen in [axes] + ([[one] for one in axes] if len(axes) > 1 else []):
                narrowed = list(leaves)
                for number, axis in chosen:
                    narrowed[number] = narrowed[number].narrow(axis, 0, 1)
                number, axis = chosen[0]
                place = f"where axis {axis} of '{nodes[number].name}' has size 1"
                yield place, pytree.tree_unflatten(narrowed, tree)

    def results(self, function: Callable[..., Any], examples: Any) -> list[object]:
        """Leaves the examples, the buffers and the generator as they were."""
        inputs, keywords = pytree.tree_map_only(torch.Tensor, torch.clone, examples)
        buffers = [(buffer, buffer.clone()) for buffer in self.module.buffers()]
        try:
            with torch.random.fork_rng(devices=[]):
                results = pytree.tree_leaves(function(*inputs, **keywords))
            return [one.detach().clone() if isinstance(one, torch.Tensor) else one for one in results]
        finally:
            for buffer, contents in buffers:
                if not torch.equal(buffer, contents):
                    buffer.data.copy_(contents)
