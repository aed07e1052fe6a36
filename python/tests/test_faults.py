"""The planted faults, and the loop from a finding to a regression test."""

import subprocess
import sys
from pathlib import Path

import pytest
from hunt_faults import read_faults

FAULTS = read_faults(Path(__file__).resolve().parents[2] / "build/faults")


def test_all_are_planted():
    assert len({fault.name for fault in FAULTS}) == 46


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_its_counterexample_fails_on_the_faulty_pass_and_holds_on_the_real_one(passproof, built, root, fault):
    case = root / "corpus/faults" / f"{fault.name}.ppg"
    assert passproof.json("replay", case)["results"][0]["verdict"] == "proved"
    result = built(f"faults/{fault.name}").json("replay", case, status=1)["results"][0]
    assert result["verdict"] == "refuted"
    assert f"\n  property {result['property']}\n" in case.read_text()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_generation_alone_finds_it_and_the_reducer_makes_it_small(built, fault):
    program = built(f"faults/{fault.name}")
    report = program.json("check", "--pass", fault.pass_name, "--cases", 5000, "--seed", 1, status=1)
    (finding,) = report["findings"]
    assert finding["nodes"] <= fault.smallest + 2
    program("replay", finding["case"])


def test_the_readmes_demonstration(root):
    command = [sys.executable, root / "python/tools/hunt_faults.py", root / "build/faults", "input-per-use"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "REFUTED  partition breaks P2" in shown
    assert "1 of 1 cases as expected" in shown


def test_replay_tells_when_a_known_failure_is_fixed(passproof, built):
    built("faults/always-append")("check", "--pass", "const-migration", "--seed", 1, status=1)
    assert "FIXED" in passproof("replay", "findings", status=1).stdout


def test_a_damaged_case_is_an_error_and_the_others_still_run(passproof, root, tmp_path):
    text = (root / "corpus/faults/input-per-use.ppg").read_text()
    (tmp_path / "a.ppg").write_text(text.replace("expect proved", "expect maybe"))
    (tmp_path / "b.ppg").write_text(text)
    done = passproof("replay", ".", status=2)
    assert "a.ppg: the case's 'expect' must be one of" in done.stderr
    assert "1 of 2 cases as expected" in done.stdout


def test_reduce_shrinks_a_real_model_and_names_the_guilty_pass(built, root):
    program = built("faults/output-per-use")
    model = root / "corpus/models/bert/before.onnx"
    report = program.json(
        "reduce", model, "--pass", "rewrite,partition,linearize", "--out", "small.ppg", status=1
    )
    (finding,) = report["findings"]
    assert (finding["pass"], finding["property"]) == ("partition", "P2")
    assert finding["nodes"] <= 3
    program("replay", "small.ppg")


def test_two_runs_sharing_a_folder_keep_each_others_findings(built, tmp_path):
    for name in ("input-per-use", "output-per-use", "input-per-use"):
        built(f"faults/{name}")("check", "--pass", "partition", "--seed", 1, status=1)
    assert len(list((tmp_path / "findings").iterdir())) == 2


def test_fuzzing_turns_a_sanitizers_report_into_a_small_case(built, tmp_path):
    program = built("sanitize/fuzz/faulty/passproof")
    report = program.json("fuzz", "--pass", "linearize", "--runs", 100_000, "--seed", 1, status=1)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["nodes"]) == ("crash", 1)
    assert "heap-buffer-overflow" in (tmp_path / finding["case"]).with_name("log.txt").read_text()
    assert any((tmp_path / "findings/.coverage/linearize").iterdir())
    program("replay", finding["case"])


@pytest.mark.slow
def test_no_fault_in_the_search_forges_a_proof(built):
    rows = built("faults/forge")(150).stdout.splitlines()[2:]
    assert len(rows) >= 30 and all(" 0 forged" in row for row in rows)
