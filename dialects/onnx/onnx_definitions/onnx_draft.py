"""A node while it is being drawn. The schema gives its types and attributes, and a fit only its sizes."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper

from definitions.choices import Choices
from definitions.tensors import Operand, as_operand, broken_list, broken_number, broken_operand, listed

NEWEST_OPSET = onnx.defs.onnx_opset_version()
DTYPES = {
    f"tensor({name.lower()})": helper.tensor_dtype_to_np_dtype(number)
    for name, number in TensorProto.DataType.items()
    if not re.search("UNDEFINED|STRING|COMPLEX", name)
}
TYPE_ATTRIBUTES = (
    "to",
    "dtype",
    "output_dtype",
    "output_datatype",
    "stash_type",
    "precision",
    "softmax_precision",
)
EMPTY = {"INTS": [1], "FLOATS": [0.5], "STRINGS": ["Relu"]}


@dataclass
class Slot:
    name: str
    variable: str
    option: str
    types: list[Any]
    # Those for which onnxruntime has a kernel.
    usual: list[Any]


@dataclass
class Schema:
    domain: str
    name: str
    since: int
    is_standard: bool
    operands: list[Slot]
    results: list[Slot]
    # Each with its kind, whether it is required, and the words that its description offers.
    attributes: dict[str, tuple[str, bool, list[str]]]


def schema_of(theirs: Any, kernels: dict[tuple[str, str, str], set[str]], is_standard: bool) -> Schema:
    def dtypes(names: Any) -> list[Any]:
        plain = {re.sub(r"^seq\((.*)\)$", r"\1", name) for name in names}
        return [dtype for name, dtype in DTYPES.items() if name in plain]

    def slot(parameter: Any) -> Slot:
        variable = parameter.type_str if is_standard else parameter.typeStr
        types = dtypes(parameter.types) or [np.dtype("float32")]
        usual = [dtype for dtype in dtypes(kernels[theirs.domain, theirs.name, variable]) if dtype in types]
        return Slot(parameter.name, variable, parameter.option.name, types, usual or types)

    attributes = {
        name: (one.type.name, one.required, sorted(set(re.findall(r"[\"'`](\w+)[\"'`]", one.description))))
        for name, one in sorted(theirs.attributes.items())
    }
    operands, results = [list(map(slot, some)) for some in (theirs.inputs, theirs.outputs)]
    return Schema(
        theirs.domain, theirs.name, theirs.since_version, is_standard, operands, results, attributes
    )


class Draft:
    def __init__(self, choices: Choices, schema: Schema, opset: int) -> None:
        self.choices, self.schema, self.opset = choices, schema, opset
        self.operands: list[Operand | None] = []
        # Of a sequence in the place of the first operand.
        self.items: list[Operand] = []
        self.attributes: dict[str, Any] = {}
        self.settled: set[str] = set()
        self.results: list[bool] = []
        self.types: dict[str, Any] = {}
        self.is_elementwise = False
        # A function of several steps may round after each.
        self.rounds_once = False
        self.precision = 0.0

    def is_checked(self) -> bool:
        """onnx.checker knows neither onnxruntime's operators, nor those that it adds to early opsets."""
        if self.schema.name == "Constant":
            # Runtimes read one as an initializer, which has any type in any opset.
            return len(self.attributes) != 1 or bool(self.operands)
        return self.opset >= 17 if self.schema.name == "LayerNormalization" else self.schema.is_standard

    def has(self, name: str) -> bool:
        return name in self.schema.attributes or any(slot.name == name for slot in self.schema.operands)

    def dtype(self, slot: Slot) -> Any:
        if slot.variable not in self.types:
            self.types[slot.variable] = self.choices.pick(
                slot.types if self.choices.chance(12) else slot.usual
            )
        return self.types[slot.variable]

    def fit(self, *operands: Any, results: Any = 0, **named: Any) -> None:
        """A named value becomes the attribute or the operand of that name, whichever this opset has."""
        is_repeated = self.schema.operands and self.schema.operands[-1].option == "Variadic"
        self.operands = [as_operand(one) for one in operands][
            : None if is_repeated else len(self.schema.operands)
        ]
        self.results = [True] * results
        self.settled |= named.keys()
        places = {slot.name: place for place, slot in enumerate(self.schema.operands)}
        for name, value in named.items():
            if value is not None and name in self.schema.attributes:
                self.attributes[name] = value
            elif value is not None and name in places:
                self.operands += [None] * (places[name] + 1 - len(self.operands))
                self.operands[places[name]] = value if isinstance(value, Operand) else listed(value)

    def any_value(self, name: str) -> Any:
        kind, _, words = self.schema.attributes[name]
        if name in TYPE_ATTRIBUTES:
            slots = self.schema.results if name in TYPE_ATTRIBUTES[:4] else ()
            types: list[Any] = (
                slots[0].types if slots else [np.dtype("float32"), np.dtype("float64"), np.dtype("float16")]
            )
            dtype = self.choices.pick(types)
            self.precision = max(self.precision, 1e-3 * (not slots and dtype.itemsize == 2))
            return helper.np_dtype_to_tensor_dtype(dtype)
        if kind == "STRING":
            return self.choices.pick(words or ["none"])
        if kind == "FLOAT":
            return self.choices.of(0.5, 1.0, 2.0, 0.1, 1.25)
        return self.choices.below(2) if kind == "INT" else EMPTY.get(kind)

    def complete(self) -> None:
        """Draws what the fit has left open."""
        for name, (kind, is_required, _) in self.schema.attributes.items():
            is_plain = kind in ("INT", "FLOAT", "STRING")
            if name not in self.settled and is_plain and (is_required or self.choices.chance(40)):
                self.attributes[name] = self.any_value(name)
        for place, operand in enumerate(self.operands):
            if operand and operand.dtype is None:
                operand.dtype = self.dtype(self.schema.operands[min(place, len(self.schema.operands) - 1)])
        for item in self.items:
            item.dtype = self.operands[0] and self.operands[0].dtype
        if not self.results:
            required = sum(slot.option != "Optional" for slot in self.schema.results)
            self.results = [True] * self.choices.between(max(required, 1), len(self.schema.results))

    def attribute(self, name: str) -> AttributeProto:
        value = self.attributes[name]
        kind = self.schema.attributes[name][0] if name in self.schema.attributes else "INT"
        if isinstance(value, list) and kind in EMPTY:
            return helper.make_attribute(name, value, attr_type=getattr(AttributeProto, kind))
        return helper.make_attribute(name, value)

    def break_operand(self, dtypes: list[Any]) -> None:
        present = [place for place, operand in enumerate(self.operands) if operand]
        if not present:
            return
        place = self.choices.pick(present)
        operand = self.operands[place]
        assert operand is not None
        way = self.choices.below(10)
        if way == 9:
            self.operands[place] = None
        elif way == 8:
            operand.dtype = self.choices.pick(dtypes)
        elif self.items and place == 0:
            self.items[-1] = broken_operand(self.choices, self.items[-1])
        else:
            self.operands[place] = broken_operand(self.choices, operand)

    def break_attribute(self) -> None:
        name = self.choices.pick([*self.attributes, *self.attributes, *self.schema.attributes, "unheard_of"])
        value = self.attributes.get(name)
        if value is None:
            value = self.any_value(name) if name in self.schema.attributes else 1
            if value is not None:
                self.attributes[name] = broken_number(self.choices, value) if type(value) is int else value
        elif self.choices.chance(20) or not isinstance(value, int | float | str | list):
            del self.attributes[name]
        elif isinstance(value, str):
            self.attributes[name] = self.choices.of(self.any_value(name), value.swapcase(), "", 1)
        elif isinstance(value, list):
            kind = {"INTS": int, "FLOATS": float, "STRINGS": str}[self.schema.attributes[name][0]]
            self.attributes[name] = list(map(kind, broken_list(self.choices, value)))
        else:
            self.attributes[name] = broken_number(self.choices, value)

    def resize_everywhere(self) -> None:
        """The operands still fit each other, as when a batch is empty."""
        operands = [
            operand for operand in [*self.operands, *self.items] if operand and operand.values is None
        ]
        sizes = [size for operand in operands for size in operand.shape]
        old, new = self.choices.pick(sizes or [1]), self.choices.of(0, 0, 1, 7)
        for operand in operands:
            operand.shape = [new if size == old else size for size in operand.shape]

    def add_operand(self) -> None:
        place = self.choices.below(len(self.schema.operands) + 1)
        self.operands += [None] * (place + 1 - len(self.operands))
        like = self.choices.pick([*(operand.shape for operand in self.operands if operand), [], [1]])
        dtype = self.dtype(self.schema.operands[place]) if place < len(self.schema.operands) else np.float32
        self.operands[place] = self.operands[place] or Operand(like, dtype=dtype)

    def break_results(self) -> None:
        at = self.choices.below(len(self.results))
        omitted = [is_named and index != at for index, is_named in enumerate(self.results)]
        changed = self.choices.of([*self.results, True], self.results[:-1], omitted)
        self.results = changed if any(changed) else [*self.results, True]

    def break_one(self, dtypes: list[Any]) -> None:
        way = self.choices.below(20)
        if way < 9:
            self.break_operand(dtypes)
        elif way < 14:
            self.break_attribute()
        elif way < 16:
            self.resize_everywhere()
        elif way == 16:
            self.add_operand()
        elif way == 17:
            self.break_results()
        else:
            self.opset = self.choices.between(7, NEWEST_OPSET)
        for operand in self.operands:
            if operand and math.prod(operand.shape) > 20000:
                operand.shape = [1]
