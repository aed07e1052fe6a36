"""A run never goes green without checking, and a report shows what the user wrote."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

WRONG = """
import os, signal
calls = 0
def run(model):
    global calls
    calls += 1
    if calls == 150 and os.path.exists("interrupt"):
        os.kill(int(open("interrupt").read()), signal.SIGINT)
    for node in model.graph.node:
        if node.op_type == "Tanh":
            node.op_type = "Sin"
    return model
"""
IDLE = WRONG.replace('"Sin"', '"Tanh"')
MINE = ("--pass", "py:mine:run", "--python", sys.executable, "--seed", "7", "--out", "out")
CAMPAIGN = ("check", *MINE, "--cases", "600", "--keep-going")


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def pair(passproof, root):
    def verify(name, *options, status=1):
        files = sorted((root / "corpus/reports" / name).iterdir(), reverse=True)
        return passproof("verify", *files, *options, status=status)

    return verify


def interrupted_run(passproof, source):
    (passproof.folder / "mine.py").write_text(source)
    with subprocess.Popen([passproof.program, *CAMPAIGN], cwd=passproof.folder) as process:
        (passproof.folder / "interrupt").write_text(str(process.pid))
    (passproof.folder / "interrupt").unlink()
    assert process.returncode != 0


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [(IDLE, IDLE, 3), (WRONG, WRONG, 1), (IDLE, WRONG, 1), (WRONG, IDLE, 3)],
)
def test_only_the_same_run_is_resumed(passproof, first, second, status):
    interrupted_run(passproof, first)
    if second != first:
        (passproof.folder / "mine.py").write_text(second)
    printed = passproof(*CAMPAIGN, status=status).stdout
    assert ("resumed after" in printed) == (first == second)
    assert ("refuted" in printed) == (status == 1)


def test_a_pass_that_changes_nothing_has_not_been_checked(passproof):
    (passproof.folder / "mine.py").write_text(IDLE)
    printed = passproof("check", *MINE, "--cases", 20, status=3).stdout
    assert "nothing was checked" in printed and "proved" not in printed


def test_a_module_that_fails_to_import_fails_its_replay(passproof):
    (passproof.folder / "mine.py").write_text(WRONG)
    passproof("check", *MINE, "--ops", "Tanh", status=1)
    replay = ("replay", "out", "--trust", "--python", sys.executable)
    (passproof.folder / "mine.py").write_text("import a_module_that_is_gone")
    assert "fails to load" in passproof(*replay, status=2).stderr
    (passproof.folder / "mine.py").unlink()
    assert "1 unavailable" in passproof(*replay, status=3).stdout


def test_a_suspended_run_goes_on(passproof):
    words = [passproof.program, "check", "--pass", "rewrite", "--time", "1", "--timeout", "2"]
    with subprocess.Popen(words, cwd=passproof.folder, start_new_session=True) as process:
        for pause, then in ((0.4, signal.SIGSTOP), (2.5, signal.SIGCONT)):
            time.sleep(pause)
            os.killpg(process.pid, then)
    assert process.returncode == 0


def test_numbers_are_read_as_people_mean_them(passproof):
    assert passproof.json("check", "--pass", "linearize", "--cases", "010")["cases"] == 10
    for option in ("--time", "--timeout", "--rtol", "--memory"):
        assert "nan is no number" in passproof("check", option, "nan", status=2).stderr


def test_an_empty_size_hides_nothing(passproof):
    for name, op in (("a", "Relu"), ("b", "Abs")):
        (passproof.folder / f"{name}.ppg").write_text(f"input x: f32[N,3]\ry = {op}(x)\routput y\r")
    done = passproof("verify", "a.ppg", "b.ppg", "--shape", "x=0,3", "--require", "bounded", status=1)
    assert "no output has any elements" in done.stderr


def test_the_report_keeps_an_operator_that_changes_nothing_on_the_witness(pair):
    assert "MatMul(" in pair("dropped-operator").stdout


def test_names_play_no_part_in_the_location(pair):
    assert "'y' is the first value" in pair("namesakes").stdout


def test_a_correctly_folded_channel_is_not_blamed(pair):
    assert set(re.findall(r"\[0,(\d),\d,\d\]: ", pair("folded-channel").stdout)) == {"1"}


def test_control_bytes_in_names_stay_text(pair):
    done = pair("control-bytes")
    assert "\\x1b" in done.stdout and not re.search("[\0\x1b\r]", done.stdout + done.stderr)


def test_a_dump_holds_only_this_runs_queries(pair, passproof, root):
    pair("namesakes", "--dump-smt", "d")
    (passproof.folder / "d/mine.smt2").write_text("(assert false)(check-sat)")
    shutil.copy(root / "corpus/reports/namesakes/before.ppg", passproof.folder)
    passproof("verify", "before.ppg", "before.ppg", "--dump-smt", "d")
    assert (passproof.folder / "d/mine.smt2").exists()
    for query in (passproof.folder / "d").iterdir():
        assert subprocess.run(["z3", query], capture_output=True, text=True).stdout == "unsat\n"


def test_a_large_generated_graph_is_defined(passproof):
    passproof("gen", "--nodes", 3000, "--count", 1, "--seed", 1, "--out", "g")
    passproof("check", "g/000000.ppg", "--pass", "linearize", "--seed", 1)
