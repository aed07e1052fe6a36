"""Eight more, written after the search was finished."""

import operator

import torch
from executorch.exir.dialects._ops import ops as exir_ops
from executorch.exir.pass_base import ExportPass
from kit import argument, aten, before, calls, fault, is_call, is_single, kernel, replace, value
from torch._inductor import pattern_matcher
from torch.fx import GraphModule
from torch.fx.experimental.symbolic_shapes import statically_known_true

c10d, quantized = torch.ops._c10d_functional, torch.ops.quantized_decomposed


@kernel()
def bias_gelu(x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x + bias)


@kernel()
def soft_cap(x: torch.Tensor, cap: float) -> torch.Tensor:
    return torch.tanh(x / cap) * cap


@fault(lambda x, bias: torch.nn.functional.gelu(x + bias), [2, 4], [4], form="functional")
def either_gelu(fixed):
    def run(module: GraphModule):
        for gelu in calls(module, aten.gelu.default):
            total = gelu.args[0]
            if not (is_call(total, aten.add.Tensor) and not total.kwargs and is_single(*total.args)):
                continue
            if argument(gelu, "approximate") == "none" or not fixed:
                replace(gelu, before(gelu, bias_gelu, *total.args))

    return run


@fault(lambda x: torch.tanh(x / 30.0) * 30.0, [2, 4], form="functional")
def two_caps_as_one(fixed):
    def run(module: GraphModule):
        for product in calls(module, aten.mul.Tensor):
            bounded, cap = product.args
            if is_call(bounded, aten.tanh.default) and is_call(quotient := bounded.args[0], aten.div.Tensor):
                x, divisor = quotient.args
                if (
                    is_single(x)
                    and isinstance(cap, float)
                    and isinstance(divisor, float)
                    and (cap == divisor or not fixed)
                ):
                    replace(product, before(product, soft_cap, x, cap))

    return run


@fault(lambda x, w, b: torch.mm(x, w) + b, [2, 3], [3, 4], [4])
def bias_larger_than_the_product(fixed):
    patterns = pattern_matcher.PatternMatcherPass()
    product = pattern_matcher.CallFunction(aten.mm.default, pattern_matcher.Arg(), pattern_matcher.Arg())

    @pattern_matcher.register_graph_pattern(
        pattern_matcher.CallFunction(aten.add.Tensor, product, pattern_matcher.Arg()), pass_dict=patterns
    )
    def fuse(match, x, w, bias):
        total = match.output_node()
        if not (is_single(x, w, bias) and not total.kwargs and value(bias).dim() <= 2):
            return
        if not fixed or str(value(total).shape) == str(value(total.args[0]).shape):
            with total.graph.inserting_before(total):
                replace(total, total.graph.call_function(aten.addmm.default, (bias, x, w)))

    def run(module: GraphModule):
        patterns.apply(module.graph)

    return run


@fault(lambda x: x.relu().clamp(0.5, 2.0), [2, 4])
def relu_under_any_clamp(fixed):
    class Absorb(ExportPass):
        def call_operator(self, op, args, kwargs, meta):
            if op == exir_ops.edge.aten.clamp.default and is_call(
                args[0].node, exir_ops.edge.aten.relu.default
            ):
                least = args[1] if len(args) > 1 else None
                if is_single(args[0].node) and isinstance(least, int | float) and (least >= 0 or not fixed):
                    args = (self.unbounded[args[0].node], *args[1:])
            result = super().call_operator(op, args, kwargs, meta)
            if op == exir_ops.edge.aten.relu.default:
                self.unbounded = {**getattr(self, "unbounded", {}), result.node: args[0]}
            return result

    return Absorb


@fault(torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2, bias=False)), [2, 3])
def second_bias_lost(fixed):
    def run(module: GraphModule):
        layers = dict(module.named_modules())

        def layer_of(node):
            layer = layers.get(node.target) if node.op == "call_module" else None
            return (
                layer if isinstance(layer, torch.nn.Linear) and layer.weight.dtype == torch.float32 else None
            )

        for node in list(module.graph.nodes):
            if (second := layer_of(node)) and (first := layer_of(node.args[0])):
                joined = torch.nn.Linear(first.in_features, second.out_features).requires_grad_(False)
                joined.weight.copy_(second.weight @ first.weight)
                joined.bias.copy_(second.weight @ first.bias if first.bias is not None else 0)
                if fixed and second.bias is not None:
                    joined.bias += second.bias
                module.add_submodule(f"{node.name}_joined", joined)
                node.target, node.args = f"{node.name}_joined", node.args[0].args
                return

    return run


def gathered(x):
    return c10d.wait_tensor(c10d.all_gather_into_tensor(x, 2, "0"))


@fault(lambda x: gathered(x).softmax(1), [2, 4], form="functional", world=2)
def softmax_across_the_shards(fixed):
    def run(module: GraphModule):
        for work in calls(module, aten.softmax.int, aten.relu.default):
            wait = work.args[0]
            if (
                is_call(wait, c10d.wait_tensor.default)
                and is_call(gather := wait.args[0], c10d.all_gather_into_tensor.default)
                and (work.target == aten.relu.default or work.args[1] % value(work).dim() != 0 or not fixed)
            ):
                shard = before(work, work.target, gather.args[0], *work.args[1:], **work.kwargs)
                whole = before(
                    work, gather.target, before(work, aten.contiguous.default, shard), *gather.args[1:]
                )
                replace(work, before(work, c10d.wait_tensor.default, whole))

    return run


@fault(lambda x, y: torch.cat([x, y], 1).split([2, 3], 1)[0].relu(), [4, 2], [4, 3], form="functional")
def split_along_another_axis(fixed):
    def run(module: GraphModule):
        for split in calls(module, aten.split_with_sizes.default):
            joined, sizes = split.args[:2]
            if (
                not is_call(joined, aten.cat.default)
                or not is_single(*(parts := joined.args[0]))
                or len(parts) != len(sizes)
            ):
                continue
            rank = value(joined).dim()
            axis, own = argument(split, "dim") % rank, argument(joined, "dim") % rank
            fits = (
                value(part).dim() == rank
                and isinstance(size, int)
                and statically_known_true(value(part).shape[own] == size)
                for part, size in zip(parts, sizes, strict=True)
            )
            if all(fits) and (axis == own or not fixed):
                for item in [one for one in split.users if one.target is operator.getitem]:
                    replace(item, before(item, aten.clone.default, parts[item.args[1]]))

    return run


def requantized(x, zero):
    return quantized.dequantize_per_tensor(
        quantized.quantize_per_tensor(x, 0.125, zero, -128, 127, torch.int8),
        0.125,
        zero,
        -128,
        127,
        torch.int8,
    )


@fault(lambda x, y: requantized(x, 3) + requantized(x, 3) * y, [2, 4], [2, 4], form="functional")
def quantizers_shared_by_scale(fixed):
    def run(module: GraphModule):
        seen = {}
        for node in calls(module, quantized.quantize_per_tensor.default):
            key = node.args if fixed else (*node.args[:2], *node.args[3:])
            if seen.setdefault(key, node) is not node:
                replace(node, seen[key])

    return run
