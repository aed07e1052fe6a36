"""What the code of a pass says about the graphs that it looks for, and which parts of it a call reaches."""

import contextlib
import dis
import functools
import inspect
import itertools
import re
import struct
import sys
import sysconfig
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# Watching a call makes it many times slower, which only a small graph can afford.
LARGEST_WATCHED_BYTES = 1 << 16
LONGEST_TABLE = 1000
DEEPEST_CONTEXT = 6
# A pass that names one of these as a function of torch, and no operator, looks at a symbolic trace.
PLAIN_OPERATORS = {
    *(
        "add",
        "sub",
        "mul",
        "div",
        "truediv",
        "neg",
        "matmul",
        "bmm",
        "cat",
        "flatten",
        "transpose",
        "permute",
    ),
    *("relu", "gelu", "silu", "sigmoid", "tanh", "softmax", "linear", "conv2d", "dropout", "layer_norm"),
}
# What decomposes into an operator, where the generator has that in patterns and more often.
SOURCES = {
    "convolution": ("conv2d", "conv1d", "conv_transpose2d"),
    "_native_batch_norm_legit_no_training": ("batch_norm",),
    "native_layer_norm": ("layer_norm",),
    "addmm": ("linear",),
    "_softmax": ("softmax",),
    "truediv": ("div",),
}


def literal(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(literal, value))}]"
    return f'"{value}"' if isinstance(value, str) else repr(value)


def sketch_of(pattern: Any) -> str:
    """An onnxscript pattern in the text form, with no types. generators/motifs/sketch.h reads it."""
    names: dict[object, str] = {}
    lines: list[str] = []

    def name_of(value: Any) -> str:
        if value is None:
            return "_"
        kind = type(value).__name__
        if kind == "Constant":
            numbers = value.value if isinstance(value.value, list) else [value.value]
            shape = len(numbers) if isinstance(value.value, list) else ""
            return f"f64[{shape}] {{{', '.join(map(repr, numbers))}}}"
        if kind.endswith("Or"):
            options = getattr(value, "_values", None) or [one for _, one in value._op_to_pattern.values()]
            return name_of(options[0])
        node = value.producer()
        key = id(value) if node else value.name or object()
        if key not in names and node:
            add(node)
        if key not in names:
            names[key] = f"v{len(names)}"
            lines.append(f"input {names[key]}")
        return names[key]

    def add(node: Any) -> None:
        fixed = [
            f"{name}={literal(one._value)}" for name, one in node.attributes.items() if hasattr(one, "_value")
        ]
        arguments = ", ".join([*map(name_of, node.inputs), *fixed])
        results = [names.setdefault(id(output), f"v{len(names)}") for output in node.outputs]
        lines.append(f"{', '.join(results)} = sketch::{node.op_type}({arguments})")

    outputs = ", ".join(map(name_of, pattern.outputs))
    return "\n".join([*lines, f"output {outputs}"])


class Routine:
    """One function's code. Hashing a code object is slow, so what a call needs of it is worked out once."""

    def __init__(self, code: CodeType, lines: dict[tuple[str, int], int]) -> None:
        self.code = code
        self.parameters = code.co_varnames[: code.co_argcount]
        pairs = itertools.pairwise(dis.get_instructions(code))
        # Where it goes on after a jump, taken or not.
        self.branch_ends = {
            second.offset for first, second in pairs if second.is_jump_target or first.opcode in dis.hasjrel
        }
        self.line_numbers = {
            offset: lines[code.co_filename, line]
            for start, end, line in code.co_lines()
            if line and (code.co_filename, line) in lines
            for offset in range(start, end, 2)
        }

    def places(self, context: tuple[int, ...], offsets: set[int]) -> Iterator[int]:
        yield from (self.line_numbers[offset] for offset in offsets & self.line_numbers.keys())
        for offset in offsets & self.branch_ends:
            yield hash((self.code.co_firstlineno, offset, context)) % (1 << 63) | 1 << 63


class Insight:
    """Follows what a callable refers to, as far as that is the user's own code."""

    def __init__(self, function: object, is_fx_pass: bool = False) -> None:
        self.is_fx_pass = is_fx_pass
        self.words: set[str] = set()
        self.names: set[str] = set()
        self.numbers: set[float] = set()
        self.sketches: set[str] = set()
        self.lines: dict[tuple[str, int], int] = {}
        self.package = str(getattr(function, "__module__", "")).partition(".")[0]
        # Of a framework, only what stands beside the pass is about it.
        if self.package in ("torch", "executorch"):
            self.package = str(function.__module__)
        self.seen: dict[int, object] = {}
        self.own_files: set[str] = set()
        self.routines: dict[int, Routine] = {}
        self.examples: list[bytes] = []
        self.namespaces: set[str] = set()
        """Of the operators that an FX pass names."""
        self.function = function
        self.visit(function)

    def form(self) -> str:
        """Of the graphs that an FX pass looks for."""
        kind = self.function if isinstance(self.function, type) else type(self.function)
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        if "edge" in self.namespaces:
            return "edge"
        if "executorch" in packages:
            is_earlier = "edge" not in self.names and ("aten" in self.namespaces or self.spells_a_composite())
            writes = any(re.fullmatch(r"[a-z]\w*[a-z]_", word) for word in self.words)
            return "edge" if not is_earlier else "export" if writes else "functional"
        kinds = {type(thing).__name__ for thing in self.seen.values()} | self.names
        if kinds & {"PatternMatcherPass", "auto_functionalized", "auto_functionalized_v2"}:
            return "functional"
        is_plain = self.namespaces & {"torch"} or self.words & {"call_module", "call_method"}
        return "modules" if is_plain and not self.namespaces - {"torch"} else "export"

    def spells_a_composite(self) -> bool:
        """One of its strings is the name of an operator that Core ATen does not have."""
        torch = sys.modules["torch"]
        names = {name.partition("::")[2] for name in torch._C._dispatch_get_all_op_names()}
        spelled = {text for text in self.seen.values() if isinstance(text, str)} & names
        overloads = (getattr(getattr(torch.ops.aten, name, None), "default", None) for name in spelled)
        return any(one is not None and one in torch.export.default_decompositions() for one in overloads)

    def clues(self) -> list[list[bytes]]:
        own_file = next(iter(self.lines), ("",))[0]
        # Those of other files are a library's, which has other callers too.
        lines = [f"{Path(file).name}:{line}" if file == own_file else "" for file, line in self.lines]
        texts = [
            [text.encode(errors="replace") for text in one]
            for one in (sorted(self.words), sorted(self.sketches), lines)
        ]
        return [
            texts[0],
            [struct.pack("=d", number) for number in sorted(self.numbers)],
            *texts[1:],
            self.examples,
        ]

    def is_own(self, thing: object) -> bool:
        name = str(thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", ""))
        file = getattr(sys.modules.get(name), "__file__", None)
        is_ours = name.partition(".")[0] in ("builtins", "passproof", "functools")
        return not is_ours and (
            self.package in (name, name.partition(".")[0]) or bool(file and not file.startswith(INSTALLED))
        )

    def visit(self, thing: object) -> None:
        if id(thing) in self.seen:
            return
        self.seen[id(thing)] = thing
        if isinstance(thing, str):
            words = re.findall(r"\w+", thing)
            self.words.update(words if all(word[0].isupper() for word in words) else ())
            if self.is_fx_pass and " " not in thing:
                self.words.update(words)
        elif type(thing).__name__.removeprefix("Edge") in ("OpOverload", "OpOverloadPacket"):
            is_edge = type(thing).__name__.startswith("Edge")
            name = str(getattr(thing, "_op", None) or thing._parent_overload_packet if is_edge else thing)  # type: ignore[attr-defined]
            self.namespaces.add("edge" if is_edge else "aten")
            self.add_operator(name.partition(".")[2].removesuffix(".default"))
        elif isinstance(thing, int | float) and not isinstance(thing, bool) and abs(thing) < 1e30:
            self.numbers.add(float(thing))
        elif type(thing).__name__ == "GraphPattern":
            self.add_sketch(lambda: thing)
        else:
            for part in self.parts_of(thing):
                self.visit(part)

    def add_operator(self, name: str) -> None:
        """By all the names that the generator may know it by."""
        packet = name.partition(".")[0]
        layer = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", re.sub(r"(?<=Norm)\dd", "", packet)).lower()
        self.words.update((name, packet, layer, packet.removesuffix("_copy"), *SOURCES.get(packet, ())))

    def read_operators(self, code: CodeType) -> None:
        loads = [str(step.argval) for step in dis.get_instructions(code) if step.opname.startswith("LOAD_")]
        torch = sys.modules.get("torch")
        for outer, owner, name in zip(["", *loads], loads, loads[1:], strict=False):
            is_plain = owner in ("F", "functional", "torch", "operator") and name in PLAIN_OPERATORS
            is_layer = owner == "nn" and name[:1].isupper() and name not in ("Parameter", "Module", "Buffer")
            if owner == "aten" or (torch and (is_plain or is_layer)):
                self.namespaces.add("torch" if owner != "aten" else "edge" if outer == "edge" else "aten")
                self.add_operator(name)

    def parts_of(self, thing: object) -> list[object]:
        if isinstance(thing, tuple | list | set | frozenset | dict):
            items = [*thing, *thing.values()] if isinstance(thing, dict) else list(thing)
            return items if len(thing) <= LONGEST_TABLE else []
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, MethodType | staticmethod | classmethod):
            return [thing.__func__, getattr(thing, "__self__", None)]
        if isinstance(thing, FunctionType):
            return self.read(thing) if self.is_own(thing) else [getattr(thing, "__wrapped__", None)]
        if isinstance(thing, type):
            return [*vars(thing).values(), *thing.__bases__] if self.is_own(thing) else []
        kind = type(thing)
        if self.is_own(kind) or kind.__module__.startswith(("onnxscript.rewriter", "onnx_ir.passes")):
            return [kind, *getattr(thing, "__dict__", {}).values()]
        return []

    def add_sketch(self, make_pattern: Callable[[], object]) -> bool:
        # Patterns are private to onnxscript, and what looks like the function of one may be none.
        with contextlib.suppress(Exception):
            sketch = sketch_of(make_pattern())
            self.sketches.add(sketch)
            self.words.update(re.findall(r"sketch::(\w+)", sketch))
            return True
        return False

    def is_a_pattern(self, function: FunctionType) -> bool:
        """That of a rule which the pass only builds when it is called."""
        patterns = sys.modules.get("onnxscript.rewriter._pattern_ir")
        parameters = list(inspect.signature(function).parameters)
        is_method = function.__name__ == "pattern" and parameters[1:2] == ["op"]
        if not patterns or not (
            is_method
            or (parameters[:1] == ["op"] and not function.__code__.co_flags & inspect.CO_VARKEYWORDS)
        ):
            return False
        return self.add_sketch(
            lambda: patterns._to_graph_pattern(MethodType(function, self) if is_method else function)
        )

    def read(self, function: FunctionType) -> list[object]:
        codes = list(self.codes_in(function.__code__))
        self.own_files.add(function.__code__.co_filename)
        for code in () if self.is_a_pattern(function) else codes:
            for line in sorted(
                {line for _, _, line in code.co_lines() if line and line != code.co_firstlineno}
            ):
                self.lines.setdefault((code.co_filename, line), len(self.lines))
        names = [name for code in codes for name in code.co_names]
        self.names.update(names)
        self.words.update(name for name in names if name[0].isupper())
        for code in codes if self.is_fx_pass else ():
            self.read_operators(code)
        known = [function.__globals__.get(name) for name in names]
        modules = [one for one in known if isinstance(one, ModuleType) and self.is_own(one)]
        members = [vars(module).get(name) for module in modules for name in names]
        constants = [one for code in codes for one in code.co_consts if one is not function.__doc__]
        closed = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is not bound yet.
                closed.append(cell.cell_contents)
        return [*constants, *known, *members, *closed, function.__defaults__, function.__kwdefaults__]

    def codes_in(self, code: CodeType) -> Iterator[CodeType]:
        yield code
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self.codes_in(constant)

    def watch(self, call: Callable[[], tuple[bytes, bytes]], request: list[bytes]) -> list[bytes]:
        """The result, the lines and hashed branches that the call reached, and what the pass was given."""
        model, is_wanted = request[:2]
        # A debugger or a tool for coverage keeps its hook.
        if not is_wanted or not self.own_files or sys.gettrace() or len(model) > LARGEST_WATCHED_BYTES:
            result, given = call()
            return [result, b"", given]
        offsets: dict[tuple[Routine, tuple[int, ...]], set[int]] = {}
        own_files = self.own_files
        contexts: dict[FrameType, tuple[int, ...]] = {}

        def enter(frame: FrameType, *_: object) -> Any:
            return enter_own(frame) if frame.f_code.co_filename in own_files else None

        def enter_own(frame: FrameType) -> Any:
            code = frame.f_code
            routine = self.routines.get(id(code)) or self.routines.setdefault(
                id(code), Routine(code, self.lines)
            )
            # A helper counts anew for each of its callers, and for each operator that it is asked about.
            caller = frame.f_back
            context = (*contexts[caller], caller.f_lasti) if caller in contexts and caller else ()
            arguments = [frame.f_locals.get(name) for name in routine.parameters]
            context += tuple(
                zlib.crc32(one.encode()) for one in arguments if isinstance(one, str) and one in self.words
            )
            contexts[frame] = context = context[-DEEPEST_CONTEXT:]
            note = offsets.setdefault((routine, context), set()).add

            def step(frame: FrameType, *_: object) -> Any:
                note(frame.f_lasti)
                return step

            frame.f_trace_opcodes, frame.f_trace_lines = True, False
            return step

        sys.settrace(enter)
        try:
            result, given = call()
        finally:
            if sys.gettrace() is enter:
                sys.settrace(None)
        places = sorted(
            {
                place
                for (routine, context), reached in offsets.items()
                for place in routine.places(context, reached)
            }
        )
        return [result, struct.pack(f"={len(places)}Q", *places), given]
