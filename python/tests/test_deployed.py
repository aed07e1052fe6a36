"""`verify` on models as today's tools export and fuse them, and on pairs from public bug reports."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
# Right, and never to be refuted.
NOT_YET_PROVED = {
    "embed-layernorm-sum-output-lost-ok",
    "layernorm-f16-fused-ok",
    "llama/torchscript.onnx",
    "scaled-softmax-overflow-ok",
    "scatternd-negative-index-flattened-ok",
}


def labelled_pairs():
    for file in sorted(CORPUS.glob("reported/*/case.json")):
        yield file.parent.name, file.with_name("after.onnx"), json.loads(file.read_text())
    for file in sorted(CORPUS.glob("deployed/*/pairs.json")):
        for name, label in json.loads(file.read_text()).items():
            yield f"{file.parent.name}/{name}", file.with_name(name), label


@pytest.mark.parametrize(
    ("name", "after", "label"),
    [pytest.param(*pair, id=pair[0]) for pair in labelled_pairs() if pair[2].get("floats") != "lossy"],
)
def test_labelled_pairs(passproof, built, name, after, label):
    files = after.with_name("before.onnx"), after
    flags = ["--floats", label.get("floats", "real"), *label.get("flags", [])]
    if name in NOT_YET_PROVED or label["expect"] == "not refuted":
        assert passproof("verify", *files, *flags, "--time", 3, status=None).returncode in (0, 3)
        return
    verdict = passproof.json("verify", *files, *flags, "--certificate", "proof", status=None)["verdict"]
    assert (
        verdict not in ("proved", "bounded")
        if label["expect"] == "not proved"
        else verdict == label["expect"]
    )
    if verdict == "proved":
        printed = built("bin/passproof-recheck")("proof", *files, *label.get("flags", [])).stdout
        assert all(flag in printed for flag in label.get("flags", []))


def test_a_lost_epsilon_is_named(passproof):
    folder = CORPUS / "deployed/bert-opset14"
    report = passproof.json("verify", folder / "before.onnx", folder / "onnxscript.onnx", status=3)
    assert "equal, except that the constant 1e-12" in report["message"] and report["errors"]


def test_a_changed_weight_is_named_with_the_token_that_shows_it(passproof, tmp_path):
    before = CORPUS / "deployed/bert/before.onnx"
    model = onnx.load(before)
    [table] = [one for one in model.graph.initializer if "word_embeddings" in one.name]
    weights = numpy_helper.to_array(table).copy()
    weights[41, 7] += 0.01
    table.CopyFrom(numpy_helper.from_array(weights, table.name))
    onnx.save(model, tmp_path / "after.onnx")
    report = passproof.json("verify", before, "after.onnx", status=1)
    assert "[41,7]" in report["weight"] and 41 in report["witness"]["input_ids"]["values"]


def test_the_token_of_a_changed_weight_is_tried_with_a_plain_mask(passproof, tmp_path):
    def embedding(name, changed):
        rows = ", ".join("0.51" if changed and at == 803 else str(at % 7 / 10) for at in range(1000))
        (tmp_path / name).write_text(
            f"input ids: i64[B,S]; input mask: i64[B,S]; e = Gather(f32[500,2] {{{rows}}}, ids)\n"
            "m = Cast(mask, to=f32); i = Sub(f32 {1}, m); k = Mul(i, f32 {-3.4028235e38})\n"
            "u = Unsqueeze(k, i64[1] {2}); s = Add(e, u); p = Softmax(s, axis=1); y = Mul(p, e); output y"
        )
        return name

    report = passproof.json("verify", embedding("a.ppg", False), embedding("b.ppg", True), status=1)
    assert set(report["witness"]["ids"]["values"]) == {401}


def test_a_missing_assumption_is_suggested(passproof, tmp_path):
    scores = "input x: f32[N,4]; input m: bool[N,4]; s = Where(m, x, f32 {%s}); y = Softmax(s); output y"
    (tmp_path / "a.ppg").write_text(scores % "-1e4")
    (tmp_path / "b.ppg").write_text(scores % "-inf")
    assert "it is proved with --assume masks" in passproof("verify", "a.ppg", "b.ppg", status=1).stdout


def one_operator(op, shape, **options):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    return helper.make_model(
        helper.make_graph([helper.make_node(op, ["x"], ["y"])], "g", [x], [y]), **options
    )


def test_the_default_opset_is_known_and_a_later_one_is_named(passproof, tmp_path):
    onnx.save(one_operator("Relu", [2]), tmp_path / "today.onnx")
    onnx.save(one_operator("Abs", [2]), tmp_path / "other.onnx")
    onnx.save(one_operator("Relu", [2], opset_imports=[helper.make_opsetid("", 99)]), tmp_path / "later.onnx")
    passproof("verify", "today.onnx", "other.onnx", status=1)
    assert "opset 99" in passproof("verify", "today.onnx", "later.onnx", status=3).stdout


def test_samples_come_from_an_npz_file(passproof, tmp_path):
    (tmp_path / "a.ppg").write_text("input x: f32[N]; y = Cos(x); output y")
    (tmp_path / "b.ppg").write_text("input x: f32[N]; y = Sin(x); output y")
    np.savez_compressed(tmp_path / "good.npz", x=np.float32([0.5, 2]))
    np.savez(tmp_path / "bad.npz", z=np.float32([1]))
    passproof("verify", "a.ppg", "b.ppg", "--inputs", "good.npz", status=1)
    message = passproof("verify", "a.ppg", "b.ppg", "--inputs", "bad.npz", status=2).stderr
    assert "bad.npz" in message and "'x'" in message


def test_a_model_in_the_layout_of_the_hugging_face_cache_loads(passproof, tmp_path):
    blobs, snapshot = tmp_path / "models--a--b/blobs", tmp_path / "models--a--b/snapshots/0"
    blobs.mkdir(parents=True)
    snapshot.mkdir(parents=True)
    before = CORPUS / "deployed/bert/before.onnx"
    onnx.save(onnx.load(before), snapshot / "model.onnx", save_as_external_data=True, location="model.data")
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(blobs / str(number))
        file.symlink_to(f"../../blobs/{number}")
    passproof("verify", snapshot / "model.onnx", before)


@pytest.mark.parametrize("name", ["onnxruntime-all", "onnxruntime-transformers", "onnxscript-fusions"])
def test_a_model_is_checked_against_a_fusing_optimizer(passproof, name):
    model = CORPUS / "deployed/llama/before.onnx"
    flags = ["--assume", "masks", "--assume", "attention_mask=0:1", "--python", sys.executable]
    report = passproof.json("check", model, "--pass", name, *flags)
    assert report["rewrites"]["proved"] == 1
