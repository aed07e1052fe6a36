import importlib
import operator

import torch

from .target import TARGET
from .torch_programs import Program, through_fx_pass

function = operator.attrgetter(TARGET[1])(importlib.import_module(TARGET[0]))

if not callable(function):
    raise TypeError(f"{TARGET[1]} is not a function")


def optimize(program: Program) -> bytes | None:
    return through_fx_pass(function, program)


def version() -> str:
    return f"on torch {torch.__version__}"


def switches() -> list[str]:
    return []


def optimize_without(program: Program, off: list[str]) -> bytes:
    raise ValueError(f"a function has no passes to switch off: {off}")
