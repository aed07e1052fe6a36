"""The search around a user's rewrites, and what steers it."""

import subprocess
import sys

import pytest

SKIP_RECTIFIERS = """
def skip(model):
    producers = {node.output[0]: node.op_type for node in model.graph.node}
    for node in model.graph.node:
        if node.op_type == "Relu" and producers.get(node.input[0]) in ("Relu", "WRONG"):
            node.op_type = "Identity"
        if node.domain == "nobody":
            node.domain = ""
    return model
"""


@pytest.fixture
def check(passproof, root, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(root / "fuzz/faults/users"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def check(module, name, *flags, fixed=False, status):
        (tmp_path / "subject.py").write_text(
            f"import functools, {module}\nrun = functools.partial({module}.{name}, fixed={fixed})\n"
        )
        return passproof.json(
            "check",
            *flags,
            "--pass",
            "py:subject:run",
            "--seed",
            0,
            "--python",
            sys.executable,
            status=status,
        )

    return check


def test_the_neighbours_of_an_example_show_a_missing_precondition(check, tmp_path):
    (tmp_path / "example.ppg").write_text(
        "opset 23; input x: f32[2,3,4]; p = Pow(x, f32 {2}); m = ReduceMean(p, i64[1] {-1})\n"
        "a = Add(m, f32 {0.25}); r = Sqrt(a); n = Div(x, r); y = Mul(n, f32[4] {1, 2, 3, 4}); output y"
    )
    assert check("in_onnx", "fuse_rms_norm", "example.ppg", "--no-feedback", status=0)["proved"] == 1
    [finding] = check("in_onnx", "fuse_rms_norm", "example.ppg", status=1)["findings"]
    assert "where the axis of ReduceMean is not the last" in finding["observation"]
    fixed = check("in_onnx", "fuse_rms_norm", "example.ppg", fixed=True, status=0)
    assert fixed["cases"] == 1 and fixed["neighbours"]["proved"] > 100


@pytest.mark.parametrize(
    ("module", "name"), [("in_onnx", "fuse_hard_swish"), ("in_onnxscript", "fuse_layer_norm")]
)
def test_a_pattern_is_reached_from_the_code_alone(check, module, name):
    assert check(module, name, "--cases", 500, status=1)["findings"]
    assert not check(module, name, "--cases", 100, "--no-feedback", status=3)["findings"]


def test_a_linked_pass_is_searched_too(built):
    assert "Reshape" in built("bin/user-passes")("drop_idle_reshape", "wrong", "example", status=1).stdout


def test_fuzz_takes_a_python_pass_and_names_the_lines_that_it_missed(passproof, tmp_path):
    (tmp_path / "mine.py").write_text(SKIP_RECTIFIERS)
    report = passproof.json(
        "fuzz", "--pass", "py:mine:skip", "--runs", 20, "--seed", 1, "--python", sys.executable
    )
    assert report["unreached"] == ["mine.py:8"] and report["changed"] > 0


def test_a_line_that_only_a_refuted_graph_reaches_counts_as_reached(passproof, tmp_path):
    (tmp_path / "mine.py").write_text(SKIP_RECTIFIERS.replace('("Relu", "WRONG")', '("Neg",)'))
    flags = "--cases", 100, "--seed", 1, "--keep-going", "--ops", "Neg,Relu,Tanh", "--python", sys.executable
    passproof("check", "--pass", "py:mine:skip", *flags, "--out", "known", status=1)
    report = passproof.json("check", "--pass", "py:mine:skip", *flags, "--baseline", "known")
    assert report["known"] and report["unreached"] == ["mine.py:8"]


def test_a_suite_under_pytest_saves_its_failure_and_passes_once_it_is_fixed(tmp_path):
    def pytest_on(body):
        decorated = body.replace("def skip", '@passproof.suite(cases=30, ops=["Relu", "Neg"])\ndef test_skip')
        (tmp_path / "test_mine.py").write_text("import passproof\n" + decorated)
        command = [sys.executable, "-B", "-m", "pytest", "-q", tmp_path / "test_mine.py"]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path.parent).stdout

    wrong = SKIP_RECTIFIERS.replace("WRONG", "Neg")
    assert "1 failed, 1 skipped" in pytest_on(wrong)
    assert len(list(tmp_path.glob("corpus/test_skip/*/case.ppg"))) == 1
    assert "2 failed" in pytest_on(wrong)
    assert "2 passed" in pytest_on(SKIP_RECTIFIERS)
    assert "never changed anything" in pytest_on("def skip(model):\n    return model\n")
