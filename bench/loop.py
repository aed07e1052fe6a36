"""Whole cases a second, beside NNSmith's loop: generate, export, run in onnxruntime and compare."""

import contextlib
import functools
import logging
import statistics
import time
import warnings
from typing import Any

import onnx
import torch
from nnsmith.backends.factory import BackendFactory
from nnsmith.graph_gen import model_gen
from nnsmith.materialize import Model, TestCase

from .checking import CASES
from .generation import SIZES
from .measure import one_core, passproof

TESTS = 300


def passes_a_test(kind: Any, runtime: BackendFactory, seed: int) -> bool:
    with contextlib.suppress(Exception):
        graph = model_gen(
            kind.operators(), "symbolic-cinit", max_nodes=10, seed=seed, dtype_choices=["f32"], **SIZES
        )
        model = kind.from_gir(graph.make_concrete())
        model.refine_weights()
        return runtime.verify_testcase(TestCase(model, model.make_oracle())) is None
    return False


def rate_of_nnsmith() -> tuple[float, int]:
    """Only the tests that pass are timed, since NNSmith would leave out the operators that fail."""
    kind, runtime = Model.init("onnx", backend_target="cpu"), BackendFactory.init("onnxruntime")
    seconds = []
    for seed in range(TESTS):
        start = time.perf_counter()
        if passes_a_test(kind, runtime, seed):
            seconds.append(time.perf_counter() - start)
    # The first one loads libraries.
    return 1 / statistics.mean(seconds[1:]), len(seconds)


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    # NNSmith was written for an older onnx, and for the older exporter, which is also much the quicker.
    vars(onnx)["_serialize"] = onnx.ModelProto.SerializeToString
    torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)
    torch.set_num_threads(1)
    with one_core(), contextlib.redirect_stdout(None):
        theirs, passed = rate_of_nnsmith()
        run = passproof("check", *CASES)
    ours = run.fields["proved"] / run.seconds
    print(f"NNSmith: {theirs:.1f}, on the {passed} of {TESTS} tests that pass")
    print(f"passproof: {ours:.0f}; {ours / theirs:.0f} times")
