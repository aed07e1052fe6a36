import hashlib
import sys
from pathlib import Path

from .function_adapter import optimize, optimize_without, switches, version
from .server import Message, applied, serve, texts


def handle(request: Message) -> Message:
    """A model, and then the passes to switch off."""
    off = [name.decode() for name in request[1:]]
    return applied(lambda model: optimize_without(model, off) if off else optimize(model), request[0])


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


serve(texts(version(), fingerprint(), *known_switches()), handle)
