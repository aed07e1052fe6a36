"""A model in the form that an FX pass was written for, and what the pass makes of it."""

# A finding's repro.py quotes this file whole, so it imports nothing of passproof's.
import contextlib
import functools
import inspect
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._export import utils as export_utils
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.export import exported_program, graph_signature
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils import _pytree as pytree

Module = Any
FORMS = ("export", "functional", "core-aten", "edge", "modules")


def traced(function: Callable[..., object], examples: Sequence[object], **options: Any) -> Module:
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
        module = tracer(*examples)
    # As in an export, a weight is one node however many read it.
    first: dict[str, torch.fx.Node] = {}
    for node in module.graph.find_nodes(op="get_attr"):
        if first.setdefault(node.target, node) is not node:
            node.replace_all_uses_with(first[node.target])
            module.graph.erase_node(node)
    module.recompile()
    return module


class Symbols:
    """Sizes by their names, for examples that hold no elements."""

    def __init__(self) -> None:
        self.shape_env = ShapeEnv()
        self.mode = FakeTensorMode(shape_env=self.shape_env, allow_non_fake_inputs=True)
        self.sizes: dict[str, Any] = {}
        self.made: dict[str, Any] = {}

    def size(self, name: str, hint: int) -> Any:
        if name and name not in self.sizes:
            source, hint = ConstantSource(f"size{len(self.sizes)}"), max(hint, 2)
            self.made[name] = self.shape_env.create_symbol(hint, source, DimDynamic.DYNAMIC)
            self.sizes[name] = self.shape_env.create_symintnode(self.made[name], hint=hint, source=source)
        return self.sizes.get(name, hint)

    def example(self, names: Sequence[str], shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """A size without a name is a number."""
        with self.mode:
            return torch.empty(list(map(self.size, names, shape)), dtype=dtype)

    def are_free(self) -> bool:
        """No trace has found one of them to be a number, or another."""
        return all(size.node.expr == self.made[name] for name, size in self.sizes.items())


class Plain(torch.fx.Interpreter):  # type: ignore[misc]
    """Calls ATen's operators in place of those of ExecuTorch's edge dialect."""

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if not is_edge(target):
            return super().call_function(target, args, kwargs)
        target, options = target._op, dict(kwargs)
        if target.namespace == "dim_order_ops":
            aten, order = torch.ops.aten, options.pop("dim_order", None)
            plain = {"_to_dim_order_copy": aten._to_copy, "_clone_dim_order": aten.clone}
            target = plain.get(target._opname, aten.empty)
            options.pop("non_blocking", None)
            if order is not None:
                last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(len(order))
                is_last = last and list(order) == [0, *range(2, len(order)), 1]
                options["memory_format"] = last if is_last else torch.contiguous_format
        return target(*args, **options)


def is_edge(target: object) -> bool:
    return type(target).__module__.startswith("executorch.exir.dialects")


def function_of(module: Module, program: Any = None, graph: Any = None) -> Callable[..., Any]:
    """Of the user's inputs. The other placeholders stand for the program's weights."""
    specs = program.graph_signature.input_specs if program else []
    stored = {**program.state_dict, **program.constants} if program else {}
    names = [node.name for node in (graph or module.graph).find_nodes(op="placeholder")]
    by_name = {spec.arg.name: spec for spec in specs}
    if len(specs) == len(names) and by_name.keys() != set(names):
        by_name = dict(zip(names, specs, strict=True))
    weights = {name: stored[spec.target] for name, spec in by_name.items() if spec.target in stored}

    def call(*inputs: object) -> Any:
        rest = iter(inputs)
        arguments = [weights[name] if name in weights else next(rest) for name in names]
        return Plain(module, graph=graph).run(*arguments, enable_io_processing=False)

    return call


def lifted(module: Module, is_functional: bool) -> Any:
    """As an ExportedProgram, in a small part of the time that an export takes."""
    kinds, tensor = graph_signature.InputKind, graph_signature.TensorArgument
    graph, specs = module.graph, []
    state: dict[str, Any] = {}
    placeholders: dict[str, Any] = {}
    inputs = list(graph.find_nodes(op="placeholder"))
    mode = torch._guards.detect_fake_mode([node.meta.get("val") for node in graph.nodes])
    for node in list(graph.find_nodes(op="get_attr")):
        weight = operator.attrgetter(node.target)(module)
        if not isinstance(weight, torch.Tensor):
            continue
        if node.target not in placeholders:
            with graph.inserting_before(next(one for one in graph.nodes if one not in placeholders.values())):
                made = placeholders[node.target] = graph.placeholder(f"weight_{len(state)}")
            made.meta["val"], state[made.name] = mode.from_tensor(weight, static_shapes=True), weight
            kind = kinds.PARAMETER if isinstance(weight, torch.nn.Parameter) else kinds.BUFFER
            specs.append(graph_signature.InputSpec(kind, tensor(made.name), made.name, True))
        node.replace_all_uses_with(placeholders[node.target])
        graph.erase_node(node)
    specs += [graph_signature.InputSpec(kinds.USER_INPUT, tensor(node.name), None) for node in inputs]
    results = tuple(pytree.tree_leaves(graph.output_node().args))
    graph.output_node().args = (results,)
    graph.set_codegen(torch.fx.graph.CodeGen())
    outputs = [
        graph_signature.OutputSpec(graph_signature.OutputKind.USER_OUTPUT, tensor(node.name), None)
        for node in results
    ]
    trees = pytree.tree_structure((tuple(inputs), {})), pytree.tree_structure(results)
    call = exported_program.ModuleCallEntry("", exported_program.ModuleCallSignature([], [], *trees))
    verifiers = torch._export.verifier
    return torch.export.ExportedProgram(
        module,
        graph,
        graph_signature.ExportGraphSignature(specs, outputs),
        state,
        dict(mode.shape_env.var_to_range) if mode.shape_env else {},
        [call],
        verifiers=[verifiers.Verifier if is_functional else verifiers.TrainingIRVerifier],
    )


@functools.cache
def decompositions(form: str) -> dict[Any, Any]:
    if form == "edge":
        from executorch.exir.tracer import _default_decomposition_table

        return dict(_default_decomposition_table().items())
    if form == "inductor":
        from torch._inductor.decomposition import select_decomp_table

        return dict(select_decomp_table())
    return dict(torch.export.default_decompositions().materialize()) if form == "core-aten" else {}


def without_writes(module: Module, examples: Sequence[Any], form: str) -> Module:
    """What run_decompositions does, except that a write to an input goes to a copy of that."""
    targets = {node.target for node in module.graph.nodes if isinstance(node.target, torch._ops.OpOverload)}
    table = decompositions(form)
    kept = {
        target: export_utils._special_op_to_preserve_cia
        for target in (() if form == "inductor" else targets - table.keys())
        if export_utils._is_preservable_cia_op(target)
    }
    functional = dispatch_functionalize(
        lambda *inputs: module(*inputs), FunctionalTensorMode(export=form != "inductor")
    )
    with exported_program._override_composite_implicit_decomp(kept), enable_python_dispatcher():
        result = traced(functional, examples, decomposition_table=table)
    # The wrapper makes a copy itself.
    for node in result.graph.find_nodes(op="call_function", target=torch.ops.aten.clone.default):
        if len(node.users) == 1 and str(next(iter(node.users)).target).startswith("auto_functionalized"):
            node.replace_all_uses_with(node.args[0])
    result.graph.eliminate_dead_code()
    result.recompile()
    return result


def source_of(function: object) -> str:
    """Of a pass, and then of the file around it."""
    own = function if inspect.isroutine(function) or inspect.isclass(function) else type(function)
    texts = []
    for part in (own, inspect.getmodule(own)):
        with contextlib.suppress(OSError, TypeError):
            texts.append(inspect.getsource(part))  # type: ignore[arg-type]
    return "\n".join(texts)


def uses_the_matcher(thing: Any, depth: int = 3) -> bool:
    """Inductor's. Other passes in the same file do not count."""
    if str(getattr(thing, "__module__", None) or getattr(thing, "__name__", "")).endswith(".pattern_matcher"):
        return True
    parts: list[Any] = []
    if inspect.isfunction(thing):
        with contextlib.suppress(ValueError):
            closed = inspect.getclosurevars(thing)
            parts = [*closed.nonlocals.values(), *closed.globals.values()]
    elif isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args]
    elif callable(thing) and not str(getattr(thing, "__module__", "")).startswith("torch"):
        parts = [*getattr(thing, "__dict__", {}).values(), *([] if inspect.isclass(thing) else [type(thing)])]
    return depth > 0 and any(uses_the_matcher(part, depth - 1) for part in parts)


class FxPass:
    """A function, a pass's class or an instance of it."""

    def __init__(self, function: Any, form: str, with_modules: Callable[[Module, str], Module]) -> None:
        self.function, self.form, self.with_modules = function, form, with_modules
        self.source = source_of(function)
        is_class = inspect.isclass(function)
        self.call = function.__call__ if is_class else function if callable(function) else function.apply
        first = list(inspect.signature(self.call).parameters.values())[is_class:][:1]
        self.takes = str(first[0].annotation if first else "").rstrip("'>")
        parameters = inspect.signature(function).parameters.values() if is_class else ()
        self.program_parameter = next(
            (one.name for one in parameters if re.search("ExportedProgram|_program", str(one))), ""
        )
        # Inductor's patterns are written for what its own decompositions leave.
        is_inductors = form in ("functional", "core-aten") and uses_the_matcher(function)
        self.table = "inductor" if is_inductors else form

    def given(self, model: Module, examples: Sequence[Any]) -> tuple[Module, Any]:
        """The module, and its program if it needs one."""
        module = traced(model, examples)
        if self.form == "modules":
            return self.with_modules(module, self.source), None
        if self.form != "export":
            names_first = "auto_functionalized" in self.source and "_v2" not in self.source
            with torch._inductor.config.patch(
                {"enable_auto_functionalized_v2": False} if names_first else {}
            ):
                module = without_writes(module, examples, self.table)
        if self.form != "edge" and not self.program_parameter and not self.takes.endswith("Program"):
            return module, None
        program = lifted(module, self.form != "export")
        if self.form == "edge":
            from executorch.exir.program._program import EdgeCompileConfig, _generate_edge_program

            program = _generate_edge_program(EdgeCompileConfig(), program)
        return program.graph_module, program

    def applied(self, module: Module, program: Any) -> tuple[Module, Any]:
        """It may work in place, or return a module, a graph, a program, or a result that holds one."""
        call = self.call
        if inspect.isclass(self.function):
            call = self.function(**({self.program_parameter: program} if self.program_parameter else {}))
        takes_graph = self.takes.endswith("Graph")
        with torch.no_grad():
            result = call(
                program if self.takes.endswith("Program") else module.graph if takes_graph else module
            )
        if isinstance(result, torch.fx.Graph):
            return torch.fx.GraphModule(module, result), program
        if isinstance(own := getattr(result, "exported_program", result), torch.export.ExportedProgram):
            result = program = own
        result = getattr(
            program if result is None and self.takes.endswith("Program") else result, "graph_module", result
        )
        module = result if isinstance(result, torch.fx.GraphModule) else module
        module.recompile()
        return module, program

    def function_of(self, module: Module, program: Any, graph: Any = None) -> Callable[..., Any]:
        call = function_of(module, program, graph)
        kind = self.function if inspect.isclass(self.function) else type(self.function)
        if self.form != "edge" and not any(
            base.__module__.startswith("executorch.") for base in kind.__mro__
        ):
            return call

        def without_views(*inputs: object) -> Any:
            """To ExecuTorch, which results share memory means nothing."""
            taken = set(map(id, inputs))

            def own(result: torch.Tensor) -> torch.Tensor:
                is_shared = result._is_view() or id(result) in taken
                taken.add(id(result))
                return result.clone() if is_shared else result

            return pytree.tree_map_only(torch.Tensor, own, call(*inputs))

        return without_views
