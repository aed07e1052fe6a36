"""Runs ONNX's node test suite, from the installed onnx package, through `passproof run`."""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

SUITE = Path(onnx.__file__).parent / "backend/test/data/node"
PLAIN_TYPES: set[int] = {
    TensorProto.FLOAT16,
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.BOOL,
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
}
# The tolerances of the suite's own runner.
RTOL = 1e-3
ATOL = 1e-7


@dataclass(frozen=True)
class Result:
    name: str
    outcome: str  # passed, unsupported or wrong
    detail: str = ""


def cases(types: set[int] = PLAIN_TYPES) -> list[Path]:
    """Those whose inputs and outputs are all tensors of these types."""

    def qualifies(folder: Path) -> bool:
        graph = onnx.load(folder / "model.onnx").graph
        return all(value.type.tensor_type.elem_type in types for value in [*graph.input, *graph.output])

    return [folder for folder in sorted(SUITE.iterdir()) if qualifies(folder)]


def difference(expected_file: Path, actual_file: Path) -> str:
    expected, actual = (
        numpy_helper.to_array(onnx.load_tensor(path)) for path in (expected_file, actual_file)
    )
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"expected {expected.dtype}{expected.shape}, got {actual.dtype}{actual.shape}"
    if expected.dtype.kind in "iub":
        close = expected == actual
    else:
        close = np.isclose(actual.astype(np.float64), expected.astype(np.float64), RTOL, ATOL, equal_nan=True)
    if close.all():
        return ""
    return f"{expected_file.name}: expected {expected[~close][:3]}, got {actual[~close][:3]}"


def run_case(program: Path, folder: Path, model: Path | None = None) -> Result:
    for data in sorted(folder.glob("test_data_set_*")):
        with tempfile.TemporaryDirectory() as out:
            command = [
                str(program),
                "run",
                str(model or folder / "model.onnx"),
                "--inputs",
                str(data),
                "--out",
                out,
            ]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                cause = done.stderr.strip().partition("model.onnx: ")[2]
                return Result(folder.name, "unsupported" if done.returncode == 3 else "wrong", cause)
            for expected in data.glob("output_*.pb"):
                if problem := difference(expected, Path(out) / expected.name):
                    return Result(folder.name, "wrong", problem)
    return Result(folder.name, "passed")


def run_all(program: Path, folders: list[Path]) -> list[Result]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda folder: run_case(program, folder), folders))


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
    print(f"{counts['unsupported']} unsupported, {counts['wrong']} wrong")
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
