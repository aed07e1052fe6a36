"""The interpreter, held to ONNX's own test suite and to onnxruntime."""

import conformance
import numpy as np
import onnx
import opset_types
import pytest
from onnx import TensorProto, helper
from onnx_helpers import assert_same, in_onnxruntime, in_passproof


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def test_conformance(passproof):
    results = conformance.run_all(
        passproof.program, conformance.cases(conformance.PLAIN_TYPES | {TensorProto.BFLOAT16})
    )
    assert [result for result in results if result.outcome == "wrong"] == []
    assert sum(result.outcome == "passed" for result in results) >= 1336
    for result in results:
        if result.outcome == "unsupported":
            named = result.detail.split()[0].rpartition("::")[2]
            assert named in operators_in(onnx.load(conformance.SUITE / result.name / "model.onnx").graph), (
                result
            )


def test_exported_conformance_models_pass_the_checker_and_the_suite(passproof, tmp_path):
    exported = tmp_path / "model.onnx"
    for folder in conformance.cases()[::3]:
        passproof("opt", folder / "model.onnx", "--out", exported)
        onnx.checker.check_model(exported, full_check=True)
        assert conformance.run_case(passproof.program, folder, exported).outcome != "wrong", folder.name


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
    assert (root / "core/ops/opset_types.inc").read_text() == opset_types.table()
