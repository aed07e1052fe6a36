"""The runtime has the last word."""

import json
import sys

import numpy as np
import onnx
import pytest

import passproof as package

WITH_IT = ("--python", sys.executable)


def saved(folder, name, body, opsets='"": 18'):
    text = f"<ir_version: 10, opset_import: [{opsets}]> g (float[N, 3] x) => (float[N, 3] y) {body}"
    onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    return f"{name}.onnx"


@pytest.fixture
def right_pair(tmp_path):
    return saved(tmp_path, "a", "{ n = Neg(x)  y = Neg(n) }"), saved(tmp_path, "b", "{ y = Identity(x) }")


def python_with(folder, patch):
    """An interpreter whose onnxruntime has been tampered with."""
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text("import onnxruntime\n" + patch)
    program = folder / "python"
    program.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}/site" exec "{sys.executable}" "$@"\n')
    program.chmod(0o755)
    return program


def misreading(folder, old, new):
    return python_with(
        folder,
        f"""
start = onnxruntime.InferenceSession.__init__
def init(self, model, *rest, **named):
    model = model if isinstance(model, bytes) else open(model, "rb").read()
    start(self, model.replace({old!r}, {new!r}), *rest, **named)
onnxruntime.InferenceSession.__init__ = init
""",
    )


def test_the_report_says_who_agreed(passproof, right_pair):
    done = passproof("verify", *right_pair, *WITH_IT, "--json")
    opinion = json.loads(done.stdout)["runtime"]
    assert (opinion["name"], opinion["agrees"]) == ("onnxruntime", True) and opinion["samples"] > 0
    assert f"onnxruntime {opinion['version']} agrees on" in done.stderr
    assert passproof.json("verify", *right_pair, *WITH_IT, "--runtime", "none")["runtime"] is None


def test_a_missing_runtime_fails_only_where_it_is_required(passproof, right_pair):
    assert passproof.json("verify", *right_pair, "--python", "no-such-python")["runtime"] is None
    done = passproof("verify", *right_pair, "--python", "no-such-python", "--runtime", "required", status=3)
    assert "pip install onnxruntime" in done.stderr
    passproof(
        "check",
        "--pass",
        "cmd:cp {in} {out}",
        "--python",
        "no-such-python",
        "--runtime",
        "required",
        status=3,
    )


def test_the_flag_outranks_the_environment(passproof, right_pair, monkeypatch):
    monkeypatch.setenv("PASSPROOF_PYTHON", "no-such-python")
    assert passproof.json("verify", *right_pair, *WITH_IT)["runtime"]["agrees"]


def test_it_overturns_a_proof_and_the_contradiction_is_saved(passproof, right_pair, tmp_path):
    python = misreading(tmp_path, b"Neg", b"Abs")
    result = passproof.json("verify", *right_pair, "--python", python, status=1)
    assert (result["kind"], result["runtime"]["agrees"]) == ("value", False)
    assert result["runtime"]["departure"].startswith("in BEFORE, Neg 'n' gives")
    (folder,) = (tmp_path / "findings").glob("contradiction-*")
    assert {file.name for file in folder.iterdir()} == {
        "before.onnx",
        "after.onnx",
        "input_0.pb",
        "report.txt",
    }


def test_a_refutation_that_it_does_not_show_stands_and_is_saved(passproof, tmp_path):
    pair = saved(tmp_path, "a", "{ y = Neg(x) }"), saved(tmp_path, "b", "{ y = Abs(x) }")
    assert passproof.json("verify", *pair, *WITH_IT, status=1)["runtime"]["agrees"]
    result = passproof.json("verify", *pair, "--python", misreading(tmp_path, b"Neg", b"Abs"), status=1)
    assert result["runtime"]["agrees"] is False and list((tmp_path / "findings").glob("contradiction-*"))


def test_a_runtime_that_dies_on_both_has_no_opinion(passproof, right_pair, tmp_path):
    python = python_with(
        tmp_path, "import os\nonnxruntime.InferenceSession.__init__ = lambda *_, **__: os.abort()"
    )
    assert passproof.json("verify", *right_pair, "--python", python)["runtime"]["agrees"] is None


def test_a_missing_kernel_is_no_opinion(passproof, tmp_path):
    before = saved(tmp_path, "a", "{ y = Identity(x) }")
    after = saved(tmp_path, "b", "{ y = acme.Identity(x) }", '"": 18, "acme": 1')
    result = passproof.json("verify", before, after, *WITH_IT, status=3)
    assert (result["verdict"], result["runtime"]["agrees"]) == ("unsupported", None)


def test_rounding_at_a_step_is_no_difference(passproof, tmp_path):
    before = saved(tmp_path, "a", "<float k = {49}> { q = Div(x, k)  p = Mul(q, k)  y = Floor(p) }")
    after = saved(tmp_path, "b", "{ y = Floor(x) }")
    assert passproof.json("verify", before, after, *WITH_IT)["runtime"]["agrees"]


def test_no_module_of_the_current_folder_is_run(passproof, right_pair, tmp_path):
    for name in ("numpy", "onnxruntime", "struct"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    assert passproof.json("verify", *right_pair, *WITH_IT)["runtime"]["agrees"]
    assert not (tmp_path / "ran").exists()


def test_a_large_pair_runs_beside_its_proof(passproof, tmp_path):
    weights = np.random.default_rng(0).normal(size=(3, 400_000)).astype(np.float32)
    for name, last in {"a": "n = Neg(t)  y = Neg(n)", "b": "y = Identity(t)"}.items():
        saved(tmp_path, name, f"{{ h = MatMul(x, w)  t = Gemm <transB = 1> (h, w)  {last} }}")
        model = onnx.load(tmp_path / f"{name}.onnx")
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.save(model, tmp_path / f"{name}.onnx", save_as_external_data=True, location=f"{name}.data")
    assert passproof.json("verify", "a.onnx", "b.onnx", *WITH_IT)["runtime"]["agrees"]
    passproof("verify", "a.onnx", "b.onnx", "--python", misreading(tmp_path, b"Neg", b"Abs"), status=1)


def test_a_conversion_has_the_runtimes_error(passproof, root):
    folder = root / "corpus/deployed/bert-ts"
    pair = folder / "before.onnx", folder / "fp16.onnx"
    label = json.loads((folder / "pairs.json").read_text())["fp16.onnx"]["error"]
    result = passproof.json("verify", *pair, "--floats", "lossy", "--inputs", folder / "inputs", *WITH_IT)
    assert max(error["relative"] for error in result["errors"].values()) == pytest.approx(label, rel=0.2)
    assert result["measured_on"].endswith("in onnxruntime")


def test_a_campaign_and_the_package_ask_it_too(root, tmp_path):
    folder = root / "corpus/definitions/avgpool-pads-ge-kernel"
    before, after = folder / "before.onnx", folder / "after.onnx"
    assert package.verify(before, after).runtime["agrees"] is False
    assert package.verify(before, after, runtime="none").verdict == "unsupported"
    wrong = onnx.load(after)
    with pytest.raises(AssertionError, match="AFTER does not load"):
        package.check(lambda _: wrong, before, out=tmp_path, reduce_time=0)
