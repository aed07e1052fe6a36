"""Pairs of programs as torch.export writes them by default."""

import json
import random
import zipfile

import pytest
import torch
import torch.nn.functional as F
from compile_models import MODELS, inputs_for

import passproof as library


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("state", torch.arange(4.0))

    def forward(self, x, y):
        return self.function(self, x, y)


def exported(function, dtype=torch.float32, **options):
    inputs = (torch.ones(4, 4, dtype=dtype), torch.ones(4, 4, dtype=dtype))
    return torch.export.export(Function(function), inputs, **options)


def attention(x, y, scale):
    return torch.softmax(x @ y.T * scale, -1) @ y


def first_row_doubled(x, y):
    x[0].mul_(2)
    return x + y


# BEFORE, a right AFTER, a wrong one, and the inputs' type if it is not f32.
TWINS = {
    "a write to an input": (
        lambda m, x, y: x.clone().relu_(),
        lambda m, x, y: x.relu(),
        lambda m, x, y: x.relu_(),
    ),
    "a write through a view": (
        lambda m, x, y: first_row_doubled(x, y),
        lambda m, x, y: first_row_doubled(x.view(2, 2, 4).view(4, 4), y),
        lambda m, x, y: first_row_doubled(x.clone(), y),
    ),
    "a write to a buffer": (
        lambda m, x, y: x + m.state.add_(1),
        lambda m, x, y: m.state.copy_(m.state + 1) + x,
        lambda m, x, y: x + (m.state + 1),
    ),
    "a write that changes nothing": (
        lambda m, x, y: x + m.state,
        lambda m, x, y: x + m.state.mul_(1),
        lambda m, x, y: x + m.state.neg_().neg(),
    ),
    "a read before a write": (
        lambda m, x, y: (x + y) * x.neg_(),
        lambda m, x, y: (y + x) * x.mul_(-1),
        lambda m, x, y: x.neg_() * (x + y),
    ),
    "an output that is a view": (
        lambda m, x, y: x * 1,
        lambda m, x, y: x.clone(),
        lambda m, x, y: x.view(4, 4),
    ),
    "alpha": (
        lambda m, x, y: torch.sub(x, y, alpha=2),
        lambda m, x, y: x - y - y,
        lambda m, x, y: torch.add(x, y, alpha=2),
    ),
    "beta": (
        lambda m, x, y: torch.addmm(x, x, y, beta=0.5),
        lambda m, x, y: F.linear(x, y.t()) + x / 2,
        lambda m, x, y: F.linear(x, y) + x / 2,
    ),
    "no dimensions are all": (
        lambda m, x, y: x.sum([], keepdim=True),
        lambda m, x, y: x.sum().view(1, 1),
        lambda m, x, y: x.clone(),
    ),
    "a scalar promotes": (
        lambda m, x, y: x * 2.0,
        lambda m, x, y: x.float() * 2,
        lambda m, x, y: x * 2,
        torch.int16,
    ),
    "division rounds down": (
        lambda m, x, y: x // 2,
        lambda m, x, y: torch.div(x, 2, rounding_mode="floor"),
        lambda m, x, y: torch.div(x, 2, rounding_mode="trunc"),
        torch.int32,
    ),
    "a sum is wide": (
        lambda m, x, y: x.sum(0),
        lambda m, x, y: x.long().sum(0),
        lambda m, x, y: x.sum(0, dtype=torch.int8).long(),
        torch.int8,
    ),
    "a variance is corrected": (
        lambda m, x, y: F.layer_norm(x, [4]),
        lambda m, x, y: (x - x.mean(-1, True)) * torch.rsqrt(x.var(-1, correction=0, keepdim=True) + 1e-5),
        lambda m, x, y: (x - x.mean(-1, True)) * torch.rsqrt(x.var(-1, keepdim=True) + 1e-5),
    ),
    "attention has a scale": (
        lambda m, x, y: F.scaled_dot_product_attention(x, y, y),
        lambda m, x, y: attention(x, y, 0.5),
        lambda m, x, y: attention(x, y, 0.25),
    ),
    "gelu has two forms": (
        lambda m, x, y: F.gelu(x),
        lambda m, x, y: x * 0.5 * (1 + torch.erf(x * 2**-0.5)),
        lambda m, x, y: F.gelu(x, approximate="tanh"),
    ),
    "pieces in order": (
        lambda m, x, y: torch.cat(x.chunk(2, 1)[::-1], 1),
        lambda m, x, y: x.roll(2, 1),
        lambda m, x, y: x.flip(1),
    ),
    "a mask": (
        lambda m, x, y: x.masked_fill(y > 0, 3),
        lambda m, x, y: torch.where(y > 0, 3.0, x),
        lambda m, x, y: torch.where(y >= 0, 3.0, x),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_rewrite_is_proved_and_its_twin_refuted(name):
    before, right, wrong = (exported(function, *TWINS[name][3:]) for function in TWINS[name][:3])
    proved, refuted = library.verify(before, right), library.verify(before, wrong)
    assert proved.verdict == "proved", proved
    assert refuted.verdict == "refuted", refuted


def test_strides_that_are_not_modelled_prove_nothing():
    def written(m, x, y):
        x.as_strided([2, 2], [1, 1]).zero_()
        return x + y

    assert library.verify(exported(written), exported(written)).verdict == "unsupported"


def test_a_range_of_sizes_is_assumed():
    def up_to(most, function):
        rows = torch.export.Dim("rows", min=2, max=most)
        inputs = (torch.ones(4, 4), torch.ones(4, 4))
        return torch.export.export(Function(function), inputs, dynamic_shapes=({0: rows}, {0: rows}))

    def cut(m, x, y):
        return (x * (torch.arange(x.shape[0]) < 8)[:, None]) + y

    result = library.verify(up_to(8, lambda m, x, y: x + y), up_to(8, cut))
    assert result.verdict == "proved" and any("<=8" in flag for flag in result.assumptions), result
    assert library.verify(up_to(9, lambda m, x, y: x + y), up_to(9, cut)).verdict == "refuted"


def test_graph_modules_take_example_inputs():
    before, right, wrong = map(
        torch.fx.symbolic_trace, (lambda x: x.neg().neg(), lambda x: x.clone(), lambda x: x.abs())
    )
    assert library.verify(before, right, example_inputs=[torch.ones(3)]).verdict == "proved"
    result = library.verify(before, wrong, example_inputs=[torch.ones(3)])
    assert result.verdict == "refuted" and result.witness["x"].min() < 0
    with pytest.raises(library.Error, match="example_inputs"):
        library.verify(before, right)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_its_decomposition(name, passproof, built, tmp_path):
    torch.manual_seed(0)
    model = MODELS[name]().eval()
    if name == "gpt2":  # PyTorch cannot decompose its fused attention.
        model.set_attn_implementation("eager")
    program = torch.export.export(model, (), {**inputs_for(name, model), "return_dict": False})
    torch.export.save(program, tmp_path / "before.pt2")
    torch.export.save(program.run_decompositions(), tmp_path / "after.pt2")
    assert (
        passproof.json("verify", "before.pt2", "after.pt2", "--certificate", "proof")["verdict"] == "proved"
    )
    assert built("bin/passproof-recheck")("proof", "before.pt2", "after.pt2").stdout.startswith("PROVED")
    with torch.no_grad():
        next(weight for weight in model.parameters() if weight.ndim > 1).mul_(-1)
    torch.export.save(program.run_decompositions(), tmp_path / "wrong.pt2")
    assert passproof.json("verify", "before.pt2", "wrong.pt2", status=1)["verdict"] == "refuted"


def pickled(name, content):
    return content.replace(b'"use_pickle": false', b'"use_pickle": true')


def from_the_future(name, content):
    if not name.endswith("model.json"):
        return content
    return json.dumps({**json.loads(content), "schema_version": {"major": 9, "minor": 0}})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (pickled, "'state' is stored as a pickle"),
        (from_the_future, "schema version is 9.0"),
        (lambda name, content: content[:-9] if name.endswith("model.json") else content, "no JSON"),
        (lambda name, content: content[:3] if name.endswith("weight_0") else content, "too short"),
        (lambda name, content: content.replace(b'"layout": 7', b'"layout": 7e99'), "64-bit integer"),
        (lambda name, content: content.replace(b'"inputs"', b'"inlets"'), "damaged"),
    ],
)
def test_a_bad_archive_is_refused(damage, cause, passproof, tmp_path):
    torch.export.save(exported(lambda m, x, y: x + m.state), tmp_path / "good.pt2")
    with zipfile.ZipFile(tmp_path / "good.pt2") as good, zipfile.ZipFile(tmp_path / "bad.pt2", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, damage(name, good.read(name)))
    complaint = passproof("verify", "good.pt2", "bad.pt2", status=2).stderr
    assert "bad.pt2" in complaint and cause in complaint


def test_a_truncated_archive_is_refused(passproof, tmp_path):
    torch.export.save(exported(lambda m, x, y: x + y), tmp_path / "whole.pt2")
    (tmp_path / "cut.pt2").write_bytes((tmp_path / "whole.pt2").read_bytes()[:-200])
    assert "cut.pt2" in passproof("verify", "whole.pt2", "cut.pt2", status=2).stderr


def places_in(document):
    for key, part in document.items() if isinstance(document, dict) else enumerate(document):
        yield document, key
        if isinstance(part, dict | list):
            yield from places_in(part)


def test_no_edit_of_an_archive_is_a_fault_of_passproof(passproof, tmp_path, count=300):
    def busy(m, x, y):
        x[1:, :2].add_(m.state[:2])
        first, second = torch.cat([x, y]).chunk(2, 1)
        return F.layer_norm(first.reshape(-1, 2), [2]).max(0).values + second[y[0].long()].sum(
            [0], dtype=torch.float64
        )

    rows = torch.export.Dim.AUTO
    torch.export.save(exported(busy, dynamic_shapes=({0: rows}, {0: rows})), tmp_path / "good.pt2")
    with zipfile.ZipFile(tmp_path / "good.pt2") as good:
        members = {name: good.read(name) for name in good.namelist()}
    draws = random.Random(0)
    oddities = [None, True, -1, 0, 1, 7, 2**31, 2**63 - 1, -(2**63), 0.5, "", "x", [], {}, [1], {"as_int": 1}]
    statuses = set()
    for _ in range(count):
        name = draws.choice(
            [name for name in members if name.endswith(("model.json", "weights_config.json"))]
        )
        document = json.loads(members[name])
        places = [place for place in places_in(document) if "metadata" not in str(place[1])]
        owner, key = draws.choice(places)
        alike = [other[own] for other, own in places if own == key]
        owner[key] = json.loads(json.dumps(draws.choice(draws.choice([oddities, alike]))))
        with zipfile.ZipFile(tmp_path / "bad.pt2", "w") as bad:
            for member, content in {**members, name: json.dumps(document)}.items():
                bad.writestr(member, content)
        done = passproof("verify", "bad.pt2", "good.pt2", "--time", 2, status=None)
        assert done.returncode in (0, 1, 2, 3) and "Sanitizer" not in done.stderr, (
            key,
            owner[key],
            done.stderr,
        )
        statuses.add(done.returncode)
    assert statuses >= {0, 1, 2}
