"""The keyword arguments, for type checkers. Each is the command line's option of the same name."""

import os
from typing import Literal, TypedDict

PathName = str | os.PathLike[str]


class _PairOptions(TypedDict, total=False):
    floats: Literal["real", "exact", "stable", "lossy"]
    max_error: float
    rtol: float
    atol: float
    require: Literal["proved", "bounded", "tested"]
    empty_dims: bool
    seed: int
    shape: list[str]
    range: list[str]
    dim: list[str]
    assume: list[str]
    define: PathName | list[PathName]
    world: int
    inputs: PathName
    time: float
    jobs: int
    python: PathName
    runtime: Literal["auto", "required", "none"]
    dump_smt: PathName
    out: PathName
    html: PathName
    junit: PathName


class VerifyOptions(_PairOptions, total=False):
    certificate: PathName
    reprove: PathName
    map: list[str] | dict[str, str]
    outputs: list[str]
    adapt_inputs: PathName
    adapt_outputs: PathName
    verbose: bool


class CheckOptions(_PairOptions, total=False):
    form: Literal["export", "functional", "core-aten", "edge", "modules"]
    cases: int
    nodes: int
    ops: list[str]
    opset: int
    generate: bool
    keep_going: bool
    no_feedback: bool
    shard: str
    only: list[str]
    baseline: PathName
    timeout: float
    reduce_time: float
    memory: float
