"""A graph of ATen's operators as symbolic_trace would have it: with modules, functions and methods."""

# A finding's repro.py quotes this file whole, so it imports nothing of passproof's.
import contextlib
import inspect
import operator
import re
from collections.abc import Iterator
from typing import Any

import torch

ARITHMETIC = {"div": "truediv", **{name: name for name in ("add", "sub", "mul", "neg", "matmul", "pow")}}
LAYERS = {name.lower(): layer for name, layer in vars(torch.nn).items() if inspect.isclass(layer)}


def sizes_for(name: str, given: dict[str, Any], rank: int) -> tuple[str, dict[str, Any]]:
    """The layer for an operator, and the arguments that follow from its weights."""
    weight = given.get("weight")
    options = {"bias": given.get("bias") is not None, "affine": weight is not None}
    options["elementwise_affine"] = options["affine"]
    if name == "batch_norm":
        return f"batchnorm{max(rank - 2, 1)}d", {**options, "num_features": len(given["running_mean"])}
    if weight is None:
        return name.replace("_", ""), options
    first, second = weight.shape[0], weight.shape[min(1, weight.dim() - 1)] * given.get("groups", 1)
    inputs, outputs = (first, second) if "transpose" in name else (second, first)
    sizes = {"in_features": inputs, "out_features": outputs, "in_channels": inputs, "out_channels": outputs}
    sizes |= {"num_embeddings": first, "embedding_dim": second, "num_channels": first}
    return name.replace("_", ""), {**options, **sizes, "kernel_size": tuple(weight.shape[2:])}


def layer_for(node: torch.fx.Node, name: str) -> tuple[torch.nn.Module, torch.fx.Node]:
    """With the node that it is called on. Raises unless all the call's other tensors are weights."""
    parameters = node.target._schema.arguments
    given = {one.name: one.default_value for one in parameters if one.has_default_value()}
    given |= dict(zip((one.name for one in parameters), node.args, strict=False)) | node.kwargs
    [subject] = [one for one in node.all_input_nodes if one.op != "get_attr"]
    root = node.graph.owning_module
    given = {
        key: operator.attrgetter(value.target)(root) if isinstance(value, torch.fx.Node) else value
        for key, value in given.items()
        if value is not subject
    }
    given = {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}
    kind, sizes = sizes_for(name.removesuffix("_"), given, subject.meta["val"].dim())
    known = {key: value for key, value in given.items() if value != () and key != "padding_idx"}
    known |= sizes | {"inplace": name.endswith("_")}
    wanted = inspect.signature(LAYERS[kind]).parameters
    layer: Any = LAYERS[kind](**{key: value for key, value in known.items() if key in wanted})
    for key, value in given.items():
        if isinstance(value, torch.Tensor):
            if value.shape != getattr(layer, key).shape:
                raise ValueError(f"no layer has such a {key}")
            is_parameter = isinstance(getattr(layer, key), torch.nn.Parameter)
            setattr(layer, key, torch.nn.Parameter(value.clone()) if is_parameter else value.detach().clone())
    return layer.eval().requires_grad_(False), subject


def spellings(node: torch.fx.Node) -> Iterator[tuple[str, str, Any, Any, Any]]:
    """Each has a pattern for how a pass would name it, and then the parts of a node."""
    name = node.target._opname
    with contextlib.suppress(Exception):
        layer, subject = layer_for(node, name)
        yield rf"\b{type(layer).__name__}\b", "call_module", layer, (subject,), {}
    if name in ARITHMETIC and len(node.args) <= 2 and not node.kwargs:
        yield (
            rf"operator\.{ARITHMETIC[name]}\b",
            "call_function",
            getattr(operator, ARITHMETIC[name]),
            node.args,
            {},
        )
    for pattern, owner in (("torch", torch), ("(F|functional)", torch.nn.functional)):
        if callable(function := getattr(owner, name, None)):
            yield rf"\b{pattern}\.{name}\b", "call_function", function, node.args, node.kwargs
    method = "size" if name == "sym_size" else name
    if hasattr(torch.Tensor, method):
        yield f"[\"']{method}[\"']", "call_method", method, node.args, node.kwargs


def does_the_same(node: torch.fx.Node, kind: str, target: Any, args: Any, kwargs: Any) -> bool:
    """As far as its types go. A function may take other arguments than the operator of its name."""
    args, kwargs = torch.fx.node.map_arg((args, kwargs), lambda one: one.meta["val"])
    with contextlib.suppress(Exception), torch.no_grad(), torch._guards.detect_fake_mode((args, kwargs)):
        call = getattr(torch.Tensor, target) if kind == "call_method" else target
        return repr(call(*args, **kwargs)) == repr(node.meta["val"])
    return False


def with_modules(module: torch.fx.GraphModule, source: str) -> torch.fx.GraphModule:
    """Of the ways to write a call, it takes the one that `source` names first."""

    def place_in_source(spelling: tuple[str, str, Any, Any, Any]) -> int:
        found = re.search(spelling[0], source)
        return found.start() if found else len(source)

    for node in list(module.graph.nodes):
        if not isinstance(node.target, torch._ops.OpOverload) or node.target.namespace != "aten":
            continue
        ways = (way[1:] for way in sorted(spellings(node), key=place_in_source))
        if way := next((way for way in ways if does_the_same(node, *way)), None):
            kind, target, args, kwargs = way
            if kind == "call_module":
                module.add_submodule(node.name, target)
            with module.graph.inserting_before(node):
                made = module.graph.create_node(
                    kind, node.name if kind == "call_module" else target, args, kwargs
                )
            made.meta = node.meta
            node.replace_all_uses_with(made)
            module.graph.erase_node(node)
    for node in module.graph.find_nodes(op="get_attr"):
        if not node.users:
            module.graph.erase_node(node)
    module.recompile()
    return module.eval()
