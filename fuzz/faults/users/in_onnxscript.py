"""Passes of onnxscript rules.

Each has one bug unless it is `fixed`, and its docstring is a graph that it gets right.
"""

import numpy as np
import onnx
import onnx_ir as ir
from onnxscript.rewriter import pattern


def apply(model, rule, least_opset=13):
    if model.opset_import[0].version < least_opset:
        return model
    edited = ir.from_proto(onnx.shape_inference.infer_shapes(model))
    return ir.to_proto(edited) if pattern.RewriteRuleSet([rule]).apply_to_model(edited) else model


def constant(value):
    return None if value.const_value is None or value.is_graph_input() else value.const_value.numpy()


def is_f32_scalar(value):
    return (array := constant(value)) is not None and array.shape == () and array.dtype == np.float32


def layer_norm_pattern(op, x, axes, epsilon, scale):
    centred = op.Sub(x, op.ReduceMean(x, axes, keepdims=1))
    variance = op.ReduceMean(op.Mul(centred, centred), axes, keepdims=1)
    return op.Mul(op.Div(centred, op.Sqrt(op.Add(variance, epsilon))), scale)


def fuse_layer_norm(model, fixed=False):
    """input x: f32[2,3]; a = i64[1] {-1}; m = ReduceMean(x, a, keepdims=1); d = Sub(x, m); q = Mul(d, d)
    v = ReduceMean(q, a, keepdims=1); e = Add(v, f32 {0.25}); r = Sqrt(e); n = Div(d, r)
    y = Mul(n, f32[3] {1, 2, 3}); output y"""

    def check(context, x, axes, epsilon, scale, **_):
        if not is_f32_scalar(epsilon) or constant(axes) is None or x.shape is None or len(x.shape) == 0:
            return False
        last = constant(axes).tolist() in ([-1], [len(x.shape) - 1])
        return last and constant(scale) is not None and (constant(scale).shape == (x.shape[-1],) or not fixed)

    def replacement(op, x, epsilon, scale, **_):
        return op.LayerNormalization(x, scale, epsilon=float(constant(epsilon)))

    return apply(model, pattern.RewriteRule(layer_norm_pattern, replacement, check), 18)


def clip_pattern(op, x, low, high):
    return op.Max(op.Min(x, high), low)


def min_max_to_clip(model, fixed=False):
    """input x: f32[3]; t = Min(x, f32 {6}); y = Max(t, f32 {1}); output y"""

    def check(context, low, high, **_):
        return is_f32_scalar(low) and is_f32_scalar(high) and (constant(low) <= constant(high) or not fixed)

    return apply(
        model, pattern.RewriteRule(clip_pattern, lambda op, x, low, high, **_: op.Clip(x, low, high), check)
    )


def softmax_pattern(op, x, axes, other_axes):
    powers = op.Exp(op.Sub(x, op.ReduceMax(x, other_axes, keepdims=1)))
    return op.Div(powers, op.ReduceSum(powers, axes, keepdims=1))


def fuse_softmax(model, fixed=False):
    """input x: f32[2,3]; m = ReduceMax(x, i64[1] {1}, keepdims=1); d = Sub(x, m); e = Exp(d)
    s = ReduceSum(e, i64[1] {1}, keepdims=1); y = Div(e, s); output y"""

    def check(context, axes, other_axes, **_):
        if constant(axes) is None or constant(axes).shape != (1,) or constant(other_axes) is None:
            return False
        return constant(axes).tolist() == constant(other_axes).tolist() or not fixed

    def replacement(op, x, axes, **_):
        return op.Softmax(x, axis=int(constant(axes)[0]))

    return apply(model, pattern.RewriteRule(softmax_pattern, replacement, check), 18)


PASSES = [fuse_layer_norm, min_max_to_clip, fuse_softmax]
