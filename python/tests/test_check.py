"""`passproof check`, and the obligations that it dumps."""

import subprocess
from pathlib import Path

import onnx
import pytest

PASSES = ["partition", "const-migration", "shape-relevance", "rewrite", "linearize"]
MODELS = ["bert", "gpt2", "lstm", "mobilenet", "resnet", "vit"]
LIGHT_MODELS = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("light_*.onnx"))


def answers(folder):
    return {
        path.name: subprocess.run(["z3", path], capture_output=True, text=True).stdout.strip()
        for path in folder.glob("*.smt2")
    }


def test_proves_a_thousand_generated_graphs_for_each_pass(passproof):
    report = passproof.json("check", "--cases", 1000, "--seed", 1, "--jobs", 2)
    assert list(report["passes"]) == PASSES
    assert (report["cases"], report["proved"], report["findings"]) == (5000, 5000, [])
    assert all(counts["changed"] >= 500 for counts in report["passes"].values())


@pytest.mark.parametrize("name", MODELS)
def test_proves_all_passes_on_a_real_model(passproof, root, name):
    report = passproof.json("check", root / "corpus/models" / name / "before.onnx", "--seed", 1)
    assert report["proved"] == 5
    assert all(report["passes"][name]["changed"] for name in ("partition", "const-migration", "linearize"))


@pytest.mark.slow
def test_proves_all_passes_on_onnxs_light_models(passproof):
    assert len(LIGHT_MODELS) == 9
    assert passproof.json("check", *LIGHT_MODELS, "--seed", 1, "--jobs", 2)["proved"] == 45


def test_a_pipeline_is_one_case(passproof):
    report = passproof.json(
        "check", "--pass", ",".join(PASSES), "--pass", "rewrite", "--cases", 50, "--seed", 1
    )
    assert (report["cases"], report["proved"]) == (100, 100)


def test_the_printed_seed_repeats_the_run(passproof):
    def summary(done):
        return [line.rsplit(";", 1)[0] for line in done.stdout.splitlines()]

    first = passproof("check", "--cases", 20, "--only", "checker", status=3)
    seed = first.stdout.splitlines()[0].split()[-1]
    assert summary(
        passproof("check", "--cases", 20, "--only", "checker", "--seed", seed, status=3)
    ) == summary(first)


def test_a_weaker_verdict_must_be_asked_for(passproof):
    arguments = ("check", "--cases", 2, "--seed", 1, "--only", "interpreter")
    assert passproof.json(*arguments, status=3)["tested"] == 10
    passproof(*arguments, "--require", "tested")


def test_dumped_obligations_hold_in_the_stand_alone_solver(passproof, tmp_path):
    passproof("check", "--cases", 4, "--seed", 1, "--dump-smt", "smt")
    found = answers(tmp_path / "smt")
    assert set(found.values()) == {"unsat"}
    topics = {name.rsplit("-", 1)[1].removesuffix(".smt2") for name in found}
    assert topics == {"shapes", "multiplicity", "lifetimes"}
    assert all(path.read_text().count("(check-sat)") == 1 for path in (tmp_path / "smt").iterdir())


def test_a_refuted_pair_is_dumped_with_a_satisfiable_file(passproof, root, tmp_path):
    folder = root / "corpus/models/resnet"
    passproof("verify", folder / "before.onnx", folder / "broken-op.onnx", "--dump-smt", "smt", status=1)
    assert "sat" in answers(tmp_path / "smt").values()


def test_both_compilers_generate_the_same_graphs(passproof, built, tmp_path):
    for name in PASSES:
        passproof("gen", "--pass", name, "--count", 200, "--seed", 1, "--out", f"gcc/{name}")
        built("sanitize/bin/passproof")(
            "gen", "--pass", name, "--count", 200, "--seed", 1, "--out", f"clang/{name}"
        )
    for path in (tmp_path / "gcc").rglob("*.ppg"):
        assert path.read_text() == (tmp_path / "clang" / path.relative_to(tmp_path / "gcc")).read_text()
