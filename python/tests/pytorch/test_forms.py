"""A pass gets the graphs that it was written for."""

import importlib
import subprocess
import sys

import pytest
import torch
from hunt_serving_passes import Calling
from test_docs import follow

import passproof as library

aten = torch.ops.aten
PROGRAM = "input x: f32[3,2]; w = f32[2,2] {1,2,3,4}; t = aten::linear(x, w); y = aten::relu_(t); output y"


@pytest.fixture
def faults(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "fuzz/faults/serving")
    importlib.import_module("first")
    return importlib.import_module("kit").FAULTS


def test_the_page_on_serving(root, tmp_path):
    page = root / "docs/serving.md"
    passed, failed = follow(page, tmp_path)
    assert "1 passed" in passed and "swiglu" in failed
    assert len([line for line in (tmp_path / "test_fusion.py").read_text().splitlines() if line]) <= 15


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("export", ["aten.linear", "aten.relu_."]),
        ("functional", ["aten.linear", "aten.relu."]),
        ("core-aten", ["aten.permute.", "aten.mm", "aten.relu."]),
        ("edge", ["edge._ops.aten.permute_copy", "edge._ops.aten.relu."]),
        ("modules", ["call_module"]),
    ],
)
def test_each_form_has_its_own_operators(form, words, tmp_path):
    seen = []

    def look(module: torch.fx.GraphModule):
        seen.append(str(module.graph))
        module.graph.output_node().prepend(module.graph.call_function(aten.zeros.default, ([1],)))

    (tmp_path / "layer.ppg").write_text(PROGRAM)
    assert library.check(look, tmp_path / "layer.ppg", form=form, no_feedback=True, out=tmp_path).proved == 1
    assert all(word in seen[-1] for word in words), seen[-1]


def test_a_pass_may_ask_for_the_program(tmp_path):
    def double_the_weights(program: torch.export.ExportedProgram):
        for name, weight in program.state_dict.items():
            program.state_dict[name] = weight * 2

    (tmp_path / "layer.ppg").write_text(PROGRAM)
    with pytest.raises(library.CheckFailed, match="changes the values"):
        library.check(double_the_weights, tmp_path / "layer.ppg", out=tmp_path, reduce_time=1)


@pytest.mark.parametrize(
    "name",
    [
        "residual_still_needed",
        "mean_by_the_hint",
        "norm_into_a_shared_convolution",
    ],
)
def test_a_bug_is_found_from_an_example_and_its_mend_is_proved(faults, name, tmp_path):
    fault = faults[name]
    example = torch.export.export(Calling(fault.example), fault.inputs)
    with pytest.raises(library.CheckFailed) as failure:
        library.check(fault.make(False), example, out=tmp_path, time=300, reduce_time=2, **fault.options)
    case = failure.value.result.findings[0].case
    mended = library.check(fault.make(True), example, case, out=tmp_path, no_feedback=True, **fault.options)
    assert mended.proved == 2 and mended.changed > 0


def test_a_class_of_executorch_is_given_its_dialect_by_the_command_the_case_and_the_script(
    passproof, tmp_path
):
    (tmp_path / "mean.ppg").write_text("input x: f32[2]; y = aten::mean.dim(x, dim=[0]); output y")
    name = "executorch.backends.transforms.mean_to_sum_div:MeanToSumDiv"
    passproof(
        "check",
        "mean.ppg",
        "--pass",
        f"fx:{name}",
        "--no-feedback",
        "--reduce-time",
        1,
        "--out",
        "found",
        status=1,
    )
    (script,) = (tmp_path / "found").glob("*/repro.py")
    assert "form edge" in script.with_name("case.ppg").read_text()
    assert b"AssertionError" in subprocess.run([sys.executable, "-B", script], capture_output=True).stderr
    assert f"name it as fx:{name}" in passproof("check", "--pass", f"py:{name}", status=2).stderr


def test_bugs_of_executorch_replay(passproof, root):
    cases = [
        root / f"corpus/optimizers/executorch-1.6.0/{name}.ppg" for name in ("lift-alpha", "lift-promotion")
    ]
    passproof("replay", *cases, "--strict", "--trust")
