"""Eager PyTorch, on a program as passproof writes it. An archive is never loaded, since that unpickles."""

import re
from typing import Any

import torch

from .runtime_wire import Elements, Runner, runs_service
from .server import Service

DTYPES = {
    1: torch.float32,
    2: torch.uint8,
    3: torch.int8,
    4: torch.uint16,
    5: torch.int16,
    6: torch.int32,
    7: torch.int64,
    9: torch.bool,
    10: torch.float16,
    11: torch.float64,
    12: torch.uint32,
    13: torch.uint64,
    16: torch.bfloat16,
    17: torch.float8_e4m3fn,
    18: torch.float8_e4m3fnuz,
    19: torch.float8_e5m2,
    20: torch.float8_e5m2fnuz,
}
CODES = {dtype: code for code, dtype in DTYPES.items()}
# A kernel is missing, or passproof has not spelled the call as its schema wants.
LACKS = re.compile("not implemented for|Declaration: |Schema: |allocate memory|process group")


def tensor_of(elements: Elements) -> torch.Tensor:
    dtype = DTYPES[elements.code]
    if not elements.data:
        return torch.zeros(elements.shape, dtype=dtype)
    return torch.frombuffer(bytearray(elements.data), dtype=dtype).reshape(elements.shape).clone()


def elements_of(result: object) -> Elements | None:
    if not isinstance(result, torch.Tensor) or result.dtype not in CODES:
        return None
    flat = torch.empty(result.numel(), dtype=result.dtype).copy_(result.reshape(-1))
    return Elements(CODES[result.dtype], list(result.shape), flat.view(torch.uint8).numpy().tobytes())


def load_program(source: bytes, _is_path: bool) -> Runner:
    scope: dict[str, Any] = {"torch": torch}
    exec(source, scope)

    def run(inputs: dict[str, Elements]) -> list[Elements | None]:
        given = list(map(tensor_of, inputs.values()))
        with torch.no_grad():
            return list(map(elements_of, [*scope["Model"]()(*given), *given]))

    return run


def judge_error(error: Exception) -> tuple[bool, str]:
    return type(error) in (RuntimeError, IndexError) and not LACKS.search(str(error)), str(error)


def start() -> Service:
    torch.set_num_threads(1)
    return runs_service(torch.__version__, load_program, judge_error)
