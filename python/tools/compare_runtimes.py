"""Times the interpreter beside onnx.reference on ResNet-50, and matches given models with onnxruntime."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# One thread for the peer too. NumPy reads this when it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

RESNET = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
REPEATS = 3
# The size of each symbolic dimension, and the bound of integer inputs by name; others are masks.
SIZE = 8
INTEGER_BOUNDS = {"input_ids": 1000}

Feeds = dict[str, Any]


def random_feeds(path: Path) -> Feeds:
    graph = onnx.load(path).graph
    stored = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(1)
    feeds = {}
    for value in graph.input:
        if value.name in stored:
            continue
        shape = [dim.dim_value or SIZE for dim in value.type.tensor_type.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        bound = INTEGER_BOUNDS.get(value.name, 2)
        feeds[value.name] = (random.random(shape) * (1 if dtype.kind == "f" else bound)).astype(dtype)
    return feeds


def in_passproof(program: Path, path: Path, feeds: Feeds) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        for number, array in enumerate(feeds.values()):
            onnx.save_tensor(numpy_helper.from_array(array), f"{folder}/input_{number}.pb")
        subprocess.run(
            [program, "run", path, "--inputs", folder, "--out", folder], check=True, capture_output=True
        )
        count = len(list(Path(folder).glob("output_*.pb")))
        return [numpy_helper.to_array(onnx.load_tensor(f"{folder}/output_{n}.pb")) for n in range(count)]


def best_seconds(action: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def largest_difference(program: Path, path: Path) -> float:
    feeds = random_feeds(path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs = onnxruntime.InferenceSession(path, options).run(None, feeds)
    return max(
        float(np.abs(a - b).max()) for a, b in zip(in_passproof(program, path, feeds), theirs, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev compare", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("models", type=Path, nargs="*")
    arguments = parser.parse_args()

    feeds = random_feeds(RESNET)
    evaluator = ReferenceEvaluator(str(RESNET))
    ours = best_seconds(lambda: in_passproof(arguments.program, RESNET, feeds))
    theirs = best_seconds(lambda: evaluator.run(None, feeds))
    print(f"{RESNET.name}: passproof {ours:.2f} s, onnx.reference {theirs:.2f} s, ratio {theirs / ours:.1f}")
    for path in arguments.models:
        print(
            f"{path}: largest difference from onnxruntime {largest_difference(arguments.program, path):.1e}"
        )


if __name__ == "__main__":
    main()
