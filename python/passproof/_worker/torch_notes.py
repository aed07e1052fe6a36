"""What an archive does not say of its operators, and this process knows: their schemas and definitions.

The notes are the member extra/passproof.json, which dialects/aten/files reads. A definition is traced for
each call apart, so it holds for just that call's types and constant arguments.
"""

import contextlib
import functools
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .server import Disagreement
from .torch_archive import DTYPES, Json, archive_of
from .torch_passes import Symbols, traced

TYPES = {number: dtype for dtype, number in DTYPES.items()}
BUILTIN = ("torch.ops.aten.", "torch.ops.prims.")
# Of a size that a trace leaves free.
SAMPLE_SIZE = 3
MOST_SAMPLED_ELEMENTS = 1 << 22


def references() -> dict[Any, Callable[..., Any]]:
    """Those of passproof.define. A worker is another package, and the pass may not have imported ours."""
    return getattr(sys.modules.get("passproof._defining"), "REFERENCES", {})


def are_close(first: Any, second: Any, rounding: float = 0.0) -> bool:
    if not isinstance(first, torch.Tensor) or not isinstance(second, torch.Tensor):
        return True
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if not first.is_floating_point():
        return bool(torch.equal(first, second))
    slack, first, second = max(rounding, torch.finfo(first.dtype).eps) ** 0.5, first.double(), second.double()
    scale = float(first.nan_to_num(0, 0, 0).abs().max()) if first.numel() else 0
    return bool(torch.allclose(first, second, rtol=slack, atol=slack * scale, equal_nan=True))


def operator_at(target: str) -> Any:
    """None unless it is registered here."""
    found = re.fullmatch(r"torch\.ops\.(\w+)\.(\w+)\.(\w+)", target)
    with contextlib.suppress(AttributeError):
        own = found and getattr(getattr(getattr(torch.ops, found[1]), found[2]), found[3])
        return own if isinstance(own, torch._ops.OpOverload) else None
    return None


def written_by(operator: Any) -> list[str]:
    return [one.name for one in operator._schema.arguments if one.alias_info and one.alias_info.is_write]


def schema_of(operator: Any) -> Json:
    """Nothing for one that may return an argument, as any may whose kernel only calls others."""
    is_composite = operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
    if is_composite or any(one.alias_info for one in operator._schema.returns) or "unsafe" in str(operator):
        return None
    has_effects = torch._higher_order_ops.effects._get_effect(operator) is not None
    return {
        "writes": written_by(operator),
        "draws": has_effects or torch.Tag.nondeterministic_seeded in operator.tags,
    }


def calls_in(graph: Json) -> Iterator[tuple[str, list[Json], Json]]:
    """The target, the inputs and the graph of each. What a wrapper is given stands for what it passes on."""
    for call in graph["nodes"]:
        inputs = call["inputs"]
        for one in inputs:
            yield from calls_in(one["arg"]["as_graph"]["graph"]) if "as_graph" in one["arg"] else ()
        is_wrapped = bool(inputs) and "as_operator" in inputs[0]["arg"]
        yield (
            (inputs[0]["arg"]["as_operator"], inputs[1:], graph)
            if is_wrapped
            else (call["target"], inputs, graph)
        )


class Call:
    """The arguments of one call, with examples for those that are computed."""

    def __init__(self, inputs: list[Json], graph: Json) -> None:
        self.graph, self.symbols = graph, Symbols()
        self.arguments = {one["name"]: self.value_of(one["arg"]) for one in inputs}
        self.inputs = [one for one in inputs if not one["name"].startswith("_")]
        internal = {name: self.arguments.pop(name) for name in list(self.arguments) if name.startswith("_")}
        for key, index in internal.items():
            if (stem := key.removesuffix("_base_index")) != key:
                self.arguments[stem[1:]] = None if index is None else self.view(internal, stem, index)
        self.computed = {
            name if not path else f"{name}.{path[0].idx}": leaf
            for name, value in self.arguments.items()
            for path, leaf in pytree.tree_leaves_with_path(value)
            if isinstance(leaf, torch.Tensor | torch.SymInt)
        }

    def view(self, internal: dict[str, Any], stem: str, index: int) -> Any:
        base = internal["_all_bases"][index]
        with self.symbols.mode:
            if f"{stem}_slice_dim" in internal:
                return torch.ops.aten.slice(
                    base, *(internal[f"{stem}_slice_{key}"] for key in ("dim", "start", "end"))
                )
            return base.new_empty(internal.get(f"{stem}_size", base.shape))

    def value_of(self, argument: Json) -> Any:
        [(kind, value)] = argument.items()
        if kind == "as_tensor":
            meta = self.graph["tensor_values"][value["name"]]
            names = [size["as_expr"]["expr_str"] if "as_expr" in size else "" for size in meta["sizes"]]
            return self.symbols.example(
                names, [size.get("as_int", SAMPLE_SIZE) for size in meta["sizes"]], TYPES[meta["dtype"]]
            )
        if kind == "as_sym_int":
            size = self.graph["sym_int_values"][value["as_name"]] if "as_name" in value else value
            return (
                size["as_int"]
                if "as_int" in size
                else self.symbols.size(size["as_expr"]["expr_str"], SAMPLE_SIZE)
            )
        if kind in ("as_tensors", "as_sym_ints", "as_optional_tensors", "as_list"):
            return [
                self.value_of({kind[:-1]: item} if kind in ("as_tensors", "as_sym_ints") else item)
                for item in value
            ]
        readers: dict[str, Callable[[Any], Any]] = {
            "as_none": lambda _: None,
            "as_float": float,
            "as_scalar_type": TYPES.__getitem__,
            "as_device": lambda device: torch.device(device["type"]),
        }
        return readers.get(kind, lambda same: same)(value)

    def signature(self) -> str:
        return repr(self.arguments)

    def results(self, function: Callable[..., Any], operator: Any, values: list[Any]) -> list[Any]:
        """Of a function with the operator's parameters, on these values for the computed arguments."""
        by_identity = dict(zip(map(id, self.computed.values()), values, strict=True))
        given = pytree.tree_map(lambda leaf: by_identity.get(id(leaf), leaf), self.arguments)
        parameters = operator._schema.arguments
        named = {one.name: given.get(one.name, one.default_value) for one in parameters}
        keywords = {one.name: named.pop(one.name) for one in parameters if one.kwarg_only}
        results = function(*named.values(), **keywords)
        return [one for one in pytree.tree_leaves(results) if one is not None][
            : None if operator._schema.returns else 0
        ]

    def sample(self) -> list[Any]:
        random = torch.Generator().manual_seed(0)

        def drawn(example: Any) -> Any:
            if not isinstance(example, torch.Tensor):
                return example.node.hint
            shape = [size if isinstance(size, int) else size.node.hint for size in example.shape]
            if example.is_floating_point():
                return torch.randn(shape, generator=random).to(example.dtype)
            return torch.randint(2, shape, generator=random).to(example.dtype)

        return list(map(drawn, self.computed.values()))

    def test(self, operator: Any, reference: Callable[..., Any]) -> None:
        """Raises Disagreement. A kernel may be for another device, and is then taken on trust."""
        sizes = [one.numel() for one in self.computed.values() if isinstance(one, torch.Tensor)]
        if any(getattr(getattr(size, "node", None), "hint", size) > MOST_SAMPLED_ELEMENTS for size in sizes):
            return
        try:
            samples = self.sample(), self.sample()
            real, defined = (
                self.results(function, operator, sample) + sample
                for function, sample in zip((operator, reference), samples, strict=True)
            )
        except Exception:
            return
        floats = [one.dtype for one in real if isinstance(one, torch.Tensor) and one.is_floating_point()]
        # A kernel may round to the coarsest of its types anywhere, but computes in none of 8 bits.
        rounding = max((torch.finfo(dtype).eps for dtype in floats if dtype.itemsize > 1), default=0.0)
        if len(real) != len(defined) or not all(map(are_close, real, defined, itertools.repeat(rounding))):
            types = pytree.tree_map_only(
                torch.Tensor, lambda one: f"{one.dtype}{list(one.shape)}", self.arguments
            )
            given = ", ".join(f"{name}={value}" for name, value in types.items())
            raise Disagreement(f"{operator.name()} does not compute what its definition does, for {given}")

    def definition(self, operator: Any, reference: Callable[..., Any]) -> bytes | None:
        """Nothing if the reference cannot be traced for all the sizes that the call may have."""
        self.test(operator, reference)

        def fresh_results(*values: Any) -> Any:
            return pytree.tree_map_only(
                torch.Tensor, torch.clone, self.results(reference, operator, list(values))
            )

        with contextlib.suppress(Exception):
            module = traced(fresh_results, list(self.computed.values()))
            if self.symbols.are_free() and not self.symbols.shape_env.guards:
                return archive_of(
                    module, list(self.computed), notes=functools.partial(notes_on, defines=False), guards=()
                )
        return None


TRACED: dict[tuple[Any, Any, str], bytes | None] = {}


def notes_on(model: Json, knows_builtins: bool = False, defines: bool = True) -> dict[str, bytes]:
    """By their names under extra/. Both graphs of a pair must be noted alike, to call an operator alike."""
    schemas: dict[str, Json] = {}
    members: dict[str, bytes] = {}
    definitions: dict[object, Json] = {}
    for target, inputs, graph in calls_in(model["graph_module"]["graph"]):
        operator = operator_at(target)
        reference = references().get(operator) if defines else None
        if (
            operator
            and target not in schemas
            and (knows_builtins or reference or not target.startswith(BUILTIN))
        ):
            schemas[target] = schema_of(operator)
        if reference is None:
            continue
        with torch.utils._python_dispatch._disable_current_modes(), torch._guards.tracing(None):
            call = Call(inputs, graph)
            key = (operator, reference, call.signature())
            archive = TRACED[key] = TRACED[key] if key in TRACED else call.definition(operator, reference)
        if archive and key not in definitions:
            name = f"definition_{len(members)}"
            members[name] = archive
            definitions[key] = {"target": target, "inputs": call.inputs, "archive": name}
    schemas = {target: schema for target, schema in schemas.items() if schema}
    notes = {"schemas": schemas, "definitions": list(definitions.values())}
    return {**members, "passproof.json": json.dumps(notes).encode()} if schemas or definitions else {}
