import argparse
import importlib
import os
import tempfile

from .measure import ROOT

ROWS = [
    "generation",
    "checking",
    "interpretation",
    "verification",
    "campaign",
    "reduction",
    "weights",
    "decoder",
    "growth",
    "scale",
]
# It needs torch and the newest optimizers, so it runs alone, in an environment of its own.
DEPLOYMENT = ["deployment"]

parser = argparse.ArgumentParser(prog="./dev bench", description="Times passproof beside its peers.")
parser.add_argument(
    "rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all), or else deployment"
)
rows = parser.parse_args().rows or ROWS
if rows != DEPLOYMENT and (unknown := set(rows) - set(ROWS)):
    parser.error(f"there is no row {', '.join(sorted(unknown))}")
for row in rows:
    module = importlib.import_module(f"bench.{row}")
    print(f"\n{row}: {module.__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        module.main()
        os.chdir(ROOT)
