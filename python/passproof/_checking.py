from __future__ import annotations

import contextlib
import inspect
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._program import Answer, Call, Error, file_of, is_torchs, run, witness_of
from ._worker.server import Disagreement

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
    with Host(
        optimizer, str(options.get("pass")).startswith("fx:"), str(options.get("form") or ""), isolate
    ) as host:
        # Nothing can stop a call in this process.
        hosted = {"host": host.address, "timeout": None if isolate else NO_TIMEOUT}
        return run(command, files, {**hosted, **options}, host.serve, folder)


def is_fx_pass(function: Callable[[Any], object], models: Sequence[Model]) -> bool:
    """By the annotation of its parameter, else by the models, else by the names that its code uses."""
    if is_torchs(function):
        return True
    parameters = []
    with contextlib.suppress(ValueError):  # One that is written in C may have no signature.
        parameters = list(inspect.signature(function).parameters.values())
    annotation = str(parameters[0].annotation) if parameters else ""
    if re.search(r"GraphModule|ExportedProgram|fx\.|ModelProto", annotation):
        return "ModelProto" not in annotation
    suffixes = {
        ".pt2" if is_torchs(model) else Path(model).suffix if isinstance(model, str | Path) else ".onnx"
        for model in models
    }
    if suffixes - {".ppg"}:
        return ".pt2" in suffixes
    from ._worker.insight import Insight

    names = Insight(function).names
    return bool(names & FX_NAMES and not names & ONNX_NAMES)


def form_of(model: Model) -> str | None:
    """That of an example, or the one that a saved case was found in."""
    if is_torchs(model):
        from ._torch import form_of_example

        return form_of_example(model)
    is_text = isinstance(model, str | Path) and Path(model).suffix == ".ppg" and Path(model).is_file()
    found = is_text and re.search(rb'^  form "?([\w-]+)', Path(str(model)).read_bytes(), re.MULTILINE)
    return found[1].decode() if found else None


def campaign_options(
    optimizer: Optimizer, models: Sequence[Model], options: CheckOptions
) -> dict[str, object]:
    if isinstance(optimizer, str):
        name = optimizer
    elif callable(optimizer) or is_torchs(optimizer):
        named = optimizer if hasattr(optimizer, "__qualname__") else type(optimizer)
        kind = "fx" if "form" in options or is_fx_pass(optimizer, models) else "py"
        name = f"{kind}:{named.__module__}:{named.__qualname__}"
    else:
        raise TypeError(f"a pass is a callable or a name, not {type(optimizer).__name__}")
    cases = None if (models and not options.get("generate")) or "time" in options else USUAL_CASES
    form = next(filter(None, map(form_of, models)), None) if name.startswith("fx:") else None
    return {"pass": name, "seed": 0, "cases": cases, "form": form, **options}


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
    optimizer: Optimizer,
    *models: Model,
    isolate: bool = False,
    example_inputs: Any = None,
    example_kwargs: Mapping[str, object] | None = None,
    dynamic_shapes: object = None,
    **options: Unpack[CheckOptions],
) -> CheckResult:
    """Runs a pass on the models, or on generated graphs, and proves each rewrite. Raises CheckFailed.

    The pass is any callable on a ModelProto, a GraphModule or an ExportedProgram, the class of an FX pass, or
    a name such as "onnxslim". A callable runs in this process. With `isolate` or a `timeout` it runs in a
    fork, where a crash or a hang is a finding too. The examples say how a module is called, as for `verify`.
    """
    __tracebackhide__ = True
    settings = campaign_options(optimizer, models, options)
    with tempfile.TemporaryDirectory() as scratch:
        call = Call(example_inputs, example_kwargs, dynamic_shapes)
        try:
            files = [
                file_of(model, Path(scratch, f"model{number}.onnx"), None, call)
                for number, model in enumerate(models)
            ]
        except Disagreement as error:
            raise Error(str(error)) from None
        return conclude(run_with(optimizer, isolate, "check", files, settings))
