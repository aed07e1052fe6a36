import hashlib
import sys
from pathlib import Path

from .function_adapter import optimize, optimize_without, switches, version
from .insight import Insight
from .onnx_models import applied
from .server import Message, pack, serve, texts

# Only the adapter of a user's function has one.
insight = Insight(globals().get("function"), is_fx_pass="Program" in globals())


def handle(request: Message) -> Message:
    """A model, whether to watch the call, and then the passes to switch off."""
    off = [name.decode() for name in request[2:]]
    chosen = (lambda model: optimize_without(model, off)) if off else optimize
    return insight.watch(lambda: applied(chosen, request[0]), request)


def known_switches() -> list[str]:
    """They come from the optimizer's internals, which another version may arrange otherwise."""
    try:
        return switches()
    except AttributeError:
        return []


def fingerprint() -> str:
    """Of every module that is loaded, and of the Python files beside the user's, which a call may import."""
    files = {
        Path(file)
        for module in list(sys.modules.values())
        if (file := getattr(module, "__dict__", {}).get("__file__"))
    }
    for folder in {file.parent for file in files if not file.is_relative_to(sys.base_prefix)}:
        files.update(folder.glob("*.py"))
    stamps = sorted(
        (str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files if file.is_file()
    )
    return hashlib.sha256(repr((sys.version, stamps)).encode()).hexdigest()


clues = pack([pack(one) for one in insight.clues()])
serve([*texts(version(), fingerprint()), clues, *texts(*known_switches())], handle)
