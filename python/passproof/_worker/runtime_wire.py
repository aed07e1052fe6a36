"""How a runtime is asked to run one model on some samples. harness/passes/runtimes.cpp is the other end."""

import struct
import time
from collections.abc import Callable
from typing import NamedTuple

from .server import Service
from .wire import Message, pack, texts, unpack


class Elements(NamedTuple):
    code: int
    """Of their type, as ONNX numbers it."""
    shape: list[int]
    data: bytes


Runner = Callable[[dict[str, Elements]], list[Elements | None]]


def elements_in(packed: bytes) -> Elements:
    code, dims, data = unpack(packed)
    return Elements(int(code), [dim for (dim,) in struct.iter_unpack("=q", dims)], data)


def packed_elements(tensor: Elements | None) -> bytes:
    if tensor is None:
        return b""
    return pack([b"%d" % tensor.code, struct.pack(f"={len(tensor.shape)}q", *tensor.shape), tensor.data])


def runs_service(
    version: str, load: Callable[[bytes, bool], Runner], judge: Callable[[Exception], tuple[bool, str]]
) -> Service:
    """`load` takes a model and whether that is a path. `judge` says whether an error is the model's fault."""

    def stopped(error: Exception, loaded: str) -> bytes:
        is_models_fault, words = judge(error)
        return pack(texts("failed" if is_models_fault else "silent", " ".join(words.split())[:400], loaded))

    def answer(request: Message) -> Message:
        is_path, model, names, seconds, packed_samples = request
        samples = unpack(packed_samples)
        try:
            run = load(model, bool(is_path))
        except Exception as error:
            return [stopped(error, "")] * len(samples)
        keys = [name.decode(errors="replace") for name in unpack(names)]
        replies, has_run, end = [], False, time.monotonic() + float(seconds)
        for sample in samples:
            if has_run and time.monotonic() > end:
                replies.append(pack(texts("silent", "", "loaded")))
                continue
            try:
                outputs = run(dict(zip(keys, map(elements_in, unpack(sample)), strict=True)))
            except Exception as error:
                replies.append(stopped(error, "loaded"))
            else:
                replies.append(pack([*texts("ran", "", "loaded"), *map(packed_elements, outputs)]))
                has_run = True
        return replies

    return texts(version), answer
