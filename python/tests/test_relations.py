"""Pairs that have no equal values for a long way, or whose proofs rest on sizes and ranges."""

import sys
from pathlib import Path

import pytest
from parallel_blocks import Block

RELATIONS = sorted((Path(__file__).resolve().parents[2] / "corpus/relations").iterdir())
RUNTIME = ("--runtime", "required", "--python", sys.executable)
VIEWS = ("permuted", "regrouped-sum", "sliced", "padded", "scaled")


@pytest.mark.parametrize("folder", RELATIONS, ids=lambda folder: folder.name)
def test_onnxruntime_agrees_with_each_proof_and_refutes_its_twin(passproof, built, tmp_path, folder):
    before, after, wrong = (folder / f"{name}.ppg" for name in ("before", "after", "wrong/after"))
    report = passproof.json("verify", before, after, *RUNTIME, "--certificate", "proof")
    assert (report["verdict"], report["runtime"]["agrees"]) == ("proved", True)
    assert ("\nderive " in (tmp_path / "proof").read_text()) == (folder.name in VIEWS)
    assert built("bin/passproof-recheck")("proof", before, after).stdout.startswith("PROVED")
    report = passproof.json("verify", before, wrong, *RUNTIME, status=1)
    assert (report["verdict"], report["runtime"]["agrees"]) == ("refuted", True)


@pytest.mark.parametrize(
    "layout",
    [{"ranks": 8}, {"ranks": 8, "splits_sequence": True}, {"is_sequence_first": True}],
    ids=["tensor parallel", "sequence parallel", "sequence first"],
)
def test_a_block_is_proved_against_its_ranks(passproof, built, tmp_path, layout):
    # Eight ranks cannot split every length.
    length = 16 if "splits_sequence" in layout else "seq"
    files = (
        Block(length=length).save(tmp_path / "a.onnx"),
        Block(length=length, **layout).save(tmp_path / "b.onnx"),
    )
    assert passproof.json("verify", *files, "--certificate", "proof")["verdict"] == "proved"
    assert built("bin/passproof-recheck")("proof", *files).stdout.startswith("PROVED")


@pytest.mark.parametrize("fault", ["no reduction", "bias on each rank"])
@pytest.mark.parametrize("splits_sequence", [False, True])
def test_a_fault_in_the_ranks_is_refuted(passproof, tmp_path, fault, splits_sequence):
    ranks = Block(8, splits_sequence, fault, length=16)
    files = Block(length=16).save(tmp_path / "a.onnx"), ranks.save(tmp_path / "b.onnx")
    assert passproof.json("verify", *files, status=1)["verdict"] == "refuted"
