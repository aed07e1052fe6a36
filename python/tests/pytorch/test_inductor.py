"""passproof beside PyTorch itself: its eager results, and its own passes."""

import contextlib
import json
import subprocess
import sys
from unittest import mock

import pytest
import torch
import torch._inductor.compile_fx

import passproof as library


def tool(root, name, *arguments):
    command = [sys.executable, root / "python/tools" / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_operator_is_one_of_pytorchs(passproof):
    names = [row["op"][6:] for row in passproof.json("list", "ops")["ops"] if row["op"].startswith("aten::")]
    known = {name[6:] for name in torch._C._dispatch_get_all_op_names()}
    assert len(names) > 400 and [name for name in names if name not in known] == []


@pytest.mark.parametrize(
    ("options", "least"),
    [(["--share", 0.2], 0.85), (["--all-operators", "--share", 0.04], 0.3), (["--generated", 200], 0.8)],
)
def test_the_interpreter_agrees_with_eager_pytorch(options, least, root, passproof):
    counts = json.loads(tool(root, "torch_agreement.py", passproof.program, *options).splitlines()[-1])
    assert counts["wrong"] == 0 and counts["agree"] >= max(100, least * counts["samples"])


def test_each_pass_on_four_models_is_proved(root):
    assert "passes that changed a graph are proved" in tool(root, "compile_models.py")


def test_a_wrong_pass_inside_a_compilation_is_named():
    def swap(graph):
        for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sub.Tensor):
            node.args = node.args[::-1]

    torch.compiler.reset()
    with (
        pytest.raises(AssertionError, match="post_grad_custom_post_pass: REFUTED"),
        torch._inductor.config.patch(post_grad_custom_post_pass=swap),
        library.proving(),
    ):
        torch.compile(lambda x, y: x - y)(torch.ones(2), torch.ones(2))


def doubles_constants(graph):
    for node in graph.find_nodes(op="get_attr"):
        with torch._subclasses.fake_tensor.unset_fake_temporarily():
            setattr(graph.owning_module, node.target, getattr(graph.owning_module, node.target) * 2)


def tanh_for_relu(module):
    for node in module.graph.find_nodes(op="call_function", target=torch.relu):
        node.target = torch.tanh
    module.recompile()
    return module


def inside_proving(function, *inputs, **options):
    """Up to the kernels, which take long to build."""
    torch.compiler.reset()
    stop = mock.patch.object(torch._inductor.graph.GraphLowering, "run", side_effect=KeyboardInterrupt)
    with stop, library.proving(**options) as compilation, contextlib.suppress(KeyboardInterrupt):
        torch.compile(function)(*inputs)
    return compilation


def scaled(x):
    return torch.relu(x) * torch.tensor([float(number) for number in range(1, 13)])


@pytest.mark.parametrize(
    ("fault", "step"),
    [
        (lambda: torch._inductor.config.patch(post_grad_custom_post_pass=doubles_constants), "post_grad"),
        (
            lambda: mock.patch("torch._inductor.fx_passes.pre_grad.sink_cat_after_pointwise", tanh_for_relu),
            "unnamed",
        ),
        (
            lambda: mock.patch(
                "torch._inductor.compile_fx.view_to_reshape", lambda module: doubles_constants(module.graph)
            ),
            "unnamed",
        ),
        (
            lambda: mock.patch.dict(
                torch._inductor.decomposition.select_decomp_table(), {torch.ops.aten.relu.default: torch.abs}
            ),
            "aot_autograd",
        ),
    ],
)
@pytest.mark.parametrize("trains", [False, True])
def test_no_step_of_a_compilation_can_hide(fault, step, trains):
    with fault(), pytest.raises(AssertionError, match=f"{step}.*: REFUTED"):
        inside_proving(scaled, torch.ones(12, requires_grad=trains))


@pytest.mark.parametrize("trains", [False, True])
def test_writes_and_views_pass_through_aot_autograd(trains):
    def step(x, state):
        state.add_(1)
        return (x * state).t(), state[0], x.size(0)

    compilation = inside_proving(step, torch.ones(2, 3, requires_grad=trains), torch.ones(2, 3))
    assert {one.name: one.result.verdict for one in compilation.steps}["aot_autograd"] == "proved"


def test_a_compilation_that_is_not_judged_raises():
    with pytest.raises(AssertionError, match="UNSUPPORTED"):
        inside_proving(lambda x: torch.fft.fft(x).abs(), torch.ones(2))
    with pytest.raises(AssertionError, match="--floats"):
        inside_proving(scaled, torch.ones(12), floats="exakt")
    with pytest.raises(library.Error, match="requre"):
        inside_proving(scaled, torch.ones(12), requre="proved")
    with pytest.raises(AssertionError, match="nothing was compiled"), library.proving():
        pass


def test_a_graph_that_inductor_leaves_without_calls_is_judged(passproof, tmp_path):
    (tmp_path / "one.ppg").write_text("input x: f32[3]; y = aten::mul.Tensor(x, other=1); output y")
    assert (
        passproof.json("check", "one.ppg", "--pass", "inductor", "--reduce-time", 0, status=1)["declined"]
        == 0
    )


@pytest.mark.parametrize("name", ["inductor", "inductor-freezing", "torch-decompositions"])
@pytest.mark.slow
def test_a_short_campaign(name, passproof):
    summary = passproof.json(
        "check", "--pass", name, "--seed", 1, "--cases", 120, "--keep-going", "--reduce-time", 2, status=None
    )
    assert summary["changed"] > 40 and summary["proved"] > 0.8 * (summary["changed"] - summary["refuted"])
    assert all(finding["referee"] == "confirms" for finding in summary["findings"])


def test_a_parameter_that_freezing_keeps_is_not_taken_for_an_earlier_one(passproof, tmp_path):
    (tmp_path / "kept.ppg").write_text(
        "input x: f32[2]; k = f32[2] {2, 3}; y = aten::mul.Tensor(x, k); kept = f32[] {5}; output y, kept"
    )
    assert passproof.json("check", "kept.ppg", "--pass", "inductor-freezing")["proved"] == 1


def test_the_bugs_of_the_table_are_still_found(root, passproof):
    assert "as expected" in passproof("replay", root / "corpus/optimizers/torch-2.16.0").stdout
