"""Asks passproof's definitions, through fuzz/definitions/judge.cpp, and compares them with a runtime."""

import struct
import subprocess
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Protocol, cast

import onnx
from onnx import numpy_helper

from passproof._worker.wire import Message, pack, receive, send, unpack

from .tensors import Array


@dataclass
class Outcome:
    """What a runtime does: it `works`, `fails`, or has no kernel and so is `silent`."""

    stance: str
    reason: str = ""
    outputs: list[Any] = field(default_factory=list)
    placements: list[tuple[list[int], int]] = field(default_factory=list)
    # A shape that it has inferred, and that its kernel does not give. A reader of that result may not load.
    misinferred: str = ""


class Judge:
    def __init__(self, program: str) -> None:
        self.program = program
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen([self.program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, *request: bytes) -> Message:
        send(cast(BinaryIO, self.process.stdin), list(request))
        try:
            reply = receive(cast(BinaryIO, self.process.stdout))
        except struct.error:
            reply = []
        if not reply:
            self.start()
        return reply or [b"dies", b"the judge has died"]

    def operators(self) -> list[str]:
        return sorted({name.decode() for name in self.ask(b"operators")})


class Case(Protocol):
    name: str

    def run(self) -> Outcome:
        """In the runtime. It may kill the process."""

    def compare(self, judge: Judge, theirs: Outcome) -> tuple[str, str]:
        """What passproof holds, and how that disagrees with the runtime, if it does."""


def value_of(packed: bytes) -> Any:
    kind, *tensors = unpack(packed)
    arrays = [numpy_helper.to_array(onnx.load_tensor_from_string(tensor)) for tensor in tensors]
    return arrays if kind == b"sequence" else arrays[0]


@dataclass
class Ruling:
    """passproof's view of a model on one input. Its stance is `open` where it claims nothing."""

    stance: str
    reason: str
    # For each output: where it is in memory, or if the stance is `open`, its inferred shape.
    placements: list[str]
    outputs: list[Any]

    def disagreement(self, theirs: Outcome) -> str:
        """Values aside."""
        if self.stance == "dies":
            return "dies: the judge has died"
        if self.stance == "works" and theirs.stance == "fails":
            return f"only works here: {theirs.reason}"
        if self.stance == "fails" and theirs.stance == "works":
            return f"only fails here: {self.reason}"
        if self.stance == "harmless" and theirs.stance == "fails":
            return f"proved harmless: {theirs.reason} ({self.reason})"
        if self.stance == "works" and theirs.misinferred and not self.placements:
            return f"misleads the loader: {theirs.misinferred}"
        if self.stance == "open" and theirs.stance == "works":
            for claim, output in zip(self.placements, theirs.outputs, strict=False):
                sizes, shape = (
                    claim.strip("[]").split(",") if claim != "[]" else [],
                    getattr(output, "shape", None),
                )
                is_wrong = (
                    claim != "?"
                    and shape is not None
                    and (
                        len(sizes) != len(shape)
                        or any(a.strip().isdigit() and int(a) != b for a, b in zip(sizes, shape, strict=True))
                    )
                )
                if is_wrong:
                    return f"inferred shape: {claim} here, {shape} there ({self.reason})"
        return f"inference: {self.reason}" if self.stance == "works" and self.reason else ""


def ruling_on(judge: Judge, extension: str, model: bytes, inputs: list[Array]) -> Ruling:
    tensors = [numpy_helper.from_array(array).SerializeToString() for array in inputs]
    stance, reason, placements, *outputs = [
        *judge.ask(b"model", pack([extension.encode(), model]), *tensors),
        b"",
    ]
    return Ruling(
        stance.decode(),
        reason.decode(errors="replace"),
        placements.decode().split(";") if placements else [],
        [value_of(output) for output in outputs if output],
    )


def compare_pair(
    judge: Judge, extension: str, before: bytes, after: bytes, theirs: Outcome
) -> tuple[str, str]:
    """The runtime `works` if AFTER does all that BEFORE does, and is `silent` if BEFORE does nothing."""
    verdict, reason = (
        field.decode(errors="replace")
        for field in judge.ask(b"pair", *(pack([extension.encode(), model]) for model in (before, after)))
    )
    if verdict == "dies":
        return verdict, f"dies: {reason}"
    if verdict in ("proved", "bounded") and theirs.stance == "fails":
        return verdict, f"false proof: {theirs.reason}"
    return verdict, f"false refutation: {reason}" if (verdict, theirs.stance) == ("refuted", "works") else ""
