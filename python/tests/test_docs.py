"""The commands that the documents show. One that is to fail says so in its comment: "exits 1"."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def follow(document, folder, skipped=()):
    """Writes each block that has a file's name, and runs the lines of sh blocks. Returns their output."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    printed = []
    for language, name, text in re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", document.read_text(), re.S | re.M):
        if name:
            (folder / name).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            if line.startswith(skipped):
                continue
            done = subprocess.run(
                ["bash", "-c", line], cwd=folder, env=environment, capture_output=True, text=True
            )
            assert done.returncode == int("exits 1" in line), f"{line}\n{done.stdout}{done.stderr}"
            printed.append(done.stdout)
    return printed


def test_the_readme(root, tmp_path):
    (tmp_path / "corpus").symlink_to(root / "corpus")
    (tmp_path / "dev").write_text(f'#!/bin/sh\nexec "{root}/dev" "$@"\n')
    (tmp_path / "dev").chmod(0o755)
    printed = follow(root / "README.md", tmp_path, skipped=("./dev test", "pip install"))
    proved, refuted, checked, *_ = printed
    assert proved.splitlines()[0] in (root / "README.md").read_text()
    assert "0 before, -1 after" in refuted and "FuseSuccessiveReluClip" in refuted
    assert len(printed) == 8 and "100 of 100 proved" in checked


def test_the_tutorial(root, tmp_path):
    first, replayed, _, second, _, third, example = follow(root / "docs/tutorial.md", tmp_path)
    assert "= Neg(" in first and "1 of 1 cases as expected" in replayed
    assert "= Abs(" in second and re.search(r"\{-(128|32768|2147483648|9223372036854775808)\}", second)
    assert "2 passed" in third and "1 passed" in example


def test_the_worked_proof(root, tmp_path):
    (tmp_path / "corpus").symlink_to(root / "corpus")
    proved, replayed = follow(root / "docs/prover.md", tmp_path)
    assert "2 folded constants" in proved and replayed.startswith("PROVED (real)")


def test_the_page_on_deploying(root, tmp_path):
    (tmp_path / "corpus").symlink_to(root / "corpus")
    checked, plain, assumed = follow(root / "docs/deploying.md", tmp_path)
    assert "1 of 1 rewrites proved" in checked and "PROVED" in plain and "assumes" in assumed


def test_the_page_on_conversions(root, tmp_path):
    (tmp_path / "corpus").symlink_to(root / "corpus")
    right, wrong, limited, hazardous = follow(root / "docs/conversions.md", tmp_path)
    assert right.startswith("APPROXIMATES") and "more than one step" in wrong
    assert "6 of the 76 layers" in limited and "hazard" in hazardous


def test_the_page_on_rules(root, tmp_path):
    proved, _, refuted = follow(root / "docs/rules.md", tmp_path)
    assert proved.startswith("PROVED") and refuted.startswith("REFUTED")


def test_the_page_on_ci(root, tmp_path):
    assert "200 of 200 proved" in follow(root / "docs/ci.md", tmp_path)[-1]


@pytest.mark.parametrize("page", ["tutorial", "ci", "conversions", "rules"])
def test_a_released_page_still_works(root, tmp_path, page):
    if page != "tutorial":
        (tmp_path / "corpus").symlink_to(root / "corpus")
    assert len(follow(root / f"corpus/released/0.2.0/docs/{page}.md", tmp_path)) >= 3


@pytest.mark.parametrize("folder", [".", "docs"])
def test_links_lead_somewhere(root, folder):
    for document in (root / folder).glob("*.md"):
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", document.read_text()):
            target = document.parent / path if path else document
            assert target.exists(), f"{document}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings]
