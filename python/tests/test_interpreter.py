"""The interpreter, held to ONNX's own test suite and to onnxruntime."""

import json

import conformance
import numpy as np
import onnx
import opsets
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_helpers import assert_same, in_onnxruntime, in_passproof


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def test_conformance(passproof):
    cases = conformance.cases()
    results = conformance.run_all(passproof.program, cases)
    assert [result for result in results if result.outcome == "wrong"] == []
    undisputed = [result.outcome for result in results if result.outcome != "disputed"]
    assert undisputed.count("passed") >= 0.97 * len(undisputed)
    for case, result in zip(cases, results, strict=True):
        if result.outcome == "unsupported":
            assert result.detail.split()[0].rpartition("::")[2] in operators_in(case.model.graph), result


def test_each_disputed_case_is_failed_by_another_implementation_that_agrees_with_ours(passproof, tmp_path):
    disputed = [case for case in conformance.cases() if conformance.DISPUTED.match(case.name)]
    assert len(disputed) == 21
    for case in disputed:
        [(inputs, [expected])] = case.data_sets
        feeds = dict(zip([value.name for value in case.model.graph.input], inputs, strict=True))
        onnx.save(case.model, tmp_path / "model.onnx")
        # onnxruntime computes float16 in float32, so it does not show what the expanded LogSoftmax loses.
        is_expanded = "expanded" in case.name
        [theirs] = (
            ReferenceEvaluator(case.model).run(None, feeds)
            if is_expanded
            else in_onnxruntime(tmp_path / "model.onnx", feeds)
        )
        assert not np.allclose(theirs, expected, case.rtol, case.atol), case.name
        assert_same(in_passproof(passproof, "model.onnx", feeds), [theirs])


def test_conformance_on_narrow_types(passproof):
    every_number = set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}
    plain = {case.name for case in conformance.cases()}
    results = conformance.run_all(
        passproof.program, [case for case in conformance.cases(every_number) if case.name not in plain]
    )
    # Some cases cast a float to an integer type that cannot hold it, which ONNX leaves undefined.
    assert [one for one in results if one.outcome != "passed" and "does not fit in" not in one.detail] == []
    assert sum(result.outcome == "passed" for result in results) >= 179


def test_exported_conformance_models_pass_the_checker_and_the_suite(passproof, tmp_path):
    for case in conformance.cases()[::3]:
        onnx.save(case.model, tmp_path / "given.onnx")
        passproof("opt", "given.onnx", "--out", "exported.onnx")
        exported = onnx.load(tmp_path / "exported.onnx")
        onnx.checker.check_model(exported, full_check=True)
        assert conformance.run_case(passproof.program, case, exported).outcome != "wrong", case.name


def random_feeds(model, random, size=3):
    feeds = {}
    for value in model.graph.input:
        kind = value.type.tensor_type
        shape = [dim.dim_value if dim.HasField("dim_value") else size for dim in kind.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
        numbers = random.uniform(-2, 2, shape) if dtype.kind == "f" else random.integers(0, 2, shape)
        feeds[value.name] = np.asarray(numbers, dtype)
    return feeds


@pytest.mark.parametrize("name", ["bert", "gpt2", "lstm", "mobilenet", "resnet", "vit"])
def test_real_models_match_onnxruntime(passproof, root, name):
    for path in sorted((root / "corpus/models" / name).glob("*.onnx")):
        feeds = random_feeds(onnx.load(path), np.random.default_rng(1))
        if "ids" in feeds:
            feeds["ids"] = np.arange(9).reshape(3, 3)
        if "mask" in feeds:
            feeds["mask"] = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0]])
        assert_same(in_passproof(passproof, path, feeds), in_onnxruntime(path, feeds))


def test_the_types_of_each_opset_are_those_of_onnxs_schemas(root):
    assert (root / "dialects/onnx/ops/opsets.inc").read_text() == opsets.table()


def differences_from_schema(ours, schema):
    option = onnx.defs.OpSchema.FormalParameterOption
    for side, slots in (("operands", schema.inputs), ("results", schema.outputs)):
        if any(slot.option == option.Variadic for slot in slots):
            if not any(slot["repeated"] for slot in ours[side]):
                yield f"{side} are not repeated"
        elif len(ours[side]) != len(slots):
            yield f"{len(ours[side])} {side}, not {len(slots)}"
        elif any(
            slot.option == option.Optional and not own["optional"]
            for own, slot in zip(ours[side], slots, strict=True)
        ):
            yield f"optional {side} are required"
    theirs = {name: one for name, one in schema.attributes.items() if one.type.name != "GRAPH"}
    yield from (f"'{name}' is on one side only" for name in theirs.keys() ^ ours["attributes"].keys())
    for name in theirs.keys() & ours["attributes"].keys():
        own, default = ours["attributes"][name], theirs[name].default_value
        if (own["kind"], own["required"]) != (theirs[name].type.name.lower(), theirs[name].required):
            yield f"'{name}' is {own}"
        if default.type and "default" in own:
            value = helper.get_attribute_value(default)
            if default.type == default.STRINGS:
                value = [word.decode() for word in value]
            if own["default"] != (value.decode() if isinstance(value, bytes) else value):
                yield f"the default of '{name}' is {own['default']}, not {value}"


def test_the_signatures_and_defaults_of_each_opset_are_those_of_onnxs_schemas(built):
    rows = [json.loads(line) for line in built("bin/signatures")().stdout.splitlines()]
    assert len(rows) > 3000
    found = {}
    for row in rows:
        if onnx.defs.has(row["op"], row["opset"]):
            for difference in differences_from_schema(row, onnx.defs.get_schema(row["op"], row["opset"])):
                found.setdefault((row["op"], difference), []).append(row["opset"])
    assert {op for op, _ in found} == {
        *("Constant", "If"),  # The IR has one form of constant, and makes operands of captures.
        *("GRU", "LSTM", "RNN"),  # An omitted first result keeps its place.
        *("BatchNormalization", "LinearAttention", "MaxPool"),  # Our count of results holds for all opsets.
        "Unsqueeze",  # Its shape rule asks for the axes.
    }
    assert len(found) == 16, found
