"""Checks the passes in hunted_fx_passes.txt on generated graphs. passproof infers the form of each."""

import argparse
import concurrent.futures
import functools
import importlib
import multiprocessing
import re
import sys
from pathlib import Path
from typing import Any

import passproof

HERE = Path(__file__).resolve().parent
# They say in their documentation that they take no writes, or were written for such graphs.
FUNCTIONAL = (
    "torch_own:fold_constants",
    "torch_own:reinplace",
    "torch_own:partition",
    "torch_own:common_subexpressions",
)


def function_named(name: str) -> Any:
    module, _, own = name.partition(":")
    return getattr(importlib.import_module(module), own)


def hunt(arguments: argparse.Namespace, name: str) -> str:
    folder = arguments.out / re.sub(r"executorch\.(backends\.)?(\w+).*:", r"\2.", name)
    folder.mkdir(parents=True, exist_ok=True)
    options: Any = {
        "time": arguments.time,
        "seed": arguments.seed,
        "reduce_time": 3,
        "keep_going": True,
        "out": folder,
    }
    options |= {"form": "functional"} if name in FUNCTIONAL else {}
    try:
        result = passproof.check(function_named(name), **options)
    except passproof.CheckFailed as failure:
        result = failure.result
    except passproof.Error as error:
        return f"{folder.name}: {error}"
    (folder / "report.txt").write_text(result.report)
    return (
        f"{folder.name}: changed {result.changed} of {result.cases} graphs, {len(result.findings)} findings"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--time", type=float, default=15, help="seconds for each pass")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    sys.path.insert(0, str(HERE.parents[1] / "corpus/optimizers/torch-fx-2.16.0"))
    names = [
        name
        for name in (HERE / "hunted_fx_passes.txt").read_text().split()
        if re.search(arguments.only, name)
    ]
    # Before the forks, so that each does not import it again.
    importlib.import_module("executorch.exir.program")
    with concurrent.futures.ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("fork")) as pool:
        for line in pool.map(functools.partial(hunt, arguments), names):
            print(line, flush=True)


if __name__ == "__main__":
    main()
