"""A seeded part of the property test of ATen's definitions, and programs whose verdict hangs on one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("subject", "count"), [("aten", 3000), ("programs", 20)])
def test_pytorch_agrees(root, subject, count):
    judge = root / "build/bin/definitions-judge"
    command = [sys.executable, "-m", "definitions", judge, subject, str(count), "1", "--jobs", "1"]
    environment = {**os.environ, "PYTHONPATH": str(root / "python/tools")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert json.loads(done.stdout.splitlines()[-1])["invalid"] > count / 4


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    subprocess.run([sys.executable, Path(__file__).with_name("definition_pairs.py"), folder], check=True)
    return folder


def test_no_wrong_pair_is_proved_and_no_right_one_refuted(passproof, pairs):
    cases = sorted(pairs.glob("*/case.json"))
    assert len(cases) > 25
    for file in cases:
        case = json.loads(file.read_text())
        files = file.with_name("before.pt2"), file.with_name("after.pt2")
        result = passproof.json("verify", *files, "--floats", case["floats"], status=None)
        wrong = ["refuted"] if case["expect"] == "not refuted" else ["proved", "bounded"]
        assert result["verdict"] not in wrong and result["runtime"] is None, file.parent.name


def test_pytorch_refutes_what_is_contested(passproof, pairs):
    files = [pairs / "ignored-group-norm-sizes" / f"{side}.pt2" for side in ("before", "after")]
    result = passproof.json("verify", *files, "--runtime", "required", status=1)
    assert (result["kind"], result["runtime"]["name"]) == ("value", "torch")
