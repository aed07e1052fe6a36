"""Conversions to fewer bits, and hazards."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime.quantization
import pytest
from onnx import numpy_helper
from onnx_helpers import in_onnxruntime

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
UNET = CORPUS / "deployed/unet"
LOSSY = ["--floats", "lossy"]


def labelled(wanted):
    for file in sorted([*CORPUS.glob("reported/*/case.json"), *CORPUS.glob("traps/*/case.json")]):
        if wanted(label := json.loads(file.read_text())):
            yield pytest.param(file.with_name("after.onnx"), label, id=file.parent.name)
    for file in sorted(CORPUS.glob("deployed/*/pairs.json")):
        for name, label in json.loads(file.read_text()).items():
            if wanted(label):
                yield pytest.param(file.with_name(name), label, id=f"{file.parent.name}/{name}")


@pytest.mark.parametrize(
    ("after", "label"), list(labelled(lambda one: one.get("floats") == "lossy" and one["expect"] != "hazard"))
)
def test_labelled_conversions(passproof, built, after, label):
    files = after.with_name("before.onnx"), after
    samples = ["--inputs", after.with_name("inputs")] if "error" in label else []
    flags = [*LOSSY, *label.get("flags", []), *samples, "--certificate", "proof"]
    report = passproof.json("verify", *files, *flags, status=int(label["expect"] == "refuted"))
    assert report["verdict"] == label["expect"]
    if label["expect"] == "refuted":
        assert report["location"]["after"]
        return
    assert built("bin/passproof-recheck")("proof", *files, *LOSSY).stdout.startswith("APPROXIMATES")
    # onnxruntime, which measured the labels, computes most operators on float16 in float32.
    error = max(one["relative"] for one in report["errors"].values())
    assert "error" not in label or 0.5 < error / label["error"] < (2.5 if "fp16" in after.name else 1.2)


@pytest.mark.parametrize(("after", "label"), list(labelled(lambda one: one["expect"] == "hazard")))
def test_labelled_hazards_show_in_onnxruntime(passproof, after, label):
    files = after.with_name("before.onnx"), after
    [hazard] = passproof.json("verify", *files, "--floats", label["floats"])["hazards"]
    feeds = {
        name: np.array(one["values"], one["dtype"]).reshape(one["shape"])
        for name, one in hazard["witness"].items()
    }
    if "f16" not in hazard["message"]:
        old, new = (in_onnxruntime(file, feeds)[0] for file in files)
        assert np.isfinite(old).all() and not np.allclose(old, new, rtol=1e-3)
    if label["floats"] == "real":
        assert passproof.json("verify", *files, "--floats", "stable", status=1)["kind"] == "hazard"


def test_a_folded_normalization_is_stable(passproof):
    folder = CORPUS / "examples/conv-batchnorm"
    assert (
        passproof.json("verify", folder / "before.ppg", folder / "after.ppg", "--floats", "stable")["hazards"]
        == []
    )


def test_a_conversion_under_real_gets_a_hint(passproof):
    report = passproof.json("verify", UNET / "before.onnx", UNET / "int8-dynamic.onnx", status=None)
    assert "--floats lossy" in report["next"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (r"weight_scale", lambda scale: scale * np.float32(1.02)),
        (r"weight_zero_point", lambda zero: zero + np.int8(1)),
        (r"bias_quantized_scale", lambda scale: scale * np.float32(1.02)),
    ],
)
def test_a_wrong_parameter_is_named_however_small_its_effect(passproof, tmp_path, name, change):
    model = onnx.load(UNET / "int8-qdq.onnx")
    tensor = next(one for one in model.graph.initializer if one.name.endswith(name))
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(numpy_helper.to_array(tensor))), tensor.name))
    onnx.save(model, tmp_path / "after.onnx")
    report = passproof.json("verify", UNET / "before.onnx", "after.onnx", *LOSSY, status=1)
    assert tensor.name.startswith(report["location"]["before"])
    measured = passproof.json(
        "verify", UNET / "before.onnx", "after.onnx", *LOSSY, "--assume", "moved-weights"
    )
    assert measured["verdict"] == "approximates" and sum(one["moved"] > 0 for one in measured["weights"]) == 1


@pytest.mark.filterwarnings("ignore")
def test_keeping_the_named_layers_meets_the_error(passproof, tmp_path):
    def error_without(layers, *flags, status):
        onnxruntime.quantization.quantize_dynamic(
            UNET / "before.onnx", tmp_path / "after.onnx", nodes_to_exclude=layers
        )
        flags = [*LOSSY, "--inputs", UNET / "inputs", "--max-error", 0.015, *flags]
        return passproof.json("verify", UNET / "before.onnx", "after.onnx", *flags, status=status)

    report = error_without([], "--html", "page.html", status=1)
    kept = report["keep"]["layers"]
    assert 0 < len(kept) < len(report["layers"]) and report["measured_on"].startswith("the given samples")
    assert len(re.findall(r'<rect [^>]*fill="#c2212f"', (tmp_path / "page.html").read_text())) == len(kept)
    assert error_without(kept, status=0)["verdict"] == "approximates"


@pytest.mark.parametrize("name", ["float16", "dynamic", "qdq", "qoperator", "int4"])
def test_a_converter_is_a_pass(passproof, name):
    model = (
        CORPUS
        / "deployed"
        / {"int4": "bert-ts", "qoperator": "unet"}.get(name, "efficientnet")
        / "before.onnx"
    )
    report = passproof.json("check", model, "--pass", f"onnxruntime-{name}", "--python", sys.executable)
    assert report["rewrites"]["approximates"] == 1


@pytest.mark.parametrize(("fill", "is_measured"), [("Mul(k, f32 {-3e38})", True), ("Div(k, f32 {0})", False)])
def test_no_error_is_read_from_results_that_are_not_finite(passproof, tmp_path, fill, is_measured):
    start = (
        f"input x: f32[40]; input mask: i64[40]; m = Cast(mask, to=f32); k = Sub(f32 {{1}}, m); b = {fill}\n"
    )
    end = "s = Add(t, b); y = Softmax(s); output y"
    (tmp_path / "a.ppg").write_text(f"{start}t = Identity(x); {end}")
    (tmp_path / "b.ppg").write_text(f"{start}h = Cast(x, to=f16); t = Cast(h, to=f32); {end}")
    report = passproof.json("verify", "a.ppg", "b.ppg", *LOSSY, status=None)
    if is_measured:
        assert report["errors"]["y"]["relative"] > 0
    else:
        assert not report["errors"] and "nothing was measured" in report["warnings"][0]


def test_a_weight_that_is_quantized_in_a_branch_is_measured(passproof, tmp_path):
    for name, weight in (
        ("a.ppg", "w = f32[2] {0.33, 1}"),
        ("b.ppg", "w = DequantizeLinear(i8[2] {3, 10}, f32 {0.1})"),
    ):
        (tmp_path / name).write_text(
            "input c: bool[]\ny = If(c) body else_branch {\n"
            f"{weight}\noutput w\n}} body then_branch {{\nz = f32[2] {{0, 0}}\noutput z\n}}\noutput y\n"
        )
    assert passproof.json("verify", "a.ppg", "b.ppg", *LOSSY, status=3)["verdict"] == "tested"
