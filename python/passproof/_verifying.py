from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._program import Call, file_of, is_torchs, run, witness_of
from ._worker.server import Disagreement

if TYPE_CHECKING:
    import torch
    from typing_extensions import Unpack

    from ._options import VerifyOptions
    from ._program import Model, Witness

ADVICE_ON_TRACES = (
    "look for a branch on a size or on Python's state; or pass the ExportedProgram, to judge the trace alone"
)


@dataclass(frozen=True, eq=False)
class Hazard:
    message: str
    location: str
    """The value of `after` at which it starts."""
    witness: Witness | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class VerifyResult:
    """True if the pair holds as strongly as required."""

    verdict: Literal["proved", "approximates", "bounded", "tested", "refuted", "unsupported"]
    level: Literal["exact", "real", "lossy"] | None
    kind: str | None
    message: str | None
    """What differs, or what blocked the proof."""
    witness: Witness | None = field(repr=False)
    """By input name, ready for onnxruntime's `run`."""
    holds: bool = field(repr=False)
    report: str = field(repr=False)
    assumptions: list[str] = field(default_factory=list, repr=False)
    errors: dict[str, dict[str, float]] | None = field(default=None, repr=False)
    """Short of a proof, by output: the measured `absolute`, `relative` and `cosine`."""
    hazards: list[Hazard] = field(default_factory=list, repr=False)
    layers: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """Of a conversion, in order: the error that each layer adds, as in the JSON."""
    keep: list[str] = field(default_factory=list, repr=False)
    """The layers to keep in higher precision, to meet `max_error`."""
    runtime: dict[str, Any] | None = field(default=None, repr=False)
    """If one ran the pair too: its `name` and `version`, on how many `samples`, and whether it `agrees`."""
    correspondence: dict[str, Any] | None = field(default=None, repr=False)
    """If the interfaces had to be matched: its `inputs`, its `outputs`, and what is `not_compared`."""
    source: str | None = field(default=None, repr=False)
    """Of a refuted program: the module and the line of the first value that differs."""

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        return self.report


def verify(
    before: Model,
    after: Model,
    *,
    example_inputs: Sequence[object] | torch.Tensor | None = None,
    example_kwargs: Mapping[str, object] | None = None,
    dynamic_shapes: object = None,
    **options: Unpack[VerifyOptions],
) -> VerifyResult:
    """Decides whether `after` means the same as `before`.

    Each is a path, a ModelProto, an ONNXProgram, an ExportedProgram or a module. The examples and
    `dynamic_shapes` say how a module is called, as for torch.export. A GraphModule may record that itself.
    """
    call = Call(example_inputs, example_kwargs, dynamic_shapes)
    if not is_torchs(before) and not is_torchs(after):
        return verify_graphs(before, after, call, options)
    from ._torch import trace_of

    traces = [trace_of(model, call) for model in (before, after)]
    before, after = (
        trace.program if trace else model for trace, model in zip(traces, (before, after), strict=True)
    )
    result = verify_graphs(before, after, call, options)
    for trace in filter(None, traces):
        if result.verdict != "refuted" and (doubt := trace.doubt()):
            report = f"UNSUPPORTED  {doubt}\n  next     {ADVICE_ON_TRACES}\n"
            return replace(
                result, verdict="unsupported", level=None, message=doubt, holds=False, report=report
            )
        if not result and trace.is_training():
            head, _, rest = result.report.partition("\n")
            return replace(
                result, report=f"{head}\n  warning  the module is in training mode; call .eval()\n{rest}"
            )
    return result


def verify_graphs(before: Model, after: Model, call: Call, options: VerifyOptions) -> VerifyResult:
    with tempfile.TemporaryDirectory() as scratch:
        pair = {"before.onnx": before, "after.onnx": after}
        files: list[str] = []
        try:
            files.extend(file_of(model, Path(scratch, name), before, call) for name, model in pair.items())
        except Disagreement as error:
            # If BEFORE calls the operator too, the two may yet be the same.
            verdict: Any = "refuted" if files else "unsupported"
            return VerifyResult(
                verdict,
                None,
                "value" if files else None,
                str(error),
                None,
                False,
                f"{verdict.upper()}  {error}\n",
            )
        # A large witness is a file, which needs a place.
        answer = run("verify", files, {"out": scratch, **options})
        witness = witness_of(answer.fields["witness"])
        hazards = [
            Hazard(one["message"], one["location"], witness_of(one["witness"]))
            for one in answer.fields["hazards"]
        ]
    # No command on those files can be run any more.
    lines = [line for line in answer.report.splitlines(keepends=True) if scratch not in line]
    verdict, level, kind, message = (answer.fields[name] for name in ("verdict", "level", "kind", "message"))
    errors = answer.fields["errors"] and {
        output: {name: float(value) for name, value in error.items()}
        for output, error in answer.fields["errors"].items()
    }
    report = "".join(lines) or message
    return VerifyResult(
        verdict,
        level,
        kind,
        message,
        witness,
        answer.holds,
        report,
        answer.fields["assumptions"],
        errors,
        hazards,
        answer.fields["layers"] or [],
        (answer.fields["keep"] or {}).get("layers", []),
        answer.fields["runtime"],
        answer.fields["correspondence"],
        (answer.fields["location"] or {}).get("source"),
    )
