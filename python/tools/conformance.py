"""Runs ONNX's node test suite, from the installed onnx package, through `passproof run`."""

import argparse
import collections
import functools
import os
import re
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

PLAIN_TYPES: set[int] = {
    TensorProto.FLOAT16,
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.BOOL,
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
}


# The cases whose expected values are at fault. test_interpreter.py shows that for each.
DISPUTED = re.compile(
    "test_logsoftmax_small_log_probability_.*_expanded($|_ver18)|test_dft_inverse($|_opset19)"
    "|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


@dataclass(frozen=True)
class Result:
    name: str
    outcome: str  # passed, unsupported, disputed or wrong
    detail: str = ""


@functools.cache
def suite() -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(collect_testcases(), key=lambda case: case.name)


def model_of(case: TestCase) -> onnx.ModelProto:
    assert case.model is not None
    return case.model


def cases(types: set[int] = PLAIN_TYPES) -> list[TestCase]:
    """Those whose inputs and outputs are all tensors of these types."""

    def qualifies(graph: onnx.GraphProto) -> bool:
        return all(value.type.tensor_type.elem_type in types for value in [*graph.input, *graph.output])

    return [case for case in suite() if qualifies(model_of(case).graph)]


def tensor_of(data: object) -> TensorProto:
    return data if isinstance(data, TensorProto) else numpy_helper.from_array(np.asarray(data))


def difference(case: TestCase, wanted: TensorProto, file: Path) -> str:
    expected, actual = numpy_helper.to_array(wanted), numpy_helper.to_array(onnx.load_tensor(file))
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"expected {expected.dtype}{expected.shape}, got {actual.dtype}{actual.shape}"
    if expected.dtype.kind in "iub":
        close = expected == actual
    else:
        # The suite's own runner allows bfloat16 two of its rounding errors.
        rtol = max(case.rtol, 2**-6) if wanted.data_type == TensorProto.BFLOAT16 else case.rtol
        close = np.isclose(actual.astype(np.float64), expected.astype(np.float64), rtol, case.atol, True)
    return "" if close.all() else f"{file.name}: expected {expected[~close][:3]}, got {actual[~close][:3]}"


def run_case(program: Path, case: TestCase, model: onnx.ModelProto | None = None) -> Result:
    for inputs, outputs in case.data_sets or ():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            onnx.save(model or model_of(case), folder / "model.onnx")
            for number, data in enumerate(inputs):
                onnx.save_tensor(tensor_of(data), folder / f"input_{number}.pb")
            command = [str(program.absolute()), "run", "model.onnx", "--inputs", ".", "--out", "."]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode != 0:
                cause = done.stderr.strip().split("model.onnx: ")[-1]
                return Result(case.name, "unsupported" if done.returncode == 3 else "wrong", cause)
            for number, data in enumerate(outputs):
                if problem := difference(case, tensor_of(data), folder / f"output_{number}.pb"):
                    return Result(case.name, "disputed" if DISPUTED.match(case.name) else "wrong", problem)
    return Result(case.name, "passed")


def run_all(program: Path, chosen: list[TestCase]) -> list[Result]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda case: run_case(program, case), chosen))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    results = run_all(parser.parse_args().program, cases())
    missing = collections.Counter(
        result.detail.split()[0] for result in results if result.outcome == "unsupported"
    )
    print("unsupported:", ", ".join(f"{op} ({count})" for op, count in missing.most_common()))
    for result in results:
        if result.outcome == "wrong":
            print(f"WRONG {result.name}: {result.detail}")
    counts = collections.Counter(result.outcome for result in results)
    print(f"onnx {onnx.__version__}: {counts['passed']} of {len(results)} passed, ", end="")
    print(f"{counts['unsupported']} unsupported, {counts['disputed']} disputed, {counts['wrong']} wrong")
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
