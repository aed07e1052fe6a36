from __future__ import annotations

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ._program import file_of, run, witness_of

if TYPE_CHECKING:
    from typing import Unpack

    from ._options import VerifyOptions
    from ._program import Model, Witness


@dataclass(frozen=True, eq=False)
class VerifyResult:
    """True if the pair holds as strongly as required."""

    verdict: Literal["proved", "bounded", "tested", "refuted", "unsupported"]
    level: Literal["exact", "real"] | None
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

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        return self.report


def verify(before: Model, after: Model, **options: Unpack[VerifyOptions]) -> VerifyResult:
    """Decides whether `after` means the same as `before`. Each is a path or a ModelProto."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [file_of(before, Path(scratch, "before.onnx")), file_of(after, Path(scratch, "after.onnx"))]
        # A large witness is a file, which needs a place.
        answer = run("verify", files, {"out": scratch, **options})
        witness = witness_of(answer.fields["witness"])
    # No command on those files can be run any more.
    lines = [line for line in answer.report.splitlines(keepends=True) if scratch not in line]
    verdict, level, kind, message = (answer.fields[name] for name in ("verdict", "level", "kind", "message"))
    errors = answer.fields["errors"] and {
        output: {name: float(value) for name, value in error.items()}
        for output, error in answer.fields["errors"].items()
    }
    report = "".join(lines) or message
    return VerifyResult(
        verdict, level, kind, message, witness, answer.holds, report, answer.fields["assumptions"], errors
    )
