"""Programs as passproof writes them, and what becomes of them in a pass."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor

from .server import Disagreement, Unjudged, Unrunnable
from .torch_archive import archive_of, bytes_of, dense
from .torch_notes import notes_on
from .torch_passes import FxPass, Symbols, traced

# What has become of a program, and what that was given as, unless it is the program itself.
Answer = tuple[bytes, bytes]


@contextlib.contextmanager
def failing_as(kind: type[Exception], preface: str) -> Iterator[None]:
    """What goes wrong outside the pass must not be taken for its crash, or for its refusal."""
    try:
        yield
    except Disagreement as error:
        raise Unrunnable(str(error)) from None
    except Exception as error:
        raise kind(f"{preface}: {error}") from None


def name_in(digits: str) -> str:
    return bytes.fromhex(digits).decode(errors="replace")


class Program:
    def __init__(self, source: bytes) -> None:
        scope: dict[str, Any] = {"torch": torch}
        exec(source, scope)
        self.make_model: Callable[[], Any] = lambda: scope["Model"]().requires_grad_(False)
        self.model = self.make_model()
        # Its kernel may be for another device, or need other ranks.
        self.has_unknown_operator = "registered" in scope
        self.inputs = [name_in(name) for name, _ in scope["INPUTS"]]
        self.free_axes = [[axis for axis, name in enumerate(names) if name] for _, names in scope["INPUTS"]]
        self.outputs = [name_in(name) for name in scope["OUTPUTS"]]
        given = [example.clone() for example in scope["inputs"]]
        with failing_as(NotImplementedError, "PyTorch itself refuses the graph"):
            results = [] if self.has_unknown_operator else self.model(*given)
        self.returned_inputs = {
            place: position
            for place, result in enumerate(results)
            for position, tensor in enumerate(given)
            if result is tensor and tensor._version > 0
        }
        self.given: list[torch.Tensor] = scope["inputs"]
        self.examples: list[torch.Tensor] = scope["inputs"]
        self.symbols = Symbols()
        self.traced_guards = 0
        if any(self.free_axes):
            self.examples = [
                self.symbols.example(list(map(name_in, names)), example.shape, example.dtype)
                for (_, names), example in zip(scope["INPUTS"], self.given, strict=True)
            ]

    @property
    def guards(self) -> list[Any]:
        return list(self.symbols.shape_env.guards)

    def archive(self, function: Callable[..., Any], guards: Sequence[Any]) -> bytes:
        notes = functools.partial(notes_on, knows_builtins=True)
        with failing_as(Unjudged, "its result cannot be read"):
            module = traced(function, self.examples)
            return archive_of(module, self.inputs, self.outputs, {}, notes, guards, self.symbols.made)

    def traced(self, **options: Any) -> torch.fx.GraphModule:
        with failing_as(NotImplementedError, "PyTorch itself cannot trace the graph"):
            module = traced(self.model, self.examples, **options)
        self.traced_guards = len(self.guards)
        return module

    def functional_archive(self, module: torch.fx.GraphModule, weights: Sequence[torch.Tensor] = ()) -> bytes:
        """`weights` are what the placeholders before the inputs stand for.

        Whoever calls a functional graph returns a written input itself, in place of what was written there.
        """
        if len(self.guards) > self.traced_guards or not self.symbols.are_free():
            raise NotImplementedError("it guards on the sizes; use passproof.proving with torch.compile")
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
        return repr(part), contents_of(part.state_dict())
    if isinstance(part, dict):
        return list(map(contents_of, part.values()))
    if not isinstance(part, torch.Tensor) or part.layout != torch.strided or isinstance(part, FakeTensor):
        return id(part)
    with torch.utils._python_dispatch._disable_current_modes():
        return part.dtype, part.shape, part.stride(), bytes_of(dense(part))


def through_fx_pass(fx_pass: FxPass, program: Program, is_fixed: bool = False) -> Answer | None:
    """Nothing if the pass leaves the graph as it is."""

    def given() -> tuple[Any, Any]:
        with failing_as(
            NotImplementedError, f"PyTorch itself cannot make the form {fx_pass.form} of the graph"
        ):
            return fx_pass.given(program.make_model(), program.examples)

    module, exported = given()
    # A plain trace has the same calls at all sizes.
    harmless_guards = len(program.guards) if fx_pass.form == "export" else 0
    before: Any = contents_of(module), contents_of(getattr(exported, "state_dict", None))
    # Making the form again takes longer than anything else, and only weights could change under a copy.
    copied = torch.fx.Graph()
    copied.output(copied.graph_copy(module.graph, {}))
    has_weights = before[0][1] or (exported and (exported.state_dict or exported.constants))
    as_given = None if has_weights else fx_pass.function_of(module, None, copied)
    module, exported = fx_pass.applied(module, exported)
    with failing_as(Unrunnable, "the graph is malformed"):
        module.graph.lint()
        if (contents_of(module), contents_of(getattr(exported, "state_dict", None))) == before:
            return None
    guards = program.guards[harmless_guards:]
    result = fx_pass.function_of(module, exported)
    try:
        after = program.archive(result, ())
    except Unjudged:
        # Tracing also fails on some graphs that run.
        if not program.has_unknown_operator and not program.symbols.sizes:
            with failing_as(Unrunnable, "PyTorch cannot run it"), torch.no_grad():
                result(*(tensor.clone() for tensor in program.given))
        if not program.symbols.sizes:
            raise
        after = b""
    if not after or not program.symbols.are_free():
        program.examples, program.symbols = program.given, Symbols()
        return through_fx_pass(fx_pass, program, True)
    if fx_pass.form == "export" and not (guards or is_fixed or program.has_unknown_operator):
        return after, b""
    return after, program.archive(as_given or fx_pass.function_of(*given()), guards)


def quietly() -> contextlib.AbstractContextManager[object]:
    """pytest listens to this log, and would show a line for each tensor."""
    return mock.patch.object(torch._logging._internal.trace_log, "handlers", [])


def applied(optimizer: Callable[[Program], Answer | bytes | None], source: bytes) -> Answer:
    with quietly():
        answer = optimizer(Program(source)) or source
    return (answer, b"") if isinstance(answer, bytes) else answer
