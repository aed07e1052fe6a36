"""Pairs of exported programs that differ in one thing which their caller may notice.

Each side is a point of one space: the tree of its results, a constant argument, the sizes that it accepts,
the layout of its example, the names of its arguments, and a few steps. Eager PyTorch runs both on inputs
that BEFORE accepts.
"""

import collections
import contextlib
import io
import logging
import re
import warnings
from typing import Any

import torch
from torch.export import Dim
from torch.utils._pytree import tree_map

from definitions.choices import Choices
from definitions.judge import Judge, Outcome, compare_pair

from . import EXTENSION

torch.set_num_threads(1)
warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
Pair = collections.namedtuple("Pair", ["a", "b"])
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="Pair")

SPACE: dict[str, tuple[Any, ...]] = {
    "returns": (
        "y",
        "(y,)",
        "[y]",
        "(y, z)",
        "(z, y)",
        "(y, None, z)",
        "(y, z, None)",
        "((y,), z)",
        "Pair(y, z)",
        "{'a': y, 'b': z}",
        "{'b': z, 'a': y}",
        "{'b': y, 'a': z}",
        "{'a': y, 'c': z}",
        "(y, 2)",
        "(y, 3)",
    ),
    "constant": (2, 3, 2.0, "two", None),
    "sizes": ("fixed", "free", "at most 8", "at least 3", "automatic", "even", "twice"),
    "guard": ("True", "x.shape[0] <= 16", "x.shape[0] % 2 == 0", "x.shape[0] > 3", "n >= 4", "n < 9"),
    "layout": ("contiguous", "transposed", "offset"),
    "names": (("x", "w"), ("X", "w"), ("input", "w"), ("w", "x"), ("x", "x_0"), ("x", "weight")),
    "step": (
        "x * 2",
        "x + x",
        "x * (2 + x.shape[0] % 2)",
        "x * torch.sym_min(x.shape[0], 2)",
        "x * torch.sym_min(n, 2)",
        "x * 2 + w.relu().sum() - w.sum()",
        "(x * self.weight).relu_()",
        "(x * self.weight).relu()",
        "x.reshape(-1) * 2",
        "x.view(-1) * 2",
        "x[0] * 2",
        "torch.as_strided(x, (4,), (1,), 0) * 2",
        "torch.as_strided_copy(x.t(), (2, 2), (1, 2))",
        "torch.as_strided_copy(x.t().contiguous(), (2, 2), (1, 2))",
    ),
    "keywords": ("", "*, "),
}
SIZES = {
    "fixed": lambda: None,
    "free": lambda: Dim("rows"),
    "at most 8": lambda: Dim("rows", max=8),
    "at least 3": lambda: Dim("rows", min=3),
    "automatic": lambda: Dim.AUTO,
    "even": lambda: 2 * Dim("half"),
    "twice": lambda: 2 * Dim("half", min=2, max=50),
}

EVEN_SIZES = ("even", "twice")


def laid_out(rows: int, layout: str) -> Any:
    data = torch.linspace(-3, 4, 4 * rows + 2).sin()
    return (
        data[:-2].view(4, rows).t()
        if layout == "transposed"
        else data[2 * (layout == "offset") :][: 4 * rows].view(rows, 4)
    )


def call_of(point: dict[str, Any], rows: int, count: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
    tensors = (laid_out(rows, point["layout"]), torch.tensor([-1.0, 2.0, -3.0]))
    rest = {"k": point["constant"], "n": count}
    return (tensors, rest) if point["keywords"] else ((*tensors, *rest.values()), {})


def takes_a_count(point: dict[str, Any]) -> bool:
    return "n" in re.findall(r"\w+", point["step"] + " " + point["guard"])


def exported(point: dict[str, Any]) -> Any:
    first, second = point["names"]
    scope = {"torch": torch, "Pair": Pair}
    source = f"""
def forward(self, {first}, {second}, {point["keywords"]}k, n):
    x, w = {first}, {second}
    y, z = ({point["step"]}) if {point["guard"]} else x, x.sum() - w
    return {point["returns"]}"""
    exec(source, scope)
    module = type("Model", (torch.nn.Module,), {"forward": scope["forward"]})()
    module.register_buffer("weight", torch.tensor([1.0, -2.0, 3.0, 0.5]))
    rows = SIZES[point["sizes"]]()  # type: ignore[no-untyped-call]
    shapes = {
        first: rows and {0: rows},
        second: None,
        "k": None,
        "n": Dim.DYNAMIC if takes_a_count(point) else None,
    }
    return torch.export.export(module, *call_of(point, 4, 5), dynamic_shapes=shapes)


def same(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(
        a.shape == b.shape and torch.allclose(a, b, atol=1e-5) if isinstance(a, torch.Tensor) else a == b
    )


def saved(program: Any) -> bytes:
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


class ProgramCase:
    def __init__(self, choices: Choices, aspects: list[str]) -> None:
        self.name = choices.pick(aspects)
        self.old = {
            aspect: choices.pick(options) if choices.chance(60) else options[0]
            for aspect, options in SPACE.items()
        }
        options = SPACE[self.name]
        nearby = (
            options.index(self.old[self.name]) + choices.of(1, -1, 2, -2, choices.below(len(options)))
        ) % len(options)
        self.new = self.old | {self.name: options[nearby]}
        self.archives: list[bytes] = []

    def __str__(self) -> str:
        return f"{self.old}, whose {self.name} becomes {self.new[self.name]!r}"

    def run(self) -> Outcome:
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                programs = [exported(point) for point in (self.old, self.new)]
            self.archives = list(map(saved, programs))
        except Exception:
            return Outcome("silent")
        before, after = (program.module() for program in programs)
        for rows, count in [
            *((rows, 5) for rows in (4, 1, 2, 3, 5, 8, 9, 16, 17, 18, 102)),
            *((4, n) for n in (0, 1, 3, 4, 9)),
        ]:
            # The user has declared it, although PyTorch does not check it.
            if rows % 2 and self.old["sizes"] in EVEN_SIZES:
                continue
            args, kwargs = call_of(self.old, rows, count)
            try:
                expected = tree_map(lambda one: one, before(*args, **kwargs))
            except Exception:
                continue
            try:
                if not same(expected, after(*args, **kwargs)):
                    return Outcome("fails", f"the results differ at {rows} rows and n = {count}")
            except Exception as error:
                return Outcome("fails", f"AFTER raises at {rows} rows and n = {count}: {str(error)[:80]}")
        # What is declared of the arguments is part of the interface, even where no call shows it.
        is_redeclared = (
            self.name == "constant"
            or (self.name == "sizes" and (self.old["sizes"] == "fixed" or self.new["sizes"] in EVEN_SIZES))
            or takes_a_count(self.old) != takes_a_count(self.new)
        )
        return Outcome("silent" if is_redeclared else "works")

    def compare(self, judge: Judge, theirs: Outcome) -> tuple[str, str]:
        return (
            compare_pair(judge, EXTENSION, self.archives[0], self.archives[1], theirs)
            if self.archives
            else ("open", "")
        )


class Drawer:
    def __init__(self, _: list[str], only: str) -> None:
        self.aspects = [aspect for aspect in [*SPACE, "step", "step", "returns"] if re.search(only, aspect)]
        # What the first export loads, no fork then has to.
        exported({aspect: options[0] for aspect, options in SPACE.items()} | {"sizes": "free"}).module()

    def __call__(self, choices: Choices) -> ProgramCase:
        return ProgramCase(choices, self.aspects)
