"""ONNX files as exporters really write them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_helpers import assert_same, in_onnxruntime, in_passproof

X = {"x": np.array([1, -2], np.float32)}
WEIGHT = numpy_helper.from_array(np.array([10, 20], np.float32), "w")


def info(name, shape=(2,), kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def model_of(nodes, inputs=None, outputs=None, opsets=(("", 18),), ir_version=8, functions=(), **fields):
    graph = helper.make_graph(
        nodes, "g", [info("x")] if inputs is None else inputs, outputs or [info("y")], **fields
    )
    imports = [helper.make_opsetid(*opset) for opset in opsets]
    return helper.make_model(graph, opset_imports=imports, ir_version=ir_version, functions=functions)


def adding_w(**fields):
    return model_of([helper.make_node("Add", ["x", "w"], ["y"])], **fields)


@pytest.fixture
def result_of(passproof, tmp_path):
    """Runs a model, and checks that its export passes the checker and gives the same in both runtimes."""

    def run(model, feeds=X, require="proved"):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        results = in_passproof(passproof, "model.onnx", feeds)
        passproof("opt", "model.onnx", "--out", "text.ppg")
        passproof("opt", "text.ppg", "--out", "again.onnx")
        onnx.checker.check_model(tmp_path / "again.onnx", full_check=True)
        assert_same(results, in_onnxruntime(tmp_path / "again.onnx", feeds))
        passproof("verify", "model.onnx", "again.onnx", "--require", require)
        return results[0].tolist()

    return run


@pytest.mark.parametrize(
    "kind",
    [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "BFLOAT16",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
    ],
)
def test_typed_fields(result_of, kind):
    values = [3, 100] if kind.startswith("U") else [3, -100]
    stored = helper.make_tensor("w", getattr(TensorProto, kind), [2], values, raw=False)
    cast = helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)
    assert result_of(model_of([cast], initializer=[stored])) == values


@pytest.mark.parametrize("attribute", ["value_float", "value_floats", "sparse_value"])
def test_forms_of_constant(result_of, attribute):
    one = numpy_helper.from_array(np.array([5], np.float32), "w")
    sparse = helper.make_sparse_tensor(one, numpy_helper.from_array(np.array([1])), [2])
    value, expected = {
        "value_float": (5.0, [6, 3]),
        "value_floats": ([1.0, 2.0], [2, 0]),
        "sparse_value": (sparse, [1, 3]),
    }[attribute]
    model = adding_w()
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], **{attribute: value}))
    assert result_of(model) == expected


def test_sparse_initializer_with_coordinates(result_of):
    one = numpy_helper.from_array(np.array([5], np.float32), "w")
    sparse = helper.make_sparse_tensor(one, numpy_helper.from_array(np.array([[0, 1]])), [1, 2])
    assert result_of(adding_w(sparse_initializer=[sparse], outputs=[info("y", [1, 2])])) == [[1, 3]]


def external(location, offset=0):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, "offset": offset, "length": 8}.items():
        weight.external_data.add(key=key, value=str(value))
    return adding_w(initializer=[weight])


@pytest.mark.parametrize("offset", [0, 3])
def test_external_data(result_of, tmp_path, offset):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/w.bin").write_bytes(b"-" * offset + WEIGHT.raw_data + b"rest")
    assert result_of(external("weights/w.bin", offset)) == [11, 18]


def test_external_data_must_exist_inside_the_models_folder(passproof, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "w.bin").write_bytes(WEIGHT.raw_data)
    (folder / "link.bin").symlink_to(tmp_path / "w.bin")
    (folder / "short.bin").write_bytes(b"1234")
    causes = {"missing.bin": "No such file", "short.bin": "has only 4 bytes"}
    for location in ("../w.bin", str(tmp_path / "w.bin"), "link.bin", *causes):
        (folder / "m.onnx").write_bytes(external(location).SerializeToString())
        message = passproof("opt", "model/m.onnx", status=2).stderr
        assert message.startswith("passproof: model/m.onnx: tensor 'w'")
        assert causes.get(location, "outside the model's folder") in message


def test_omitted_operands_clashing_names_unnamed_dimensions_and_unused_imports(result_of):
    top = numpy_helper.from_array(np.array(0, np.float32), "top")
    nodes = [
        helper.make_node("Clip", ["x", "", "top"], ["t"], name="same"),
        helper.make_node("Dropout", ["t", "", ""], ["größe ✓", ""], name="same"),
        helper.make_node("Neg", ["größe ✓"], ["y"]),
    ]
    opsets = [("ai.onnx", 18), ("com.microsoft", 1), ("acme", 7)]
    assert result_of(
        model_of(nodes, [info("x", [None])], [info("y", [None])], opsets, initializer=[top])
    ) == [0, 2]


def test_an_initializer_is_an_input_only_from_ir_version_4(result_of, passproof):
    inputs = [info("x"), info("w")]
    assert result_of(adding_w(inputs=inputs, initializer=[WEIGHT], ir_version=3, opsets=[("", 8)])) == [
        11,
        18,
    ]
    assert "input w" not in passproof("opt", "model.onnx").stdout
    assert result_of(adding_w(inputs=inputs, initializer=[WEIGHT])) == [11, 18]
    assert result_of(adding_w(inputs=inputs, initializer=[WEIGHT]), X | {"w": X["x"]}) == [2, -4]


def test_local_functions_with_attributes_defaults_and_nesting(result_of):
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    defaults = [helper.make_attribute("slope", 0.5)]
    inner = helper.make_function("local", "Leak", ["a"], ["b"], [leaky], imports, attribute_protos=defaults)
    calls = [
        helper.make_node("Leak", ["a"], ["t"], domain="local"),
        helper.make_node("Leak", ["t"], ["u"], domain="local", slope=3.0),
        helper.make_node("Clip", ["u", "low"], ["b"]),
    ]
    outer = helper.make_function("local", "Twice", ["a", "low"], ["b"], calls, imports)
    node = helper.make_node("Twice", ["x"], ["y"], domain="local")
    assert result_of(
        model_of([node], opsets=[("", 18), ("local", 1)], ir_version=10, functions=[inner, outer])
    ) == [1, -3]


def test_nested_subgraphs_that_capture(result_of):
    def branch(op):
        return helper.make_graph([helper.make_node(op, ["total", "x"], [op])], op, [], [info(op)])

    count, flag = (TensorProto.INT64, TensorProto.BOOL)
    nodes = [
        helper.make_node("Cast", ["i"], ["later"], to=flag),
        helper.make_node("If", ["later"], ["next"], then_branch=branch("Add"), else_branch=branch("Mul")),
    ]
    inputs = [info("i", [], count), info("go", [], flag), info("total")]
    body = helper.make_graph(nodes, "body", inputs, [info("go", [], flag), info("next"), info("next")])
    loop = helper.make_node("Loop", ["trips", "", "x"], ["last", "y"], body=body)
    trips = numpy_helper.from_array(np.array(3), "trips")
    model = model_of([loop], outputs=[info("y", [3, 2])], initializer=[trips])
    # Export adds an Identity for each repeated output, and proofs do not look inside a Loop.
    assert result_of(model, require="tested") == [[1, 4], [2, 2], [3, 0]]


def test_shapes_ranges_and_inputs_can_be_given(passproof, tmp_path):
    (tmp_path / "a.ppg").write_text("input x: i64[N]; y = Clip(x, _, i64 {5000}); output y")
    (tmp_path / "b.ppg").write_text("input x: i64[N]; y = Identity(x); output y")
    report = passproof.json(
        "verify", "a.ppg", "b.ppg", "--shape", "x=7", "--range", "x=6000:6001", "--out", "w", status=1
    )
    assert report["witness"]["x"]["shape"] == [7]
    assert set(report["witness"]["x"]["values"]) <= {6000, 6001}
    assert (
        passproof.json("verify", "a.ppg", "b.ppg", "--inputs", "w", status=1)["witness"] == report["witness"]
    )
    passproof("verify", "a.ppg", "b.ppg", "--range", "x=0:9", status=3)
    assert "no input named 'z'" in passproof("verify", "a.ppg", "b.ppg", "--shape", "z=1", status=2).stderr


def test_an_element_type_that_onnx_lacks_is_named_inside_an_optional(passproof, tmp_path):
    optional = onnx.helper.make_optional_type_proto(onnx.helper.make_tensor_type_proto(38, [1]))
    value = onnx.helper.make_value_info("x", optional)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [value], [value])), tmp_path / "m.onnx")
    assert "38 is not an ONNX element type" in passproof("opt", "m.onnx", status=2).stderr
