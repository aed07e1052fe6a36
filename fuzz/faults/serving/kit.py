"""What the passes here share. Each is a function of `fixed`, and has an example that it gets right."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node

import passproof

aten = torch.ops.aten


@dataclass
class Fault:
    make: Callable[[bool], Any]
    example: Any
    inputs: tuple[torch.Tensor, ...]
    options: dict[str, Any]


FAULTS: dict[str, Fault] = {}


def fault(example: Any, *inputs: Any, **options: Any) -> Callable[[Callable[[bool], Any]], None]:
    """An input is a tensor, or the shape of one."""
    tensors = tuple(one if isinstance(one, torch.Tensor) else torch.randn(one) for one in inputs)
    return lambda make: FAULTS.update({make.__name__: Fault(make, example, tensors, options)})


def kernel(*writes: str) -> Callable[[Callable[..., Any]], Any]:
    """A custom operator, with the function as its definition too."""

    def register(function: Callable[..., Any]) -> Any:
        op = torch.library.custom_op(f"kernels::{function.__name__}", function, mutates_args=writes)
        op.register_fake(function)
        passproof.define(op, function)
        return op._opoverload

    return register


def is_call(node: object, *targets: object) -> bool:
    return isinstance(node, Node) and node.target in targets


def calls(module: GraphModule, *targets: object) -> list[Any]:
    return [node for node in module.graph.nodes if node.target in targets]


def value(node: Any) -> Any:
    return node.meta["val"] if isinstance(node, Node) else node


def is_single(*nodes: Any) -> bool:
    return all(isinstance(value(node), torch.Tensor) and value(node).dtype == torch.float32 for node in nodes)


def argument(node: Node, name: str) -> Any:
    parameters = {one.name: one.default_value for one in node.target._schema.arguments}
    return (parameters | dict(zip(parameters, node.args, strict=False)) | node.kwargs)[name]


def before(node: Node, target: Any, *arguments: Any, **options: Any) -> Node:
    with node.graph.inserting_before(node):
        made = node.graph.call_function(target, arguments, options)
    made.meta["val"] = target(*torch.fx.map_arg(arguments, value), **options)
    return made


def replace(node: Node, other: Node) -> None:
    node.replace_all_uses_with(other)
    node.graph.erase_node(node)
