"""Optimizers from outside as passes: their faults, their findings and their processes."""

import json
import re
import shlex
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = ("--python", sys.executable)
OLD_PYTHON = HERE.parents[1] / "build/old-venv/bin/python"
TANH = "input x: f32[2]\nt = Abs(x)\nu = Tanh(t)\ny = Exp(u)\noutput y\n"


@pytest.fixture(autouse=True)
def python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def tanh(tmp_path):
    (tmp_path / "tanh.ppg").write_text(TANH)
    return "tanh.ppg"


def function(name):
    return ("--pass", f"py:faulty_optimizers:{name}", *PYTHON)


def command(name):
    words = shlex.join([sys.executable, str(HERE / "faulty_optimizers.py"), name])
    return ("--pass", f"cmd:{words} {{in}} {{out}}", *PYTHON)


def reproduce(passproof, finding, python=sys.executable):
    script = Path(finding["case"]).with_name("repro.py")
    return subprocess.run([python, script], cwd=passproof.folder, capture_output=True, text=True)


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


def survivors(folder):
    return [pid for pid in (folder / "pids").read_text().split() if Path("/proc", pid).exists()]


def test_a_seeded_campaign_on_onnxslim_finds_confirmed_bugs(passproof):
    old = ("--python", OLD_PYTHON)
    arguments = ("check", "--pass", "onnxslim", *old, "--cases", 100, "--seed", 1, "--keep-going")
    report = passproof.json(*arguments, status=1)
    findings = report["findings"]
    assert report["cases"] == 100 and report["changed"] > 30 and len(findings) >= 2
    assert sum(finding["count"] for finding in findings) == report["refuted"]
    assert {finding["referee"] for finding in findings} <= {"confirms", "absent"}
    assert {finding["version"] for finding in findings} == {"0.1.90"}
    assert any(finding["guilty"] for finding in findings)
    assert reproduce(passproof, findings[0], OLD_PYTHON).stdout.startswith("reproduced")
    assert passproof.json("replay", "findings", *old, "--strict")["as_expected"] == len(findings)


def test_a_wrong_rewrite_is_reduced_confirmed_and_reproducible(passproof, tmp_path):
    arguments = ("--ops", "Abs,Relu,Add", "--seed", 1, "--cases", 200)
    [finding] = passproof.json("check", *function("drops_abs_before_relu"), *arguments, status=1)["findings"]
    assert (finding["kind"], finding["nodes"], finding["referee"]) == ("value", 2, "confirms")
    folder = (tmp_path / finding["case"]).parent
    names = {"case.ppg", "before.onnx", "after.onnx", "input_0.pb", "repro.py", "report.md"}
    assert {path.name for path in folder.iterdir()} == names
    assert f"onnxruntime {version('onnxruntime')}" in (folder / "report.md").read_text()
    done = reproduce(passproof, finding)
    assert done.returncode == 1 and done.stdout.startswith("reproduced")


def test_each_bug_is_one_entry_whatever_the_number_of_jobs(passproof):
    def findings(jobs):
        arguments = ("--ops", "Floor,Sin,Add,Exp,Relu", "--seed", 1, "--cases", 100, "--keep-going")
        report = passproof.json(
            "check", *function("confuses_two_operators"), *arguments, "--jobs", jobs, "--out", jobs, status=1
        )
        return [(Path(finding["case"]).parent.name, finding["count"]) for finding in report["findings"]]

    alone = findings(1)
    assert sorted(name.split("-")[2] for name, _ in alone) == ["floor", "sin"]
    assert all(count > 1 for _, count in alone)
    assert findings(2) == alone


def test_a_baseline_excuses_its_own_bugs_only(passproof, tmp_path):
    arguments = ("check", *function("confuses_two_operators"), "--cases", 30, "--ops")
    passproof(*arguments, "Floor,Add", "--seed", 1, "--out", "old", status=1)
    report = passproof.json(*arguments, "Floor,Mul", "--seed", 2, "--baseline", "old")
    assert (report["cases"], report["findings"], len(report["known"])) == (30, [], 1)
    [new] = passproof.json(*arguments, "Floor,Sin", "--seed", 2, "--baseline", "old", status=1)["findings"]
    assert "Sin(" in (tmp_path / new["case"]).read_text()


def test_chatter_and_refusals_raise_no_alarm(passproof):
    arguments = ("--cases", 40, "--seed", 1, "--ops", "Relu,Tanh,Add,Mul,Exp,Neg")
    report = passproof.json("check", *function("chatty_or_declining"), *arguments)
    assert report["findings"] == [] and report["changed"] > 0
    assert 0 < report["declined"] == report["unsupported"] < 40


@pytest.mark.parametrize(
    ("name", "kind", "words", "limit"),
    [
        ("loses_a_node", "invalid", "nothing produces", ()),
        ("raises", "crash", "raises TypeError", ()),
        ("dies", "crash", "signal 11", ()),
        ("runs_away", "crash", "GiB of memory", ("--memory", 0.3, "--reduce-time", 0)),
    ],
)
def test_a_failure_is_a_finding_and_the_campaign_goes_on(passproof, tanh, tmp_path, name, kind, words, limit):
    (tmp_path / "other.ppg").write_text(TANH.replace("Tanh", "Sin"))
    report = passproof.json("check", tanh, "other.ppg", *function(name), *limit, "--keep-going", status=1)
    [finding] = report["findings"]
    assert (report["proved"], finding["kind"]) == (1, kind) and words in finding["message"]
    assert limit or finding["nodes"] == 1


def test_a_hang_is_a_finding_and_leaves_no_process(passproof, tanh, tmp_path):
    report = passproof.json("check", tanh, *function("hangs"), "--timeout", 1, "--reduce-time", 0, status=1)
    assert report["findings"][0]["kind"] == "timeout"
    assert survivors(tmp_path) == []


def test_no_process_outlives_a_killed_campaign(passproof, tanh, tmp_path):
    with subprocess.Popen([passproof.program, "check", tanh, *function("hangs")], cwd=tmp_path) as campaign:
        wait_until(lambda: (tmp_path / "pids").exists() and len(survivors(tmp_path)) == 2)
        campaign.kill()
    wait_until(lambda: survivors(tmp_path) == [])


def test_a_killed_campaign_keeps_its_findings_and_resumes(passproof, tmp_path):
    arguments = ("check", *function("confuses_one_operator"), "--ops", "Floor,Add,Neg", "--keep-going")
    words = [passproof.program, *arguments, "--time", "600"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as campaign:
        seed_line = campaign.stdout.readline()
        wait_until(lambda: all(any(tmp_path.glob(f"findings/{name}")) for name in (".campaign-*", "py-*")))
        campaign.send_signal(signal.SIGKILL)
    [folder] = tmp_path.glob("findings/py-*")
    done = passproof(*arguments, "--time", "4", "--json", status=1)
    # A new run would draw another seed.
    assert seed_line.startswith("seed ") and seed_line in done.stderr
    assert [tmp_path / finding["case"] for finding in json.loads(done.stdout)["findings"]] == [
        folder / "case.ppg"
    ]
    assert list((tmp_path / "findings").iterdir()) == [folder]


def test_a_command_gets_many_graphs_at_once(passproof, tmp_path):
    report = passproof.json(
        "check", *command("chatty"), "--cases", 60, "--seed", 1, "--opset", 18, "--ops", "Relu,Add"
    )
    assert (report["cases"], report["findings"]) == (60, [])
    assert len((tmp_path / "calls").read_text()) < 20


def test_a_fault_of_a_command_is_confirmed_on_its_graph_alone(passproof):
    arguments = ("--ops", "Floor,Add,Exp,Mul", "--opset", 18, "--seed", 1, "--cases", 20, "--reduce-time", 0)
    [finding] = passproof.json("check", *command("confuses_one_operator"), *arguments, status=1)["findings"]
    assert reproduce(passproof, finding).stdout.startswith("reproduced")


def test_a_command_meets_no_shell_and_stays_text(passproof, tanh, tmp_path):
    text = 'cmd:sh -c \'echo "\\`\\`\\` $0" >&2; exit 3\' "\\" $(touch owned), é" {in} {out}'
    [finding] = passproof.json("check", tanh, "--pass", text, *PYTHON, status=1)["findings"]
    assert finding["pass"] == text and finding["message"].endswith('exit status 3: ``` " $(touch owned), é')
    assert "````text\n" in (tmp_path / finding["case"]).with_name("report.md").read_text()
    assert '" $(touch owned), é' in reproduce(passproof, finding).stderr
    passproof("replay", "findings", "--strict", "--trust")
    assert not (tmp_path / "owned").exists()


def test_pieces_of_a_model_follow_the_model(passproof, root):
    model = root / "corpus/models/resnet/before.onnx"
    assert (
        passproof.json("check", model, *function("idle"), "--cases", 20, "--seed", 1, status=3)["cases"] == 20
    )


def test_opt_reduce_and_pipelines_take_an_optimizer(passproof, tanh, tmp_path):
    (tmp_path / "floor.ppg").write_text(TANH.replace("Tanh", "Floor"))
    assert "Ceil(" in passproof("opt", "floor.ppg", *function("confuses_one_operator")).stdout
    assert "raises TypeError" in passproof("opt", tanh, *function("raises"), status=1).stderr
    pipeline = ("--pass", "rewrite,py:faulty_optimizers:confuses_one_operator", *PYTHON)
    [finding] = passproof.json("reduce", "floor.ppg", *pipeline, "--out", "small.ppg", status=1)["findings"]
    assert (finding["pass"], finding["nodes"]) == ("py:faulty_optimizers:confuses_one_operator", 1)


def test_a_case_of_another_version_is_unavailable(passproof, tmp_path):
    (tmp_path / "old.ppg").write_text(
        TANH + 'case {\n  pass onnxslim\n  expect proved\n  version "0.0.1"\n}\n'
    )
    assert passproof.json("replay", "old.ppg", *PYTHON, status=3)["unavailable"] == 1
    assert (
        f"{version('onnxslim')} is installed"
        in passproof("replay", "old.ppg", *PYTHON, "--strict", status=1).stdout
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--pass", "onnxsim", *PYTHON), "-m pip install onnx onnxsim"),
        (("--pass", "onnxslim", "--python", "no-python"), "no-python (it cannot be started"),
        (function("missing"), "has no attribute 'missing'"),
        (("--pass", "py:module"), "py:MODULE:FUNCTION"),
        (("--pass", "cmd:no-program {in} {out}"), "'no-program' cannot be started"),
        (("--pass", "cmd:cp {in}"), "has no {out}"),
        (("--pass", "cmd:cp '{in} {out}"), "leaves a quote open"),
    ],
)
def test_an_optimizer_that_cannot_run_is_bad_input(passproof, arguments, words):
    assert words in passproof("check", *arguments, status=2).stderr


def test_the_bugs_of_the_pinned_optimizers_replay(passproof, root):
    folders = [root / "corpus/optimizers" / name for name in ("onnxslim-0.1.90", "onnxruntime-1.24.2")]
    passproof("replay", *folders, "--python", OLD_PYTHON, "--strict")
    newest = [root / "corpus/optimizers" / name for name in ("onnxscript-0.7.2", "onnxruntime-1.32.0")]
    passproof("replay", *newest, *PYTHON, "--strict")


def test_the_lists_of_bugs_name_each_case_and_all_can_be_read(passproof, root):
    lists = list(root.glob("corpus/optimizers/*/README.md"))
    listed = [
        page.parent / name for page in lists for name in re.findall(r"\((\S+\.ppg)\)", page.read_text())
    ]
    assert sorted(listed) == sorted(case for page in lists for case in page.parent.glob("*.ppg"))
    report = passproof.json("replay", *listed, "--python", "no-python", status=3)
    assert report["unavailable"] == len(listed) > 0


def test_the_patterns_are_valid_models_that_an_optimizer_gets_right(passproof, root):
    patterns = sorted((root / "corpus/patterns").glob("*.ppg"))
    report = passproof.json("check", *patterns, "--pass", "onnxscript", "--python", sys.executable)
    assert report["cases"] == len(patterns) and report["rewrites"]["proved"] >= 15
