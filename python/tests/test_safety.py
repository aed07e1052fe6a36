"""Other people's files are data, no output costs an input, and time means time."""

import os
import shutil
import sys
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import passproof as package

HERE = Path(__file__).parent
RELU = "input x: f32[N]\ny = Relu(x)\noutput y\n"
LEAVES_A_MARK = "open('MARKER', 'w')\n\ndef run(model):\n    return model\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSPROOF_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("a.ppg").write_text(RELU)
    Path("b.ppg").write_text(RELU.replace("Relu", "Abs"))


def write_case(name, *fields):
    lines = "\n".join([f'pass "{name}"', "expect tested", *fields])
    Path("case.ppg").write_text(f"ppg 1\n{RELU}case {{\n{lines}\n}}\n")


def test_nothing_is_imported_from_the_current_folder(passproof):
    for module in ("random", "numpy", "onnx", "socket", "onnxslim"):
        Path(f"{module}.py").write_text(LEAVES_A_MARK)
    assert passproof.json("verify", "a.ppg", "a.ppg")["runtime"]["agrees"]
    passproof("check", "a.ppg", "--pass", "onnxslim")
    assert not Path("MARKER").exists()


@pytest.mark.parametrize("name", ["py:mine:run", "cmd:sh -c 'touch MARKER; cp $0 $1' {in} {out}"])
def test_code_that_only_a_file_names_needs_trust(passproof, name):
    Path("mine.py").write_text(LEAVES_A_MARK)
    write_case(name)
    assert "--trust" in passproof("replay", "case.ppg", status=3).stdout and not Path("MARKER").exists()
    passproof("replay", "case.ppg", "--trust")
    assert Path("MARKER").exists()


def test_merge_runs_no_command_of_a_shard(passproof):
    command = "cmd:sh -c 'touch MARKER; exit 1' {in} {out}"
    passproof("check", "--pass", command, "--cases", 2, "--shard", "0/2", "--out", "shards", status=1)
    Path("MARKER").unlink()
    passproof("merge", "shards", status=1)
    assert not Path("MARKER").exists()


@pytest.mark.parametrize(
    "words",
    [
        "verify a.ppg b.ppg --certificate b.ppg",
        "verify a.ppg b.ppg --certificate link",
        "verify a.ppg b.ppg --html pipe",
        "opt b.ppg --out b.ppg",
        "opt a.ppg --out pipe.ppg",
        "reduce b.ppg --pass rewrite --out ./b.ppg",
    ],
)
def test_no_output_replaces_an_input_or_a_device(passproof, words):
    Path("link").symlink_to("b.ppg")
    for name in ("pipe", "pipe.ppg"):
        os.mkfifo(name)
    passproof(*words.split(), status=2)
    assert "Abs" in Path("link").read_text() and Path("pipe").is_fifo() and Path("pipe.ppg").is_fifo()


def test_external_data_is_an_input_too(passproof, root):
    onnx.save(
        onnx.load(root / "corpus/models/resnet/before.onnx"),
        "m.onnx",
        save_as_external_data=True,
        location="weights",
    )
    weights = Path("weights").read_bytes()
    assert (
        "is an input" in passproof("verify", "m.onnx", "m.onnx", "--certificate", "weights", status=2).stderr
    )
    assert Path("weights").read_bytes() == weights


def test_a_link_is_followed(passproof):
    Path("link.ppg").symlink_to("real.ppg")
    passproof("opt", "a.ppg", "--out", "link.ppg")
    assert Path("link.ppg").is_symlink() and "Relu" in Path("real.ppg").read_text()


def test_a_copy_keeps_its_metadata(passproof):
    passproof("opt", "a.ppg", "--out", "a.onnx")
    model = onnx.load("a.onnx")
    helper.set_model_props(model, {"labels": "cat,dog"})
    model.doc_string, model.graph.node[0].doc_string, model.graph.input[0].doc_string = (
        "model",
        "node",
        "input",
    )
    onnx.save(model, "a.onnx")
    passproof("opt", "a.onnx", "--out", "copy.onnx")
    assert onnx.load("copy.onnx") == model


def test_functions_are_counted_before_they_are_expanded(passproof):
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]

    def twice(op, domain):
        return [helper.make_node(op, [a], [b], domain=domain) for a, b in ("xt", "ty")]

    functions = [
        helper.make_function(
            "own", f"f{n}", ["x"], ["y"], twice(*((f"f{n - 1}", "own") if n else ("Neg", ""))), imports
        )
        for n in range(30)
    ]
    values = [[helper.make_tensor_value_info(name, 1, [1])] for name in "xy"]
    graph = helper.make_graph(twice("f29", "own"), "g", *values)
    onnx.save(helper.make_model(graph, opset_imports=imports, functions=functions), "many.onnx")
    count = passproof("opt", "many.onnx", status=2).stderr.split(": ")[2].split()[0]
    assert int(count) > 2**31


def test_a_saved_case_is_judged_under_its_own_contract_and_on_its_witness(passproof):
    Path("mine.py").write_text(
        "from onnx import helper\n\ndef run(model):\n"
        "    model.graph.node[0].CopyFrom(helper.make_node('LeakyRelu', ['x'], ['y'], alpha=0.0))\n"
        "    return model\n"
    )
    write_case("py:mine:run", "floats exact", "input x = f32[1] {-12345}")
    [finding] = passproof.json("check", "case.ppg", "--pass", "py:mine:run", "--reduce-time", 0, status=1)[
        "findings"
    ]
    assert finding["model"] == "case.ppg" and "floats exact" in Path(finding["case"]).read_text()


def test_graphs_may_lie_among_cases(passproof, root):
    shutil.copytree(root / "corpus/released", "released")
    assert "2 other graphs are no cases" in passproof("replay", ".").stdout


def test_the_region_is_judged_under_the_same_contract(passproof):
    flags = "--floats stable --assume x=-1:0"
    assert passproof("verify", "a.ppg", "b.ppg", *flags.split(), "--out", "o", status=1).stdout.endswith(
        flags + "\n"
    )


@pytest.mark.parametrize(
    ("guard", "status"), [("(N % 320 == 0)", 1), ("(N % 1000 == 999)", 1), ("(N * N == 2)", 2)]
)
def test_a_guard_is_met_or_is_an_error(passproof, guard, status):
    passproof("verify", "a.ppg", "b.ppg", "--dim", guard, "--require", "tested", status=status)


def test_a_limit_on_the_error_holds_only_where_it_was_measured(passproof):
    Path("half.ppg").write_text(
        "input x: f32[N]; h = Cast(x, to=f16); r = Relu(h); y = Cast(r, to=f32); output y"
    )
    Path("samples").mkdir()
    np.savez("samples/0.npz", x=np.float32([1]))
    limited = ("verify", "a.ppg", "half.ppg", "--floats", "lossy", "--inputs", "samples")
    passproof(*limited, "--max-error", 0.1)
    np.savez("samples/1.npz", x=np.float32([np.inf]))
    assert "1 of the 2 given samples" in passproof.json(*limited, "--max-error", 0.1, status=3)["unmeasured"]
    np.savez("samples/1.npz", x=np.float32([1e6]))
    assert "and 0.5 is allowed" in passproof(*limited, status=1).stdout


def test_samples_are_read_as_people_save_them(passproof):
    def result_of(graph, samples):
        return passproof("run", graph, "--inputs", samples, "--out", "out").stdout.split("{")[1].strip("}\n")

    Path("sub.ppg").write_text("input a: f32[1]; input b: f32[1]; y = Sub(a, b); output y")
    Path("short.ppg").write_text("input x: bf16[1]; y = Neg(x); output y")
    a, b = np.float32([1]), np.float32([10])
    for name in ("named", "mac"):
        Path(name).mkdir()
    onnx.save_tensor(numpy_helper.from_array(b, "b"), "named/input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(a, "a"), "named/input_1.pb")
    np.savez("mac/0.npz", a=a, b=b, label="a cat")
    Path("mac/._0.npz").write_bytes(bytes(200))
    np.save("bare.npy", b)
    np.savez("short.npz", x=b.astype(ml_dtypes.bfloat16))
    assert [result_of("sub.ppg", name) for name in ("named", "mac")] == ["-9", "-9"]
    assert [result_of("short.ppg", name) for name in ("bare.npy", "short.npz")] == ["-10", "-10"]
    assert (
        "numpy.savez" in passproof("run", "sub.ppg", "--inputs", "bare.npy", "--out", "out", status=2).stderr
    )


def test_a_pass_that_would_take_ten_minutes_is_stopped_and_not_judged(passproof, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    report = passproof.json(
        "check", "a.ppg", "b.ppg", "--pass", "py:wrong_passes:hangs", "--time", 1, status=3
    )
    assert [one["verdict"] for one in report["given"]] == ["unsupported"] * 2 and not report["findings"]


def test_a_reduction_that_would_take_ten_minutes_keeps_its_finding():
    def slow_on_small_graphs(model):
        time.sleep(600 * (len(model.graph.node) < 3))
        raise KeyError

    Path("long.ppg").write_text("input x: f32[2]; a = Sin(x); b = Cos(a); y = Neg(b); output y")
    with pytest.raises(package.CheckFailed) as failure:
        package.check(slow_on_small_graphs, "long.ppg", time=1, timeout=600)
    assert [finding.nodes for finding in failure.value.result.findings] == [3]


class TestASuiteInAClass:
    @package.suite(cases=5)
    @pytest.mark.xfail(strict=True, raises=package.CheckFailed)
    def test_that_is_marked_to_fail(model):
        return model
