"""Whole models, each with one blind edit of its message: names, scopes, functions, imports and versions.

What onnxruntime loads decides here. Released tools write files that it loads and onnx.checker rejects, with
their nodes out of order or their hints stale, and those do no harm.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import helper

from definitions.choices import Choices
from definitions.judge import Judge, Outcome, compare_pair

from .onnx_runtime import outcome_of

HEADER = '<ir_version: 10, opset_import: ["" : 20, "local" : 1, "com.microsoft" : 1]>'
FUNCTION = """<domain: "local", opset_import: ["" : 20]>
Leak <slope> (a) => (b) { g = Gelu(a)  n = Neg(g)  b = LeakyRelu <alpha: float = @slope> (n) }"""
MODELS = (
    """plain (float[N, 3] x, bool c, float[3] v) => (float[N, 3] y, float[N, 3] z)
    <float[3] w = {1, 2, 3}, float[3] v = {2, 1, 2}, float[N, 3] s> {
      s = Add(x, w)  t = Identity(s)  u = Mul(t, v)  y = com.microsoft.Gelu(u)  z = Identity(t)  dead = Abs(x)
    }""",
    """branches (float[N, 3] x, bool c) => (float[N, 3] y) <float[3] w = {1, 2, 3}> {
      s = Abs(x)
      t = If(c) <then_branch = yes () => (float[N, 3] p) { p = Identity(s) },
                 else_branch = no () => (float[N, 3] q) <float k = {2}> { r = Mul(x, k)  q = Add(r, w) }>
      later = Neg(t)
      y = Identity(later)
    }""",
    """loop (float[N, 3] x, bool c) => (float[N, 3] y, float[2, N, 3] z) <int64 trips = {2}> {
      s = Abs(x)
      y, z = Loop(trips, c, x) <body = turn (int64 i, bool on, float[N, 3] h)
                                    => (bool again, float[N, 3] next, float[N, 3] piece) {
        again = Identity(on)  next = Add(h, s)  piece = Identity(h)
      }>
    }""",
    """hidden (float[2, 3] x, bool c) => (float[2, 3] y) <int64[1] one = {1}> {
      sizes = Shape(x)  target = Mul(sizes, one)  r = Reshape(x, target)
      columns = Shape <start = 1> (r)  is_thin = Equal(columns, one)
      y = If(is_thin) <then_branch = yes () => (float[] p) { p = Squeeze(r, one) },
                       else_branch = no () => (float[] q) { q = Identity(r) }>
    }""",
    f"""calls (float[N, 3] x, bool c) => (float[N, 3] y) {{
      s = local.Leak <slope = 0.5> (x)  t = Relu(s)  y = local.Leak <slope = 2.0> (t)
    }} {FUNCTION}""",
)
DOMAINS = ("", "ai.onnx", "local", "com.microsoft", "acme", "ai.onnx.ml")
FEEDS = [
    {"x": np.array([[-1, 2, -3], [0.5, -2, 1]], np.float32), "c": np.array(flag)} for flag in (True, False)
]
Edit = Callable[[Choices, onnx.ModelProto], str]


def messages_in(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        for inner in (value if field.is_repeated else [value]) if field.message_type else ():
            yield from messages_in(inner)


def places_in(model: onnx.ModelProto, kind: type) -> list[tuple[Any, str, int | None]]:
    return [
        (message, field.name, index if field.is_repeated else None)
        for message in messages_in(model)
        for field, value in message.ListFields()
        for index, item in enumerate(value if field.is_repeated else [value])
        if isinstance(item, kind)
    ]


def read(message: Any, name: str, index: int | None) -> Any:
    return getattr(message, name) if index is None else getattr(message, name)[index]


def write(message: Any, name: str, index: int | None, value: Any) -> str:
    old = read(message, name, index)
    setattr(message, name, value) if index is None else getattr(message, name).__setitem__(index, value)
    return f"{message.DESCRIPTOR.name}.{name}: {old!r} becomes {value!r}"


def change_a_word(choices: Choices, model: onnx.ModelProto) -> str:
    places = places_in(model, str)
    place = choices.pick(places)
    alike = [read(*other) for other in places if other[1] == place[1] and type(other[0]) is type(place[0])]
    return write(*place, choices.pick([*alike, "", "new", *DOMAINS * (place[1] == "domain")]))


def change_a_number(choices: Choices, model: onnx.ModelProto) -> str:
    place = choices.pick([place for place in places_in(model, int) if place[1] != "type"])
    return write(*place, choices.of(0, 1, 2, 3, 4, 7, 9, 10, 11, 13, 14, 15, 17, 40))


def change_a_version(choices: Choices, model: onnx.ModelProto) -> str:
    places = [place for place in places_in(model, int) if place[1].endswith("version")]
    return write(*choices.pick(places), choices.between(0, 32))


def change_a_list(choices: Choices, model: onnx.ModelProto) -> str:
    fields = [(message, *pair) for message in messages_in(model) for pair in message.ListFields()]
    message, field, items = choices.pick(fields)
    way = choices.of("loses", "repeats", "moves") if field.is_repeated else "clears"
    if way == "clears":
        message.ClearField(field.name)
        return f"{message.DESCRIPTOR.name}.{field.name} is cleared"
    at = choices.below(len(items))
    if way != "loses":
        items.append(items[at])
    if way != "repeats":
        del items[at]
    return f"{message.DESCRIPTOR.name}.{field.name} {way} item {at} of {getattr(message, 'name', '')!r}"


def value_places(scope: Any) -> list[tuple[Any, str, int | None]]:
    named = (onnx.ValueInfoProto, onnx.TensorProto)
    return [
        one for one in places_in(scope, str) if one[1] in ("input", "output") or isinstance(one[0], named)
    ]


def rename(scope: Any, old: str, new: str) -> str:
    for place in value_places(scope):
        if read(*place) == old:
            write(*place, new)
    return f"{old} is renamed {new} in {scope.name}"


def scopes_in(model: onnx.ModelProto) -> list[Any]:
    return [one for one in messages_in(model) if isinstance(one, onnx.GraphProto | onnx.FunctionProto)]


def rename_a_value(choices: Choices, model: onnx.ModelProto) -> str:
    scope = choices.pick(scopes_in(model))
    old = choices.pick([read(*place) for place in value_places(scope)])
    return rename(scope, old, choices.pick([read(*place) for place in value_places(model)]))


def bypass_a_node(choices: Choices, model: onnx.ModelProto) -> str:
    scope = choices.pick(scopes_in(model))
    node = scope.node.pop(choices.below(len(scope.node)))
    old, new = choices.shuffled([node.output[0], node.input[0]])
    return f"{node.op_type} is removed, and {rename(scope, old, new)}"


def name_a_function(choices: Choices, model: onnx.ModelProto) -> str:
    """After an operator, which the runtime may prefer to it."""
    scope = choices.pick(scopes_in(model))
    node = choices.pick(
        [node for node in scope.node if len(node.input) == 1 and not node.attribute] or scope.node
    )
    inner = helper.make_node(node.op_type, ["a"], ["b"], domain=node.domain)
    node.domain, node.op_type = (
        choices.pick(DOMAINS),
        choices.of("Mine", "Gelu", "Relu", "Identity", "Affine", "Binarizer"),
    )
    if not any(entry.domain == node.domain for entry in model.opset_import) and node.domain != "ai.onnx":
        model.opset_import.append(helper.make_opsetid(node.domain, 1))
    if choices.chance(70):
        model.functions.append(
            helper.make_function(node.domain, node.op_type, ["a"], ["b"], [inner], model.opset_import)
        )
    return f"{inner.op_type} becomes {node.domain}::{node.op_type}, of {len(model.functions)} functions"


def fold_a_size(choices: Choices, model: onnx.ModelProto) -> str:
    """The runtime then knows more shapes when it loads the model."""
    node = choices.pick(model.graph.node)
    if model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        return "nothing changes"
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.insert(0, onnx.ValueInfoProto(name=node.output[0]))
    outputs = outcome_of(probe, FEEDS[0]).outputs
    if not outputs or outputs[0].dtype != np.int64:
        return "nothing changes"
    model.graph.initializer.append(onnx.numpy_helper.from_array(outputs[0], node.output[0]))
    model.graph.node.remove(node)
    return f"{node.output[0]} becomes a constant"


EDITS: tuple[Edit, ...] = (
    change_a_word,
    change_a_number,
    change_a_version,
    change_a_list,
    rename_a_value,
    bypass_a_node,
    name_a_function,
    fold_a_size,
)


def interface_of(model: onnx.ModelProto) -> list[Any]:
    defaults = [tensor for tensor in model.graph.initializer if tensor.name == "v"]
    return [
        *model.graph.input,
        *defaults,
        *(output.name for output in model.graph.output),
        model.ir_version < 4,
    ]


class GraphCase:
    def __init__(self, before: onnx.ModelProto, edit: Edit, choices: Choices) -> None:
        self.before, self.after, self.name = before, onnx.ModelProto(), edit.__name__
        self.after.CopyFrom(before)
        self.change = edit(choices, self.after)

    def __str__(self) -> str:
        return f"{self.before.graph.name}: {self.change}"

    def run(self) -> Outcome:
        taken = {value.name for value in self.after.graph.input}
        for feeds in FEEDS:
            expected = outcome_of(self.before, feeds)
            actual = outcome_of(self.after, {name: array for name, array in feeds.items() if name in taken})
            if expected.stance != "works" or actual.stance != "works":
                return actual if expected.stance == "works" else Outcome("silent")
            if len(expected.outputs) != len(actual.outputs) or not all(
                map(np.array_equal, expected.outputs, actual.outputs)
            ):
                return Outcome("fails", "the outputs differ")
        try:
            onnx.checker.check_model(self.after, full_check=True)
        except Exception:
            return Outcome("silent")
        return Outcome("works" if interface_of(self.before) == interface_of(self.after) else "silent")

    def compare(self, judge: Judge, theirs: Outcome) -> tuple[str, str]:
        verdict, disagreement = compare_pair(
            judge, ".onnx", self.before.SerializeToString(), self.after.SerializeToString(), theirs
        )
        # Two inputs cannot show that an edit is harmless.
        return verdict, "" if re.match(
            "false refutation: output '.*' changes", disagreement
        ) else disagreement


class Drawer:
    def __init__(self, _: list[str], only: str) -> None:
        self.edits = [edit for edit in EDITS if re.search(only, edit.__name__)]
        self.models = [onnx.parser.parse_model(HEADER + text) for text in MODELS]
        for model in self.models:
            for number, node in enumerate(
                one for one in messages_in(model) if isinstance(one, onnx.NodeProto)
            ):
                node.name = f"node{number}"

    def __call__(self, choices: Choices) -> GraphCase:
        return GraphCase(choices.pick(self.models), choices.pick(self.edits), choices)
