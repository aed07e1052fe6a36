"""PyTorch's own graph passes, each as a function of a module."""

import torch
from torch._inductor.constant_folding import constant_fold
from torch.fx.experimental import const_fold, optimization
from torch.fx.passes import operator_support, split_module
from torch.fx.passes.dialect.common.cse_pass import CSEPass, get_CSE_banned_ops
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.reinplace import reinplace as reinplaced


def fold_constants(module: torch.fx.GraphModule) -> None:
    constant_fold(module)


def split_constants(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    folded = const_fold.split_const_subgraphs(module)
    folded.run_folding()
    return folded


def reinplace(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    if module.graph.find_nodes(op="get_attr"):
        raise NotImplementedError("it takes no weights")
    return reinplaced(module, *(node.meta["val"] for node in module.graph.find_nodes(op="placeholder")))


def fuse_modules(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """A BatchNorm into the torch.nn.Conv2d or the torch.nn.Linear before it."""
    layers = torch.nn.Conv2d, torch.nn.Linear, torch.nn.BatchNorm1d, torch.nn.BatchNorm2d
    has_layers = any(isinstance(part, layers) for part in module.modules())
    return optimization.fuse(module, no_trace=True) if has_layers else module


def remove_dropout(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    has_dropout = any(isinstance(part, torch.nn.Dropout) for part in module.modules())
    return optimization.remove_dropout(module) if has_dropout else module


def common_subexpressions(module: torch.fx.GraphModule) -> object:
    return CSEPass(get_CSE_banned_ops())(module)


def partition(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """For a backend that takes all but the activations."""
    left = torch.ops.aten.relu.default, torch.ops.aten.tanh.default, torch.ops.aten.sigmoid.default
    support = operator_support.create_op_support(lambda _, node: node.op == "call_function" and node.target not in left)
    return CapabilityBasedPartitioner(module, support).partition_and_fuse()


def split_in_two(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    places = {node: place for place, node in enumerate(module.graph.nodes)}
    return split_module.split_module(module, module, lambda node: int(2 * places[node] > len(places)), keep_original_order=True)
