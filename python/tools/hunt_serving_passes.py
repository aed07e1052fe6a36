"""Hunts each bug in fuzz/faults/serving, unaided and from its example, and checks its fixed twin."""

import argparse
import concurrent.futures
import functools
import importlib
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

import passproof

TRIALS = ("generated", "example", "fixed")
SECONDS = 30


class Calling(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(*inputs)


def outcome(fault: Any, trial: str) -> tuple[str, str]:
    """A word or a time, and the report."""
    examples = [] if trial == "generated" else [torch.export.export(Calling(fault.example), fault.inputs)]
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as out:
        options = {
            "out": out,
            "time": SECONDS / (3 if trial == "fixed" else 1),
            "reduce_time": 2,
            "seed": 0,
            **fault.options,
        }
        try:
            result = passproof.check(fault.make(trial == "fixed"), *examples, **options)
        except passproof.CheckFailed as failure:
            result = failure.result
    if trial != "fixed":
        return f"{time.monotonic() - start:.1f} s" if result.findings else "MISSED", result.report
    return (
        "REFUTED"
        if result.findings
        else "proved"
        if result.proved == result.cases and result.changed
        else "tested",
        result.report,
    )


def hunt(arguments: argparse.Namespace, name: str) -> str:
    fault = sys.modules["kit"].FAULTS[name]
    outcomes = {trial: outcome(fault, trial) for trial in ([arguments.only] if arguments.only else TRIALS)}
    line = f"{name:36}{fault.make.__module__:8}" + "".join(
        f"{trial} {word:10}" for trial, (word, _) in outcomes.items()
    )
    return "\n".join([line, *(report for _, report in outcomes.values() if arguments.verbose)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of passes or of their files")
    parser.add_argument("--only", choices=TRIALS)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    folder = Path(__file__).resolve().parents[2] / "fuzz/faults/serving"
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    for file in sorted(folder.glob("*.py")):
        importlib.import_module(file.stem)
    faults = sys.modules["kit"].FAULTS.items()
    names = [
        name
        for name, one in faults
        if not arguments.names or {name, one.make.__module__} & set(arguments.names)
    ]
    with concurrent.futures.ProcessPoolExecutor(None, multiprocessing.get_context("fork")) as pool:
        for line in pool.map(functools.partial(hunt, arguments), names):
            print(line, flush=True)


if __name__ == "__main__":
    main()
