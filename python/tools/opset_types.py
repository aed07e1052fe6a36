"""Writes core/ops/opset_types.inc from the schemas of the installed onnx package."""

import re
from collections import defaultdict

import onnx.defs

NAMES = {"bool": "bool", "float16": "f16", "bfloat16": "bf16", "float": "f32", "double": "f64"}
NAMES |= {f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
NAMES |= {f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (2, 4)}
MINIFLOATS = ("8e4m3fn", "8e4m3fnuz", "8e5m2", "8e5m2fnuz", "8e8m0", "6e2m3", "6e3m2", "4e2m1")
NAMES |= {f"float{form}": f"f{form}" for form in MINIFLOATS}


def element_types(type_names: set[str]) -> list[str]:
    inner = {match[1] for name in type_names if (match := re.search(r"tensor\((\w+)\)", name))}
    return [ours for theirs, ours in NAMES.items() if theirs in inner]


def table() -> str:
    first_opsets: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda one: one.since_version):
        for letter, slots in (("i", schema.inputs), ("o", schema.outputs)) if not schema.domain else ():
            for position, slot in enumerate(slots):
                for name in element_types(slot.types):
                    first_opsets[schema.name, f"{letter}{position}"].setdefault(name, schema.since_version)
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (op, place), types in sorted(first_opsets.items()):
        groups = [
            f"{opset} " + " ".join(name for name in types if types[name] == opset)
            for opset in sorted(set(types.values()))
        ]
        rows[op, " ".join(groups)].append(place)
    lines = [f'"{op} {" ".join(places)} {types}",\n' for (op, types), places in rows.items()]
    return "// Written by python/tools/opset_types.py.\n" + "".join(lines)


if __name__ == "__main__":
    print(table(), end="")
