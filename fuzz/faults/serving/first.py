"""Twelve passes of the kinds that serving and edge teams write, each with one bug."""

import torch
import torch.ao.quantization.fx._decomposed
import torch.distributed._functional_collectives
from executorch.exir.dialects._ops import ops as exir_ops
from executorch.exir.pass_base import ExportPass, PassResult
from kit import argument, aten, before, calls, fault, is_call, is_single, kernel, replace, value
from torch.fx import GraphModule, subgraph_rewriter
from torch.fx.experimental.symbolic_shapes import statically_known_true

c10d, quantized = torch.ops._c10d_functional, torch.ops.quantized_decomposed


@kernel()
def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-5) -> torch.Tensor:
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * weight


@kernel()
def silu_and_mul(x: torch.Tensor) -> torch.Tensor:
    half = x.shape[-1] // 2
    return torch.nn.functional.silu(x[..., :half]) * x[..., half:]


@kernel("residual")
def add_scaled(residual: torch.Tensor, x: torch.Tensor, factor: float) -> None:
    residual.add_(x * factor)


@fault(
    lambda x, w: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * w, [2, 4], [4], form="functional"
)
def norm_over_another_axis(fixed):
    def run(module: GraphModule):
        for scaled in calls(module, aten.mul.Tensor):
            normal, weight = scaled.args
            if not is_call(normal, aten.mul.Tensor) or not is_call(
                root := normal.args[1], aten.rsqrt.default
            ):
                continue
            x, shifted = normal.args[0], root.args[0]
            if not is_call(shifted, aten.add.Tensor) or shifted.kwargs or not is_single(x, weight):
                continue
            mean, eps = shifted.args
            if not is_call(mean, aten.mean.dim) or not argument(mean, "keepdim") or mean.kwargs:
                continue
            square, axes = mean.args[:2]
            if not (
                is_call(square, aten.pow.Tensor_Scalar) and square.args == (x, 2) and isinstance(eps, float)
            ):
                continue
            if axes == [-1] or (not fixed and axes and len(axes) == 1):
                replace(scaled, before(scaled, rms_norm, x, weight, eps))

    return run


@fault(lambda x: torch.nn.functional.silu(x[..., :4]) * x[..., 4:], [2, 8], form="functional")
def halves_exchanged(fixed):
    def half(node):
        if not is_call(node, aten.slice.Tensor) or argument(node, "step") != 1 or not is_single(node):
            return None
        size = value(node.args[0]).shape[-1]
        if not isinstance(size, int) or size % 2 or argument(node, "dim") not in (-1, value(node).dim() - 1):
            return None
        start, end = argument(node, "start") or 0, argument(node, "end") or size
        is_half = isinstance(start, int) and isinstance(end, int) and min(end, size) - start == size // 2
        return (
            start if is_half and value(node).shape[-1] == size // 2 > 0 and start in (0, size // 2) else None
        )

    def run(module: GraphModule):
        for product in calls(module, aten.mul.Tensor):
            active, up = product.args
            if (
                is_call(active, aten.silu.default)
                and None not in (starts := (half(active.args[0]), half(up)))
                and active.args[0].args[0] is up.args[0]
                and (starts[0] < starts[1] if fixed else starts[0] != starts[1])
            ):
                replace(product, before(product, silu_and_mul, up.args[0]))

    return run


@fault(lambda x, y: x.tanh() + y * 0.5, [2, 4], [2, 4], form="functional")
def residual_still_needed(fixed):
    def run(module: GraphModule):
        for total in calls(module, aten.add.Tensor):
            residual, scaled = total.args
            if total.kwargs or not is_call(scaled, aten.mul.Tensor) or not isinstance(scaled.args[1], float):
                continue
            x, factor = scaled.args
            if not is_call(residual, aten.tanh.default, aten.relu.default) or not is_single(residual, x):
                continue
            if str(value(residual).shape) == str(value(total).shape) and (
                len(residual.users) == 1 or not fixed
            ):
                before(total, add_scaled, residual, x, factor)
                replace(total, residual)

    return run


@fault(lambda x: x.mean([0]), [3, 4], form="functional")
def mean_by_the_hint(fixed):
    def run(module: GraphModule):
        for mean in calls(module, aten.mean.dim):
            x, axes = mean.args[:2]
            if axes and len(axes) == 1 and is_single(x, mean) and value(x).dim() and not mean.kwargs:
                count = value(x).shape[axes[0]]
                if isinstance(count, int) or (not fixed and (count := count.node.hint)):
                    replace(
                        mean,
                        before(mean, aten.div.Tensor, before(mean, aten.sum.dim_IntList, *mean.args), count),
                    )

    return run


@fault(lambda x: aten.slice.Tensor(x, 1, 0, 9).relu(), [3, 4], form="functional")
def whole_slice_at_the_hint(fixed):
    def run(module: GraphModule):
        for piece in calls(module, aten.slice.Tensor):
            x, end = piece.args[0], argument(piece, "end")
            if (
                argument(piece, "start") in (0, None)
                and argument(piece, "step") == 1
                and isinstance(end, int)
            ):
                size = value(x).shape[argument(piece, "dim")]
                if statically_known_true(
                    end >= (size if fixed or isinstance(size, int) else size.node.hint or size)
                ):
                    replace(piece, before(piece, aten.alias.default, x))

    return run


@fault(lambda x, factor, w: torch.mm(x * factor, w), [3, 4], [3, 1], [4, 5], form="functional")
def factor_along_the_sum(fixed):
    def pattern(x, factor, w):
        return aten.mm.default(aten.mul.Tensor(x, factor), w)

    def replacement(x, factor, w):
        return aten.mul.Tensor(aten.mm.default(x, w), factor)

    def fits(match, *_):
        x, factor, w = map(value, match.placeholder_nodes)
        if not is_single(x, factor, w) or x.dim() != 2 or factor.dim() != 2:
            return False
        return statically_known_true(factor.shape[1] == 1) or (
            not fixed and statically_known_true(w.shape[0] == w.shape[1])
        )

    def run(module: GraphModule):
        subgraph_rewriter.replace_pattern_with_filters(module, pattern, replacement, [fits])

    return run


@fault(torch.nn.Sequential(torch.nn.Conv2d(2, 2, 1), torch.nn.BatchNorm2d(2)).eval(), [1, 2, 3, 3])
def norm_into_a_shared_convolution(fixed):
    def run(module: GraphModule):
        layers = dict(module.named_modules())
        for node in list(module.graph.nodes):
            norm, source = layers.get(node.target), node.args[0] if node.args else None
            if node.op != "call_module" or not isinstance(norm, torch.nn.BatchNorm2d) or norm.training:
                continue
            if not (source.op == "call_module" and isinstance(layers[source.target], torch.nn.Conv2d)):
                continue
            if (
                (len(source.users) == 1 or not fixed)
                and norm.running_var.dtype == torch.float32
                and norm.running_var.min() > 0
            ):
                module.add_submodule(
                    source.target, torch.nn.utils.fuse_conv_bn_eval(layers[source.target], norm)
                )
                replace(node, source)

    return run


@fault(lambda x: x.permute(1, 0, 2).permute(1, 0, 2).relu(), [2, 3, 4])
def permutations_the_wrong_way_round(fixed):
    class Fuse(ExportPass):
        def call(self, module: GraphModule):
            for second in calls(module, exir_ops.edge.aten.permute_copy.default):
                first = second.args[0]
                if is_call(first, second.target):
                    inner, outer = (first.args[1], second.args[1])[:: 1 if fixed else -1]
                    second.args = first.args[0], [inner[axis] for axis in outer]
            return PassResult(module, True)

    return Fuse


def reduced(x):
    return c10d.wait_tensor(c10d.all_reduce(x, "sum", "0"))


@fault(lambda x, y: reduced(x) + reduced(y), [2, 4], [2, 4], form="functional", world=2)
def any_two_reductions_as_one(fixed):
    def run(module: GraphModule):
        for total in calls(module, aten.add.Tensor):
            if not all(is_call(one, c10d.wait_tensor.default) for one in total.args) or not is_single(
                *total.args
            ):
                continue
            a, b = (one.args[0] for one in total.args)
            if not (
                is_call(a, c10d.all_reduce.default) and is_call(b, a.target) and a.args[1:] == b.args[1:]
            ):
                continue
            if a.args[1] in ("sum", "avg") or not fixed:
                local = before(total, aten.add.Tensor, a.args[0], b.args[0], **total.kwargs)
                replace(
                    total,
                    before(total, c10d.wait_tensor.default, before(total, a.target, local, *a.args[1:])),
                )

    return run


def dequantized(codes, scales):
    return quantized.dequantize_per_channel(codes, scales, None, 0, -128, 127, torch.int8)


@fault(
    lambda codes: dequantized(codes, torch.tensor([0.5, 0.25])).permute(0, 2, 1),
    torch.ones(2, 2, 2, dtype=torch.int8),
    form="functional",
)
def channels_left_behind(fixed):
    def run(module: GraphModule):
        for moved in calls(module, aten.permute.default):
            floats, order = moved.args
            if is_call(floats, quantized.dequantize_per_channel.default) and not floats.kwargs:
                codes, scales, zeros, axis, *rest = floats.args
                axis = [one % len(order) for one in order].index(axis % len(order)) if fixed else axis
                replace(
                    moved,
                    before(
                        moved,
                        floats.target,
                        before(moved, moved.target, codes, order),
                        scales,
                        zeros,
                        axis,
                        *rest,
                    ),
                )

    return run


@fault(lambda x: x.to(torch.int32).to(torch.int64), torch.ones(3, dtype=torch.int16), form="functional")
def through_the_other_sign(fixed):
    def run(module: GraphModule):
        for second in calls(module, aten._to_copy.default):
            first = second.args[0]
            if is_call(first, second.target):
                start, middle = value(first.args[0]).dtype, value(first).dtype
                if not {start, middle} <= {torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64}:
                    continue
                if middle.itemsize >= start.itemsize and (
                    not fixed or torch.promote_types(start, middle) == middle
                ):
                    replace(second, before(second, second.target, first.args[0], dtype=value(second).dtype))

    return run


@fault(lambda x: torch.slice_scatter(torch.zeros(3, 4), x, 0, 0, 3), [3, 4], form="functional")
def zeros_that_stay_in_the_gaps(fixed):
    def run(module: GraphModule):
        for written in calls(module, aten.slice_scatter.default):
            base, end = written.args[0], argument(written, "end")
            if is_call(base, aten.zeros.default, aten.zeros_like.default) and argument(written, "start") in (
                0,
                None,
            ):
                size = value(base).shape[argument(written, "dim")]
                is_whole = end is None or (isinstance(end, int) and statically_known_true(end >= size))
                if is_whole and (argument(written, "step") == 1 or not fixed):
                    written.update_arg(0, before(written, aten.empty_like.default, base))

    return run
