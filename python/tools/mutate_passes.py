"""Mutates core/passes mechanically, and asks whether passproof notices.

`write SOURCE COPY` makes a copy of a pass in which the variable PASSPROOF_MUTANT switches on one mutant, so
that all of them cost one compilation. `hunt ROOT` tries each, and holds the survivors to their table.
"""

import csv
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

PASS_OF_FILE = {
    "call_builder": "partition",
    "const_migration": "const-migration",
    "contraction": "partition",
    "lifetimes": "linearize",
    "linearize": "linearize",
    "partition": "partition",
    "rewriter": "rewrite",
    "shape_relevance": "shape-relevance",
    "simplify": "rewrite",
    "stages": "linearize",
}
CASES = 4000
BRANCHING = {"if_statement", "while_statement", "for_statement", "conditional_expression"}
DROPPABLE = {"expression_statement", "continue_statement", "break_statement"}
SWITCH = """#include <cstdlib>
#include <string_view>
static const int kMutant = [] {{
  const std::string_view chosen = std::getenv("PASSPROOF_MUTANT") ? std::getenv("PASSPROOF_MUTANT") : "";
  return chosen.starts_with("{0}:") ? std::atoi(chosen.data() + sizeof "{0}") : -1;
}}();
"""
AROUND = {
    "negate": ("((kMutant == {}) != static_cast<bool>(", "))"),
    "drop from &&": ("(kMutant == {} || (", "))"),
    "drop from ||": ("(kMutant != {} && (", "))"),
    "drop": ("{{ if (kMutant != {}) ", " }"),
}


@dataclass(frozen=True)
class Mutant:
    file: str
    number: int
    edit: str
    code: str


def places(node: Node) -> Iterator[tuple[str, Node]]:
    """Outer ones first."""
    condition = node.child_by_field_name("condition") if node.type in BRANCHING else None
    if condition is not None and condition.type == "condition_clause":
        condition = condition.child_by_field_name("value")
    if condition is not None and condition.type != "declaration":
        yield "negate", condition
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    if operator is not None and operator.type in ("&&", "||"):
        for clause in node.named_children:
            inner = clause.child_by_field_name("operator")
            if clause.type != "comment" and (inner is None or inner.type != operator.type):
                yield f"drop from {operator.type}", clause
    is_statement = node.parent is not None and node.parent.type != "init_statement"
    if is_statement and (node.type in DROPPABLE or node.text == b"return;"):
        yield "drop", node
    for child in node.named_children:
        yield from places(child)


def places_in(source: Path) -> list[tuple[str, Node]]:
    return list(places(Parser(Language(tree_sitter_cpp.language())).parse(source.read_bytes()).root_node))


def write(source: Path, copy: Path) -> None:
    insertions = []
    for number, (edit, node) in enumerate(places_in(source)):
        opening, closing = AROUND[edit]
        length = node.end_byte - node.start_byte
        insertions.append(((node.start_byte, 1, -length, number), opening.format(number)))
        insertions.append(((node.end_byte, 0, length, -number), closing))
    text = source.read_bytes()
    for (at, *_), inserted in sorted(insertions, reverse=True):
        text = text[:at] + inserted.encode() + text[at:]
    copy.write_bytes(SWITCH.format(source.stem).encode() + text)


def killer(mutant: Mutant, programs: Path) -> str | None:
    environment = {**os.environ, "PASSPROOF_MUTANT": f"{mutant.file}:{mutant.number}"}
    check = f"check --pass {PASS_OF_FILE[mutant.file]} --cases {CASES} --seed 1 --timeout 3 --reduce-time 0"
    commands = {"a unit test": "mutated-tests --gtest_fail_fast", "check": f"mutated-passproof {check}"}
    for name, command in commands.items():
        program, *words = command.split()
        with tempfile.TemporaryDirectory() as folder:
            limited = ["timeout", "60", "prlimit", f"--as={4 << 30}", str(programs / program), *words]
            if subprocess.run(limited, env=environment, cwd=folder, capture_output=True).returncode != 0:
                return name
    return None


def hunt(root: Path, chosen: list[str]) -> int:
    programs = root / "build/faults"
    for file in {name: file for file, name in PASS_OF_FILE.items()}.values():
        if killer(Mutant(file, -1, "", ""), programs):
            sys.exit(f"{PASS_OF_FILE[file]} fails without any mutant")
    mutants = [
        Mutant(file, number, edit, " ".join((node.text or b"").decode().split()))
        for file in PASS_OF_FILE
        for number, (edit, node) in enumerate(places_in(root / f"core/passes/{file}.cpp"))
        if not chosen or file in chosen or f"{file}:{number}" in chosen
    ]
    with (root / "fuzz/faults/survivors.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        effects = {(row["file"], row["edit"], row["code"]): row["effect"] for row in rows}
    fates: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, name in zip(mutants, pool.map(lambda one: killer(one, programs), mutants), strict=True):
            key = (mutant.file, mutant.edit, mutant.code)
            fates[
                f"killed by {name}" if name else f"survive, with effect: {effects.get(key, 'UNEXPLAINED')}"
            ] += 1
            if not name and key not in effects:
                print(*key, mutant.number, sep="\t", flush=True)
    for fate, count in sorted(fates.items()):
        print(f"{count} of {len(mutants)} {fate}")
    return int(any("UNEXPLAINED" in fate for fate in fates))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        sys.exit(hunt(Path(sys.argv[2]), sys.argv[3:]))
