"""The Python package, as `./dev wheel` builds it and pip installs it."""

import ctypes
import subprocess
import sys
import threading
import time
from pathlib import Path

import faulty_optimizers
import numpy as np
import onnx
import pytest
from onnx_helpers import in_onnxruntime

import passproof

FEW = {"ops": ["Floor", "Tanh", "Relu", "Add"], "cases": 40}


@pytest.fixture(autouse=True)
def in_a_clean_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(body, inputs="float[N] x", output="float[N] y"):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> g ({inputs}) => ({output}) {{{body}}}'
    )


def test_the_wheel_needs_only_the_systems_own_libraries():
    package = Path(passproof.__file__).parent
    lines = subprocess.check_output(["ldd", package / "bin/passproof"], text=True).splitlines()
    outside = {
        line.split(".so")[0].strip() for line in lines if "=>" in line and "passproof.libs" not in line
    }
    assert outside <= {"libc", "libdl", "libm", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}
    assert (package / "py.typed").exists()


def test_the_command_finds_optimizers_beside_it():
    command = [Path(sys.executable).with_name("passproof"), "check", "--pass", "onnxslim", "--ops", "Relu"]
    done = subprocess.run([*command, "--cases", "2", "--seed", "1"], env={"PATH": ""}, capture_output=True)
    assert b" proved" in done.stdout, done.stderr


def test_the_command_draws_without_the_systems_graphviz():
    onnx.save(model("y = Relu(x)"), "model.onnx")
    command = [Path(sys.executable).with_name("passproof"), "opt", "model.onnx", "--out", "model.svg"]
    subprocess.run(command, env={"PATH": ""}, check=True)
    assert ">Relu<" in Path("model.svg").read_text()


def test_verify_takes_paths_and_protos(root):
    folder = root / "corpus/models/resnet"
    result = passproof.verify(folder / "before.onnx", onnx.load(folder / "onnxslim.onnx"))
    assert result and (result.verdict, result.witness) == ("proved", None)


@pytest.mark.parametrize("shape", ["N", "400,300"])
def test_a_witness_feeds_onnxruntime(tmp_path, shape):
    pair = [model(f"y = {op}(x)", f"float[{shape}] x", f"float[{shape}] y") for op in ("Relu", "Abs")]
    result = passproof.verify(*pair)
    assert not result and (result.verdict, result.kind) == ("refuted", "value")
    assert str(result).startswith("REFUTED")
    old, new = (in_onnxruntime(one.SerializeToString(), result.witness)[0] for one in pair)
    assert not np.allclose(old, new)
    assert list(tmp_path.iterdir()) == []


def test_options_are_keywords():
    pair = model("y = Sub(x, x)"), model("t = Shape(x) y = ConstantOfShape(t)")
    assert passproof.verify(*pair).level == "real"
    assert not np.isfinite(passproof.verify(*pair, floats="exact").witness["x"]).all()


def test_bad_input_is_an_error():
    with pytest.raises(passproof.Error, match=r"-missing\.onnx"):
        passproof.verify("-missing.onnx", model("y = Relu(x)"))
    with pytest.raises(passproof.Error, match="--casses"):
        passproof.check(lambda graph: graph, casses=3)
    with pytest.raises(TypeError, match="not bytes"):
        passproof.verify(b"", b"")


def test_a_closure_runs_in_this_process_and_fails_with_the_minimized_graph():
    lock, calls = threading.Lock(), []

    def optimizer(graph):
        with lock:
            calls.append(graph)
        return faulty_optimizers.confuses_one_operator(graph)

    with pytest.raises(AssertionError, match=r"(?s)operators to 1.*= Floor\(.*= Ceil\(") as failure:
        passproof.check(optimizer, **FEW)
    [finding] = failure.value.result.findings
    assert calls and finding.nodes == 1
    old, new = (in_onnxruntime(file, finding.witness)[0] for file in (finding.before, finding.after))
    assert not np.array_equal(old, new)
    with pytest.raises(passproof.CheckFailed):
        passproof.check(optimizer, finding.case)


def test_a_correct_pass_is_proved_and_an_idle_one_fails(capfd):
    result = passproof.check(faulty_optimizers.chatty, ops=["Relu"], cases=20, jobs=2, require="proved")
    assert result.proved == 20 and result.changed > 0
    with pytest.raises(passproof.CheckFailed, match="nothing was checked"):
        passproof.check(faulty_optimizers.idle, **FEW)


@pytest.mark.parametrize(
    ("harm", "options", "words"),
    [
        (lambda: None + 1, {}, "raises TypeError"),
        (lambda: ctypes.CDLL(None)._exit(7), {"isolate": True}, "exit status 7"),
        (lambda: time.sleep(600), {"timeout": 1, "reduce_time": 0}, "does not finish"),
    ],
)
def test_a_failure_of_the_callable_is_a_finding(harm, options, words):
    with pytest.raises(passproof.CheckFailed, match=words):
        passproof.check(faulty_optimizers.on_tanh(harm), model("t = Abs(x) y = Tanh(t)"), **options)


def test_an_interrupt_in_the_callable_ends_the_run():
    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        passproof.check(interrupted)
