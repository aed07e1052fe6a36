"""Programs as passproof writes them, and what becomes of them in a pass."""

import operator
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from .torch_archive import archive_of, bytes_of, dense
from .torch_passes import transformed


def traced(
    function: Callable[..., object], examples: Sequence[object], **options: Any
) -> torch.fx.GraphModule:
    """With an example value on each node. Without options, its operators are those of torch.export."""
    is_symbolic = any(
        isinstance(size, torch.SymInt) for one in examples for size in getattr(one, "shape", [one])
    )
    tracer = make_fx(
        lambda *inputs: function(*inputs),
        tracing_mode="symbolic" if is_symbolic else "fake",
        _allow_non_fake_inputs=True,
        **(options or {"pre_dispatch": True}),
    )
    # What fails is raised, and would be logged as well.
    with torch.no_grad(), mock.patch.object(torch._subclasses.fake_tensor.log, "disabled", True):
        return tracer(*examples)


def name_in(digits: str) -> str:
    return bytes.fromhex(digits).decode(errors="replace")


class Program:
    def __init__(self, source: bytes) -> None:
        scope: dict[str, Any] = {"torch": torch}
        exec(source, scope)
        self.model = scope["Model"]().requires_grad_(False)
        self.inputs = [name_in(name) for name, _ in scope["INPUTS"]]
        self.outputs = [name_in(name) for name in scope["OUTPUTS"]]
        given = [example.clone() for example in scope["inputs"]]
        try:
            results = self.model(*given)
        except Exception as error:
            raise NotImplementedError(f"PyTorch itself refuses the graph: {error}") from None
        self.returned_inputs = {
            place: position
            for place, result in enumerate(results)
            for position, tensor in enumerate(given)
            if result is tensor and tensor._version > 0
        }
        self.examples: list[torch.Tensor] = scope["inputs"]
        self.shape_env: Any = None
        if any(symbol for _, symbols in scope["INPUTS"] for symbol in symbols):
            self.examples = self.symbolic([symbols for _, symbols in scope["INPUTS"]])

    def symbolic(self, symbols: list[list[str]]) -> list[torch.Tensor]:
        self.shape_env = ShapeEnv()
        sizes: dict[str, Any] = {}

        def size(symbol: str, hint: int) -> Any:
            if symbol and symbol not in sizes:
                source = ConstantSource(f"size{len(sizes)}")
                made = self.shape_env.create_symbol(max(hint, 2), source, DimDynamic.DYNAMIC)
                sizes[symbol] = self.shape_env.create_symintnode(made, hint=max(hint, 2), source=source)
            return sizes.get(symbol, hint)

        with FakeTensorMode(shape_env=self.shape_env, allow_non_fake_inputs=True):
            return [
                torch.empty(list(map(size, names, example.shape)), dtype=example.dtype)
                for names, example in zip(symbols, self.examples, strict=True)
            ]

    def traced(self, **options: Any) -> torch.fx.GraphModule:
        return traced(self.model, self.examples, **options)

    def functional_archive(self, module: torch.fx.GraphModule, weights: Sequence[torch.Tensor] = ()) -> bytes:
        """`weights` are what the placeholders before the inputs stand for.

        Whoever calls a functional graph returns a written input itself, in place of what was written there.
        """
        output = module.graph.output_node()
        results = torch.utils._pytree.tree_leaves(output.args)
        for place, position in self.returned_inputs.items():
            results[place] = module.graph.find_nodes(op="placeholder")[len(weights) + position]
        output.args = (results,)
        return archive_of(module, [*weights, *self.inputs], self.outputs)


def contents_of(module: torch.fx.GraphModule) -> tuple[str, list[bytes]]:
    weights = [operator.attrgetter(node.target)(module) for node in module.graph.find_nodes(op="get_attr")]
    return module.code, [bytes_of(dense(weight)) for weight in weights if isinstance(weight, torch.Tensor)]


def through_fx_pass(function: Callable[[Any], object], program: Program) -> bytes | None:
    """Nothing if the pass leaves the graph as it is."""
    module = program.traced()
    before = contents_of(module)
    module = transformed(function, module)
    module.graph.lint()
    if contents_of(module) == before:
        return None
    return archive_of(traced(module, program.examples), program.inputs, program.outputs)


def applied(optimizer: Callable[[Program], bytes | None], source: bytes) -> bytes:
    # pytest listens to this log, and would show a line for each tensor.
    with mock.patch.object(torch._logging._internal.trace_log, "handlers", []):
        return optimizer(Program(source)) or source
