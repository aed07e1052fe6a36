"""Files that ask for too much, and machines that give too little."""

import json
import re
import resource
import signal
import subprocess

import pytest

FAULT = "faults/input-per-use"
HUNT = ("check", "--pass", "partition", "--seed", "1", "--keep-going")


def capped(program, *arguments, limit=resource.RLIMIT_AS, size=4 << 30):
    def cap():
        resource.setrlimit(limit, (size, size))
        # A write past the limit then fails, as on a full disk.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    command = [program.program, *arguments]
    return subprocess.run(command, cwd=program.folder, preexec_fn=cap, capture_output=True, text=True)


def nested(levels):
    return (
        "input x: f32[1]; "
        + "y = Call(x) body { input x; " * levels
        + "y = Neg(x); "
        + "output y }; " * levels
    )


GREEDY = {
    "PASSPROOF_MAX_RANK": f"input x: f32[{','.join('1' * 65)}]; y = Neg(x); ",
    "PASSPROOF_MAX_NESTING": nested(100_000),
    "PASSPROOF_MAX_TENSOR_BYTES": "y = ConstantOfShape(i64[2] {1000000, 1000000}); ",
    "PASSPROOF_MAX_MEMORY_BYTES": "a = ConstantOfShape(i64[1] {5000000}); y = Concat(a, a, axis=0); ",
    "PASSPROOF_MAX_STEPS": "a = ConstantOfShape(i64[2] {10000, 10000}); y = MatMul(a, a); ",
    "PASSPROOF_MAX_ITERATIONS": "y = Loop(_, _, f32 {1}) body body {input i;input c;input v;output c,v}; ",
}


@pytest.mark.parametrize("variable", GREEDY)
def test_a_limit_names_its_variable(passproof, tmp_path, monkeypatch, variable):
    # Reaching its usual value would take seconds.
    monkeypatch.setenv("PASSPROOF_MAX_MEMORY_BYTES", str(30 << 20 if "MEMORY" in variable else 3 << 30))
    (tmp_path / "g.ppg").write_text(GREEDY[variable] + "output y")
    done = capped(passproof, "run", "g.ppg", "--inputs", ".", "--out", "out")
    assert done.returncode in (2, 3) and f"set {variable} to raise it" in done.stderr


def test_a_limit_can_be_raised(passproof, tmp_path, monkeypatch):
    (tmp_path / "g.ppg").write_text(nested(40) + "output y")
    monkeypatch.setenv("PASSPROOF_MAX_NESTING", "40")
    passproof("verify", "g.ppg", "g.ppg")


def test_a_huge_file_is_refused_unread(passproof, tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(100 << 30)
    done = capped(passproof, "opt", "huge.onnx")
    assert done.returncode == 2 and re.search(r"huge\.onnx.*PASSPROOF_MAX_FILE_BYTES", done.stderr)


def test_a_case_of_many_branches_is_no_onnx_model(passproof, tmp_path):
    branches = " body { d = Data(parent_index=1, index=0); output d }" * 50_000
    (tmp_path / "g.ppg").write_text(f"input s: i32; input x: f32[1]; y = Case(s, x){branches}; output y")
    assert "PASSPROOF_MAX_NESTING" in passproof("opt", "g.ppg", "--out", "g.onnx", status=3).stderr
    passproof("verify", "g.ppg", "g.ppg")


def test_a_full_disk_spoils_no_finding_and_still_shows_the_new_one(built, tmp_path):
    built("faults/one-hop-lookup")("check", "--pass", "rewrite", "--seed", 1, status=1)
    before = {file: file.read_bytes() for file in tmp_path.glob("findings/*/*")}
    done = capped(built(FAULT), *HUNT, "--cases", "5", limit=resource.RLIMIT_FSIZE, size=50)
    assert done.returncode == 2 and "cannot write" in done.stderr and "= Call(" in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.glob("findings/*/*")} == before


def test_a_folder_that_cannot_be_made_still_shows_the_finding(built, tmp_path):
    (tmp_path / "file").touch()
    message = built(FAULT)(*HUNT, "--cases", 5, "--out", "file/out", status=2).stderr
    assert "file/out" in message and "= Call(" in message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_runs_that_share_a_folder_and_are_stopped_leave_whole_findings(built, tmp_path, stop):
    program = built(FAULT)
    command = [program.program, *HUNT, "--time", "600", "--json"]
    runs = [
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in "ab"
    ]
    for run in runs:
        assert any(line.startswith(b"found ") for line in run.stderr)
    for run in runs:
        run.send_signal(stop)
        printed = run.communicate()[0]
        assert stop == signal.SIGKILL or (run.returncode == 1 and json.loads(printed)["findings"])
    assert program.json("replay", "findings")["as_expected"] >= 1


@pytest.mark.parametrize("ops", [("Sin", "Cos"), ("Sin", "Relu")])
def test_a_long_ladder_of_diamonds_is_partitioned_and_proved(passproof, tmp_path, ops):
    rungs = (
        f"a{n} = {ops[0]}(t{n}); b{n} = {ops[1]}(t{n}); t{n + 1} = Add(a{n}, b{n})\n" for n in range(5000)
    )
    (tmp_path / "g.ppg").write_text(f"input t0: f32[2]\n{''.join(rungs)}output t5000")
    assert passproof.json("check", "g.ppg")["proved"] == 5
    calls = passproof("opt", "g.ppg", "--pass", "partition").stdout.count("= Call(")
    assert calls == (5000 if "Cos" in ops else 1)


def test_a_large_input_is_refuted_on_a_piece_of_it(passproof, tmp_path):
    for name, scale in {"before": 2, "after": 3}.items():
        lines = f"input x: f32[1,2,4096,4096]; m = Mul(x, f32 {{{scale}}}); r = Relu(m); y = Neg(r); output y"
        (tmp_path / f"{name}.ppg").write_text(lines.replace("; ", "\n"))
    report = passproof("verify", "before.ppg", "after.ppg", status=1).stdout
    assert "x = f32[1,2,4096,4096]" in report and "input x: f32[1,2,8,8]" in report
