"""Passes that the search is not tuned to.

Each has one bug unless it is `fixed`, and its docstring is a graph that it gets right.
"""

import numpy as np
import onnx_ir as ir
from in_onnx import Index, attribute
from in_onnx_ir import constant, initializer, load, producer, replace
from in_onnxscript import apply, is_f32_scalar
from onnx import helper
from onnxscript.rewriter import pattern


def has_defaults(model):
    """Shape inference trusts an initializer even if callers may override it."""
    return bool({one.name for one in model.graph.initializer} & {one.name for one in model.graph.input})


def insert_before(graph, node, op, inputs, **attributes):
    name = f"{node.output[0]}_{op.lower()}{len(graph.node)}"
    graph.node.insert(list(graph.node).index(node), helper.make_node(op, inputs, [name], **attributes))
    return name


def fold_bias_into_gemm(model, fixed=False):
    """input x: f32[2,3]; input w: f32[3,2]; g = Gemm(x, w, f32[2] {1, 2})
    y = Add(g, f32[2] {3, 4}); output y"""
    index = Index(model)
    for add in model.graph.node:
        if add.op_type != "Add" or not (gemm := index.made_by(add.input[0], "Gemm")) or len(gemm.input) != 3:
            continue
        first, second = index.constants.get(gemm.input[2]), index.constants.get(add.input[1])
        if first is None or second is None or first.dtype != np.float32 or first.shape != second.shape:
            continue
        if fixed and attribute(gemm, "beta", 1.0) != 1:
            continue
        bias = insert_before(model.graph, add, "Add", [gemm.input[2], add.input[1]])
        settings = {one.name: helper.get_attribute_value(one) for one in gemm.attribute}
        index.rewrite(add, "Gemm", [*gemm.input[:2], bias], **settings)
        break
    return model


def drop_transpose_before_sum(model, fixed=False):
    """input x: f32[2,3,4]; t = Transpose(x, perm=[0,2,1])
    y = ReduceSum(t, i64[1] {2}, keepdims=0); output y"""
    index = Index(model)
    for total in model.graph.node:
        if total.op_type != "ReduceSum" or len(total.input) != 2 or attribute(total, "keepdims", 1) != 0:
            continue
        turn, axes = index.made_by(total.input[0], "Transpose"), index.constants.get(total.input[1])
        if not turn or not (perm := attribute(turn, "perm")) or axes is None or axes.ndim != 1:
            continue
        if axes.size == 0 or not all(-len(perm) <= axis < len(perm) for axis in axes):
            continue
        summed = [perm[axis] for axis in axes]
        kept = [axis for axis in perm if axis not in summed]
        if not fixed or kept == sorted(kept):
            index.rewrite(
                total, "ReduceSum", [turn.input[0], index.add_constant(np.int64(summed))], keepdims=0
            )
    return model


def merge_sibling_matmuls(model, fixed=False):
    """input x: f32[2,3]; input v: f32[3,2]; input w: f32[3,2]; a = MatMul(x, v); b = MatMul(x, w)
    y = Concat(a, b, axis=1); output y"""
    index = Index(model)
    for concat in () if has_defaults(model) else model.graph.node:
        if concat.op_type != "Concat" or len(concat.input) < 2 or attribute(concat, "axis") not in (1, -1):
            continue
        products = [index.made_by(name, "MatMul") for name in concat.input]
        if not all(products) or len({product.input[0] for product in products}) != 1:
            continue
        shared, weights = products[0].input[0], [product.input[1] for product in products]
        if any(len(index.dims(name) or []) != 2 for name in weights):
            continue
        if fixed and attribute(concat, "axis") == 1 and len(index.dims(shared) or []) != 2:
            continue
        index.rewrite(
            concat, "MatMul", [shared, insert_before(model.graph, concat, "Concat", weights, axis=1)]
        )
        break
    return model


def fuse_pixel_shuffle(model, fixed=False):
    """input x: f32[1,4,2,3]; r = Reshape(x, i64[6] {1, 1, 2, 2, 2, 3}); t = Transpose(r, perm=[0,1,4,2,5,3])
    y = Reshape(t, i64[4] {1, 1, 4, 6}); output y"""
    index = Index(model)
    for outer in model.graph.node if model.opset_import[0].version >= 11 and not has_defaults(model) else ():
        if outer.op_type != "Reshape" or not (turn := index.made_by(outer.input[0], "Transpose")):
            continue
        inner = index.made_by(turn.input[0], "Reshape")
        if not inner or attribute(turn, "perm") != [0, 1, 4, 2, 5, 3]:
            continue
        before, blocks, after = (
            index.dims(name) for name in (inner.input[0], turn.input[0], outer.output[0])
        )
        if not before or len(before) != 4 or not blocks or len(blocks) != 6 or not all(before + blocks):
            continue
        batch, channels, block, other_block, height, width = blocks
        if block != other_block or after != [batch, channels, height * block, width * block]:
            continue
        if before[:2] == [batch, channels * block * block] and (before[2:] == [height, width] or not fixed):
            index.rewrite(outer, "DepthToSpace", [inner.input[0]], blocksize=block, mode="CRD")
    return model


def merge_pads(model, fixed=False):
    """input x: f32[2,3]; p = Pad(x, i64[4] {0, 1, 0, 1}); y = Pad(p, i64[4] {1, 0, 0, 2}); output y"""
    model = load(model)
    for outer in list(model.graph):
        inner = producer(outer.inputs[0], "Pad") if outer.op_type == "Pad" else None
        if inner is None or any(
            len(node.inputs) != 2 or node.attributes.get_string("mode", "constant") != "constant"
            for node in (inner, outer)
        ):
            continue
        first, second = constant(inner.inputs[1]), constant(outer.inputs[1])
        if first is None or second is None or first.shape != second.shape:
            continue
        if not fixed or ((first >= 0).all() and (second >= 0).all()):
            replace(outer, "Pad", [inner.inputs[0], initializer(model.graph, first + second)])
    return ir.to_proto(model)


def gather_from_first_part(model, fixed=False):
    """input a: f32[3,2]; input b: f32[2,2]; c = Concat(a, b, axis=0)
    y = Gather(c, i64[2] {2, 0}, axis=0); output y"""
    if has_defaults(model):
        return model
    model = load(model)
    for gather in list(model.graph):
        concat = producer(gather.inputs[0], "Concat") if gather.op_type == "Gather" else None
        if concat is None or (indices := constant(gather.inputs[1])) is None or indices.size == 0:
            continue
        shape, axis = concat.inputs[0].shape, gather.attributes.get_int("axis", 0)
        if shape is None or axis != concat.attributes.get_int("axis") or not isinstance(shape[axis], int):
            continue
        if indices.max() < shape[axis] and (indices.min() >= 0 or not fixed):
            replace(gather, "Gather", [concat.inputs[0], gather.inputs[1]], axis=axis)
    return ir.to_proto(model)


def leaky_relu_pattern(op, x, slope):
    return op.Max(x, op.Mul(x, slope))


def fuse_leaky_relu(model, fixed=False):
    """input x: f32[2,3]; m = Mul(x, f32 {0.25}); y = Max(x, m); output y"""

    def check(context, slope, **_):
        return is_f32_scalar(slope) and 0 < float(constant(slope)) <= (1 if fixed else np.inf)

    def replacement(op, x, slope, **_):
        return op.LeakyRelu(x, alpha=float(constant(slope)))

    return apply(model, pattern.RewriteRule(leaky_relu_pattern, replacement, check))


def scores_pattern(op, query, key, query_scale, key_scale):
    return op.MatMul(op.Mul(query, query_scale), op.Mul(key, key_scale))


def sink_scales_below_matmul(model, fixed=False):
    """input q: f32[2,3]; input k: f32[3,2]; a = Mul(q, f32 {0.5}); b = Mul(k, f32 {0.25})
    y = MatMul(a, b); output y"""

    def is_scale(value):
        array = constant(value)
        if array is None or array.dtype != np.float32 or array.size != 1:
            return False
        return 1e-3 < abs(array.item()) < 1e3 and (array.ndim == 0 or not fixed)

    def check(context, query_scale, key_scale, **_):
        return is_scale(query_scale) and is_scale(key_scale)

    def replacement(op, query, key, query_scale, key_scale, **_):
        return op.Mul(op.MatMul(query, key), op.Mul(query_scale, key_scale))

    return apply(model, pattern.RewriteRule(scores_pattern, replacement, check, remove_nodes=False))


PASSES = [
    fold_bias_into_gemm,
    drop_transpose_before_sum,
    merge_sibling_matmuls,
    fuse_pixel_shuffle,
    merge_pads,
    gather_from_first_part,
    fuse_leaky_relu,
    sink_scales_below_matmul,
]
