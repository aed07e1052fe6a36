import subprocess
import sys
from pathlib import Path

import pytest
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
    passproof("replay", folder.with_name("case.ppg"))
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
