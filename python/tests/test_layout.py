"""Includes point one way, between sub-folders too."""

import graphlib
import re
from collections import defaultdict

import pytest

LAYERS = ["core", "generators", "properties", "harness", "api", "cli", "fuzz"]


def folder_of(path):
    return "/".join(path.split("/")[:-1][:2])


@pytest.fixture(scope="module")
def includes(root):
    found = defaultdict(set)
    for file in (file for layer in LAYERS for file in (root / layer).rglob("*")):
        if file.suffix in (".cpp", ".h") and not re.search(r"(_test|testing|twins)$", file.stem):
            own = folder_of(str(file.relative_to(root)))
            paths = re.findall(rf'#include "((?:{"|".join(LAYERS)})/.*)"', file.read_text())
            found[own] |= {folder_of(path) for path in paths} - {own}
    return found


def test_no_folders_include_one_another(includes):
    assert "core/ir" in includes["core/ops"]
    graphlib.TopologicalSorter(includes).prepare()


def test_a_layer_includes_no_later_one(includes):
    for own, others in includes.items():
        for other in others:
            assert LAYERS.index(other.split("/")[0]) <= LAYERS.index(own.split("/")[0]), (own, other)


def test_what_is_trusted_includes_nothing_else(includes):
    trusted = {"properties/kernel", "properties/extensions", "properties/solver"}
    for folder in trusted:
        assert all(other.startswith("core/") or other in trusted for other in includes[folder])


def test_what_is_trusted_stays_small(root):
    def lines(folder):
        files = [file for file in (root / folder).rglob("*.*") if not file.stem.endswith("_test")]
        return sum(len(file.read_text().splitlines()) for file in files)

    assert lines("properties/kernel") - lines("properties/kernel/lowering") <= 4000
    assert lines("properties/extensions") <= 1200
