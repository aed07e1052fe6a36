"""What passproof needs of Inductor's private interface, as torch 2.16 has it."""

import functools
import operator
import types
from typing import Any
from unittest import mock

import torch
import torch._inductor.compile_fx
from torch._inductor.fx_passes import post_grad
from torch._inductor.virtualized import V
from torch.fx.experimental.symbolic_shapes import statically_known_true


class Operand(torch.fx.Proxy):  # type: ignore[misc]
    """Stands for a tensor of Inductor's own IR."""

    def get_size(self) -> Any:
        return self.node.meta["val"].shape


def nodes_of(operands: Any) -> Any:
    return torch.fx.node.map_aggregate(operands, lambda one: one.node if isinstance(one, Operand) else one)


def with_lowerings_as_calls(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """Some patterns leave a Python function in the graph, which calls the operators' lowerings."""
    if not any(hasattr(node.target, "_inductor_lowering_function") for node in module.graph.nodes):
        return module
    graph = torch.fx.Graph()
    copies: dict[torch.fx.Node, Any] = {}

    def lowering(packet: Any, *args: Any) -> Operand:
        target = packet.Tensor if "Tensor" in packet.overloads() else packet.default
        node = graph.call_function(target, nodes_of(args))
        node.meta["val"] = target(*torch.fx.node.map_arg(node.args, lambda one: one.meta["val"]))
        return Operand(node)

    lowerings = {
        packet: functools.partial(lowering, packet) for packet in (torch.ops.aten.cat, torch.ops.aten.slice)
    }
    sizes = types.SimpleNamespace(statically_known_leq=lambda a, b: statically_known_true(a <= b))
    with (
        mock.patch.object(post_grad, "L", lowerings),
        V.set_graph_handler(types.SimpleNamespace(sizevars=sizes)),
    ):
        for node in module.graph.nodes:
            if hasattr(node.target, "_inductor_lowering_function"):
                args, kwargs = torch.fx.node.map_arg(
                    (node.args, node.kwargs), lambda one: Operand(copies[one])
                )
                copies[node] = nodes_of(node.target(*args, **kwargs))
            elif node.target is operator.getitem and isinstance(copies[node.args[0]], list | tuple):
                copies[node] = copies[node.args[0]][node.args[1]]
            else:
                copies[node] = graph.node_copy(node, copies.__getitem__)
    return torch.fx.GraphModule(module, graph)
