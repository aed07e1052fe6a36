"""Single nodes of ONNX and of onnxruntime, drawn from their schemas, and then perhaps broken in one place."""

import collections
import functools
import re
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from definitions.choices import Choices
from definitions.judge import Judge, Outcome, ruling_on
from definitions.tensors import contents, difference, is_integer, precision_of, shown

from . import EXTENSION
from .onnx_draft import DTYPES, NEWEST_OPSET, Draft, Schema, schema_of
from .onnx_fits import FITS, elementwise
from .onnx_runtime import complaint_about_nodes, declared, outcome_of
from .onnxruntime_fits import VENDOR_FITS

FIRST_OPSET = 7
DRAWS = re.compile("Random|Bernoulli")
# These round a float result to a level, so a difference in its last place may become a step.
QUANTIZES = re.compile("QLinear|QuantizeLinear|QGemm")
MULTIPLIES_CODES = re.compile("Integer|QLinear(Conv|MatMul)|QGemm|DynamicQuantizeMatMul")


@functools.cache
def products_saturate() -> bool:
    """On an x86 processor without VNNI, onnxruntime adds each two products of codes in 16 bits."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (uint8[1,2] a, int8[2,1] b) => (int32[1,1] y) '
        "{ y = MatMulInteger(a, b) }"
    )
    codes = {"a": np.full((1, 2), 255, np.uint8), "b": np.full((2, 1), 127, np.int8)}
    return bool(outcome_of(model, codes).outputs[0].item() != 2 * 255 * 127)


def schemas_by_name() -> dict[str, list[Schema]]:
    kernels = collections.defaultdict(set)
    for kernel in runtime.get_all_opkernel_def():
        for variable, types in kernel.type_constraints.items():
            kernels[kernel.domain, kernel.op_name, variable].update(types)
    standard = onnx.defs.get_all_schemas_with_history()
    known = {(schema.domain, schema.name, schema.since_version) for schema in standard}
    own = [
        one
        for one in runtime.get_all_operator_schema()
        if (one.domain, one.name, one.since_version) not in known
    ]
    found = collections.defaultdict(list)
    for one in sorted([*standard, *own], key=lambda one: one.since_version):
        schema = schema_of(one, kernels, is_standard=(one.domain, one.name, one.since_version) in known)
        found[f"{one.domain}::{one.name}".removeprefix("::")].append(schema)
    return found


class NodeCase:
    def __init__(self, draft: Draft, is_elementwise: bool) -> None:
        choices, schema = draft.choices, draft.schema
        self.draft, self.is_elementwise = draft, is_elementwise
        self.name = f"{schema.domain}::{schema.name}".removeprefix("::")
        self.arrays = {
            f"x{slot}": contents(choices, operand, is_elementwise)
            for slot, operand in enumerate([*draft.operands, *draft.items])
            if operand
        }
        for array in self.arrays.values():
            if array.dtype == np.int8 and MULTIPLIES_CODES.search(self.name) and products_saturate():
                array.clip(-64, 63, out=array)
        self.feeds = {name: array for name, array in self.arrays.items() if not choices.chance(35)}
        self.is_symbolic = choices.chance(40)
        names = [f"x{slot}" if operand else "" for slot, operand in enumerate(draft.operands)]
        nodes = []
        if draft.items:
            items = [f"x{len(names) + number}" for number in range(len(draft.items))]
            nodes.append(helper.make_node("SequenceConstruct", items, ["sequence"]))
            names[0] = "sequence"
        results = [f"y{index}" if is_named else "" for index, is_named in enumerate(draft.results)]
        nodes.append(helper.make_node(schema.name, names, results, domain=schema.domain))
        nodes[-1].attribute.extend(draft.attribute(name) for name in draft.attributes)
        graph = helper.make_graph(
            nodes,
            "case",
            [declared(name, array, self.is_symbolic) for name, array in self.feeds.items()],
            [onnx.ValueInfoProto(name=name) for name in results if name],
            [
                numpy_helper.from_array(array, name)
                for name, array in self.arrays.items()
                if name not in self.feeds
            ],
        )
        imports = [helper.make_opsetid("", draft.opset), helper.make_opsetid(schema.domain, 1)]
        self.model = helper.make_model(
            graph, opset_imports=imports[: 1 + bool(schema.domain)], ir_version=onnx.IR_VERSION
        )

    def __str__(self) -> str:
        operands = [
            ("const " * (name not in self.feeds) + shown(self.arrays[name])) if name in self.arrays else "_"
            for name in (f"x{slot}" for slot in range(len(self.draft.operands) + len(self.draft.items)))
        ]
        attributes = [
            f"{name}={value.name if isinstance(value, onnx.GraphProto) else shown(numpy_helper.to_array(value)) if isinstance(value, TensorProto) else value}"  # noqa: E501
            for name, value in self.draft.attributes.items()
        ]
        results = "".join("y" if is_named else "_" for is_named in self.draft.results)
        sizes = " at symbolic sizes" * self.is_symbolic
        return f"{self.name}-{self.draft.opset}({', '.join(operands + attributes)}) -> {results}{sizes}"

    def run(self) -> Outcome:
        complaint = complaint_about_nodes(self.model) if self.draft.is_checked() else ""
        return Outcome("fails", complaint) if complaint else outcome_of(self.model, self.feeds)

    def compare(self, judge: Judge, theirs: Outcome) -> tuple[str, str]:
        ours = ruling_on(judge, EXTENSION, self.model.SerializeToString(), list(self.feeds.values()))
        disagreement = ours.disagreement(theirs)
        if not disagreement and ours.stance == theirs.stance == "works":
            pairs = zip(ours.outputs, theirs.outputs, strict=True)
            disagreement = next(filter(None, (self.difference(*pair) for pair in pairs)), "")
        return ours.stance, disagreement

    def difference(self, ours: Any, theirs: Any) -> str:
        if isinstance(ours, list) or isinstance(theirs, list):
            if type(ours) is not type(theirs) or len(ours) != len(theirs):
                return "form: the sequences differ in length"
            return next(filter(None, map(self.difference, ours, theirs)), "")
        steps = 1.0 if QUANTIZES.search(self.name) and is_integer(ours.dtype) else 0
        if DRAWS.search(self.name) or (self.name == "Dropout" and self.arrays.get("x2", np.False_).any()):
            steps = np.inf
            ours, theirs = (np.zeros_like(array) for array in (ours, theirs))
        precision = max(precision_of(list(self.arrays.values())), self.draft.precision)
        if self.draft.attributes.get("softmax_precision") in (TensorProto.FLOAT16, TensorProto.BFLOAT16):
            precision = max(precision, 2**-7)
        if self.name in ("com.microsoft::Attention", "com.microsoft::MultiHeadAttention"):
            # Where a mask hides every key, the scores are rounded beside its -10000.
            precision = max(precision, 2**-14)
        return difference(ours, theirs, self.is_elementwise and self.draft.rounds_once, steps, precision)


class Drawer:
    def __init__(self, defined: list[str], only: str) -> None:
        self.schemas = schemas_by_name()
        self.operators = [name for name in defined if name in self.schemas and re.search(only, name)]
        # Those with a fit have more that can go wrong.
        self.fits = FITS | VENDOR_FITS
        self.names = self.operators + 2 * [name for name in self.operators if name in self.fits]

    def __call__(self, choices: Choices) -> NodeCase:
        name = choices.pick(self.names)
        versions = self.schemas[name]
        ends = [*(later.since - 1 for later in versions[1:]), NEWEST_OPSET]
        usable = [
            (schema, max(schema.since, FIRST_OPSET), end)
            for schema, end in zip(versions, ends, strict=True)
            if end >= FIRST_OPSET
        ]
        schema, first, last = choices.pick(usable[::-1])
        draft = Draft(choices, schema, 18 if schema.domain else choices.between(first, last))
        self.fits.get(name, elementwise)(draft)
        draft.complete()
        if choices.chance(62):
            draft.break_one(list(DTYPES.values()))
        return NodeCase(draft, name not in self.fits or draft.is_elementwise)
