"""A call of PyTorch's while it is being drawn. The schema gives its arguments, and a fit only its sizes."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import torch

from definitions.choices import Choices
from definitions.tensors import LANDMARKS, Operand, broken_list, broken_number, broken_operand

DTYPES: dict[Any, Any] = {
    np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name): getattr(torch, name)
    for name in [
        "float32",
        "float16",
        "bfloat16",
        "float64",
        "int64",
        "int32",
        "bool",
        "uint8",
        "int8",
        "int16",
        "uint16",
        "uint32",
        "uint64",
    ]
}
ALL_TYPES = list(DTYPES)
FLOATS = [ALL_TYPES[0], *ALL_TYPES[:4]]
USUAL_TYPES = [ALL_TYPES[0], *ALL_TYPES[:10], *ALL_TYPES[:10], *ALL_TYPES]
# Beyond what a byte, a float16, an int32 or a float32 holds.
LARGE_NUMBERS = (300, -200, 65536, -1e9, 2**33, 1e39, math.inf, -math.inf, math.nan)
FORMATS = (torch.contiguous_format, torch.preserve_format, torch.channels_last, torch.channels_last_3d)
# Where a tensor lives is no part of its meaning.
FIXED = {"device": torch.device("cpu"), "requires_grad": False, "assert_msg": "", "non_blocking": False}


class Draft:
    def __init__(self, choices: Choices, operator: Any) -> None:
        self.choices, self.operator = choices, operator
        self.name: str = operator._schema.name.split("::")[1]
        self.parameters = {one.name: one for one in operator._schema.arguments}
        self.arguments: dict[str, Any] = {}
        self.dtype = choices.pick(USUAL_TYPES)
        self.is_elementwise = False

    def has(self, name: str) -> bool:
        return name in self.parameters

    def kind(self, name: str) -> str:
        return str(self.parameters[name].real_type).replace("SymInt", "int")

    def prefer_floats(self) -> None:
        self.dtype = self.dtype if self.choices.chance(15) else self.choices.pick(FLOATS)

    def fit(self, *tensors: Any, **named: Any) -> None:
        """The tensors are given in the order of the schema, and a plain list among them is a shape."""
        names = [name for name in self.parameters if "Tensor" in self.kind(name) and name not in named]
        for name, given in zip(names, tensors, strict=False):
            self.arguments[name] = Operand(list(given)) if isinstance(given, list) else given
        self.arguments |= {name: value for name, value in named.items() if self.has(name)}

    def number(self) -> Any:
        if self.choices.chance(12):
            return self.choices.pick(LARGE_NUMBERS)
        return (
            self.choices.of(True, False)
            if self.choices.chance(4)
            else self.choices.pick((*LANDMARKS, 3, 1.0, 2.0))
        )

    def any_value(self, name: str) -> Any:
        kind = self.kind(name).removeprefix("Optional[").removesuffix("]")
        draws: dict[str, Callable[[], Any]] = {
            "Tensor": lambda: Operand(self.choices.shape(0, 2)),
            "number": self.number,
            "float": lambda: self.choices.of(0.1, 1e-5, 0.5, 2.0),
            "bool": lambda: self.choices.chance(50),
            "int": lambda: self.choices.between(0, 2),
            "List[int]": lambda: [1],
            "ScalarType": lambda: DTYPES[self.choices.pick(USUAL_TYPES)],
            "MemoryFormat": lambda: self.choices.pick(FORMATS),
        }
        return draws[kind]() if kind in draws else None

    def complete(self) -> None:
        """Draws what the fit has left open."""
        for name, parameter in self.parameters.items():
            is_required = not parameter.has_default_value()
            if name in FIXED and is_required:
                self.arguments[name] = FIXED[name]
            elif name not in self.arguments and name not in FIXED and name != "pin_memory":
                if is_required or self.choices.chance(35):
                    self.arguments[name] = self.any_value(name)
            elif self.arguments.get(name) is None and not is_required:
                self.arguments.pop(name, None)
        for operand in self.operands():
            if operand.dtype is None:
                is_mixed = self.is_elementwise and self.choices.chance(25)
                operand.dtype = self.choices.pick(USUAL_TYPES) if is_mixed else self.dtype

    def operands(self) -> list[Operand]:
        items = [
            item
            for value in self.arguments.values()
            for item in (value if isinstance(value, list) else [value])
        ]
        return [item for item in items if isinstance(item, Operand)]

    def break_operand(self, operand: Operand) -> None:
        if self.choices.chance(35):
            operand.dtype = self.choices.pick(ALL_TYPES)
        else:
            vars(operand).update(vars(broken_operand(self.choices, operand)))

    def break_argument(self, name: str) -> None:
        value = self.arguments.get(name)
        if "Optional" in self.kind(name) and value is not None and self.choices.chance(30):
            self.arguments[name] = None
        elif isinstance(value, str):
            self.arguments[name] = self.choices.of("", value.upper(), "mean", "add", "sum", "none")
        elif isinstance(value, list) and "Tensor" not in self.kind(name):
            item = float if "float" in self.kind(name) else bool if "bool" in self.kind(name) else int
            self.arguments[name] = list(map(item, broken_list(self.choices, value)))
        elif type(value) in (int, float) and ("number" not in self.kind(name) or self.name == "arange"):
            self.arguments[name] = broken_number(self.choices, value)
        elif (other := self.any_value(name)) is not None:
            self.arguments[name] = (
                Operand(other.shape, dtype=self.dtype) if isinstance(other, Operand) else other
            )

    def break_one(self) -> None:
        operands, way = self.operands(), self.choices.below(10)
        names = [
            name
            for name in self.parameters
            if name not in (*FIXED, "pin_memory") and self.kind(name) != "Tensor"
        ]
        if operands and way == 0:
            old, new = (
                self.choices.pick([size for one in operands for size in one.shape] or [1]),
                self.choices.of(0, 0, 1),
            )
            for operand in operands:
                operand.shape = [new if size == old else size for size in operand.shape]
        elif operands and (way < 6 or not names):
            self.break_operand(self.choices.pick(operands))
        elif names:
            self.break_argument(self.choices.pick(names))
