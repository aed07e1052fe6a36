"""A seeded part of the property test of the definitions, and pairs whose verdict hangs on one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = {
    file.parent.name: json.loads(file.read_text())
    for file in sorted(ROOT.glob("corpus/definitions/*/case.json"))
}


def hunt(judge, subject, count, *options):
    command = [sys.executable, "-m", "definitions", judge, subject, str(count), "1", "--jobs", "1", *options]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python/tools")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1]), done.stdout


def files_of(name):
    return [ROOT / "corpus/definitions" / name / f"{side}.onnx" for side in ("before", "after")]


@pytest.mark.parametrize(("subject", "count"), [("onnx", 6000), ("graphs", 500)])
def test_onnxruntime_agrees(subject, count):
    summary, text = hunt(ROOT / "build/bin/definitions-judge", subject, count)
    assert summary["disagreements"] == 0, text
    assert summary["cases"] == count and count / 3 < summary["invalid"] < count * 2 / 3


def test_the_hunt_finds_a_definition_that_is_wrong(tmp_path):
    """The judge is told Max wherever onnxruntime is told Min."""
    liar = tmp_path / "liar"
    liar.write_text(
        f"""#!{sys.executable}
import os, subprocess
judge = subprocess.Popen([{str(ROOT / "build/bin/definitions-judge")!r}], stdin=subprocess.PIPE, bufsize=0)
while block := os.read(0, 1 << 20):
    judge.stdin.write(block.replace(b'"\\x03Min', b'"\\x03Max'))
"""
    )
    liar.chmod(0o755)
    summary, text = hunt(liar, "onnx", 40, "--only", "^Min$")
    assert summary["disagreements"] > 0 and "x Min-" in text and "value:" in text


@pytest.mark.parametrize("name", CASES)
def test_a_pair_without_the_runtime(passproof, name):
    result = passproof.json("verify", *files_of(name), "--runtime", "none", status=None)
    wrong = ["refuted"] if CASES[name]["expect"] == "not refuted" else ["proved", "bounded"]
    assert result["verdict"] not in wrong and result["runtime"] is None


# No sample has the negative id that shows it.
@pytest.mark.parametrize(
    "name",
    [name for name, case in CASES.items() if case["expect"] != "not proved" and "negative-id" not in name],
)
def test_a_pair_with_the_runtime(passproof, name):
    result = passproof.json("verify", *files_of(name), "--python", sys.executable, status=None)
    assert (result["verdict"] == "refuted") == (CASES[name]["expect"] == "refuted")


def test_the_page_of_contested_points_is_current():
    done = subprocess.run(
        [sys.executable, ROOT / "python/tools/contested_page.py", ROOT / "build/bin/passproof"],
        capture_output=True,
        text=True,
    )
    assert done.stdout == (ROOT / "docs/contested.md").read_text(), "run ./dev contested"
    assert "| Range |" in done.stdout
