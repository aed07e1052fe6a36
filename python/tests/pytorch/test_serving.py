"""What serving graphs have beside ATen: custom operators, control flow, collectives and quantizers."""

import subprocess

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.distributed._functional_collectives
from torch._higher_order_ops import scan, while_loop

import passproof as library

aten, c10d, quantized = torch.ops.aten, torch.ops._c10d_functional, torch.ops.quantized_decomposed
X, W = torch.linspace(-2, 3, 24).view(3, 8), torch.linspace(1, 2, 8)


def norm_of(x: torch.Tensor, weight: torch.Tensor, eps: float = 0.25) -> torch.Tensor:
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * weight


def add_into(total: torch.Tensor, x: torch.Tensor) -> None:
    total.add_(x * 2)


def custom(name, function, writes=()):
    op = torch.library.custom_op(f"serving::{name}", function, mutates_args=writes)
    op.register_fake(lambda x, *_: None if writes else torch.empty_like(x))
    return op


norm, opaque, misdefined = (custom(name, norm_of) for name in ("norm", "opaque", "misdefined"))
accumulate, scribble = (custom(name, add_into, ["total"]) for name in ("accumulate", "scribble"))
library.define(norm, norm_of)
library.define("serving::accumulate", add_into)
library.define(misdefined, lambda x, weight, eps: x * weight)


def export(function, *inputs, **options):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(W.clone())

        def forward(self, x, y):
            return function(x, y, self.weight)

    return torch.export.export(Model(), inputs or (X.clone(), X.flip(0)), **options)


def verdict(before, after, *inputs, **options):
    return library.verify(export(before, *inputs), export(after, *inputs), **options).verdict


def saved(folder, *programs):
    files = [folder / f"{number}.pt2" for number in range(len(programs))]
    for program, file in zip(programs, files, strict=True):
        torch.export.save(program, file)
    return files


def into(op, piece=...):
    def function(x, y, w):
        total = x.clone()
        op(total[piece], y[piece])
        return total

    return function


def reduced(x, how="sum"):
    return c10d.wait_tensor(c10d.all_reduce(x, how, "0"))


def scattered(x):
    return c10d.wait_tensor(c10d.reduce_scatter_tensor(x, "sum", 2, "0"))


def gathered(x):
    return c10d.wait_tensor(c10d.all_gather_into_tensor(x, 2, "0"))


def exchanged(x):
    return c10d.wait_tensor(c10d.all_to_all_single(x, [4, 4], [4, 4], "0"))


def branches(then, otherwise):
    return lambda x, y, w: torch.cond(x.sum() > 0, then, otherwise, (x, y))


def turns(step):
    return lambda x, y, w: while_loop(
        lambda i, v: i < 3, lambda i, v: (i + 1, step(v, y)), (torch.tensor(0), x)
    )[1]


def running(step):
    return lambda x, y, w: scan(lambda total, row: (step(total, row), total * row), y[0].clone(), x)


def in_halves(first, second):
    def function(x, y, w):
        made = torch.empty_like(x)
        made[:, :first] = x[:, :first]
        made[:, second:] = y[:, second:]
        return made

    return function


def with_scale(x, scale):
    codes = quantized.quantize_per_tensor(x, 0.05, 3, -128, 127, torch.int8)
    return quantized.dequantize_per_tensor(codes, scale, 3, -128, 127, torch.int8)


def through(dtype, limit):
    return lambda x, y, w: (x * 100).clamp(-limit, limit).to(dtype).float()


# BEFORE, a right AFTER, a wrong one, and the options.
TWINS = {
    "a fusion into a definition": (
        lambda x, y, w: norm_of(x + y, w) + 1,
        lambda x, y, w: norm(x + y, w) + 1,
        lambda x, y, w: norm(x + y, w, 0.5) + 1,
    ),
    "a definition that overwrites": (lambda x, y, w: x + y * 2, into(accumulate), into(accumulate, 0)),
    "the rest beside an opaque operator": (
        lambda x, y, w: (opaque(x * 2, w).t().t(), y + y),
        lambda x, y, w: (opaque(x + x, w), y * 2),
        lambda x, y, w: (opaque(x + x, w), y * 3),
    ),
    "cond": (
        branches(lambda a, b: (a * 2).relu_(), lambda a, b: a - b),
        branches(lambda a, b: (a + a).relu(), lambda a, b: -b + a),
        branches(lambda a, b: (a + a).relu(), lambda a, b: b - a),
    ),
    "while_loop": (turns(lambda v, y: v * 2 + y), turns(lambda v, y: y + 2 * v), turns(lambda v, y: y + v)),
    "uninitialized memory": (
        lambda x, y, w: torch.cat([x[:, :4], y[:, 4:]], 1),
        in_halves(4, 4),
        in_halves(4, 5),
    ),
    "float8": (
        through(torch.float8_e4m3fn, 448),
        lambda x, y, w: (100 * x).clamp(-448, 448).to(torch.float8_e4m3fn).to(torch.float32),
        through(torch.float8_e5m2, 448),
    ),
    "a backward operator": (
        lambda x, y, w: aten.sigmoid_backward(x, y),
        lambda x, y, w: x * (y - y * y),
        lambda x, y, w: x * (1 - y * y),
    ),
    "two reductions as one": (
        lambda x, y, w: reduced(x) + reduced(y),
        lambda x, y, w: reduced(x + y),
        lambda x, y, w: reduced(x) + y,
        {"world": 2},
    ),
    "a reduction in two steps": (
        lambda x, y, w: reduced(x.t().contiguous()).relu(),
        lambda x, y, w: gathered(scattered(x.t().contiguous()).relu()),
        lambda x, y, w: gathered(scattered(x.t().contiguous().relu())),
        {"world": 2},
    ),
    "an exchange, and its wait": (
        lambda x, y, w: x.t() + 1,
        lambda x, y, w: exchanged(exchanged(x.t().contiguous())) + 1,
        lambda x, y, w: c10d.all_to_all_single(exchanged(x.t().contiguous()), [4, 4], [4, 4], "0") + 1,
        {"world": 2},
    ),
    "quantizers": (
        lambda x, y, w: x.tanh(),
        lambda x, y, w: with_scale(x.tanh(), 0.05),
        lambda x, y, w: with_scale(x.tanh(), 0.055),
        {"floats": "lossy"},
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_the_right_twin_is_proved_and_the_wrong_one_refuted(name):
    before, right, wrong, options = (*TWINS[name], {})[:4]
    assert verdict(before, right, **options) == ("approximates" if "floats" in options else "proved")
    assert verdict(before, wrong, **options) == "refuted"


@pytest.mark.parametrize("piece", [..., 0, (slice(None), slice(2, 5))])
def test_a_wrapped_call_is_the_call(piece):
    program = export(into(accumulate, piece))
    wrapped = program.run_decompositions()
    assert "auto_functionalized" in str(wrapped.graph)
    result = library.verify(program, wrapped)
    assert result.verdict == "proved" and result.assumptions == ["--define serving::accumulate"]


def test_a_scan_is_run_and_is_proved_only_against_itself():
    before, exchanged, wrong = map(running, (lambda a, b: a + b, lambda a, b: b + a, lambda a, b: b - a))
    assert [verdict(before, after) for after in (before, exchanged, wrong)] == ["proved", "tested", "refuted"]


def test_an_opaque_operator_writes_where_it_is_told():
    def twice(first, second):
        def function(x, y, w):
            total = torch.zeros(2, 8)
            scribble(total[first], y[0])
            scribble(total[second], y[1])
            return total

        return function

    assert verdict(twice(0, 1), twice(0, 1)) == "proved"
    assert verdict(twice(0, 1), twice(1, 0)) == "unsupported"
    assert verdict(into(scribble), lambda x, y, w: x.clone()) == "unsupported"


def test_without_a_schema_an_operator_may_write_to_anything(passproof, tmp_path):
    early = export(lambda x, y, w: x.neg() + opaque(opaque(x, w), w))
    late = export(lambda x, y, w: opaque(opaque(x, w), w) + x.neg())
    files = saved(tmp_path, early, late)
    assert passproof.json("verify", files[0], files[0])["verdict"] == "proved"
    assert passproof.json("verify", *files, status=3)["verdict"] == "unsupported"
    assert library.verify(*files).verdict == "proved"


def test_a_definition_is_for_the_sizes_that_are_free():
    rows = {"dynamic_shapes": [{0: torch.export.Dim("rows")}] * 2}
    before, after = (export(lambda x, y, w, f=f: f(x, w) + y, **rows) for f in (norm_of, norm))
    assert library.verify(before, after).verdict == "proved"


def test_a_kernel_is_held_to_its_definition():
    result = library.verify(export(lambda x, y, w: x * w), export(lambda x, y, w: misdefined(x, w)))
    assert result.verdict == "refuted" and "does not compute what its definition does" in result.report


def test_a_certificate_carries_the_definitions_of_a_file(passproof, root, tmp_path):
    files = saved(
        tmp_path,
        *(export(lambda x, y, w, f=f: f(x, w, 2.0)) for f in (lambda x, w, eps: x * w * eps, opaque)),
    )
    block = """define serving::opaque {{
        input weight; input x; input eps
        y = aten::{}.Tensor(x, weight); z = aten::mul.Tensor(y, eps); output z
    }}"""
    right, wrong, certificate = (tmp_path / name for name in ("right.ppg", "wrong.ppg", "proof"))
    right.write_text(block.format("mul"))
    wrong.write_text(block.format("add"))
    passproof.json("verify", *files, "--define", right, "--certificate", certificate)
    assert passproof.json("verify", *files, "--define", wrong, status=1)["verdict"] == "refuted"
    recheck = [root / "build/bin/passproof-recheck", certificate, *files]
    assert (
        "--define serving::opaque"
        in subprocess.run(recheck, capture_output=True, text=True, check=True).stdout
    )
    assert subprocess.run([*recheck, "--define", wrong], capture_output=True).returncode == 1


def test_a_reduction_is_opaque_without_a_world():
    before, right, *_ = TWINS["two reductions as one"]
    assert (
        verdict(before, before) == "proved"
        and "--world" in library.verify(export(before), export(right)).report
    )


def test_two_uninitialized_tensors_need_not_be_equal():
    def nothing(x, y, w):
        return torch.empty(3, dtype=torch.int32) - torch.empty(3, dtype=torch.int32)

    assert verdict(lambda x, y, w: torch.zeros(3, dtype=torch.int32), nothing) == "refuted"


def masked(x, y, w):
    mask = x.new_zeros(3, 8)
    mask[:2, -4:] = 1
    mask[-1:, :-2] = 2
    return x + mask.view(3, 2, 4).transpose(0, 1).reshape(3, 8)


def cached(x, y, w):
    return x.index_copy_(0, y[0, :2].long().abs(), y[:2]).sum(0)


def grouped(x, y, w):
    keys = y[:, :4].reshape(2, 1, 1, 3, 2).expand(2, 1, 2, 3, 2).reshape(2, 2, 3, 2)
    return torch.nn.functional.scaled_dot_product_attention(x.view(2, 2, 3, 2), keys, keys)


@pytest.mark.parametrize("function", [masked, cached, grouped])
def test_strides_are_followed_through_decompositions(function):
    program = export(function)
    assert library.verify(program, program.run_decompositions()).verdict == "proved"
