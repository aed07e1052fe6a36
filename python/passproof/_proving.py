"""Proves each graph pass of a torch.compile as it runs."""

from __future__ import annotations

import contextlib
import functools
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

from ._program import Error
from ._verifying import VerifyResult, verify

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import VerifyOptions


@dataclass(frozen=True, eq=False)
class Step:
    """A pass that changed a graph."""

    name: str
    nodes_before: int
    nodes_after: int
    seconds: float
    result: VerifyResult


@dataclass(eq=False)
class Compilation:
    steps: list[Step] = field(default_factory=list)
    idle: int = 0
    """Passes that left their graph as it was."""

    def __str__(self) -> str:
        rows = [("pass", "nodes", "verdict", "seconds", "")]
        for step in self.steps:
            result = step.result
            remark = "" if result.verdict == "proved" else " ".join((result.message or "").split())
            verdict = f"{result.verdict} {result.level or ''}".strip()
            rows.append(
                (
                    step.name,
                    f"{step.nodes_before} -> {step.nodes_after}",
                    verdict,
                    f"{step.seconds:.1f}",
                    remark,
                )
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        proved = sum(step.result.verdict == "proved" for step in self.steps)
        summary = f"{proved} of {len(self.steps)} passes that changed a graph are proved"
        return "\n".join([*lines, f"{summary}; {self.idle} changed nothing"])


@dataclass(frozen=True)
class Snapshot:
    text: str
    inputs: list[str]
    nodes: int
    archive: bytes | Exception


class Watcher:
    """Watches the passes, and compares each graph with the one that it last saw."""

    def __init__(self, compilation: Compilation, options: VerifyOptions) -> None:
        self.compilation = compilation
        self.options = options
        self.last: tuple[object, Snapshot] | None = None
        self.is_inside_a_pass = False

    def snapshot(self, module: Any) -> Snapshot:
        import torch

        from ._scripts.inductor_graphs import with_lowerings_as_calls
        from ._scripts.torch_archive import archive_of
        from ._torch import examples_in, input_names, retraced_archive

        text, names = str(module.graph), input_names(module)
        if self.last and self.last[0] is module and self.last[1].text == text:
            return self.last[1]
        archive: bytes | Exception
        try:
            examples = examples_in(module) or []
            if any("example_value" in node.meta for node in module.graph.nodes):
                archive = retraced_archive(module, examples, names)
            else:
                roles = [
                    name if isinstance(one, torch.Tensor) else None
                    for name, one in zip(names, examples, strict=True)
                ]
                archive = archive_of(with_lowerings_as_calls(module), roles)
        except Exception as error:  # The compilation goes on, and the table says why this pass is not proved.
            archive = error
        self.last = module, Snapshot(text, names, len(module.graph.nodes), archive)
        return self.last[1]

    def judge(self, before: Snapshot, after: Snapshot) -> VerifyResult:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, "before.pt2"), Path(folder, "after.pt2")]
            try:
                for file, snapshot in zip(files, (before, after), strict=True):
                    if isinstance(snapshot.archive, Exception):
                        raise Error(f"the graph cannot be read: {snapshot.archive}")
                    file.write_bytes(snapshot.archive)
                return verify(files[0], files[1], **self.options)
            except Error as error:
                return VerifyResult("unsupported", None, None, str(error), None, False, str(error))

    def compare(self, name: str, before: Snapshot, after: Snapshot) -> None:
        start = time.monotonic()
        result = self.judge(before, after)
        self.compilation.steps.append(Step(name, before.nodes, after.nodes, time.monotonic() - start, result))

    def around(self, name: str, module: Any, apply: Callable[[], object]) -> object:
        if self.is_inside_a_pass or module is None:
            return apply()
        last = self.last
        self.is_inside_a_pass = True
        try:
            before = self.snapshot(module)
            if last and last[0] is module and last[1] is not before and last[1].inputs == before.inputs:
                self.compare(f"(unnamed, before {name})", last[1], before)
            result = apply()
            after = self.snapshot(module)
        finally:
            self.is_inside_a_pass = False
        if after is before:
            self.compilation.idle += 1
        else:
            self.compare(name, before, after)
        return result

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        import torch._functorch.config
        import torch._inductor.config
        import torch._inductor.freezing
        from torch.fx.passes.graph_transform_observer import GraphTransformObserver

        def observed(method: Callable[..., object]) -> Callable[..., object]:
            def wrapper(observer: Any, function: object) -> object:
                stage = (observer.subsystem or "").removesuffix("_passes")
                name = f"{stage}: {observer.passname}".lstrip(": ")
                return self.around(name, observer.gm, functools.partial(method, observer, function))

            return wrapper

        freeze = torch._inductor.freezing.freezing_passes

        def frozen(module: Any, inputs: object) -> object:
            return self.around("freezing_passes", module, functools.partial(freeze, module, inputs))

        with contextlib.ExitStack() as stack:
            for method in ("apply_graph_pass", "apply_gm_pass"):
                stack.enter_context(
                    mock.patch.object(
                        GraphTransformObserver, method, observed(getattr(GraphTransformObserver, method))
                    )
                )
            stack.enter_context(mock.patch.object(torch._inductor.freezing, "freezing_passes", frozen))
            # A graph from a cache goes through no pass.
            stack.enter_context(torch._inductor.config.patch(fx_graph_cache=False))
            stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
            yield


@contextlib.contextmanager
def proving(**options: Unpack[VerifyOptions]) -> Iterator[Compilation]:
    """Proves each pass of whatever torch.compile compiles inside, and prints a table of them at the end.

    Raises AssertionError if a pass is refuted, or holds less strongly than `require` asks. The options are
    those of `verify`.
    """
    __tracebackhide__ = True
    compilation = Compilation()
    with Watcher(compilation, options).watching():
        yield compilation
    print(compilation)
    if not compilation.steps and not compilation.idle:
        warnings.warn(
            "nothing was compiled; call the compiled model inside, after torch.compiler.reset()", stacklevel=3
        )
    for step in compilation.steps:
        if step.result.verdict == "refuted" or ("require" in options and not step.result):
            raise AssertionError(f"{step.name}: {step.result}")
