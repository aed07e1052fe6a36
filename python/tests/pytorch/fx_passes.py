"""FX passes with one fault each. With `careful` the fault is mended."""

import functools
import operator

import torch

aten = torch.ops.aten
FAULTY, FIXED = {}, {}


def rewrites(*targets):
    """The function gives a node's replacement, or None."""

    def decorate(rule):
        def run(careful, module: torch.fx.GraphModule):
            graph = module.graph
            for node in list(graph.nodes):
                if node.target in targets:
                    with graph.inserting_before(node):
                        new = rule(node, graph.call_function, careful)
                    if new is not None:
                        new.meta.setdefault("val", node.meta["val"])
                        node.replace_all_uses_with(new)
                        graph.erase_node(node)
            return module

        FAULTY[rule.__name__], FIXED[rule.__name__] = (functools.partial(run, flag) for flag in (False, True))
        return rule

    return decorate


def value(node):
    return node.meta["val"]


def is_call(node, target):
    return isinstance(node, torch.fx.Node) and node.target == target


def has_writes(node):
    return any(getattr(getattr(one.target, "_schema", None), "is_mutable", False) for one in node.graph.nodes)


@rewrites(aten.add.Tensor)
def add_of_negation(node, call, careful):
    a, b = node.args[:2]
    if has_writes(node) or not is_call(b, aten.neg.default) or value(a).dtype != value(b).dtype:
        return None
    return call(aten.sub.Tensor, (a, b.args[0]), node.kwargs if careful else {})


@rewrites(aten.mul.Tensor)
def times_one(node, call, careful):
    x, factor = node.args
    if isinstance(factor, torch.fx.Node) or factor != 1 or (careful and value(x).dtype != value(node).dtype):
        return None
    return call(aten.clone.default, (x,))


@rewrites(aten.relu.default)
def relu_in_place(node, call, careful):
    x = node.args[0]
    is_fresh = x.target in (aten.add.Tensor, aten.mm.default) or (not careful and x.target == aten.t.default)
    return call(aten.relu_.default, (x,)) if is_fresh and len(x.users) == 1 else None


@rewrites(aten.permute.default)
def merge_permutes(node, call, careful):
    inner = node.args[0]
    if not is_call(inner, aten.permute.default):
        return None
    first, second = (inner.args[1], node.args[1])[:: 1 if careful else -1]
    return call(aten.permute.default, (inner.args[0], [first[axis] for axis in second]))


@rewrites(aten.mean.dim)
def mean_as_sum(node, call, careful):
    x, dims = node.args[:2]
    shape = value(x).shape
    if node.kwargs or dims is None or not shape or not all(isinstance(size, int) for size in shape):
        return None
    count = functools.reduce(operator.mul, (shape[dim] for dim in dims), 1)
    if careful and not dims:
        count = shape.numel()
    return call(aten.div.Tensor, (call(aten.sum.dim_IntList, node.args), count))


@rewrites(aten.add.Tensor)
def fuse_addmm(node, call, careful):
    product, bias = node.args[:2]
    if (
        has_writes(node)
        or node.kwargs
        or not is_call(product, aten.mm.default)
        or not isinstance(bias, torch.fx.Node)
    ):
        return None
    if value(bias).dtype != value(product).dtype:
        return None
    sizes = [*value(product).shape, *value(node).shape]
    if careful and (not all(isinstance(size, int) for size in sizes) or sizes[:2] != sizes[2:]):
        return None
    return call(aten.addmm.default, (bias, *product.args))


@rewrites(aten.slice.Tensor)
def merge_slices(node, call, careful):
    inner = node.args[0]
    if not is_call(inner, aten.slice.Tensor) or len(node.args) != 4 or len(inner.args) != 4:
        return None
    bounds = [*inner.args[2:], *node.args[2:]]
    if inner.args[1] != node.args[1] or not all(isinstance(one, int) and 0 <= one < 99 for one in bounds):
        return None
    end = bounds[0] + bounds[3]
    return call(
        aten.slice.Tensor, (*inner.args[:2], bounds[0] + bounds[2], min(end, bounds[1]) if careful else end)
    )


@rewrites(aten.div.Tensor_mode)
def halve_by_shifting(node, call, careful):
    x, divisor = node.args
    modes = ["floor"] if careful else ["floor", "trunc"]
    if type(divisor) is not int or divisor != 2 or node.kwargs.get("rounding_mode") not in modes:
        return None
    if value(x).dtype not in (torch.int32, torch.int64):
        return None
    return call(aten.bitwise_right_shift.Tensor_Scalar, (x, 1))
