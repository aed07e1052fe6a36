"""Hunts the bug of each pass in fuzz/faults/users, unaided and from an example, and checks its fixed twin.

usage: hunt_user_passes.py ROOT [--only generated|example|fixed] [NAME...]
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MODULES = ["in_onnx", "in_onnx_ir", "in_onnxscript", "later"]
SECONDS = {"generated": 30, "example": 10, "fixed": 120}


@dataclass
class Fault:
    name: str
    group: str
    example: str = ""


def faults(root: Path) -> Iterator[Fault]:
    sys.path.insert(0, str(root / "fuzz/faults/users"))
    sys.dont_write_bytecode = True
    for module in MODULES:
        yield from (
            Fault(one.__name__, module, one.__doc__) for one in importlib.import_module(module).PASSES
        )
    for line in subprocess.check_output([root / "build/bin/user-passes"], text=True).splitlines():
        yield Fault(line.split()[0], "C++" if line.endswith("first") else "later C++")


def command_for(root: Path, fault: Fault, trial: str, folder: Path) -> list[str]:
    if "C++" in fault.group:
        version, source = ("fixed", "example") if trial == "fixed" else ("wrong", trial)
        return [str(root / "build/bin/user-passes"), fault.name, version, source]
    (folder / "example.ppg").write_text(fault.example)
    (folder / "subject.py").write_text(
        f"import functools, {fault.group}\n"
        f"run = functools.partial({fault.group}.{fault.name}, fixed={trial == 'fixed'})\n"
    )
    start = ["--time", str(SECONDS[trial])] if trial == "generated" else ["example.ppg"]
    return [
        str(root / "build/bin/passproof"),
        "check",
        *start,
        "--pass",
        "py:subject:run",
        "--seed",
        "0",
        "--python",
        sys.executable,
    ]


def hunt(root: Path, fault: Fault, trial: str) -> tuple[float | None, str]:
    """The seconds until the report of a refutation, if there is one in time."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(root / "fuzz/faults/users"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        command = command_for(root, fault, trial, Path(folder))
        start = time.monotonic()
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, timeout=SECONDS[trial]
            )
        except subprocess.TimeoutExpired:
            if trial == "fixed":
                raise RuntimeError(f"{fault.name}: the check of its fixed twin does not end") from None
            return None, ""
    if done.returncode not in (0, 1, 3):
        raise RuntimeError(f"{fault.name}: {done.stdout}{done.stderr}")
    return time.monotonic() - start if done.returncode == 1 else None, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--only", choices=SECONDS)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_intermixed_args()
    failures = 0
    for fault in faults(arguments.root.resolve()):
        if arguments.names and not {fault.name, fault.group} & set(arguments.names):
            continue
        line = f"{fault.name:32}{fault.group:15}"
        for trial in [arguments.only] if arguments.only else SECONDS:
            seconds, report = hunt(arguments.root.resolve(), fault, trial)
            failures += (seconds is None) != (trial == "fixed")
            outcome = (
                ("holds" if trial == "fixed" else "MISSED")
                if seconds is None
                else "REFUTED"
                if trial == "fixed"
                else f"{seconds:.1f} s"
            )
            line += f"{trial} {outcome:10}"
            print(report if arguments.verbose else "", end="")
        print(line.rstrip(), flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
