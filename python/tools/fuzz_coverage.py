"""Fuzzes each pass from an empty corpus, and reports the lines of core/passes that this reached."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev coverage", description=__doc__)
    parser.add_argument("root", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=5_000, help="inputs for each pass")
    parser.add_argument("--lines", action="store_true", help="also show the count of every line")
    arguments = parser.parse_args()
    programs = sorted((arguments.root / "build/sanitize/bin").glob("coverage-*"))

    with tempfile.TemporaryDirectory() as scratch:
        for program in programs:
            subprocess.run(
                [
                    program,
                    f"-runs={arguments.runs}",
                    "-seed=1",
                    "-max_len=256",
                    "-len_control=0",
                    "-verbosity=0",
                ],
                env=os.environ | {"LLVM_PROFILE_FILE": f"{scratch}/{program.name}.profraw"},
                cwd=scratch,
                check=True,
            )
        merged = f"{scratch}/merged.profdata"
        subprocess.run(
            ["llvm-profdata-19", "merge", "-o", merged, *Path(scratch).glob("*.profraw")], check=True
        )
        # Every program holds all of the passes.
        subject = [str(programs[0]), f"-instr-profile={merged}", str(arguments.root / "core/passes")]
        if arguments.lines:
            subprocess.run(["llvm-cov-19", "show", *subject], check=True)
        summary = ["--show-region-summary=false", "--show-branch-summary=false"]
        subprocess.run(["llvm-cov-19", "report", *summary, *subject], check=True)


if __name__ == "__main__":
    main()
