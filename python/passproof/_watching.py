"""Follows the graph of a torch.compile, as torch 2.16 has it, from Dynamo to where kernels are made.

Each graph is compared with the one that was seen last, whoever has changed it. So the steps join up, and a
pass that nothing announces is still part of one.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from torch._functorch._aot_autograd import descriptors
from torch._inductor import compile_fx, freezing, graph
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

from ._torch import examples_in, input_names, retraced_archive, roles_of
from ._worker.inductor_graphs import with_lowerings_as_calls
from ._worker.torch_archive import Role, archive_of
from ._worker.torch_notes import notes_on
from ._worker.torch_programs import contents_of

Module = Any
NOTES = functools.partial(notes_on, knows_builtins=True)


@dataclass(frozen=True, eq=False)
class Snapshot:
    module: Module
    contents: object
    nodes: int
    archive: bytes | Exception


def snapshot_of(module: Module, write: Callable[[], bytes], contents: object = None) -> Snapshot:
    archive: bytes | Exception
    try:
        archive = write()
    except Exception as error:  # The compilation goes on, and the step is not judged.
        archive = error
    return Snapshot(module, contents, len(module.graph.nodes), archive)


def plain_archive(module: Module) -> bytes:
    examples, names = examples_in(module) or [], input_names(module)
    if any("example_value" in node.meta for node in module.graph.nodes):
        return retraced_archive(module, examples, names, notes=NOTES)
    return archive_of(with_lowerings_as_calls(module), roles_of(names, examples), notes=NOTES)


def archive_of_copies(source: Module) -> bytes:
    """Which results are views is settled outside AOTAutograd's graphs, so only their values are compared."""
    return retraced_archive(
        source, examples_in(source) or [], input_names(source), copies_results=True, notes=NOTES
    )


def forward_archive(forward: Module, source: Module) -> bytes:
    """With the inputs and the results of Dynamo's graph, and without what is saved for the backward pass."""
    own = torch.fx.Graph()
    output = own.output(own.graph_copy(forward.graph, {}))
    places = {node.meta["desc"]: node for node in own.find_nodes(op="placeholder")}
    names = roles_of(input_names(source), examples_in(source) or [])
    roles: list[Role] = [
        names[place.idx]
        if isinstance(place, descriptors.PlainAOTInput)
        else operator.attrgetter(place.target)(source)
        for place in places
    ]
    results = []
    with own.inserting_before(output):
        for result, place in zip(output.args[0], forward.graph.output_node().meta["desc"], strict=True):
            if isinstance(place, descriptors.InputMutationAOTOutput):
                own.call_function(torch.ops.aten.copy_.default, (places[place.mutated_input], result))
            elif isinstance(place, descriptors.PlainAOTOutput):
                is_tensor = isinstance(getattr(result, "meta", {}).get("val"), torch.Tensor)
                results.append(
                    own.call_function(torch.ops.aten.clone.default, (result,)) if is_tensor else result
                )
    output.args = (results,)
    return archive_of(torch.fx.GraphModule(forward, own), roles, notes=NOTES)


def around(original: Callable[..., object], hook: Callable[..., object]) -> Callable[..., object]:
    return functools.wraps(original)(lambda *given, **options: hook(original, *given, **options))


class Watcher:
    def __init__(self, compare: Callable[[str, Snapshot, Snapshot], None]) -> None:
        self.compare = compare
        self.idle = 0
        self.seen: dict[int, Snapshot] = {}
        # The module that is on its way to becoming kernels, and Dynamo's as AOTAutograd gets it.
        self.main: Module = None
        self.source: Snapshot | None = None
        self.is_inside_a_pass = False

    def see(self, name: str, module: Module, earlier: Module = None) -> bool:
        """Whether it has changed since it was last seen, or since `earlier` was."""
        last = self.seen.get(id(module if earlier is None else earlier))
        contents = contents_of(module)
        if last and last.contents == contents:
            self.seen[id(module)] = Snapshot(module, contents, last.nodes, last.archive)
            return False
        self.seen[id(module)] = snapshot_of(module, lambda: plain_archive(module), contents)
        if last:
            self.compare(name, last, self.seen[id(module)])
        return True

    def begin(self, module: Module) -> None:
        self.seen.clear()
        self.main = None
        self.go_on("", module)

    def go_on(self, name: str, module: Module) -> None:
        self.see(name, module, self.main)
        self.main = module

    def named_pass(self, name: str, module: Module, apply: Callable[[], object]) -> object:
        if self.is_inside_a_pass or module is None:
            return apply()
        self.see(f"(unnamed, before {name})", module)
        self.is_inside_a_pass = True
        try:
            result = apply()
        finally:
            self.is_inside_a_pass = False
        self.idle += not self.see(name, module)
        return result

    def observed(self, apply: Any, observer: Any, function: object) -> object:
        stage = (observer.subsystem or "").removesuffix("_passes")
        name = f"{stage}: {observer.passname}".lstrip(": ")
        return self.named_pass(name, observer.gm, lambda: apply(observer, function))

    def pre_grad(self, apply: Any, module: Module, *rest: object) -> object:
        self.begin(module)
        result = apply(module, *rest)
        self.go_on("(unnamed, in pre_grad)", result)
        self.source = snapshot_of(result, lambda: archive_of_copies(result))
        return result

    def forward(self, apply: Any, module: Module, *rest: object, **options: object) -> object:
        if source := self.source:
            self.compare(
                "aot_autograd", source, snapshot_of(module, lambda: forward_archive(module, source.module))
            )
        self.source = None
        return self.backward(apply, module, *rest, **options)

    def backward(self, apply: Any, module: Module, *rest: object, **options: object) -> object:
        self.begin(module)
        return apply(module, *rest, **options)

    def joint(self, apply: Any, module: Module, *rest: object, **options: object) -> object:
        self.see("(unnamed, before joint_graph)", module)
        result = apply(module, *rest, **options)
        self.see("(unnamed, in joint_graph)", result, module)
        self.main = result if module is self.main else self.main
        return result

    def bound_parameters(self, apply: Any, module: Module, *rest: object) -> object:
        self.go_on("(unnamed, before freezing)", module)
        kept = apply(module, *rest)
        self.begin(module)
        return kept

    def frozen(self, apply: Any, module: Module, *rest: object) -> object:
        return self.named_pass("freezing_passes", module, lambda: apply(module, *rest))

    def post_grad(self, apply: Any, module: Module, *rest: object, **options: object) -> object:
        self.go_on("(unnamed, before post_grad)", module)
        return apply(module, *rest, **options)

    def lowering(
        self, apply: Any, lowering: object, module: Module, *rest: object, **options: object
    ) -> object:
        # A body is lowered apart, and is a part of its owner's contents.
        if self.main is not None and type(lowering) is graph.GraphLowering:
            self.see("(unnamed, before lowering)", self.main)
        return apply(lowering, module, *rest, **options)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        hooks: list[tuple[object, str, Callable[..., object]]] = [
            (GraphTransformObserver, "apply_graph_pass", self.observed),
            (GraphTransformObserver, "apply_gm_pass", self.observed),
            (compile_fx, "run_pre_grad_passes", self.pre_grad),
            (compile_fx, "compile_fx_forward", self.forward),
            (compile_fx, "fw_compiler_freezing", self.forward),
            (compile_fx, "compile_fx_backward", self.backward),
            (compile_fx, "_recursive_joint_graph_passes", self.joint),
            (freezing, "replace_params_with_constants", self.bound_parameters),
            (freezing, "freezing_passes", self.frozen),
            (compile_fx, "_compile_fx_inner", self.post_grad),
            (graph.GraphLowering, "__init__", self.lowering),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, hook in hooks:
                stack.enter_context(mock.patch.object(owner, name, around(getattr(owner, name), hook)))
            # A graph from a cache goes through no pass.
            stack.enter_context(torch._inductor.config.patch(fx_graph_cache=False))
            stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
            yield
