"""Hunts each planted fault by generation alone, and reports how quickly and how small it is caught."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HUNT_SECONDS = 10
# Each engine alone gets this many cases, or ten times as many as all of them together needed.
LEAST_CASES_ALONE = 300


@dataclass(frozen=True)
class Fault:
    name: str
    pass_name: str
    smallest: int
    program: Path


@dataclass(frozen=True)
class Catch:
    property_name: str
    cases: int
    seconds: float
    nodes: int
    case_file: Path


def read_faults(folder: Path) -> list[Fault]:
    rows = (line.split("\t") for line in (folder / "faults.tsv").read_text().splitlines())
    return [Fault(name, pass_name, int(smallest), folder / name) for name, pass_name, smallest in rows]


def check(fault: Fault, seed: int, out: Path, *options: str) -> dict[str, Any]:
    command = [str(fault.program), "check", "--json", "--pass", fault.pass_name, "--seed", str(seed)]
    done = subprocess.run([*command, "--out", str(out), *options], capture_output=True, text=True)
    if done.returncode not in (0, 1, 3):
        sys.exit(f"{fault.name}: exit status {done.returncode}\n{done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def hunt(fault: Fault, seed: int, out: Path) -> Catch | None:
    report = check(fault, seed, out, "--time", str(HUNT_SECONDS))
    if not report["findings"]:
        return None
    finding = report["findings"][0]
    seconds = report["passes"][fault.pass_name]["seconds"]
    return Catch(finding["property"], report["cases"], seconds, finding["nodes"], Path(finding["case"]))


def caught_alone(fault: Fault, engine: str, cases: int, seed: int, out: Path) -> str:
    report = check(fault, seed, out, "--only", engine, "--cases", str(cases), "--reduce-time", "0")
    # For Z3, withholding the proof is a catch; without it, every case is merely tested.
    if report["refuted"] or (engine == "z3" and report["tested"]):
        return "yes"
    # An invalid result, or a refusal, leaves the engine nothing to look at.
    return "n/a" if report["unsupported"] else "no"


def describe(fault: Fault, catch: Catch | None, seed: int, out: Path) -> str:
    if catch is None:
        return f"{fault.name:29} ESCAPED"
    cases = max(LEAST_CASES_ALONE, 10 * catch.cases)
    z3, interpreter = (caught_alone(fault, engine, cases, seed, out) for engine in ("z3", "interpreter"))
    return (
        f"{fault.name:29} {catch.property_name:9} {catch.cases:5} {catch.seconds:8.3f} "
        f"{catch.nodes:5} {fault.smallest:9}  {z3:4} {interpreter}"
    )


def keep_case(catch: Catch, destination: Path) -> None:
    """As a regression test, the case expects the real pass to be proved."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_text(catch.case_file.read_text().replace("\n  expect refuted\n", "\n  expect proved\n"))


def hunt_all(faults: list[Fault], seed: int, corpus: Path | None) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        # The timed hunts run one at a time, so that they do not slow one another.
        catches = [hunt(fault, seed, out) for fault in faults]
        print(f"{'fault':29} {'caught by':9} cases  seconds  size  smallest  Z3   interpreter")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for line in pool.map(lambda fault, catch: describe(fault, catch, seed, out), faults, catches):
                print(line, flush=True)
        caught = {fault: catch for fault, catch in zip(faults, catches, strict=True) if catch}
        if corpus is not None:
            for fault, catch in caught.items():
                keep_case(catch, corpus / f"{fault.name}.ppg")
    if caught:
        times = [catch.seconds for catch in caught.values()]
        excess = max(catch.nodes - fault.smallest for fault, catch in caught.items())
        print(f"seed {seed}: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s, ", end="")
        print(f"at most {excess} operators above the smallest graph")
    print(f"{len(caught)} of {len(faults)} caught")
    return len(caught) == len(faults)


def demonstrate(fault: Fault, seed: int) -> bool:
    out = fault.program.with_name(f"{fault.name}-findings")
    shutil.rmtree(out, ignore_errors=True)

    def show(*arguments: str) -> int:
        print("$", fault.program.name, *arguments, flush=True)
        return subprocess.run([str(fault.program), *arguments]).returncode

    hunt_options = ("--pass", fault.pass_name, "--time", str(HUNT_SECONDS), "--seed", str(seed))
    return show("check", *hunt_options, "--out", str(out)) == 1 and show("replay", str(out)) == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", help="show this one fault being found, shrunk and replayed")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep each counterexample as DIR/NAME.ppg")
    arguments = parser.parse_args()
    faults = read_faults(arguments.folder)
    if arguments.name is None:
        return 0 if hunt_all(faults, arguments.seed, arguments.save) else 1
    chosen = next(fault for fault in faults if fault.name == arguments.name)
    return 0 if demonstrate(chosen, arguments.seed) else 1


if __name__ == "__main__":
    sys.exit(main())
