"""Writes dialects/onnx/ops/opsets.inc from the schemas of the installed onnx and onnxruntime."""

import re
from typing import Any

import onnx.defs
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

NUMBERS = {name.lower(): number for name, number in onnx.TensorProto.DataType.items()}
MARKS = {"Single": "=", "Optional": "?", "Variadic": "*"}


def type_set(types: set[str], form: str) -> int:
    return sum(1 << NUMBERS[match[1]] for name in types if (match := re.fullmatch(form, name)))


def row(schema: Any) -> str:
    name = f"{schema.domain}::{schema.name}".removeprefix("::")
    if schema.deprecated:
        return f"{name} {schema.since_version}"
    variables: dict[str, str] = {}

    def slot(parameter: Any) -> str:
        is_standard = hasattr(parameter, "type_str")
        variable = parameter.type_str if is_standard else parameter.typeStr
        is_uniform = parameter.is_homogeneous if is_standard else parameter.isHomogeneous
        letter = variables.setdefault(variable, chr(ord("A") + len(variables))) if is_uniform else "_"
        tensors, sequences = (
            type_set(parameter.types, form) for form in (r"tensor\((\w+)\)", r"seq\(tensor\((\w+)\)\)")
        )
        return f"{MARKS[parameter.option.name]}{letter}{tensors:x}" + f"/{sequences:x}" * bool(sequences)

    attributes = sorted(key + "!" * one.required for key, one in schema.attributes.items())
    parts = [name, str(schema.since_version), *map(slot, schema.inputs), "|", *map(slot, schema.outputs), "|"]
    return " ".join(parts + attributes)


def table() -> str:
    schemas = [*runtime.get_all_operator_schema(), *onnx.defs.get_all_schemas_with_history()]
    by_version = {
        (one.domain, one.name, one.since_version): one for one in schemas if ".internal." not in one.domain
    }
    return "// Written by dialects/onnx/opsets.py.\n" + "".join(
        f'"{row(one)}",\n' for _, one in sorted(by_version.items())
    )


if __name__ == "__main__":
    print(table(), end="")
