"""Certificates: each proof is replayed by the kernel alone, and its queries go to a second solver."""

import json
import re
import subprocess
from pathlib import Path

import cvc5
import onnx
import pytest
from onnx import numpy_helper

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
FOLDED = CORPUS / "examples/conv-batchnorm"


def right_pairs():
    for label in sorted([*CORPUS.glob("pairs/*/case.json"), *CORPUS.glob("traps/*/case.json")]):
        case = json.loads(label.read_text())
        if case["expect"] != "refuted":
            files = label.with_name("before.onnx"), label.with_name("after.onnx")
            yield pytest.param(*files, case.get("floats", "real"), id=label.parent.name)
    for number, label in json.loads((CORPUS / "small/index.json").read_text()).items():
        if label["expect"] != "refuted":
            files = (CORPUS / f"small/{number}-{side}.onnx" for side in ("before", "after"))
            yield pytest.param(*files, "real", id=number)
    for index in sorted(CORPUS.glob("models/*/pairs.json")):
        for name, label in json.loads(index.read_text()).items():
            if label["expect"] != "refuted":
                files = index.with_name("before.onnx"), index.with_name(name)
                yield pytest.param(*files, "real", id=f"{index.parent.name}-{name}")


def answer_of_cvc5(file):
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("tlimit-per", "60000")
    parser = cvc5.InputParser(solver)
    parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, str(file))
    printed = ""
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    return printed.strip()


@pytest.fixture
def recheck(built):
    return built("bin/passproof-recheck")


@pytest.fixture(scope="module")
def confirmed_queries():
    return set()


@pytest.mark.parametrize(("before", "after", "floats"), list(right_pairs()))
def test_every_proof_is_replayed(passproof, recheck, tmp_path, confirmed_queries, before, after, floats):
    result = passproof.json(
        "verify", before, after, "--floats", floats, "--certificate", "proof", status=None
    )
    if result["verdict"] != "proved":
        assert before.parent.parent.name == "traps" and not (tmp_path / "proof").exists()
        return
    printed = recheck("proof", before, after, "--dump-smt", "smt").stdout
    assert printed.startswith(f"PROVED ({result['level']})")
    queries = sorted(tmp_path.glob("smt/*.smt2"))
    # A dump also has the obligations on edges in which all terms cancel.
    assert len(queries) >= max(result["proof"]["queries"], 1)
    for file in queries:
        if (text := re.sub(r";.*", "", file.read_text())) not in confirmed_queries:
            assert answer_of_cvc5(file) == "unsat", file.read_text()
            confirmed_queries.add(text)


def test_cvc5_objects_to_the_query_of_a_wrong_pair(passproof, tmp_path):
    folder = CORPUS / "pairs/clip-chain-disjoint-ranges"
    passproof("verify", folder / "before.onnx", folder / "after.onnx", "--dump-smt", "smt", status=1)
    assert "sat" in map(answer_of_cvc5, tmp_path.glob("smt/*.smt2"))


@pytest.fixture
def folded(passproof, tmp_path):
    """A Conv with a BatchNormalization as before.onnx and after.onnx. Returns its certificate's lines."""
    for side in ("before", "after"):
        passproof("opt", FOLDED / f"{side}.ppg", "--out", f"{side}.onnx")
    passproof("verify", "before.onnx", "after.onnx", "--certificate", "proof", "--dump-smt", "smt")
    return (tmp_path / "proof").read_text().splitlines(keepends=True)


def test_the_certificate_of_a_fold_has_both_sides_own_formulas(folded):
    text = "".join(folded)
    for name in ("gamma", "beta", "mean", "variance", "Sqrt", "folded_w", "folded_b"):
        assert name in text


@pytest.mark.parametrize("name", ["folded_w", "folded_b"])
@pytest.mark.parametrize("element", [0, -1])
def test_a_weight_that_is_off_by_a_thousandth_fails_its_fold(folded, recheck, tmp_path, name, element):
    model = onnx.load(tmp_path / "after.onnx")
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    array = numpy_helper.to_array(tensor).copy()
    array.flat[element] *= 1.001
    tensor.CopyFrom(numpy_helper.from_array(array, name))
    onnx.save(model, tmp_path / "changed.onnx")
    printed = recheck("proof", "before.onnx", "changed.onnx", status=1).stdout
    assert "'by fold" in printed and f"element {element % array.size} of '{name}'" in printed


def test_a_certificate_without_any_one_step_is_rejected_at_a_line(folded, recheck, tmp_path):
    steps = [number for number, line in enumerate(folded) if not line.lstrip().startswith("t")]
    assert len(steps) > 10
    for number in steps:
        (tmp_path / "edited").write_text("".join(folded[:number] + folded[number + 1 :]))
        assert re.search(r"edited: line \d+", recheck("edited", "before.onnx", "after.onnx", status=1).stdout)


def test_a_cut_certificate_is_rejected(folded, recheck, tmp_path):
    text = "".join(folded)
    for length in range(0, len(text) - 1, len(text) // 20):
        (tmp_path / "cut").write_text(text[:length])
        recheck("cut", "before.onnx", "after.onnx", status=1)


def test_a_certificate_of_other_graphs_is_rejected(folded, recheck):
    assert "written for other graphs" in recheck("proof", "after.onnx", "before.onnx", status=1).stdout


def test_a_certificate_survives_an_editor_on_windows(folded, recheck, tmp_path):
    (tmp_path / "saved").write_text("\n".join(folded), encoding="utf-8-sig", newline="\r\n")
    recheck("saved", "before.onnx", "after.onnx")


def test_the_first_format_is_still_read(recheck):
    recheck(FOLDED / "certificate-1.txt", FOLDED / "before.ppg", FOLDED / "after.ppg")


def test_the_rechecker_has_none_of_the_search(root):
    def symbols(program):
        command = ["nm", "--demangle", root / "build/bin" / program]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert "passproof::search::" in symbols("passproof")
    assert "passproof::search::" not in symbols("passproof-recheck")


def test_released_certificates_still_hold(built, root):
    files = sorted(root.glob("corpus/released/0.2.0/certificates/*.txt"))
    for file in files:
        pair = [root / f"corpus/rules/{file.stem}/{side}.ppg" for side in ("before", "after")]
        if file.stem == "resnet":
            pair = [root / f"corpus/models/resnet/{name}.onnx" for name in ("before", "onnxslim")]
        assert built("bin/passproof-recheck")(file, *pair).stdout.startswith("PROVED")
    assert len(files) == 11
