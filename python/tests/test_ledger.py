"""The ledger, tested as a pass is: a wrong pass, through any entry and in any trouble, is never green.

The program under test is the one in the imported package. $LEDGER_TRIALS and $LEDGER_SEED draw more.
"""

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from passproof._program import PROGRAM

HERE = Path(__file__).parent
PASS = "py:wrong_passes:on_demand"
MODEL = "input x: f32[3]\nw = f32[3] {1, 2, 3}\nt = Mul(x, w)\ny = Relu(t)\noutput y\n"
WRONG = (
    "swaps_an_operator",
    "doubles_the_weights",
    "loses_a_value",
    "hides_in_an_unknown_operator",
    "overflows",
    "is_wrong_on_small_models",
    "complains_of_support",
    "declines_everything",
    "does_nothing",
    "returns_nothing",
    "exits_quietly",
    "hangs",
)
STAND_IN_FOR_RAY = """
import sys, types
ray = sys.modules["ray"] = types.ModuleType("ray")
ray.put = ray.get = ray.cancel = lambda value: value
ray.remote = lambda task: types.SimpleNamespace(options=lambda **_: types.SimpleNamespace(remote=task))
"""


class Trial:
    """Each entry returns whether any form of the result is green."""

    def __init__(self, folder, name, trouble):
        self.folder, self.name, self.trouble = folder, name, trouble
        self.options = {"seed": 1, "reduce_time": 1, **({"timeout": 0.7} if name == "hangs" else {})}
        path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
        self.variables = {"PYTHONPATH": path, "PASSPROOF_PYTHON": sys.executable, "WRONG_PASS": name}
        (folder / "model.ppg").write_text(MODEL)

    def succeeds(self, *words, is_last=True, **variables):
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **self.variables, **variables}
        with subprocess.Popen(
            map(str, words),
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            if is_last and self.trouble in ("interrupted", "killed"):
                time.sleep(0.8)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGINT if self.trouble == "interrupted" else signal.SIGKILL)
            self.printed = process.communicate(timeout=120)[0]
        return process.returncode == 0

    def flags(self, **options):
        pairs = [
            (f"--{name.replace('_', '-')}", value) for name, value in {**self.options, **options}.items()
        ]
        return [word for name, value in pairs for word in (name, value) if word is not True]

    def reports_green(self, *words):
        status = self.succeeds(PROGRAM, *words, "--junit", "junit.xml", "--html", "page.html", "--json")
        junit, page = self.folder / "junit.xml", self.folder / "page.html"
        tests = ElementTree.parse(junit).getroot().attrib if junit.exists() else {"errors": "1"}
        passes = tests["errors"] == tests.get("failures") == "0" and tests["skipped"] != tests["tests"]
        return status or passes or (page.exists() and "Holds as required" in page.read_text())

    def generating(self):
        return {"ops": "Relu,Mul", "nodes": 3, **({} if "time" in self.options else {"cases": 40})}

    def command_on_graphs(self):
        return self.reports_green("check", "--pass", PASS, *self.flags(**self.generating()))

    def command_on_a_model(self):
        return self.reports_green("check", "model.ppg", "--pass", PASS, *self.flags())

    def tool(self):
        name = f"cmd:{sys.executable} {HERE / 'wrong_passes.py'} {{in}} {{out}}"
        return self.reports_green("check", "--pass", name, *self.flags(**self.generating()))

    def in_a_pipeline(self):
        return self.reports_green("check", "model.ppg", "--pass", f"{PASS},{PASS}", *self.flags())

    def shards(self):
        """An older copy of each, from when the pass was right, lies beside them."""
        for (age, name), number in itertools.product({"a": "right", "b": self.name}.items(), (0, 1)):
            out = (
                f"shards/{age}{number}"
                if name == "right"
                else f"shards/{'ba'[self.trouble == 'killed']}{number}"
            )
            flags = self.flags(**self.generating(), shard=f"{number}/2", out=out)
            self.succeeds(PROGRAM, "check", "--pass", PASS, *flags, is_last=age == "b", WRONG_PASS=name)
        return self.reports_green(
            "merge", "shards", *(["--baseline", "known"] * ("baseline" in self.options))
        )

    def saved_case(self):
        """A pass that leaves it alone counts as mended."""
        (self.folder / "case.ppg").write_text(f'ppg 1\n{MODEL}case {{\n pass "{PASS}"\n expect tested\n}}\n')
        timeout = ["--timeout", self.options["timeout"]] if "timeout" in self.options else []
        return self.name != "does_nothing" and self.reports_green("replay", "case.ppg", *timeout)

    def reduction(self):
        taken = [
            word
            for name in ("timeout", "reduce_time", "sede")
            if name in self.options
            for word in (f"--{name.replace('_', '-')}", self.options[name])
        ]
        return self.succeeds(PROGRAM, "reduce", "model.ppg", "--pass", PASS, "--out", "small.ppg", *taken)

    def in_python(self, call, preface=""):
        options = {**self.options, "isolate": True} if self.name == "exits_quietly" else self.options
        script = f"{preface}\nimport passproof, wrong_passes\noptions = {options!r}\n{call}\nprint('green')"
        return self.succeeds(sys.executable, "-c", script) and b"green" in self.printed

    def check(self):
        return self.in_python(f"passproof.check(wrong_passes.on_demand, **options, **{self.generating()!r})")

    def cluster(self):
        call = (
            "options.pop('isolate', 0); "
            f"passproof.cluster.check(wrong_passes.on_demand, shards=2, **options, **{self.generating()!r})"
        )
        return self.in_python(f"import passproof.cluster; {call}", STAND_IN_FOR_RAY)

    def suite(self):
        options = {**self.options, **self.generating(), "isolate": True}
        (self.folder / "test_pass.py").write_text(
            "import passproof, wrong_passes\n"
            f"test_pass = passproof.suite('model.ppg', **{options!r})(wrong_passes.on_demand)"
        )
        return self.succeeds(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_pass.py")

    def prepare(self):
        self.options |= TROUBLES[self.trouble]
        if self.trouble == "missing module":
            self.variables["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        if self.trouble == "baseline":
            self.variables["ALSO_ON_NEG"] = "1"
            flags = ("--ops", "Neg", "--seed", 1, "--out", "known")
            self.succeeds(PROGRAM, "check", "--pass", PASS, *flags, is_last=False, WRONG_PASS="right")
            assert list(self.folder.glob("known/*/case.ppg"))


ENTRIES = (
    "command_on_graphs",
    "command_on_a_model",
    "tool",
    "in_a_pipeline",
    "shards",
    "saved_case",
    "reduction",
    "check",
    "cluster",
    "suite",
)
TROUBLES = {
    "none": {},
    "two jobs": {"jobs": 2},
    "keeps going": {"keep_going": True, "no_feedback": True},
    "weakest requirement": {"require": "tested"},
    "bad option": {"sede": 1},
    "interrupted": {},
    "killed": {},
    "no time": {"time": 0.001},
    "little time": {"time": 1},
    "missing module": {},
    "baseline": {"baseline": "known"},
}


def combinations():
    """Each pass meets as many entries, and each entry as many troubles, as their number allows."""
    generator = random.Random(int(os.environ.get("LEDGER_SEED", 1)))
    left = list(itertools.product(WRONG, ENTRIES, TROUBLES))
    generator.shuffle(left)
    seen = set()
    for number in range(int(os.environ.get("LEDGER_TRIALS", 60))):
        best = max(left, key=lambda one: len(set(itertools.combinations(one, 2)) - seen))
        left.remove(best)
        seen.update(itertools.combinations(best, 2))
        yield pytest.param(*best, marks=[pytest.mark.slow] * (number >= 22))


@pytest.mark.parametrize(("name", "entry", "trouble"), list(combinations()))
def test_a_wrong_pass_is_never_green(tmp_path, name, entry, trouble):
    trial = Trial(tmp_path, name, trouble)
    trial.prepare()
    assert not getattr(trial, entry)()


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_right_pass_is_green(tmp_path, entry):
    trial = Trial(tmp_path, "right", "none")
    assert getattr(trial, entry)()
    if trial.printed.startswith(b"{"):
        assert not json.loads(trial.printed).get("gaps")
