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
# These need torch and the newest optimizers, so they run apart, in an environment of their own.
WITH_TORCH = ["architectures", "deployment", "exports", "loop"]

parser = argparse.ArgumentParser(prog="./dev bench", description="Times passproof beside its peers.")
parser.add_argument(
    "rows",
    nargs="*",
    metavar="ROW",
    help=f"any of {', '.join(ROWS)} (default: all), or else of {', '.join(WITH_TORCH)}",
)
rows = parser.parse_args().rows or ROWS
if unknown := set(rows) - set(WITH_TORCH if rows[0] in WITH_TORCH else ROWS):
    parser.error(f"there is no row {', '.join(sorted(unknown))}, or it cannot run beside the first")
for row in rows:
    module = importlib.import_module(f"bench.{row}")
    print(f"\n{row}: {module.__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        module.main()
        os.chdir(ROOT)
