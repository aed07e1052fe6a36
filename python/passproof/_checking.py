from __future__ import annotations

import contextlib
import inspect
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._program import Answer, file_of, is_torchs, run, witness_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import CheckOptions
    from ._program import Model, Witness

    Optimizer = str | Callable[[Any], object]

# A few seconds' worth, in which each operator turns up several times.
USUAL_CASES = 500
NO_TIMEOUT = 1e9
FX_NAMES = {"torch", "aten", "nodes", "find_nodes", "recompile", "eliminate_dead_code"}
ONNX_NAMES = {"onnx", "onnxscript", "onnx_ir", "ir", "op_type", "initializer", "import_onnx"}


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    message: str
    nodes: int
    """Operators in the minimized graph."""
    count: int
    """Cases that showed it."""
    case: Path
    before: Path
    after: Path | None
    witness: Witness | None = field(repr=False)
    observation: str | None = None
    """What its wrong neighbours have in common."""


@dataclass(frozen=True, eq=False)
class CheckResult:
    cases: int
    changed: int
    proved: int
    bounded: int
    tested: int
    refuted: int
    unsupported: int
    findings: list[Finding]
    report: str = field(repr=False)
    approximates: int = 0
    hazards: int = 0
    changed_neighbours: int = 0
    """Graphs besides the cases that the pass rewrote, and on which it was not refuted."""
    unreached: list[str] = field(default_factory=list, repr=False)
    """The lines of the pass that no graph reached, as "FILE:LINE"."""

    def __str__(self) -> str:
        return self.report


class Decline(NotImplementedError):
    """What a pass raises for a graph that it does not handle. Any other exception is a finding."""

    __module__ = "passproof"


class CheckFailed(AssertionError):
    """The pass is refuted, holds less strongly than required, or was not judged. The message says which."""

    def __init__(self, result: CheckResult) -> None:
        super().__init__(result)
        self.result = result


def run_with(
    optimizer: Optimizer,
    isolate: bool,
    command: str,
    files: list[str],
    options: Mapping[str, object],
    folder: Path | None = None,
) -> Answer:
    """Runs a command that needs the optimizer, and hosts that here if it is a callable."""
    if isinstance(optimizer, str):
        return run(command, files, options, folder=folder)
    from ._hosting import Host

    isolate = isolate or "timeout" in options
    with Host(optimizer, str(options.get("pass")).startswith("fx:"), isolate) as host:
        # Nothing can stop a call in this process.
        hosted = {"host": host.address, "timeout": None if isolate else NO_TIMEOUT}
        return run(command, files, {**hosted, **options}, host.serve, folder)


def is_fx_pass(function: Callable[[Any], object], models: Sequence[Model]) -> bool:
    """By the annotation of its parameter, else by the models, else by the names that its code uses."""
    parameters = []
    with contextlib.suppress(ValueError):  # One that is written in C may have no signature.
        parameters = list(inspect.signature(function).parameters.values())
    annotation = str(parameters[0].annotation) if parameters else ""
    if re.search(r"GraphModule|fx\.|ModelProto", annotation):
        return "ModelProto" not in annotation
    suffixes = {
        ".pt2" if is_torchs(model) else Path(model).suffix if isinstance(model, str | Path) else ".onnx"
        for model in models
    }
    if suffixes - {".ppg"}:
        return ".pt2" in suffixes
    from ._worker.insight import Insight

    names = Insight(function).names
    return is_torchs(function) or bool(names & FX_NAMES and not names & ONNX_NAMES)


def campaign_options(
    optimizer: Optimizer, models: Sequence[Model], options: CheckOptions
) -> dict[str, object]:
    if isinstance(optimizer, str):
        name = optimizer
    elif callable(optimizer):
        named = optimizer if hasattr(optimizer, "__qualname__") else type(optimizer)
        name = f"{'fx' if is_fx_pass(optimizer, models) else 'py'}:{named.__module__}:{named.__qualname__}"
    else:
        raise TypeError(f"a pass is a callable or a name, not {type(optimizer).__name__}")
    cases = None if (models and not options.get("generate")) or "time" in options else USUAL_CASES
    return {"pass": name, "seed": 0, "cases": cases, **options}


def finding_of(fields: dict[str, Any]) -> Finding:
    return Finding(
        kind=fields["kind"],
        message=fields["message"],
        nodes=fields["nodes"],
        count=fields["count"],
        case=Path(fields["case"]),
        before=Path(fields["before"]),
        after=fields["after"] and Path(fields["after"]),
        witness=witness_of(fields["witness"]),
        observation=fields["observation"],
    )


def conclude(answer: Answer) -> CheckResult:
    __tracebackhide__ = True
    counts = ("cases", "changed", "proved", "bounded", "tested", "refuted", "unsupported")
    result = CheckResult(
        **{name: answer.fields[name] for name in (*counts, "approximates", "hazards", "unreached")},
        changed_neighbours=answer.fields["neighbours"]["changed"],
        findings=[finding_of(finding) for finding in answer.fields["findings"]],
        report=answer.report,
    )
    if not answer.holds:
        raise CheckFailed(result)
    return result


def check(
    optimizer: Optimizer, *models: Model, isolate: bool = False, **options: Unpack[CheckOptions]
) -> CheckResult:
    """Runs a pass on the models, or on generated graphs, and proves each rewrite. Raises CheckFailed.

    The pass is any callable on a ModelProto or on a GraphModule, or a name such as "onnxslim". A callable
    runs in this process. With `isolate` or a `timeout` it runs in a fork, where a crash or a hang is a
    finding too.
    """
    __tracebackhide__ = True
    settings = campaign_options(optimizer, models, options)
    with tempfile.TemporaryDirectory() as scratch:
        files = [file_of(model, Path(scratch, f"model{number}.onnx")) for number, model in enumerate(models)]
        return conclude(run_with(optimizer, isolate, "check", files, settings))
