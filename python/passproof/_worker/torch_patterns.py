"""Graphs on which an FX pass is likely to fire: its patterns, its definitions, and uses of what it names."""

import contextlib
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.fx import subgraph_rewriter

from .torch_archive import archive_of
from .torch_notes import notes_on, references, written_by
from .torch_passes import FxPass, traced

# A pattern has no types, so these are tried. Each has the sizes of data, a weight, a bias and a result.
SIZES = [
    ([2, 4], [4], [4], [2, 4]),
    ([2, 4], [4, 4], [4], [2, 4]),
    ([2, 4], [4], [4], [2, 2]),
    ([4, 4], [4, 4], [4, 4], [4, 4]),
    ([2, 3, 4], [4], [4], [2, 3, 4]),
    ([2, 4, 4, 4], [4, 4, 1, 1], [4], [2, 4, 4, 4]),
]
ROLES = {"w|w_?\\d|.*weight.*|gamma": 1, "bias.*|beta": 2, "out.*|result.*": 3}
NUMBERS = {"float": 0.5, "int": 1, "bool": False, "number": 0.5}
MOST_GUESSES = 3
WORLD = 2


def guessed(name: str, kind: str, sizes: tuple[list[int], ...], dtype: torch.dtype) -> Any:
    if kind in NUMBERS:
        return 1e-5 if name.startswith("eps") else -1 if name == "dim" else NUMBERS[kind]
    role = next((place for pattern, place in ROLES.items() if re.fullmatch(pattern, name)), 0)
    return torch.zeros([1], dtype=torch.float32) if "scale" in name else torch.zeros(sizes[role], dtype=dtype)


def examples_of(function: Callable[..., Any], kinds: dict[str, str], written: list[str]) -> Iterator[bytes]:
    """`kinds` has the type of each parameter that must be given. What the function writes is returned too."""
    for dtype in (torch.float32, torch.bfloat16):
        archives: list[bytes] = []
        for sizes in SIZES:
            arguments = {name: guessed(name, kind, sizes, dtype) for name, kind in kinds.items()}
            tensors = {name: one for name, one in arguments.items() if isinstance(one, torch.Tensor)}

            def call(*inputs: Any, arguments: Any = arguments, names: Any = tensors) -> Any:
                given = arguments | dict(zip(names, inputs, strict=True))
                given |= {name: given[name].clone() for name in written if name in names}
                results = [function(*given.values()), *(given[name] for name in written if name in names)]
                return [one for one in torch.utils._pytree.tree_leaves(results) if one is not None]

            with contextlib.suppress(Exception):
                archives.append(
                    archive_of(traced(call, list(tensors.values())), list(tensors), notes=notes_on)
                )
            if len(archives) == MOST_GUESSES:
                break
        yield from dict.fromkeys(archives)


def registered_patterns(fx_pass: FxPass) -> list[tuple[Any, dict[str, Any]]]:
    """Those that it tries on any graph. Each has the values of the parameters that stand for numbers."""
    found: list[tuple[Any, dict[str, Any]]] = []

    def note_pattern(module: Any, pattern: Any, *_: object, **__: object) -> list[object]:
        is_graph = isinstance(pattern, torch.fx.Graph)
        found.append((torch.fx.GraphModule(module, pattern) if is_graph else pattern, {}))
        return []

    def note_matcher(matcher: Any, *_: object) -> int:
        for entry in itertools.chain(*matcher.patterns.values()):
            closed = (
                inspect.getclosurevars(entry.extra_check).nonlocals
                if inspect.isfunction(entry.extra_check)
                else {}
            )
            if "search_fn" in closed:
                found.append((closed["search_fn"], closed.get("scalar_workaround") or {}))
        return 0

    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(subgraph_rewriter, "_replace_pattern", note_pattern))
        if "pattern_matcher" in fx_pass.source:
            stack.enter_context(
                mock.patch("torch._inductor.pattern_matcher.PatternMatcherPass.apply", note_matcher)
            )
        if not callable(fx_pass.function):
            note_matcher(fx_pass.function)
        fx_pass.applied(*fx_pass.given(lambda x: [x.neg()], [torch.zeros(2)]))
    return list({id(pattern): (pattern, numbers) for pattern, numbers in found}.values())


def ungenerated(names: set[str]) -> Iterator[Callable[[Any], Any]]:
    """Calls on a float32[4,4] of the collectives and the quantizers, which the generator does not build."""
    c10d, quantized = torch.ops._c10d_functional, torch.ops.quantized_decomposed
    collectives = [
        *(("all_reduce", (how, "0")) for how in ("sum", "max")),
        *(("reduce_scatter_tensor", (how, WORLD, "0")) for how in ("sum", "max")),
        ("all_gather_into_tensor", (WORLD, "0")),
        ("all_to_all_single", ([4 // WORLD] * WORLD, [4 // WORLD] * WORLD, "0")),
    ]
    for name, rest in collectives:
        if name in names:
            yield lambda x, name=name, rest=rest: c10d.wait_tensor(getattr(c10d, name)(x, *rest))  # type: ignore[misc]
    for kind in ("per_tensor", "per_channel"):

        def rounded(x: Any, kind: str = kind) -> Any:
            by_channel = torch.tensor([0.5, 0.25, 0.125, 0.0625]), torch.tensor([0, 1, 2, 3]), 0
            grid = *((0.125, 3) if kind == "per_tensor" else by_channel), -128, 127, torch.int8
            return getattr(quantized, f"dequantize_{kind}")(
                getattr(quantized, f"quantize_{kind}")(x, *grid), *grid
            )

        if names & {f"quantize_{kind}", f"dequantize_{kind}"}:
            yield rounded


def uses_of(calls: list[Callable[[Any], Any]]) -> Iterator[Callable[[Any, Any], Any]]:
    for f in calls:
        yield lambda x, y, f=f: f(x) + f(y)  # type: ignore[misc]
        yield lambda x, y, f=f: f(x @ y).relu() * 2  # type: ignore[misc]
        yield lambda x, y, f=f: f(x.relu()).permute(1, 0) @ f(y).permute(1, 0).t()  # type: ignore[misc]
        yield from (lambda x, y, f=f, g=g: g(f(x + y)) for g in calls)


def examples_for(fx_pass: FxPass, names: set[str]) -> Iterator[bytes]:
    """`names` are those that its code uses."""
    for use in uses_of(list(ungenerated(names))):
        with contextlib.suppress(Exception):
            yield archive_of(traced(use, [torch.zeros(4, 4), torch.zeros(4, 4)]), ["x", "y"], notes=notes_on)
    has_patterns = re.search("replace_pattern|pattern_matcher", fx_pass.source)
    for pattern, numbers in registered_patterns(fx_pass) if has_patterns else ():
        parameters = inspect.signature(getattr(pattern, "forward", pattern)).parameters.values()
        kinds = {
            one.name: type(numbers[one.name]).__name__
            if one.name in numbers
            else getattr(one.annotation, "__name__", "")
            for one in parameters
            if one.default is one.empty
        }
        yield from examples_of(pattern, kinds, [])
    for operator, reference in references().items():
        if operator._opname in names:
            positional = [one for one in operator._schema.arguments if not one.kwarg_only]
            fixed = [one.default_value for one in positional if one.has_default_value()]
            kinds = {one.name: str(one.type) for one in positional if not one.has_default_value()}
            yield from examples_of(
                lambda *given, call=reference, rest=fixed: call(*given, *rest), kinds, written_by(operator)
            )
