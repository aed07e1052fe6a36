"""`verify` on what real optimizers made of small graphs and of whole models."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_helpers import in_onnxruntime

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
PAIRS = sorted(folder.name for folder in (CORPUS / "pairs").iterdir())
TRAPS = sorted(folder.name for folder in (CORPUS / "traps").iterdir())
MODELS = [
    (index.parent.name, name, label["expect"])
    for index in sorted(CORPUS.glob("models/*/pairs.json"))
    for name, label in json.loads(index.read_text()).items()
]


def pair(name):
    return CORPUS / "pairs" / name / "before.onnx", CORPUS / "pairs" / name / "after.onnx"


def answers_of_z3(folder):
    files = sorted(folder.glob("*.smt2"))
    assert all(file.read_text().count("(check-sat)") == 1 for file in files)
    return {subprocess.run(["z3", file], capture_output=True, text=True).stdout for file in files}


@pytest.mark.parametrize("name", PAIRS)
def test_pairs(passproof, name):
    case = json.loads((CORPUS / "pairs" / name / "case.json").read_text())
    wrong = case["expect"] == "refuted"
    result = passproof.json("verify", *pair(name), "--floats", case.get("floats", "real"), status=int(wrong))
    assert result["verdict"] == ("refuted" if wrong else "proved")
    assert result["level"] != "exact" or case["exact"]


@pytest.mark.parametrize("name", TRAPS)
def test_traps(passproof, name):
    folder = CORPUS / "traps" / name
    case = json.loads((folder / "case.json").read_text())
    files = folder / "before.onnx", folder / "after.onnx"
    done = passproof("verify", *files, "--floats", case["floats"], status=None)
    assert done.returncode in ([1] if case["expect"] == "refuted" else [0, 3]), done.stdout + done.stderr


def test_small_graphs(passproof):
    for number, label in json.loads((CORPUS / "small/index.json").read_text()).items():
        files = [CORPUS / f"small/{number}-{side}.onnx" for side in ("before", "after")]
        passproof("verify", *files, status=int(label["expect"] == "refuted"))


@pytest.mark.parametrize(("model", "name", "expect"), MODELS)
def test_models_are_proved_or_their_fault_is_cut_out(passproof, tmp_path, model, name, expect):
    files = [CORPUS / "models" / model / file for file in ("before.onnx", name)]
    result = passproof.json("verify", *files, "--out", "out", status=int(expect == "refuted"))
    if expect != "refuted":
        assert result["verdict"] == "proved"
        return
    region = tmp_path / "out/region"
    assert len(onnx.load(region / "after.onnx").graph.node) <= 3
    assert result["location"]["before"] in {node.output[0] for node in onnx.load(files[0]).graph.node}
    tensors = [onnx.load_tensor(file) for file in sorted(region.glob("input_*.pb"))]
    feeds = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    old, new = (in_onnxruntime(region / file, feeds)[0] for file in ("before.onnx", "after.onnx"))
    assert not np.allclose(old, new, atol=1e-4)


@pytest.mark.parametrize(
    "name", ["clip-chain-disjoint-ranges", "slice-reversal-dropped", "gemm-batchnorm-beta"]
)
def test_another_solver_can_check_the_dump(passproof, tmp_path, name):
    passproof("verify", *pair(name + "-ok"), "--dump-smt", "right")
    assert answers_of_z3(tmp_path / "right") == {"unsat\n"}
    passproof("verify", *pair(name), "--dump-smt", "wrong", status=1)
    assert "sat\n" in answers_of_z3(tmp_path / "wrong")
