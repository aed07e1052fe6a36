import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from fx_passes import FAULTY, FIXED
from test_docs import follow

import passproof as library


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_found_unaided_and_its_mend_holds(name, tmp_path):
    with pytest.raises(library.CheckFailed) as failure:
        library.check(FAULTY[name], out=tmp_path, cases=3000)
    finding = failure.value.result.findings[0]
    assert finding.nodes <= 4 and "aten::" in Path(finding.case).read_text()
    assert library.check(FIXED[name], finding.case, out=tmp_path / "mended", require="tested").refuted == 0


def test_the_page_on_pytorch(root, tmp_path):
    failed, passed, verified, compiled = follow(root / "docs/pytorch.md", tmp_path)
    assert "alpha" in failed and "2 passed" in passed
    assert verified.startswith("REFUTED") and "after the call" in verified
    assert "passes that changed a graph are proved" in compiled


def test_a_finding_needs_only_pytorch(passproof, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\n"
        "def run(module):\n"
        "    for node in module.graph.find_nodes(op='call_function', target=torch.ops.aten.relu.default):\n"
        "        node.target = torch.ops.aten.relu_.default\n"
    )
    passproof("check", "--pass", "fx:mine:run", "--seed", 1, "--out", "found", status=1)
    (folder,) = (tmp_path / "found").glob("*/repro.py")
    passproof("replay", folder.with_name("case.ppg"), "--trust")
    assert "passproof" not in [
        line.split()[1] for line in folder.read_text().splitlines() if line.startswith("import")
    ]

    def reproduce():
        return subprocess.run(
            [sys.executable, "-B", folder], cwd=tmp_path, env={"PYTHONPATH": "."}, capture_output=True
        )

    assert b"AssertionError" in reproduce().stderr
    (tmp_path / "mine.py").write_text("def run(module):\n    pass\n")
    assert reproduce().returncode == 0


def test_a_rewrite_that_pytorch_cannot_run_is_a_finding(tmp_path):
    def xor_as_sub(module: torch.fx.GraphModule):
        for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.logical_xor.default):
            node.target = torch.ops.aten.sub.Tensor

    (tmp_path / "xor.ppg").write_text(
        "input a: bool[2]; input b: bool[2]; y = aten::logical_xor(a, b); output y"
    )
    with pytest.raises(library.CheckFailed, match="PyTorch cannot run it"):
        library.check(xor_as_sub, tmp_path / "xor.ppg", out=tmp_path, runtime="none", reduce_time=0)


@pytest.mark.parametrize(
    "name", ["import_module.__call__.__call__", "import_module.__call__", "load_library.mro"]
)
def test_the_name_of_an_operator_calls_no_other_function(passproof, tmp_path, monkeypatch, name):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "marker.py").write_text("open('MARKER', 'w')")
    arguments = json.dumps(json.dumps([["module", {"as_string": "marker"}]]))
    (tmp_path / "a.ppg").write_text(
        f"input x: f32[3]; t = torch::{name}(arguments={arguments}); y = aten::relu(t); output y"
    )
    if passproof("opt", "a.ppg", "--out", "a.py", status=None).returncode == 0:
        with pytest.raises(AttributeError):
            runpy.run_path(tmp_path / "a.py")["Model"]()(torch.ones(3))
    assert not (tmp_path / "MARKER").exists() and "marker" not in sys.modules
