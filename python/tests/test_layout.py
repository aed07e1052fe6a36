"""Includes point one way, and generic code names no dialect."""

import graphlib
import re
import subprocess
from collections import defaultdict

import pytest

LAYERS = ["core", "generators", "properties", "harness", "dialects", "api", "cli", "fuzz"]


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
    assert "core/ir" in includes["core/eval"]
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


def test_no_two_types_share_a_name(root):
    """The linker would silently give both the destructor of one."""
    homes = defaultdict(list)
    for file in (file for layer in LAYERS for file in (root / layer).rglob("*")):
        scopes = []
        for line in file.read_text().splitlines() if file.suffix in (".cpp", ".h") else ():
            if opened := re.fullmatch(r"(?:inline )?namespace ?([\w:]*) \{", line):
                scopes.append(opened[1])
            elif line.startswith("}  // namespace"):
                scopes.pop()
            elif (defined := re.match(r"(?:class|struct) (\w+)( final)? [:{]", line)) and all(scopes):
                homes["::".join([*scopes, defined[1]])].append(file)
    assert "passproof::Graph" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def code_of(root, *folders):
    """Without tests, comments, and the texts that are sentences."""
    for file in (file for folder in folders for file in sorted((root / folder).rglob("*"))):
        if file.suffix in (".cpp", ".h") and not re.search(r"(_test|testing|twins)$", file.stem):
            pieces = r"""R"(\w*)\((?s:.*?)\)\1"|'(?:[^'\\]|\\.)'|"(?:[^"\\\n]|\\.)*"|//.*"""
            yield file, re.sub(pieces, lambda piece: "" if " " in piece[0] else piece[0], file.read_text())


def test_only_its_own_folder_names_a_dialect(root):
    names = [folder.name for folder in (root / "dialects").iterdir() if (folder / "ops").is_dir()]
    assert {"onnx", "aten"} <= set(names)
    named = re.compile(
        "|".join([*(rf"(?<![a-z]){name}" for name in names), "(?<![a-z])torch", "pt2", "microsoft"]), re.I
    )
    assert named.search("is_aten(graph)") and not named.search("flatten(graph)")
    for file, code in code_of(root, "core", "generators", "properties", "harness", "cli"):
        assert not named.search(code), file


def test_one_list_has_every_dialect(root):
    listed = re.findall(r"X\((\w+)\)", (root / "dialects/list.h").read_text())
    assert sorted(listed) == sorted(file.parent.name for file in root.glob("dialects/*/dialect.cpp"))


def test_properties_name_an_operator_by_its_handle(root, passproof):
    operators = {row["op"] for row in passproof.json("list", "ops")["ops"]}
    handles = re.findall(r'(\w+)\{"(\w+)"\}', (root / "core/ir/prim.h").read_text())
    assert len(handles) > 100
    assert all(handle == name and name in operators for handle, name in handles)
    for file, code in code_of(root, "properties"):
        assert not operators & set(re.findall(r'"([^"\n]*)"', code)), file


def test_there_are_no_symbolic_links(root):
    listing = subprocess.run(["git", "ls-files", "--stage"], cwd=root, capture_output=True, text=True).stdout
    assert "100644" in listing
    assert "\n120000" not in listing
