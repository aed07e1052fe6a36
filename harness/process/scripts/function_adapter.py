import importlib
import operator

import onnx

from .target import TARGET

function = operator.attrgetter(TARGET[1])(importlib.import_module(TARGET[0]))


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = function(model)
    return result


# For the worker

if not callable(function):
    raise TypeError(f"{TARGET[1]} is not a function")


def version() -> str:
    return ""


def switches() -> list[str]:
    return []


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    raise ValueError(f"a function has no passes to switch off: {off}")
