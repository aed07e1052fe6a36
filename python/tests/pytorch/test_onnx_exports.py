"""A model of PyTorch's against its export to ONNX."""

import collections
import re
import subprocess
import sys

import numpy
import pytest
import torch
import torch.nn.functional as F
import transformers
from test_docs import follow

import passproof as library


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("state", torch.arange(3.0))

    def forward(self, x, y):
        return self.function(self, x, y)


INPUTS = (torch.ones(2, 3), torch.ones(2, 3))
ROWS = [{0: torch.export.Dim("rows")}] * 2
Parts = collections.namedtuple("Parts", "total difference")


def export(function, shapes=ROWS, **options):
    return torch.onnx.export(
        Function(function).eval(), INPUTS, dynamic_shapes=shapes, verbose=False, **options
    )


def verify(function, after, **options):
    return library.verify(Function(function), after, example_inputs=INPUTS, dynamic_shapes=ROWS, **options)


# A model, and one whose export must not pass for its own.
TWINS = {
    "the order of inputs": (lambda m, x, y: x - y, lambda m, x, y: y - x),
    "the order of outputs": (lambda m, x, y: (x - y, x * y), lambda m, x, y: (x * y, x - y)),
    "an input that nothing reads": (lambda m, x, y: y.relu(), lambda m, x, y: x.relu()),
    "a tree of results": (lambda m, x, y: {"b": x + 1, "a": [y * 2]}, lambda m, x, y: {"b": x + 1}),
    "a write to an input": (lambda m, x, y: x.add_(1) * y + x, lambda m, x, y: (x + 1) * y + x),
    "a buffer": (lambda m, x, y: x * m.state + y, lambda m, x, y: x * m.state.flip(0) + y),
    "a type": (lambda m, x, y: (x > y).int(), lambda m, x, y: (x > y).long()),
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(name):
    right, wrong = TWINS[name]
    result = verify(right, export(right))
    assert result.verdict == "proved" and result.runtime["agrees"], result
    assert verify(right, export(wrong)).verdict == "refuted"


def test_names_outrank_positions():
    subtract = TWINS["the order of inputs"][0]
    crossed = export(subtract, input_names=["y", "x"])
    assert verify(subtract, crossed).verdict == "refuted"
    assert verify(subtract, crossed, map={"x": "y", "y": "x"})
    links = verify(subtract, export(subtract, input_names=["a", "b"])).correspondence["inputs"]
    assert [tuple(link.values()) for link in links] == [("x", "a", "position"), ("y", "b", "position")]


def test_an_export_of_fixed_sizes_does_not_pass_for_a_model_of_free_ones():
    subtract = TWINS["the order of inputs"][0]
    result = verify(subtract, export(subtract, shapes=None))
    assert result.kind == "interface" and len(result.witness["x"]) != 2


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_size_that_tracing_bakes_in_is_refuted(tmp_path):
    file, axes = tmp_path / "traced.onnx", {name: {0: "rows"} for name in "xy"}
    for rows, verdict in [(lambda x: x.shape[0], "proved"), (lambda x: int(x.shape[0]), "refuted")]:
        traced = Function(lambda m, x, y, rows=rows: x * rows(x) + y)
        torch.onnx.export(traced, INPUTS, file, input_names=list("xy"), dynamic_axes=axes, dynamo=False)
        assert verify(lambda m, x, y: x * x.shape[0] + y, file).verdict == verdict


def test_a_fault_is_located_in_the_users_code():
    def model(slope):
        return torch.nn.Sequential(torch.nn.Tanh(), Activation(slope), torch.nn.Sigmoid()).eval()

    class Activation(torch.nn.Module):
        def __init__(self, slope):
            super().__init__()
            self.slope = slope

        def forward(self, x):
            return F.leaky_relu(x, self.slope)

    result = library.verify(model(0.1), torch.onnx.export(model(0.2), INPUTS[:1]), example_inputs=INPUTS[0])
    assert result.source.startswith("1, at test_onnx_exports.py:") and "F.leaky_relu(x" in result.source


def test_a_module_needs_examples():
    with pytest.raises(library.Error, match="example_inputs"):
        library.verify(torch.nn.ReLU(), "model.onnx")


@pytest.mark.parametrize("exporter", ["torch-onnx", "torch-onnx-torchscript"])
def test_a_hunt_proves_and_refutes(passproof, tmp_path, exporter):
    (tmp_path / "right.ppg").write_text("input x: f32[N,3]; y = aten::relu(x); output y")
    (tmp_path / "wrong.ppg").write_text(
        "input x: f32[3]; input y: f32[3]; a = aten::atan2(x, y); b = aten::neg(a); output b"
    )
    report = passproof.json("check", "right.ppg", "wrong.ppg", "--pass", exporter, "--keep-going", status=1)
    assert [one["verdict"] for one in report["given"]] == ["proved", "refuted"]
    [finding] = report["findings"]
    script = (tmp_path / finding["case"]).with_name("repro.py")
    assert finding["nodes"] == 1 and not re.search("(import|from) passproof", script.read_text())
    assert "not close" in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr


def test_the_page(root, tmp_path):
    shipped, saved, refuted = follow(root / "docs/exports.md", tmp_path)
    assert "PROVED" in shipped and "matched" in saved and "angle.py:6" in refuted


def test_a_difference_on_masks_is_said_in_words_and_fits_a_screen():
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=50, hidden_size=16, num_hidden_layers=2, num_attention_heads=2
    )
    model, ids = transformers.BertModel(config).eval(), torch.ones(2, 5, dtype=torch.int64)
    call = {"input_ids": ids, "attention_mask": ids.clone()}
    shapes = {name: {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC} for name in call}
    named = {name: {0: "batch", 1: "seq"} for name in call}
    program = torch.onnx.export(model, (), kwargs=call, dynamic_shapes=named, verbose=False)
    result = library.verify(model, program, example_kwargs=call, dynamic_shapes=shapes)
    lines = result.report.splitlines()
    assert "a wholly masked row" in result.report and "--assume masks" in "".join(lines[:10]), result
    assert result.source.startswith("encoder.layer.0.attention.self")
    assert len(lines) <= 45 and max(map(len, lines)) <= 120
    assert library.verify(model, program, example_kwargs=call, dynamic_shapes=shapes, assume=["masks"])


def test_a_subnormal_that_one_runtime_flushes_is_no_fault_of_the_export(tmp_path):
    numpy.savez(tmp_path / "sample.npz", x=numpy.float32([[1, -100, 0]] * 2), y=numpy.ones((2, 3), "f"))

    def logarithms(m, x, y):
        return x.softmax(1).log() + y

    assert verify(logarithms, export(logarithms), inputs=tmp_path / "sample.npz", runtime="required")


def test_a_hunt_raises_no_false_alarm(passproof, tmp_path):
    graphs = {
        "tie": "input x: f32[3]; t = aten::relu(x); v, y = aten::topk(t, k=3); output y",
        "underflow": "input x: f16[5,5]; t = aten::softmax.int(x, dim=1); y = aten::logical_not(t); output y",
        "name": "input x: f32[3]; t = aten::add_.Tensor(x, x); output x",
        "folded": "k = i64[] {7}; y = aten::floor_divide.Scalar(k, other=2); output y",
    }
    for name, text in graphs.items():
        (tmp_path / f"{name}.ppg").write_text(text)
    report = passproof.json("check", *(f"{name}.ppg" for name in graphs), "--pass", "torch-onnx-torchscript")
    assert [one["verdict"] for one in report["given"]] == ["tested", "proved", "proved", "proved"]


@pytest.mark.parametrize(
    ("graph", "opinion"),
    [
        ("input x: bf16[3]; y = aten::eq_.Tensor(x, x)", "not checked in PyTorch: NotImplemented"),
        ("input x: bf16[3]; input z: f32[3]; y = aten::copy_(x, z)", "in PyTorch: AssertionError"),
    ],
)
def test_only_the_bug_itself_confirms_a_finding(passproof, tmp_path, graph, opinion):
    (tmp_path / "graph.ppg").write_text(f"{graph}; output y")
    arguments = ("graph.ppg", "--pass", "torch-onnx-torchscript", "--reduce-time", 0.001)
    assert opinion in passproof("check", *arguments, status=1).stdout


def test_the_picture_marks_the_first_wrong_value(passproof, tmp_path):
    torch.export.save(
        torch.export.export(Function(lambda m, x, y: (x - y).relu()), INPUTS), tmp_path / "a.pt2"
    )
    export(lambda m, x, y: (x + y).relu(), shapes=None).save(tmp_path / "b.onnx")
    passproof("verify", "a.pt2", "b.onnx", "--html", "page.html", status=1)
    assert "first wrong value" in (tmp_path / "page.html").read_text()


def test_outputs_are_known_by_their_keys():
    def bounds(m, x, y):
        return {"low": x.minimum(y), "high": x.maximum(y)}

    def reversed_bounds(m, x, y):
        return x.maximum(y), x.minimum(y)

    assert verify(bounds, export(bounds, output_names=["high", "low"])).verdict == "refuted"
    assert verify(bounds, export(reversed_bounds, output_names=["high", "low"]))
    assert verify(bounds, export(lambda m, x, y: x.maximum(y)), outputs=["high"], map={"high": "maximum"})


def test_a_position_that_outranks_a_name_is_pointed_out():
    subtract = TWINS["the order of inputs"][0]
    crossed = export(subtract, input_names=["y", "z"])
    assert "give --map y=y" in verify(subtract, crossed).report
    assert verify(subtract, crossed, map={"y": "y"}).verdict == "refuted"


@pytest.mark.parametrize(
    ("function", "place"),
    [
        (lambda m, x, y: x - y if x.shape[0] > 1 else x, "axis 0 of 'x' has size 1"),
        (lambda m, x, y: x - y if torch.compiler.is_exporting() else x, "on the examples"),
    ],
)
def test_a_trace_that_is_not_the_module_proves_nothing(function, place):
    result = verify(function, export(function))
    assert not result and result.verdict == "unsupported" and place in result.report


def test_a_trace_with_fewer_results_proves_nothing():
    def function(m, x, y):
        return (x - y,) if torch.compiler.is_exporting() else (x - y, x)

    assert verify(function, export(function)).verdict == "unsupported"


def test_a_module_is_left_as_it_was():
    def counting(m, x, y):
        return x + y + m.state.add_(1)

    model = Function(counting)
    library.verify(model, export(counting), example_inputs=INPUTS, dynamic_shapes=ROWS)
    assert model.state.tolist() == [0, 1, 2] and INPUTS[0].eq(1).all()


def test_an_export_may_be_freer_than_the_trace():
    right, wrong = TWINS["the order of inputs"]
    result = library.verify(Function(right), export(right), example_inputs=INPUTS)
    assert result and "other sizes of 'rows' than 2" in result.report
    assert library.verify(Function(right), export(wrong), example_inputs=INPUTS).verdict == "refuted"


def test_assumptions_take_the_names_of_the_export():
    program = export(lambda m, x, y: x.relu() * x.shape[0] + y, input_names=["a", "b"])
    call = {"example_inputs": INPUTS, "dynamic_shapes": [{0: "rows"}] * 2}
    model = Function(lambda m, x, y: x * 2 + y)
    assert not library.verify(model, program, **call, dim=["rows=2"])
    assert library.verify(model, program, **call, dim=["rows=2"], assume=["a=0:1"])


def test_a_namedtuple_of_results():
    def parts(m, x, y):
        return Parts(x + y, x - y)

    assert verify(parts, export(lambda m, x, y: tuple(parts(m, x, y))))


def test_training_mode_is_named():
    model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.ReLU()).eval()
    program = torch.onnx.export(model, INPUTS[:1], verbose=False)
    assert "call .eval()" in library.verify(model.train(), program, example_inputs=INPUTS[0]).report


def test_one_changed_element_of_an_embedding_is_refuted():
    model, ids = torch.nn.Embedding(5000, 4).eval(), torch.zeros(2, dtype=torch.int64)
    program = torch.onnx.export(model, (ids,), verbose=False).model_proto
    model.weight.data[4321, 1] += 0.1
    assert 4321 in library.verify(model, program, example_inputs=ids).witness["input"]


def spelled(x, y):
    return x - (x / y).floor() * y


# Two models that differ in PyTorch at x = -1 and this y.
REMAINDERS = {
    "the sign of the dividend": (lambda m, x, y: x % y, lambda m, x, y: x.fmod(y), 3),
    "a quotient that is rounded up": (lambda m, x, y: x % y, lambda m, x, y: x - (x / y).ceil() * y, 3),
    "a divisor of zero": (lambda m, x, y: x + y, lambda m, x, y: (x + y) % 0.0, 3),
    "a divisor that cancels": (lambda m, x, y: x + y, lambda m, x, y: (x + y) % (y - y), 3),
    "an infinite divisor": (lambda m, x, y: y % torch.inf, lambda m, x, y: spelled(y, torch.inf), 3),
    "a pole as the divisor": (lambda m, x, y: -x % (1 / y), lambda m, x, y: spelled(-x, 1 / y), 0),
}


@pytest.mark.parametrize("name", REMAINDERS)
def test_twins_of_a_remainder(name):
    first, second, y = REMAINDERS[name]
    point = torch.tensor([-1.0]), torch.tensor([float(y)])
    assert not first(None, *point).equal(second(None, *point))
    assert verify(first, Function(second), runtime="none").verdict != "proved"


def test_a_remainder_is_proved_against_its_export():
    remainder = REMAINDERS["the sign of the dividend"][0]
    assert verify(remainder, export(remainder), floats="real").verdict == "proved"


def test_the_bugs_of_the_table_are_still_found(root, passproof):
    passproof("replay", root / "corpus/optimizers/torch-onnx-2.16.0", "--strict")
