"""Single calls of PyTorch's operators, drawn from their schemas, and then perhaps broken in one place."""

import functools
import operator
import re
import types
import warnings
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from definitions.choices import Choices
from definitions.judge import Judge, Outcome, Ruling, ruling_on
from definitions.tensors import Array, Operand, contents, difference, precision_of, shown
from passproof._worker.torch_archive import archive_of

from . import EXTENSION, aten_serving_fits  # noqa: F401 (it registers its fits)
from .aten_draft import DTYPES, Draft
from .aten_fits import fit_for

torch.set_num_threads(1)
torch.set_grad_enabled(False)
warnings.simplefilter("ignore")
ARRAY_TYPES = {theirs: ours for ours, theirs in DTYPES.items()}
# One rounding gives their results, so they are compared to the last places.
ROUNDS_ONCE = re.compile(
    r"(add|r?sub|mul|div|true_divide|clamp\w*|where|masked_fill|\w*full\w*|fill|\w*to\w*)_?"
)


def tensor_of(array: Array, order: list[int], gap: int) -> Any:
    """`order` is that of its dimensions in memory. With a gap, it is a part of a larger tensor."""
    stored = np.ascontiguousarray(array.transpose(order)).reshape(-1)
    flat = torch.zeros(stored.size * (gap + 1) + gap, dtype=DTYPES[array.dtype])[gap :: gap + 1]
    if stored.size:
        flat.copy_(torch.frombuffer(bytearray(stored.tobytes()), dtype=flat.dtype))
    return flat.view([array.shape[axis] for axis in order]).permute(np.argsort(order).tolist()).detach()


def array_of(value: Any) -> Array:
    if not isinstance(value, torch.Tensor):
        return np.array(value)
    flat = torch.empty(value.numel(), dtype=value.dtype)
    flat.view(value.shape).copy_(value)
    return np.frombuffer(flat.view(torch.uint8).numpy().tobytes(), ARRAY_TYPES[value.dtype]).reshape(
        value.shape
    )


class CallCase:
    def __init__(self, draft: Draft) -> None:
        choices = draft.choices
        self.draft, self.name = draft, str(draft.operator)
        self.operands = draft.operands()
        self.arrays = [contents(choices, operand, draft.is_elementwise) for operand in self.operands]
        self.layouts = [
            (choices.shuffled(range(array.ndim)), choices.of(0, 0, 1))
            if choices.chance(25)
            else (list(range(array.ndim)), 0)
            for array in self.arrays
        ]
        self.returned: Any = None

    def __str__(self) -> str:
        texts = [
            shown(array) + f" laid out {order}, gap {gap}" * (order != sorted(order) or gap > 0)
            for array, (order, gap) in zip(self.arrays, self.layouts, strict=True)
        ]
        return f"{self.name}({', '.join(f'{name}={value}' for name, value in self.given(texts).items())})"

    def tensors(self) -> list[Any]:
        return [tensor_of(array, *layout) for array, layout in zip(self.arrays, self.layouts, strict=True)]

    def given(self, stand_ins: list[Any]) -> dict[str, Any]:
        by_identity = dict(zip(map(id, self.operands), stand_ins, strict=True))
        arguments: dict[str, Any] = tree_map(
            lambda item: by_identity[id(item)] if isinstance(item, Operand) else item, self.draft.arguments
        )
        return arguments

    def run(self) -> Outcome:
        tensors = self.tensors()
        try:
            self.returned = self.draft.operator(**self.given(tensors))
        except Exception as error:
            return Outcome(
                "silent" if "allocate memory" in str(error) else "fails", " ".join(str(error).split())[:200]
            )
        results = [result for result in tree_leaves(self.returned) if result is not None]
        if any(size < 0 for result in results for size in getattr(result, "shape", ())):
            return Outcome("silent", "a result has a negative size")
        written = [
            one for one, old in zip(tensors, self.tensors(), strict=True) if one._version > old._version
        ]
        placements = [self.placement(result, tensors) for result in results]
        return Outcome(
            "works", outputs=[array_of(value) for value in (*results, *written)], placements=placements
        )

    @staticmethod
    def placement(result: Any, tensors: list[Any]) -> tuple[list[int], int]:
        if not isinstance(result, torch.Tensor):
            return [], -1
        shared = [number for number, one in enumerate(tensors) if torch._C._is_alias_of(result, one)]
        return list(result.stride()), shared[0] if shared else -1

    def example(self) -> Any:
        """Of what the call returns, or would."""
        if self.returned is not None:
            return self.returned
        kinds = [str(one.type) for one in self.draft.operator._schema.returns]
        examples = [
            [torch.empty(0)] * 2 if "List" in kind else torch.empty(0) if kind == "Tensor" else 1
            for kind in kinds
        ]
        return examples[0] if len(examples) == 1 else examples or None

    def archive(self) -> bytes:
        graph = torch.fx.Graph()
        placeholders = [graph.placeholder(f"x{number}") for number in range(len(self.arrays))]
        for placeholder, tensor in zip(placeholders, self.tensors(), strict=True):
            placeholder.meta["val"] = tensor
        call = graph.call_function(self.draft.operator, (), self.given(placeholders))
        example = call.meta["val"] = self.example()
        several = isinstance(example, list | tuple)
        results = (
            [graph.call_function(operator.getitem, (call, at)) for at in range(len(example))]
            if several
            else [call]
        )
        graph.output(results if example is not None else [])
        return bytes(archive_of(types.SimpleNamespace(graph=graph), [node.name for node in placeholders]))

    def compare(self, judge: Judge, theirs: Outcome) -> tuple[str, str]:
        ours = ruling_on(judge, EXTENSION, self.archive(), self.arrays)
        disagreement = ours.disagreement(theirs)
        if not disagreement and ours.stance == theirs.stance == "works":
            disagreement = self.wrong_value(ours, theirs) or self.wrong_placement(ours, theirs)
        return ours.stance, disagreement

    def wrong_value(self, ours: Ruling, theirs: Outcome) -> str:
        is_tight = self.draft.is_elementwise and bool(ROUNDS_ONCE.fullmatch(self.draft.name))
        is_tight = is_tight and "alpha" not in self.draft.arguments
        precision = precision_of(self.arrays)
        pairs = zip(ours.outputs, theirs.outputs, strict=False)
        return next(filter(None, (difference(a, b, is_tight, 0, precision) for a, b in pairs)), "")

    @staticmethod
    def wrong_placement(ours: Ruling, theirs: Outcome) -> str:
        for claim, (strides, viewed), array in zip(
            ours.placements, theirs.placements, theirs.outputs, strict=False
        ):
            claimed_strides, claimed_view = claim.split("|")
            if claimed_view != "?" and int(claimed_view) != viewed:
                return f"memory: a view of input {claimed_view} here, and of {viewed} there"
            own = re.findall(r"-?\d+|\?", claimed_strides)
            if array.size and any(
                size > 1 and a not in ("?", str(b))
                for size, a, b in zip(array.shape, own, strides, strict=False)
            ):
                return f"strides: {claimed_strides} here, {strides} there"
        return ""


class Drawer:
    def __init__(self, defined: list[str], only: str) -> None:
        self.overloads: dict[str, Any] = {}
        for domain, _, name in (name.partition("::") for name in defined if re.search(only, name)):
            if domain == "torch":
                domain, _, name = name.partition(".")
            if domain in ("aten", "prims", "quantized_decomposed"):
                packet, _, overload = name.partition(".")
                found = functools.reduce(
                    lambda inner, word: getattr(inner, word, None),
                    (domain, packet, overload or "default"),
                    torch.ops,
                )
                self.overloads |= {str(found): found} if found else {}
        self.operators = list(self.overloads)
        self.fits = {name: fit_for(one._schema.name.split("::")[1]) for name, one in self.overloads.items()}
        # Those with a fit have more that can go wrong.
        self.names = self.operators + 2 * [
            name for name, fit in self.fits.items() if fit.__name__ != "elementwise"
        ]

    def __call__(self, choices: Choices) -> CallCase:
        name = choices.pick(self.names)
        draft = Draft(choices, self.overloads[name])
        self.fits[name](draft)
        draft.complete()
        if choices.chance(72):
            draft.break_one()
        return CallCase(draft)
