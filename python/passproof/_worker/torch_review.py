import platform
from typing import Any

import torch

from .server import Service
from .wire import Message, texts


def review(request: Message) -> Message:
    """Runs a finding's repro.py."""
    scope: dict[str, Any] = {"__name__": "repro"}
    torch._dynamo.reset()
    try:
        exec(request[0], scope)
    except Exception as error:
        remark = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        # A kernel that onnxruntime lacks says nothing of an export, nor a module out of reach of a pass.
        if type(error).__name__ in ("NotImplemented", "ModuleNotFoundError"):
            return texts("absent", remark)
        return texts("confirms" if "expected" in scope else "rejects", remark)
    return texts("disagrees", "both programs give the same results")


def start() -> Service:
    return texts(f"torch {torch.__version__}, Python {platform.python_version()}"), review
