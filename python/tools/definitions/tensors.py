"""The operands of a drawn node, and their contents."""

import math
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from .choices import Choices

Array = Any
# Numbers that the short floats round, or that lie on a step, a tie or the edge of a type.
LANDMARKS = (0, 1, -1, 0.5, 2, 0.999, 0.1, 0.3, -0.5, 1.5, 2.5, -3, 6, -0.0, 20)
EXTREMES = (math.inf, -math.inf, math.nan)


@dataclass
class Operand:
    """Its elements are `values`, or lie between `bounds`, or are free."""

    shape: list[int]
    values: list[Any] | None = None
    bounds: tuple[float, float] | None = None
    dtype: Any = None

    def reshaped(self, shape: list[int]) -> "Operand":
        return replace(self, shape=shape)


def listed(values: Any, dtype: Any = None) -> Operand:
    array = np.array(values)
    return Operand(list(array.shape), array.ravel().tolist(), dtype=dtype)


def within(shape: list[int], least: float, most: float, dtype: Any = None) -> Operand:
    return Operand(list(shape), bounds=(least, most), dtype=dtype)


def as_operand(given: Any) -> Operand | None:
    """A plain list is a shape."""
    return Operand(list(given)) if isinstance(given, list) else given and replace(given)


def is_integer(dtype: Any) -> bool:
    return "int" in np.dtype(dtype).name


def is_float(dtype: Any) -> bool:
    return "float" in np.dtype(dtype).name


def contents(choices: Choices, operand: Operand, is_elementwise: bool) -> Array:
    """Only an elementwise operator gets extreme elements: elsewhere the order of work would decide."""
    dtype, count = np.dtype(operand.dtype), math.prod(operand.shape)
    generator = np.random.default_rng(choices.below(1000))
    style = choices.below(8)
    if operand.values is not None:
        # A number that was moved past the end of int64 comes back at its other end.
        values = [(one + 2**63) % 2**64 - 2**63 if type(one) is int else one for one in operand.values]
        flat = np.resize(np.array(values or [0]), count)
    elif operand.bounds is not None:
        least, most = operand.bounds
        is_whole = not is_float(dtype) and least == int(least) and most == int(most)
        draw: Any = generator.integers if is_whole else generator.uniform
        flat = draw(least, max(least, most) + is_whole, count)
    elif dtype.kind == "b":
        flat = generator.random(count) < 0.6
    elif is_integer(dtype):
        limits = ml_dtypes.iinfo(dtype)
        reach = 200 if limits.bits <= 8 and style > 4 else 6
        flat = generator.integers(max(limits.min, -reach), min(limits.max, reach) + 1, count)
        if is_elementwise and style == 7 and limits.bits > 8:
            flat = generator.choice(np.array([limits.max, limits.min, limits.max - 1, 1, 3], dtype), count)
    elif style < 5 or (style < 7 and not is_elementwise):
        flat = generator.normal(0, 1.5, count)
    else:
        pool = (*LANDMARKS, *EXTREMES * (style == 7)) if is_elementwise else (0, 1, -1, 2)
        flat = generator.choice(np.array(pool, float), count)
    with np.errstate(all="ignore"):
        return flat.astype(dtype).reshape(operand.shape)


def broken_shape(choices: Choices, shape: list[int]) -> list[int]:
    at = choices.below(max(len(shape), 1))
    size = shape[at] if shape else 1
    changes: list[list[int]] = [
        [size + 1],
        [1],
        [0],
        [max(size - 1, 0)],
        [size * 2],
        [],
        [1, size],
        [size, 1],
    ]
    changed = [*shape[:at], *choices.pick(changes), *shape[at + 1 :]]
    return choices.of(changed, changed, changed, changed, changed, [1, *shape], [], [1] * len(shape))


def broken_number(choices: Choices, number: Any) -> Any:
    if isinstance(number, float):
        return choices.of(0.0, -number, -1.0, 1.0, 2.5)
    return choices.of(number + 1, number - 1, 0, -1, 1, 2, number + 3, -number - 1, -7, 9)


def broken_list(choices: Choices, items: list[Any]) -> list[Any]:
    if not items:
        return [choices.of(0, 1)]
    at = choices.below(len(items))
    other = items[0] if isinstance(items[at], str) else broken_number(choices, items[at])
    changed = [*items[:at], other, *items[at + 1 :]]
    return choices.of(changed, changed, changed, items[:-1], [*items, items[at]], [], items[::-1])


def broken_operand(choices: Choices, operand: Operand) -> Operand:
    if operand.values and choices.chance(60):
        values = broken_list(choices, operand.values)
        return replace(
            operand, values=values, shape=[len(values)] if len(operand.shape) == 1 else operand.shape
        )
    if operand.bounds and choices.chance(40):
        least, most = operand.bounds
        return replace(operand, bounds=choices.of((-1, most), (least, most + 1), (-most - 2, 0), (0, 0)))
    return operand.reshaped(broken_shape(choices, operand.shape))


def difference(ours: Array, theirs: Array, is_elementwise: bool, steps: float, precision: float) -> str:
    """`steps` is allowed in any element. `precision` is that of the coarsest float which was involved."""
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"form: {ours.dtype}{list(ours.shape)} here, {theirs.dtype}{list(theirs.shape)} there"
    with np.errstate(all="ignore"):
        a, b = ours.astype(float), theirs.astype(float)
        allowed = steps
        if is_float(ours.dtype):
            precision = max(precision, float(ml_dtypes.finfo(ours.dtype).eps))
            scale = np.abs(b[np.isfinite(b)]).max(initial=1)
            close = 2 * precision * np.abs(b) + 1e-5 * (1 + np.abs(b))
            allowed += close if is_elementwise else (8 * precision + 2e-4) * scale
        agree = (ours == theirs) | (np.isnan(a) & np.isnan(b))
        agree |= np.isfinite(a - b) & (np.abs(a - b) <= allowed) & (is_float(ours.dtype) or steps > 0)
    if agree.all():
        return ""
    index = tuple(int(i) for i in np.argwhere(~agree)[0])
    return f"value: {ours[index]} here, {theirs[index]} there, at {list(index)}"


def precision_of(arrays: list[Array]) -> float:
    floats = [array.dtype for array in arrays if is_float(array.dtype) and array.dtype.itemsize > 1]
    return max((float(ml_dtypes.finfo(dtype).eps) for dtype in floats), default=0)


def shown(array: Array) -> str:
    elements = f"={array.ravel().tolist()}" if array.size <= 8 and not is_float(array.dtype) else ""
    if array.size <= 4 and is_float(array.dtype):
        elements = f"=[{', '.join(f'{element:.5g}' for element in array.astype(float).ravel())}]"
    return f"{array.dtype}{list(array.shape)}{elements}"
