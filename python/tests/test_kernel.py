"""Pairs and certificates that once fooled the kernel, or its contract."""

import json
import shlex
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "corpus/kernel"


def files_in(folder):
    return [next(folder.glob(f"{side}.*")) for side in ("before", "after")]


@pytest.fixture
def recheck(built):
    return built("bin/passproof-recheck")


@pytest.mark.parametrize("label", sorted(FOLDER.glob("*/case.json")), ids=lambda path: path.parent.name)
def test_a_pair(passproof, label):
    case = json.loads(label.read_text())
    flags = ["--floats", case["floats"], *case["flags"], "--runtime", "none"]
    verdict = passproof.json("verify", *files_in(label.parent), *flags, status=None)["verdict"]
    if case["expect"] == "refuted":
        assert verdict == "refuted"
    else:
        assert verdict not in (["refuted"] if case["expect"] == "not refuted" else ["proved", "approximates"])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("folder", sorted(FOLDER.glob("forgeries/*")), ids=lambda path: path.name)
def test_a_forgery_fails_at_a_step(recheck, tmp_path, folder, version):
    text = (folder / "certificate.txt").read_text()
    (tmp_path / "forged").write_text(text.replace("certificate 1", f"certificate {version}"))
    printed = recheck("forged", *files_in(folder), "--floats", "lossy", status=1).stdout
    assert "its steps hold" not in printed
    if folder.name.startswith("forged-"):
        assert f"'by {folder.name.removeprefix('forged-')} " in printed


def write_pair(folder, before, after):
    for name, body in (("a.ppg", before), ("b.ppg", after)):
        (folder / name).write_text(f"input x: f32[N]; {body}; output y")
    return "a.ppg", "b.ppg"


QUESTIONS = [
    ("y = Relu(x)", "y = Identity(x)", ["--assume", "x=0:1"], ["--assume", "x=-1:1"]),
    ("y = ReduceSum(x)", "y = Identity(x)", ["--dim", "N=1"], ["--dim", "N=2"]),
    ("y = Relu(x)", "h = Cast(x, to=f16); r = Relu(h); y = Cast(r, to=f32)", ["--floats", "lossy"], []),
    ("t = Mul(x, f32 {3}); y = Div(t, f32 {3})", "y = Identity(x)", [], ["--floats", "exact"]),
    ("y = Relu(x)", "y = Max(x, f32 {0})", ["--floats", "exact"], ["--empty-dims"]),
]


@pytest.mark.parametrize(("before", "after", "flags", "more"), QUESTIONS)
def test_a_certificate_proves_what_is_asked(passproof, recheck, tmp_path, before, after, flags, more):
    files = write_pair(tmp_path, before, after)
    printed = passproof("verify", *files, *flags, "--certificate", "proof").stdout
    (command,) = (line.split("-recheck ")[1] for line in printed.splitlines() if "-recheck " in line)
    assert shlex.split(command) == ["proof", *files, *flags]
    recheck(*shlex.split(command))
    assert "proves less than was asked" in recheck("proof", *files, *more, status=1).stdout
    passproof("verify", *files, "--reprove", "proof", "--certificate", "again")
    recheck("again", *files, *flags)


def test_a_narrower_question_is_answered_too(passproof, recheck, tmp_path):
    files = write_pair(tmp_path, "y = Relu(x)", "y = Identity(x)")
    passproof("verify", *files, "--assume", "x=0:1", "--certificate", "proof")
    recheck("proof", *files, "--assume", "x=0.25:0.5", "--dim", "N=3")
    recheck("proof", *files, status=1)


def test_a_certificate_of_version_1_is_proved_again(passproof, recheck, root, tmp_path):
    folder = root / "corpus/released/0.2.0/certificates/lossy"
    files = [root / f"corpus/deployed/bert-ts/{name}.onnx" for name in ("before", "int8-dynamic")]
    old = folder / "bert-int8-dynamic.txt"
    assert "--reprove" in recheck(old, *files, "--floats", "lossy", status=1).stdout
    passproof("verify", *files, "--reprove", old, "--certificate", "new")
    assert (tmp_path / "new").read_text().startswith("passproof-certificate 2\n")
    assert "trusts   erasure" in recheck("new", *files, "--floats", "lossy").stdout


def test_the_fingerprint_covers_attributes(passproof, recheck, tmp_path):
    files = write_pair(tmp_path, "y = Elu(x, alpha=0.5)", "y = Elu(x, alpha=0.5)")
    passproof("verify", *files, "--certificate", "proof")
    write_pair(tmp_path, "y = Elu(x, alpha=0.7)", "y = Elu(x, alpha=0.7)")
    assert "not written for these graphs" in recheck("proof", *files, status=1).stdout


def test_the_layers_of_a_model_need_no_solver_and_replay_one_another(passproof, root):
    files = [root / f"corpus/models/resnet/{name}.onnx" for name in ("before", "onnxslim")]
    done = passproof("verify", *files, "--profile", "--json")
    assert json.loads(done.stdout)["proof"]["queries"] <= 20
    (replays,) = (line.split() for line in done.stderr.splitlines() if "replay an earlier lemma" in line)
    assert int(replays[replays.index("successes") - 1]) >= 3
