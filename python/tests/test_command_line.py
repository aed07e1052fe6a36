"""The contract of the other commands: exit statuses, JSON, and errors."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_helpers import in_onnxruntime


def arrays(witness):
    return {
        name: np.array([float(v) if isinstance(v, str) else v for v in t["values"]], t["dtype"]).reshape(
            t["shape"]
        )
        for name, t in witness.items()
    }


def model_of(*nodes, initializers=()):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 2]) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], initializers)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8
    ).SerializeToString()


GOOD = model_of(helper.make_node("Relu", ["x"], ["y"]))
SHORT_WEIGHT = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], raw_data=b"1234")
UNREADABLE = {
    "the file is empty": b"",
    "cut short": GOOD[: len(GOOD) // 2],
    "not an ONNX model": b"just some text\n",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    "PyTorch checkpoint": b"PK\x03\x04archive/data.pkl",
    "needs 8 bytes of data, but has 4": model_of(
        helper.make_node("Add", ["x", "w"], ["y"]), initializers=[SHORT_WEIGHT]
    ),
}
UNREADABLE |= {
    cause: model_of(
        helper.make_node("Add", ["x", "w"], ["y"]),
        initializers=[TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims)],
    )
    for cause, dims in {"negative dimension": [-2], "overflows": [1 << 40, 1 << 40]}.items()
}
INVALID = {
    "a cycle": model_of(helper.make_node("Add", ["x", "y"], ["t"]), helper.make_node("Relu", ["t"], ["y"])),
    "nothing produces 'ghost' (an operand of Relu": model_of(helper.make_node("Relu", ["ghost"], ["y"])),
    "nothing produces 'y' (an output)": model_of(helper.make_node("Relu", ["x"], ["t"])),
    "no attribute 'slope'": model_of(helper.make_node("Relu", ["x"], ["y"], slope=1)),
    "not a permutation": model_of(helper.make_node("Transpose", ["x"], ["y"], perm=[0, 0, 1])),
    "'strides' is [0]": model_of(helper.make_node("MaxPool", ["x"], ["y"], kernel_shape=[1], strides=[0])),
}


@pytest.mark.parametrize(
    ("cause", "contents"), [*UNREADABLE.items(), *INVALID.items()], ids=[*UNREADABLE, *INVALID]
)
def test_bad_input_exits_2_with_its_name_and_cause(passproof, tmp_path, cause, contents):
    (tmp_path / "bad.onnx").write_bytes(contents)
    (tmp_path / "good.onnx").write_bytes(GOOD)
    for arguments in (["check", "bad.onnx"], ["opt", "bad.onnx"], ["verify", "bad.onnx", "good.onnx"]):
        message = passproof(*arguments, status=2).stderr
        assert "bad.onnx" in message
        assert cause in message
    if cause in INVALID:
        assert passproof.json("verify", "good.onnx", "bad.onnx", status=1)["kind"] == "invalid"
    else:
        passproof("verify", "good.onnx", "bad.onnx", status=2)


def test_a_text_error_has_file_line_and_column(passproof, tmp_path):
    (tmp_path / "größe.ppg").write_text("input x: f32[2]\ny = Relu(z)\noutput y\n")
    assert passproof("opt", "größe.ppg", status=2).stderr == "passproof: größe.ppg:2:10: z is not defined\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["check", "--pass", "nonesuch"],
        ["check", "--cases", "0"],
        ["check", "--cases", "5", "--time", "5"],
        ["check", "--shard", "2/2"],
        ["check", "missing.onnx"],
        ["verify", "one.onnx"],
        ["list", "nothing"],
    ],
    ids=" ".join,
)
def test_bad_usage_exits_2(passproof, arguments):
    assert passproof(*arguments, status=2).stderr


def test_refutes_a_released_optimizer_with_a_witness_that_onnxruntime_confirms(passproof, root, tmp_path):
    paths = [root / "corpus/models/resnet" / name for name in ("before.onnx", "onnxscript.onnx")]
    report = passproof.json("verify", *paths, "--out", "witness", status=1)
    assert (report["verdict"], report["kind"], report["level"]) == ("refuted", "value", None)
    before, after = (in_onnxruntime(path, arrays(report["witness"]))[0] for path in paths)
    assert np.abs(before - after).max() > 0.01 * np.abs(before).max()

    passproof("run", paths[0], "--inputs", "witness", "--out", "result")
    ours = numpy_helper.to_array(onnx.load_tensor(tmp_path / "result/output_0.pb"))
    np.testing.assert_allclose(ours, before, rtol=1e-4, atol=1e-6)


def test_json_spells_special_floats_and_files_large_witnesses(passproof, tmp_path):
    for name, size, result in [("a", 9, "Sub(x, x)"), ("b", 9, "Expand(f32 {0}, i64[1] {9})")]:
        (tmp_path / f"{name}.ppg").write_text(f"input x: f32[{size}]; y = {result}; output y")
    values = passproof.json("verify", "a.ppg", "b.ppg", "--floats", "exact", status=1)["witness"]["x"][
        "values"
    ]
    assert {"nan", "inf", "-inf"} & set(values)

    for name, op in [("a", "Neg"), ("b", "Abs")]:
        (tmp_path / f"{name}.ppg").write_text(f"input x: f32[100001]; y = {op}(x); output y")
    witness = passproof.json("verify", "a.ppg", "b.ppg", "--out", "w", status=1)["witness"]["x"]
    assert "values" not in witness
    assert list(onnx.load_tensor(tmp_path / witness["file"]).dims) == [100001]


@pytest.mark.parametrize("name", ["partition", "rewrite", "shape-relevance"])
def test_opt_writes_a_model_that_onnx_accepts_and_verify_proves(passproof, root, tmp_path, name):
    model = root / "corpus/models/bert/before.onnx"
    passproof("opt", model, "--pass", name, "--out", "after.onnx")
    onnx.checker.check_model(tmp_path / "after.onnx", full_check=True)
    report = passproof.json("verify", model, "after.onnx")
    assert (report["verdict"], report["level"]) == ("proved", "exact")


def test_an_unknown_operator_can_be_proved_but_not_run(passproof, tmp_path):
    (tmp_path / "g.ppg").write_text("k = f32[1] {1}; t = acme::Magic(k); y = Identity(t); output y")
    assert passproof.json("check", "g.ppg", "--seed", 1)["proved"] == 5
    assert "acme::Magic" in passproof("run", "g.ppg", "--inputs", ".", "--out", "out", status=3).stderr


def test_list(passproof):
    assert {"partition", "onnxslim"} < {row["pass"] for row in passproof.json("list", "passes")["passes"]}
    names = {row["property"] for row in passproof.json("list", "properties")["properties"]}
    counts = {"P": 5, "C": 6, "S": 3, "R": 6, "L": 6}
    assert names >= {f"{letter}{n + 1}" for letter, count in counts.items() for n in range(count)}
    ops = {row["op"]: row for row in passproof.json("list", "ops")["ops"]}
    assert (ops["Conv"]["run"], ops["Conv"]["generate"], ops["Scan"]["generate"]) == ("yes", "yes", "no")
