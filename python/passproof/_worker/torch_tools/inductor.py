from typing import Any
from unittest import mock

import torch
from torch._inductor import compile_fx, decomposition, graph, pattern_matcher
from torch._inductor.fx_passes import freezing_patterns, joint_graph, post_grad

from ..inductor_graphs import with_lowerings_as_calls
from ..server import Unjudged
from ..torch_programs import Program

# Packed weights and channels-last kernels belong to one machine, and are not modelled.
SETTINGS = {
    "cpp.weight_prepack": False,
    "layout_optimization": False,
    "fx_graph_cache": False,
    "compile_threads": 1,
}
PATTERNS: dict[str, list[Any]] = {}
STEPS = [
    "remove_noop_ops",
    "constant_fold_uniform_value",
    "reuse_dtype_conversions",
    "reorder_for_locality",
    "reinplace_inplaceable_ops",
]


class Finished(BaseException):
    """Carries the last graph out of the compiler, before any kernel is made."""


def stop(_: object, module: torch.fx.GraphModule, *__: object, **___: object) -> None:
    raise Finished(with_lowerings_as_calls(module))


def inner_compile(module: torch.fx.GraphModule, *arguments: object, **options: object) -> None:
    """A graph without calls gets no kernels, and is run as it is."""
    compile_fx.compile_fx_inner(module, *arguments, **options)
    raise Finished(module)


def patterns() -> dict[str, list[Any]]:
    """By the function that rewrites a match. They are registered when they are first needed."""
    found: dict[str, list[Any]] = {}
    for module in (joint_graph, post_grad, freezing_patterns):
        for value in vars(module).values():
            for matcher in value if isinstance(value, list) else [value]:
                lists = (
                    matcher.patterns.values()
                    if isinstance(matcher, pattern_matcher.PatternMatcherPass)
                    else ()
                )
                for entry in (entry for entries in lists for entry in entries):
                    name = (
                        getattr(getattr(entry, "handler", None), "__name__", None)
                        or entry.pattern_name
                        or "a replacement"
                    )
                    found.setdefault("fuse_attention" if "sfdp" in name else name, []).append(entry)
    return found


def last_graph(
    module: torch.fx.GraphModule, examples: list[torch.Tensor], off: set[str], freezes: bool
) -> torch.fx.GraphModule:
    table = {
        op: rule for op, rule in decomposition.select_decomp_table().items() if f"decomposing {op}" not in off
    }
    settings = {**SETTINGS, "freezing": freezes, "disabled_passes": ",".join(off.intersection(STEPS))}
    disabled = {id(entry): (entry, entry.extra_check) for name in off for entry in PATTERNS.get(name, ())}
    try:
        for entry, _ in disabled.values():
            entry.extra_check = lambda _: False
        with (
            torch.no_grad(),
            torch._inductor.config.patch(settings),
            torch._functorch.config.patch(enable_autograd_cache=False),
            mock.patch.object(graph.GraphLowering, "__init__", stop),
        ):
            compile_fx.compile_fx(module, examples, inner_compile, decompositions=table)
    except Finished as finished:
        return finished.args[0]
    finally:
        for entry, check in disabled.values():
            entry.extra_check = check
    raise Unjudged("Inductor makes no graph of it")


def steps(mode: str = "") -> list[str]:
    negation = torch.fx.symbolic_trace(lambda x: [torch.ops.aten.neg.default(x)])
    last_graph(negation, [torch.ones(2)], set(), mode == "freezing")
    PATTERNS.update(patterns())
    return [*PATTERNS, *STEPS, *sorted(f"decomposing {op}" for op in decomposition.select_decomp_table())]


def optimize(program: Program, off: list[str], mode: str = "") -> bytes:
    module = program.traced()
    last = last_graph(module, program.examples, set(off), mode == "freezing")
    # Freezing leaves only some of the state as arguments. Each keeps its first position in its name, argN_1.
    state = [*module.parameters(), *module.buffers()]
    arguments = last.graph.find_nodes(op="placeholder")
    kept = arguments[: len(arguments) - len(program.inputs)]
    return program.functional_archive(last, [state[int(node.name[3:-2])] for node in kept])
