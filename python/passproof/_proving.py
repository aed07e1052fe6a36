"""Proves each graph pass of a torch.compile as it runs."""

from __future__ import annotations

import contextlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ._options import VerifyOptions
from ._program import Error
from ._verifying import VerifyResult, verify

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._watching import Snapshot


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


def judged(before: Snapshot, after: Snapshot, options: VerifyOptions) -> VerifyResult:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "before.pt2"), Path(folder, "after.pt2")]
        try:
            for file, snapshot in zip(files, (before, after), strict=True):
                if isinstance(snapshot.archive, Exception):
                    raise Error(f"the graph cannot be read: {snapshot.archive!r}")
                file.write_bytes(snapshot.archive)
            return verify(files[0], files[1], **options)
        except Error as error:
            return VerifyResult("unsupported", None, None, str(error), None, False, str(error))


@contextlib.contextmanager
def proving(**options: Unpack[VerifyOptions]) -> Iterator[Compilation]:
    """Proves each step of whatever torch.compile compiles inside, and prints a table of them at the end.

    Raises AssertionError if a step is refuted or holds less strongly than `require` asks (by default
    `tested`), and if nothing is compiled. The options are those of `verify`.
    """
    __tracebackhide__ = True
    from ._watching import Watcher

    if unknown := sorted(options.keys() - VerifyOptions.__annotations__.keys()):
        raise Error(f"proving has no option {', '.join(unknown)}; it takes those of verify")
    options["require"] = options.get("require") or "tested"
    compilation = Compilation()

    def compare(name: str, before: Snapshot, after: Snapshot) -> None:
        start = time.monotonic()
        result = judged(before, after, options)
        compilation.steps.append(Step(name, before.nodes, after.nodes, time.monotonic() - start, result))

    watcher = Watcher(compare)
    with watcher.watching():
        yield compilation
    compilation.idle = watcher.idle
    print(compilation)
    if not compilation.steps:
        raise AssertionError(
            "nothing was compiled; call the compiled model inside, after torch.compiler.reset()"
        )
    for step in sorted(compilation.steps, key=lambda step: step.result.verdict != "refuted"):
        if not step.result:
            raise AssertionError(f"{step.name}: {step.result}")
