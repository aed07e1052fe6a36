"""A campaign in parts: `--shard` and `merge`, and the same on a Ray cluster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FAULTY = ("--pass", "py:faulty_optimizers:confuses_two_operators", "--python", sys.executable)
CASES = ("--ops", "Floor,Sin,Add,Exp,Relu", "--seed", 1, "--cases", 60, "--keep-going", "--no-feedback")


@pytest.fixture(autouse=True)
def python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def essence(report):
    """A folder is named after the hash of its case. A graph with two bugs may count for either."""
    findings = [Path(finding["case"]).parent.name for finding in report["findings"]]
    assert sum(finding["count"] for finding in report["findings"]) == report["refuted"]
    return findings, [report[count] for count in ("cases", "changed", "proved", "tested", "refuted")]


def run_shards(program, arguments, count):
    for number in range(count):
        program("check", *arguments, "--shard", f"{number}/{count}", "--out", f"shards/{number}", status=None)


def test_merged_shards_equal_one_process_on_an_optimizer(passproof, tmp_path):
    alone = passproof.json("check", *FAULTY, *CASES, "--out", "alone", status=1)
    run_shards(passproof, (*FAULTY, *CASES), 3)
    merged = passproof.json("merge", "shards", *FAULTY[2:], status=1)
    assert essence(merged) == essence(alone) and len(alone["findings"]) == 2
    assert len(list(tmp_path.glob("findings/*/repro.py"))) == 2
    assert len(passproof.json("merge", "shards", *FAULTY[2:], "--baseline", "alone")["known"]) == 2

    # Without the optimizer nothing can be replayed, and still nothing is lost.
    blind = passproof.json("merge", "shards", "--python", "no-python", "--out", "blind", status=1)
    assert sum(finding["count"] for finding in blind["findings"]) == alone["refuted"]


def test_merged_shards_equal_one_process_on_a_planted_fault(built):
    program = built("faults/input-per-use")
    arguments = ("--pass", "partition", "--seed", 1, "--cases", 30, "--keep-going")
    alone = program.json("check", *arguments, "--out", "alone", status=1)
    run_shards(program, arguments, 2)
    assert essence(program.json("merge", "shards", status=1)) == essence(alone)


def test_shards_that_are_missing_damaged_or_unrelated_prove_nothing(passproof, tmp_path):
    run_shards(passproof, ("--pass", "rewrite", "--cases", 10, "--seed", 1), 2)
    assert passproof.json("merge", "shards", "shards/0")["proved"] == 10
    assert "missing: 1/2" in passproof("merge", "shards/0", status=3).stdout
    passproof("check", "--pass", "rewrite", "--cases", 10, "--seed", 2, "--shard", "1/2", "--out", "other")
    assert "the same --seed" in passproof("merge", "shards/0", "other", status=2).stderr
    [file] = tmp_path.glob("shards/1/*.shard")
    file.write_text(file.read_text()[:40])
    assert f"{file.name}: it is damaged" in passproof("merge", "shards", status=2).stderr


def test_a_cluster_that_loses_a_node_finds_what_one_process_does(tmp_path):
    # Ray listens on every interface and asks for cloud metadata, so it gets a network of loopback alone.
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", '/sbin/ip link set lo up && exec "$@"', "sh"]
    done = subprocess.run(
        [*alone, sys.executable, HERE / "two_nodes.py"],
        cwd=tmp_path,
        env={
            **os.environ,
            "HOME": str(tmp_path),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        },
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "the same 2 findings" in done.stdout, done.stdout + done.stderr


def test_released_shards_still_merge(passproof, root):
    merged = passproof.json("merge", root / "python/tests/released_shards/0.1.0", status=1)
    [finding] = merged["findings"]
    assert (merged["cases"], merged["passes"]["linearize"]["proved"]) == (40, 20)
    assert finding["count"] == merged["refuted"] > 0


def test_shards_of_the_second_form_still_merge_and_replay(passproof, root):
    shards = root / "python/tests/released_shards/0.2.0"
    merged = passproof.json("merge", shards, *FAULTY[2:], status=1)
    [finding] = merged["findings"]
    assert (merged["cases"], merged["passes"]["linearize"]["proved"]) == (40, 20)
    assert finding["count"] == merged["refuted"] > 0
    assert passproof.json("replay", shards, *FAULTY[2:])["as_expected"] == 2


def test_a_baseline_cannot_make_up_for_cases_that_a_shard_never_ran(passproof):
    run_shards(
        passproof, ("--pass", "py:faulty_optimizers:confuses_one_operator", *FAULTY[2:], *CASES[:6]), 2
    )
    assert (
        "ended at its first finding"
        in passproof("merge", "shards", *FAULTY[2:], "--baseline", "shards", status=3).stdout
    )


@pytest.mark.parametrize("folder", ["shards/1", "shards/again"])
def test_no_earlier_run_speaks_for_a_shard_that_did_not_end(passproof, folder):
    harmless = ("--pass", "py:faulty_optimizers:chatty", *CASES)
    run_shards(passproof, (*harmless, *FAULTY[2:]), 2)
    passproof("merge", "shards")
    passproof("check", *harmless, "--python", "no-python", "--shard", "1/2", "--out", folder, status=2)
    assert f"the shard 1/2 in {folder} did not end" in passproof("merge", "shards", status=3).stdout
