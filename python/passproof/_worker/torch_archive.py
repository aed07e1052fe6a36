"""Writes an FX graph in the form of a .pt2 archive, with as much of it as passproof reads."""

import contextlib
import functools
import io
import json
import math
import operator
import re
import zipfile
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import sympy
import torch

Json = Any
# What a placeholder stands for: an input of that name, a weight, or a size that one of the inputs has.
Role: TypeAlias = str | torch.Tensor | None

# By their numbers in the archive's schema.
DTYPES = {
    torch.uint8: 1,
    torch.int8: 2,
    torch.int16: 3,
    torch.int32: 4,
    torch.int64: 5,
    torch.float16: 6,
    torch.float32: 7,
    torch.float64: 8,
    torch.bool: 12,
    torch.bfloat16: 13,
    torch.uint16: 28,
    torch.uint32: 34,
    torch.uint64: 35,
    torch.float8_e4m3fn: 29,
    torch.float8_e5m2: 30,
    torch.float8_e4m3fnuz: 31,
    torch.float8_e5m2fnuz: 32,
}
FORMATS = [torch.contiguous_format, torch.channels_last, torch.channels_last_3d, torch.preserve_format]
STRIDED = 7
BY_POSITION, BY_KEYWORD = 1, 2


spelled = functools.lru_cache(maxsize=4096)(sympy.srepr)


def size_of(size: Any) -> Json:
    if isinstance(size, torch.SymInt) and not size.node.expr.is_number:
        return {"as_expr": {"expr_str": spelled(size.node.expr)}}
    return {"as_int": int(size)}


def meta_of(tensor: torch.Tensor) -> Json:
    return {
        "dtype": DTYPES.get(tensor.dtype, 0),
        "sizes": [size_of(size) for size in tensor.shape],
        "strides": [size_of(stride) for stride in tensor.stride()],
        "storage_offset": {"as_int": 0},
        "device": {"type": tensor.device.type},
        "layout": STRIDED if tensor.layout == torch.strided else 0,
    }


def named(name: str, example: object) -> Json:
    if isinstance(example, torch.Tensor):
        return {"as_tensor": {"name": name}}
    if example is None:
        return {"as_none": True}
    if isinstance(example, list | tuple):
        return {"as_tensors": [{"name": f"{name}_{index}"} for index in range(len(example))]}
    kinds = {"bool": bool | torch.SymBool, "int": int | torch.SymInt, "float": float | torch.SymFloat}
    for kind, types in kinds.items():
        if isinstance(example, types):
            return {f"as_sym_{kind}": {"as_name": name}}
    raise NotImplementedError(f"a value of type {type(example).__name__} is not supported")


def overload_of(node: torch.fx.Node, example_of: Callable[[torch.fx.Node], Any]) -> Any:
    """A pass may name an operator without its overload, which the arguments then choose."""
    if not isinstance(node.target, torch._ops.OpOverloadPacket):
        return node.target
    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), example_of)
    return getattr(node.target, torch._C._jit_resolve_packet(node.target._qualified_op_name, *args, **kwargs))


def target_of(function: Any) -> str:
    if isinstance(function, torch._ops.OpOverload):
        return f"torch.ops.{function}"
    if isinstance(function, torch._ops.HigherOrderOperator):
        return f"torch.ops.higher_order.{function.name()}"
    return f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', function)}"


class ArchiveWriter:
    """The nodes must have example values, as those of make_fx, torch.export and torch.compile do."""

    def __init__(self, module: torch.fx.GraphModule, names: Sequence[Role], paths: dict[int, str]) -> None:
        self.paths = paths
        self.examples: dict[torch.fx.Node, Any] = {}
        self.module = module
        self.arguments: dict[torch.fx.Node, Json] = {}
        self.calls: list[Json] = []
        self.inputs: list[Json] = []
        self.metas: dict[str, Json] = {}
        self.integers: dict[str, Json] = {}
        self.weights: dict[str, torch.Tensor] = {}
        self.sizes: dict[sympy.Symbol, tuple[str, int]] = {}
        self.shape_env: Any = None
        placeholders = module.graph.find_nodes(op="placeholder")
        for node, name in sorted(zip(placeholders, names, strict=True), key=lambda pair: pair[1] is None):
            self.add_weight(node, node.name, name) if isinstance(name, torch.Tensor) else self.add_input(
                node, name
            )

    def add_input(self, node: torch.fx.Node, name: str | None) -> None:
        example = node.meta.get("val")
        if name is None and isinstance(example, torch.SymInt) and example.node.expr in self.sizes:
            tensor, axis = self.sizes[example.node.expr]
            given = [("self", named(tensor, torch.empty(0))), ("dim", {"as_int": axis})]
            inputs = [{"name": key, "arg": argument} for key, argument in given]
            return self.add_call(node, "torch.ops.aten.sym_size.int", inputs)
        if not isinstance(example, torch.Tensor | torch.SymInt | torch.SymFloat):
            self.arguments[node] = self.argument(example)
            return None
        name = name or node.name
        self.arguments[node] = named(name, example)
        self.inputs.append({"user_input": {"arg": self.arguments[node]}})
        self.record(name, example)
        if isinstance(example, torch.Tensor):
            for axis, size in enumerate(example.shape):
                if isinstance(size, torch.SymInt) and size.node.expr.is_symbol:
                    self.sizes.setdefault(size.node.expr, (name, axis))
                    self.shape_env = size.node.shape_env
        return None

    def record(self, name: str, example: object) -> Json:
        if isinstance(example, torch.Tensor) and example.layout == torch.strided:
            self.metas[name] = meta_of(example)
        if isinstance(example, torch.SymInt):
            self.integers[name] = size_of(example)
        for index, item in enumerate(example if isinstance(example, list | tuple) else ()):
            self.record(f"{name}_{index}", item)
        return named(name, example)

    def unique(self, node: torch.fx.Node) -> str:
        name = str(node.name)
        while name in self.metas:
            name += "_"
        return name

    def add_weight(self, node: torch.fx.Node, path: str, tensor: object) -> None:
        if isinstance(tensor, torch.fx.GraphModule):
            body = ArchiveWriter(tensor, [one.name for one in tensor.graph.find_nodes(op="placeholder")], {})
            self.arguments[node] = {"as_graph": {"graph": body.graph()}}
            if body.weights:
                raise NotImplementedError(f"the body {path} is not supported: it has weights of its own")
            return
        if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided:
            raise NotImplementedError(f"the attribute {path} is not supported: it is no plain tensor")
        path = self.paths.get(id(tensor), path)
        name = f"self.{path}"
        self.arguments[node] = self.record(name, tensor)
        if path not in self.weights:
            self.weights[path] = tensor
            self.inputs.append({"buffer": {"arg": {"name": name}, "buffer_name": path}})

    def example_of(self, node: torch.fx.Node) -> Any:
        """A pass need not note one on the nodes that it adds."""
        if "val" in node.meta or node.op != "call_function" or str(node.target).startswith("aten._assert"):
            return node.meta.get("val")
        if node not in self.examples:
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), self.example_of)
            with torch._guards.detect_fake_mode((args, kwargs)) or contextlib.nullcontext():
                self.examples[node] = node.target(*args, **kwargs)
        return self.examples[node]

    def add_call(self, node: torch.fx.Node, target: str, inputs: list[Json]) -> None:
        example = self.example_of(node)
        if isinstance(example, list | tuple):
            outputs = [
                self.record(f"{self.unique(node)}.{index}", item) for index, item in enumerate(example)
            ]
            self.arguments[node] = outputs
        else:
            outputs = [self.record(self.unique(node), example)]
            self.arguments[node] = outputs[0]
        self.calls.append({"target": target, "inputs": inputs, "outputs": outputs})

    def argument(self, value: Any) -> Json:
        if isinstance(value, torch.fx.Node):
            own = self.arguments[value]
            return {"as_optional_tensors": own} if isinstance(own, list) else own
        if isinstance(value, list | tuple):
            items = [self.argument(item) for item in value]
            kinds = {kind for item in items for kind in item}
            if kinds <= {"as_int", "as_sym_int"}:
                return {"as_sym_ints": [item.get("as_sym_int", item) for item in items]}
            if kinds <= {"as_tensor", "as_none"}:
                return {"as_optional_tensors": items}
            return (
                {f"{kinds.pop()}s": list(value)}
                if kinds in ({"as_float"}, {"as_bool"})
                else {"as_list": items}
            )
        if isinstance(value, torch._ops.OpOverload):
            return {"as_operator": target_of(value)}
        if isinstance(value, float):
            return {"as_float": value if math.isfinite(value) else str(value)}
        if isinstance(value, torch.SymInt) and "as_int" in size_of(value):
            return size_of(value)
        encoders: dict[type, Callable[[], Json]] = {
            type(None): lambda: {"as_none": True},
            bool: lambda: {"as_bool": value},
            int: lambda: {"as_int": value},
            str: lambda: {"as_string": value},
            torch.dtype: lambda: {"as_scalar_type": DTYPES.get(value, 0)},
            torch.memory_format: lambda: {"as_memory_format": FORMATS.index(value) + 1},
            torch.layout: lambda: {"as_layout": STRIDED if value == torch.strided else 0},
            torch.device: lambda: {"as_device": {"type": value.type}},
        }
        if type(value) not in encoders:
            raise NotImplementedError(f"an argument of type {type(value).__name__} is not supported")
        return encoders[type(value)]()

    def inputs_of(self, node: torch.fx.Node, function: object) -> list[Json]:
        schema = getattr(function, "_schema", None)
        names = [parameter.name for parameter in schema.arguments] if schema else map(str, range(99))
        # The archive marks where results go by passing them by keyword.
        results = {parameter.name for parameter in schema.arguments if parameter.is_out} if schema else ()
        return [
            {
                "name": name,
                "arg": self.argument(value),
                "kind": BY_KEYWORD if name in results else BY_POSITION,
            }
            for name, value in [*zip(names, node.args, strict=False), *node.kwargs.items()]
        ]

    def conditions(self, guarded: Sequence[Any] | None) -> Json:
        """Under torch.compile the ranges and guards are in the ShapeEnv, outside the graph."""
        ranges, guards = {}, []
        for symbol in self.sizes if guarded is None else ():
            bounds = self.shape_env.var_to_range[symbol]
            least, most = (int(end) if end.is_Integer else None for end in (bounds.lower, bounds.upper))
            ranges[str(symbol)] = {"min_val": least, "max_val": most}
        sources = {
            symbol: sympy.Symbol(f"L['{name}'].size()[{axis}]") for symbol, (name, axis) in self.sizes.items()
        }
        for guard in (self.shape_env.guards if guarded is None else guarded) if self.sizes else ():
            condition = self.shape_env.replace(guard.expr)
            if condition.free_symbols and condition.free_symbols <= sources.keys():
                guards.append(
                    torch.utils._sympy.printers.PythonPrinter().doprint(condition.xreplace(sources))
                )
        return {"range_constraints": ranges, "guards_code": guards}

    def graph(self) -> Json:
        for node in self.module.graph.nodes:
            if node.op == "get_attr":
                self.add_weight(node, node.target, operator.attrgetter(node.target)(self.module))
            elif node.target is operator.getitem and isinstance(self.arguments[node.args[0]], list):
                self.arguments[node] = self.arguments[node.args[0]][node.args[1]]
            elif node.op not in ("placeholder", "output"):
                function = overload_of(node, self.example_of)
                self.add_call(node, target_of(function), self.inputs_of(node, function))
        results = torch.utils._pytree.tree_leaves(self.module.graph.output_node().args)
        return {
            "inputs": [self.arguments[node] for node in self.module.graph.find_nodes(op="placeholder")],
            "nodes": self.calls,
            "outputs": [self.argument(result) for result in results],
            "tensor_values": self.metas,
            "sym_int_values": self.integers,
        }

    def model(self, output_names: Sequence[str] | None, guards: Sequence[Any] | None) -> Json:
        graph = self.graph()
        results = graph["outputs"]
        names = [
            *(output_names or ()),
            *(f"output_{index}" for index in range(len(output_names or ()), len(results))),
        ]
        return {
            "graph_module": {
                "graph": graph,
                "signature": {
                    "input_specs": self.inputs,
                    "output_specs": [{"user_output": {"name": name}} for name in names[: len(results)]],
                },
            },
            "schema_version": {"major": 8, "minor": 20},
            **self.conditions(guards),
        }


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """With the order of its dimensions in memory, and no gaps."""
    return tensor.detach().cpu().clone()


def bytes_of(tensor: torch.Tensor) -> bytes:
    """Of a dense tensor, in the order of its memory."""
    flat = tensor.as_strided([tensor.numel()], [1])
    return bytes(flat.view(torch.uint8).numpy().tobytes())


def archive_of(
    module: torch.fx.GraphModule,
    inputs: Sequence[Role],
    outputs: Sequence[str] | None = None,
    paths: dict[int, str] | None = None,
    notes: Callable[[Json], dict[str, bytes]] = lambda _: {},
    guards: Sequence[Any] | None = None,
    symbols: dict[str, Any] | None = None,
) -> bytes:
    """`paths` has better names for weights, by their ids, and `symbols` for sizes.

    `guards` take the place of all that the tracer has assumed of the sizes. For `notes`, see torch_notes.py.
    """
    writer = ArchiveWriter(module, inputs, paths or {})
    members: dict[str, str | bytes] = {"archive_format": "pt2", "archive_version": "0"}
    model = writer.model(outputs, guards)
    members |= {f"extra/{name}": contents for name, contents in notes(model).items()}
    names = {
        str(symbol): name for name, symbol in (symbols or {}).items() if re.fullmatch(r"\w+", name, re.ASCII)
    }
    members["models/model.json"] = re.sub(
        r"(?<=Symbol\(')\w+", lambda found: names.get(found[0], found[0]), json.dumps(model)
    )
    config = {}
    with torch.utils._python_dispatch._disable_current_modes():
        for number, (name, tensor) in enumerate(writer.weights.items()):
            stored = dense(tensor)
            members[f"data/weights/weight_{number}"] = bytes_of(stored)
            config[name] = {
                "path_name": f"weight_{number}",
                "use_pickle": False,
                "tensor_meta": meta_of(stored),
            }
    members["data/weights/model_weights_config.json"] = json.dumps({"config": config})
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(f"graph/{name}"), contents)
    return file.getvalue()
