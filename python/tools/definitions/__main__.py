"""Draws cases from a runtime's schemas, and lists each way in which passproof disagrees with the runtime."""

import argparse
import importlib
import json
import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from .hunt import hunt
from .judge import Judge


def subjects() -> dict[str, str]:
    """The module that draws the cases of each subject, from every dialect's folder."""
    found = {}
    for folder in sorted(Path(__file__).resolve().parents[3].glob("dialects/*/*_definitions")):
        sys.path.append(str(folder.parent))
        for name, module in importlib.import_module(folder.name).SUBJECTS.items():
            found[name] = f"{folder.name}.{module}"
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev definitions", description=__doc__)
    parser.add_argument("judge", help="the program definitions-judge")
    parser.add_argument("subject", choices=subjects())
    parser.add_argument("count", type=int, nargs="?", default=20000)
    parser.add_argument("seed", type=int, nargs="?", default=1)
    parser.add_argument("--only", default="", metavar="REGEX", help="the operators or edits to draw")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-shrinking", action="store_true")
    options = parser.parse_args()
    subject = importlib.import_module(subjects()[options.subject])
    draw = subject.Drawer(Judge(options.judge).operators(), options.only)
    seeds = [f"{options.seed} {number}" for number in range(options.count)]
    found = hunt(draw, options.judge, seeds, options.jobs, shrinks=not options.no_shrinking)
    for _, trials in sorted(found.kinds.items()):
        print(f"{len(trials)} x {trials[0].text}\n    {trials[0].disagreement}")
    summary = {
        "cases": found.counts.total(),
        "invalid": sum(count for (_, theirs), count in found.counts.items() if theirs == "fails"),
        "disagreements": sum(map(len, found.kinds.values())),
        "kinds": len(found.kinds),
        "here/there": {"/".join(stances): count for stances, count in sorted(found.counts.items())},
        "never agreed": [name for name in getattr(draw, "operators", ()) if not found.agreed[name]],
    }
    print(json.dumps(summary))
    return 1 if found.kinds else 0


if __name__ == "__main__":
    sys.exit(main())
