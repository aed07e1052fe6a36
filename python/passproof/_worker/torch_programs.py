"""Programs as passproof writes them, and what becomes of them in a pass."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from .server import Unjudged, Unrunnable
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


@contextlib.contextmanager
def failing_as(kind: type[Exception], preface: str) -> Iterator[None]:
    """What goes wrong outside the pass must not be taken for its crash, or for its refusal."""
    try:
        yield
    except Exception as error:
        raise kind(f"{preface}: {error}") from None


def name_in(digits: str) -> str:
    return bytes.fromhex(digits).decode(errors="replace")


class Program:
    def __init__(self, source: bytes) -> None:
        scope: dict[str, Any] = {"torch": torch}
        exec(source, scope)
        self.model = scope["Model"]().requires_grad_(False)
        self.inputs = [name_in(name) for name, _ in scope["INPUTS"]]
        self.free_axes = [[axis for axis, name in enumerate(names) if name] for _, names in scope["INPUTS"]]
        self.outputs = [name_in(name) for name in scope["OUTPUTS"]]
        given = [example.clone() for example in scope["inputs"]]
        with failing_as(NotImplementedError, "PyTorch itself refuses the graph"):
            results = self.model(*given)
        self.returned_inputs = {
            place: position
            for place, result in enumerate(results)
            for position, tensor in enumerate(given)
            if result is tensor and tensor._version > 0
        }
        self.given: list[torch.Tensor] = scope["inputs"]
        self.examples: list[torch.Tensor] = scope["inputs"]
        self.shape_env: Any = None
        if any(self.free_axes):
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
        with failing_as(NotImplementedError, "PyTorch itself cannot trace the graph"):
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
        with failing_as(Unjudged, "its result cannot be read"):
            return archive_of(module, [*weights, *self.inputs], self.outputs)


def contents_of(part: object) -> object:
    """Equal only for two modules that have the same graph and the same weights."""
    if isinstance(part, torch.fx.GraphModule):
        named = [node.target for node in part.graph.nodes if node.op in ("get_attr", "call_module")]
        return str(part.graph), [contents_of(operator.attrgetter(name)(part)) for name in named]
    if isinstance(part, torch.nn.Module):
        return repr(part), list(map(contents_of, part.state_dict().values()))
    if not isinstance(part, torch.Tensor) or part.layout != torch.strided or isinstance(part, FakeTensor):
        return id(part)
    with torch.utils._python_dispatch._disable_current_modes():
        return part.dtype, part.shape, part.stride(), bytes_of(dense(part))


def through_fx_pass(function: Callable[[Any], object], program: Program) -> bytes | None:
    """Nothing if the pass leaves the graph as it is."""
    module = program.traced()
    before = contents_of(module)
    module = transformed(function, module)
    with failing_as(Unrunnable, "the graph is malformed"):
        module.graph.lint()
        if contents_of(module) == before:
            return None
    try:
        with failing_as(Unjudged, "its result cannot be read"):
            return archive_of(traced(module, program.examples), program.inputs, program.outputs)
    except Unjudged:
        # Tracing also fails on some graphs that run.
        with failing_as(Unrunnable, "PyTorch cannot run it"), torch.no_grad():
            module.forward(*(tensor.clone() for tensor in program.given))
        raise


def applied(optimizer: Callable[[Program], bytes | None], source: bytes) -> bytes:
    # pytest listens to this log, and would show a line for each tensor.
    with mock.patch.object(torch._logging._internal.trace_log, "handlers", []):
        return optimizer(Program(source)) or source
