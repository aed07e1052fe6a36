"""Holds passproof's interpreter to eager PyTorch, on PyTorch's own OpInfo samples or on generated programs.

By default it takes the samples that dispatch only Core ATen. With --all-operators it takes every sample, as
the operators that torch.export keeps, and in more types. With --generated it also compares what a program
leaves in its inputs, and whether it returns a view of one.
"""

import argparse
import collections
import json
import random
import re
import runpy
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from passproof._worker.torch_archive import archive_of

LEFT_OUT = ("linalg", "special", "fft", "masked.", "signal", "sparse")
CORE_TYPES = (torch.float32, torch.int64, torch.bool)
MORE_TYPES = (torch.uint8, torch.int16, torch.float64)
TYPES_BY_NAME = {
    "f32": torch.float32,
    "f64": torch.float64,
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
}
NUDGE = 1 + 2**-22
OUTCOMES = ("agree", "unsupported", "undefined", "not run", "wrong")
FAILURES = {2: "undefined", 3: "unsupported"}


@dataclass
class Case:
    name: str
    file: tuple[str, bytes]
    inputs: dict[str, Any]
    expected: list[Any]
    code: str
    returns_a_view: bool | None = None


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.operators: list[Any] = []

    def __torch_dispatch__(self, operator: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        self.operators.append(operator)
        return operator(*args, **(kwargs or {}))


def case_of(info: Any, sample: Any, all_operators: bool) -> Case | str | None:
    """Nothing if the sample does not count, and a reason if it cannot be traced."""
    leaves, structure = pytree.tree_flatten(([sample.input, *sample.args], sample.kwargs))
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def call(*tensors: torch.Tensor) -> list[Any]:
        given = dict(zip(places, tensors, strict=True))
        args, kwargs = pytree.tree_unflatten([given.get(*item) for item in enumerate(leaves)], structure)
        return [torch.as_tensor(result) for result in pytree.tree_leaves(info.op(*args, **kwargs))]

    def inputs() -> list[torch.Tensor]:
        return [leaves[place].detach().clone(memory_format=torch.contiguous_format) for place in places]

    try:
        fresh = inputs()
        with Recorder() as recorder:
            expected = call(*fresh)
    except Exception:
        return None
    if not all_operators and not all(torch.Tag.core in operator.tags for operator in recorder.operators):
        return None
    if not recorder.operators or any("empty" in str(operator) for operator in recorder.operators):
        return "its result is unspecified" if recorder.operators else None
    try:
        module = make_fx(call, pre_dispatch=all_operators, _error_on_data_dependent_ops=False)(*inputs())
        names = [f"x{number}" for number in range(len(places))]
        arrays = {name: tensor.numpy() for name, tensor in zip(names, inputs(), strict=True)}
        label = f"{info.name}.{info.variant_test_name}".rstrip(".")
        return Case(
            label,
            ("graph.pt2", archive_of(module, names)),
            arrays,
            [one.numpy() for one in expected],
            module.code,
        )
    except Exception as error:
        return f"it cannot be traced: {error}"


def samples(options: argparse.Namespace) -> Iterator[Case | str]:
    from torch.testing._internal.common_methods_invocations import op_db

    chooser = random.Random(options.seed)
    for info in op_db:
        if any(word in info.name for word in LEFT_OUT) or (options.names and info.name not in options.names):
            continue
        for dtype in CORE_TYPES + (MORE_TYPES if options.all_operators else ()):
            if dtype not in info.supported_dtypes("cpu"):
                continue
            torch.manual_seed(options.seed)
            for sample in info.sample_inputs("cpu", dtype):
                if chooser.random() < options.share and (
                    case := case_of(info, sample, options.all_operators)
                ):
                    yield case


def generated(options: argparse.Namespace) -> Iterator[Case | str]:
    """Those with 16-bit floats are left out, since they round too much to be compared."""
    with tempfile.TemporaryDirectory() as folder:
        settings = ["--count", str(options.generated), "--seed", str(options.seed), "--out", folder]
        subprocess.run(
            [options.program, "gen", "--pass", "inductor", "--format", "ppg", *settings],
            check=True,
            capture_output=True,
        )
        for file in sorted(Path(folder).iterdir()):
            text = file.read_text()
            if not re.search(r"f16|dtype=1[06]", text):
                subprocess.run([options.program, "opt", file, "--out", file.with_suffix(".py")], check=True)
                yield case_of_program(text, runpy.run_path(str(file.with_suffix(".py")))["Model"]())


def sizes_of(text: str) -> list[int]:
    """A free size is named after the one that it was generated at, as in N3."""
    return [int(size.lstrip("N")) for size in text.split(",") if size]


def case_of_program(text: str, model: torch.nn.Module) -> Case | str:
    inputs = {}
    for name, dtype, sizes in re.findall(r"input (\w+): (\w+)\[(.*)\]", text):
        quarters = torch.randint(
            0 if dtype in ("u8", "bool") else -12, 2 if dtype == "bool" else 13, sizes_of(sizes)
        )
        inputs[name] = (quarters / 4 + 0.03 if dtype[0] == "f" else quarters).to(TYPES_BY_NAME[dtype])
    given = [tensor.clone() for tensor in inputs.values()]
    try:
        with torch.no_grad():
            results = model(*given)
            nudged = model(
                *(one * NUDGE if one.is_floating_point() else one.clone() for one in inputs.values())
            )
    except Exception as error:
        return f"PyTorch refuses it: {error}"
    if any(difference(one.numpy(), other.numpy()) for one, other in zip(results, nudged, strict=True)):
        return "a rounding error in its inputs changes its results"
    expected = [tensor.detach().numpy() for tensor in (*results, *(one for one in given if one._version > 0))]
    is_view = any(
        result is one or result._base is one or result.is_set_to(one) for result in results for one in given
    )
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    return Case(
        f"program {zlib.crc32(text.encode())}", ("graph.ppg", text.encode()), arrays, expected, text, is_view
    )


def returns_a_view(program: str, folder: Path) -> bool:
    """Then it differs from the same program that returns copies."""
    body, _, outputs = Path(folder, "graph.ppg").read_text().rpartition("output ")
    names = outputs.strip().split(", ")
    copies = "".join(f"copy_{name} = aten::clone({name})\n" for name in names)
    returned = ", ".join(f"copy_{name} as {name}" for name in names)
    Path(folder, "copies.ppg").write_text(f"{body}{copies}output {returned}\n")
    result = subprocess.run(
        [program, "verify", "graph.ppg", "copies.ppg"],
        capture_output=True,
        text=True,
        cwd=folder,
        check=False,
    )
    return "a view of input" in result.stdout


def difference(expected: Any, array: Any) -> str:
    if (array.dtype, array.shape) != (expected.dtype, expected.shape):
        return f"{array.dtype}{array.shape} in place of {expected.dtype}{expected.shape}"
    if array.dtype.kind != "f":
        return "" if np.array_equal(array, expected) else f"{array} in place of {expected}"
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    is_close = np.allclose(array, expected, rtol=1e-4, atol=1e-5 * scale, equal_nan=True)
    return "" if is_close else f"{array} in place of {expected}"


def judge(program: str, case: Case) -> tuple[str, str]:
    """One of agree, unsupported, undefined and wrong, and the particulars."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, case.file[0]).write_bytes(case.file[1])
        np.savez(Path(folder, "inputs.npz"), **case.inputs)
        command = [program, "run", case.file[0], "--inputs", "inputs.npz", "--out", "."]
        result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
        if result.returncode != 0:
            return FAILURES.get(result.returncode, "wrong"), result.stderr.strip()
        for number, expected in enumerate(case.expected):
            actual = onnx.numpy_helper.to_array(onnx.load_tensor(f"{folder}/output_{number}.pb"))
            if fault := difference(expected, actual):
                return "wrong", fault
        if case.returns_a_view is not None and returns_a_view(program, Path(folder)) != case.returns_a_view:
            return "wrong", f"it returns {'a' if case.returns_a_view else 'no'} view of an input in PyTorch"
    return "agree", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--all-operators", action="store_true")
    parser.add_argument("--generated", type=int, metavar="COUNT")
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    counts: collections.Counter[str] = collections.Counter()
    examples: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
    with ThreadPoolExecutor(2) as pool:
        pending = []
        for case in generated(options) if options.generated else samples(options):
            if isinstance(case, str):
                counts["not run"] += 1
                examples["not run", re.sub(r"\d+", "N", case)[:100]].append("")
            else:
                pending.append((case, pool.submit(judge, str(Path(options.program).resolve()), case)))
        for case, future in pending:
            outcome, particulars = future.result()
            counts[outcome] += 1
            examples[outcome, case.name].append(particulars + case.code * (outcome != "unsupported"))
    for (outcome, name), texts in sorted(examples.items()):
        if outcome == "wrong" or (options.verbose and outcome != "agree"):
            print(f"{outcome}: {name}, {len(texts)} samples: {' '.join(texts[0].split())[:1500]}")
    print(json.dumps({"samples": counts.total(), **{key: counts[key] for key in OUTCOMES}}))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
