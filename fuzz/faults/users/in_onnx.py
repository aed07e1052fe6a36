"""Passes on plain ModelProtos.

Each has one bug unless it is `fixed`, and its docstring is a graph that it gets right.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Index:
    def __init__(self, model):
        self.graph = model.graph
        self.producers = {name: node for node in self.graph.node for name in node.output}
        inputs = {value.name for value in self.graph.input}
        self.constants = {
            one.name: numpy_helper.to_array(one) for one in self.graph.initializer if one.name not in inputs
        }
        self.model = model

    def made_by(self, name, op):
        node = self.producers.get(name)
        return node if node is not None and node.op_type == op else None

    def is_scalar(self, name, number):
        value = self.constants.get(name)
        return value is not None and value.shape == () and value == number

    def type_of(self, name):
        graph = onnx.shape_inference.infer_shapes(self.model).graph
        types = {
            value.name: value.type.tensor_type for value in [*graph.input, *graph.value_info, *graph.output]
        }
        return types.get(name)

    def dims(self, name):
        if name in self.constants:
            return list(self.constants[name].shape)
        known = self.type_of(name)
        if known is None or not known.HasField("shape"):
            return None
        return [dim.dim_value if dim.HasField("dim_value") else None for dim in known.shape.dim]

    def add_constant(self, array):
        name = f"folded{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def rewrite(self, node, op, inputs, **attributes):
        node.CopyFrom(helper.make_node(op, inputs, node.output, **attributes))


def attribute(node, name, default=None):
    return next((helper.get_attribute_value(one) for one in node.attribute if one.name == name), default)


def fuse_rms_norm(model, fixed=False):
    """opset 23; input x: f32[2,3,4]; p = Pow(x, f32 {2})
    m = ReduceMean(p, i64[1] {-1}); a = Add(m, f32 {0.25})
    r = Sqrt(a); n = Div(x, r); y = Mul(n, f32[4] {1, 2, 3, 4}); output y"""
    index = Index(model)
    for mul in model.graph.node if model.opset_import[0].version >= 23 else ():
        if mul.op_type != "Mul" or not (div := index.made_by(mul.input[0], "Div")):
            continue
        if not (root := index.made_by(div.input[1], "Sqrt")):
            continue
        if not (add := index.made_by(root.input[0], "Add")):
            continue
        if not (mean := index.made_by(add.input[0], "ReduceMean")):
            continue
        if not (power := index.made_by(mean.input[0], "Pow")):
            continue
        if power.input[0] != div.input[0] or not index.is_scalar(power.input[1], 2):
            continue
        epsilon, scale = index.constants.get(add.input[1]), index.constants.get(mul.input[1])
        if epsilon is None or epsilon.shape != () or epsilon.dtype != np.float32 or scale is None:
            continue
        dims = index.dims(div.input[0])
        axes = index.constants.get(mean.input[1]) if len(mean.input) > 1 else None
        if not dims or list(scale.shape) != dims[-1:] or axes is None or axes.size != 1:
            continue
        if attribute(mean, "keepdims", 1) != 1 or (fixed and axes.item() % len(dims) != len(dims) - 1):
            continue
        index.rewrite(mul, "RMSNormalization", [div.input[0], mul.input[1]], epsilon=float(epsilon))
    return model


def rotate_by_gather(model, fixed=False):
    """input x: f32[2,4]; input c: f32[4]; input s: f32[4]
    a, b = Split(x, i64[2] {2, 2}, axis=-1); n = Neg(b)
    r = Concat(n, a, axis=-1); p = Mul(r, s); q = Mul(x, c); y = Add(q, p); output y"""
    index = Index(model)
    for add in model.graph.node:
        if add.op_type != "Add" or not (plain := index.made_by(add.input[0], "Mul")):
            continue
        if not (turned := index.made_by(add.input[1], "Mul")):
            continue
        concat = index.made_by(turned.input[0], "Concat")
        if not concat or len(concat.input) != 2 or not (neg := index.made_by(concat.input[0], "Neg")):
            continue
        split = index.made_by(neg.input[0], "Split")
        if not split or list(split.output) != [concat.input[1], neg.input[0]]:
            continue
        # Shape inference trusts an initializer that the caller may override.
        if len(split.input) > 1 and split.input[1] not in index.constants:
            continue
        dims, first = index.dims(split.input[0]), index.dims(split.output[0])
        if plain.input[0] != split.input[0] or not dims or not first or not dims[-1] or not first[-1]:
            continue
        if {attribute(split, "axis", 0) % len(dims), attribute(concat, "axis") % len(dims)} != {
            len(dims) - 1
        }:
            continue
        if index.type_of(split.input[0]).elem_type != onnx.TensorProto.FLOAT:
            continue
        cut = first[-1] if fixed else dims[-1] // 2
        order = index.add_constant(np.roll(np.arange(dims[-1]), -cut))
        signs = index.add_constant(np.float32([-1] * (dims[-1] - cut) + [1] * cut))
        moved = helper.make_node("Gather", [split.input[0], order], [concat.output[0] + "_moved"], axis=-1)
        index.rewrite(concat, "Mul", [moved.output[0], signs])
        model.graph.node.insert(list(model.graph.node).index(concat), moved)
        break
    return model


def fold_scale_into_conv(model, fixed=False):
    """input x: f32[1,2,3,3]; c = Conv(x, f32[3,2,1,1] {1, 2, 3, 4, 5, 6})
    y = Mul(c, f32[3,1,1] {2, 3, 4}); output y"""
    index = Index(model)
    for mul in model.graph.node:
        if mul.op_type != "Mul" or not (conv := index.made_by(mul.input[0], "Conv")):
            continue
        weights, scale = index.constants.get(conv.input[1]), index.constants.get(mul.input[1])
        if weights is None or scale is None or weights.dtype != np.float32 or len(conv.input) > 2:
            continue
        per_channel = (len(weights),) + (1,) * (weights.ndim - 2)
        if scale.size != len(weights) or scale.ndim >= weights.ndim or (fixed and scale.shape != per_channel):
            continue
        folded = index.add_constant(weights * scale.reshape(*per_channel, 1))
        settings = {one.name: helper.get_attribute_value(one) for one in conv.attribute}
        index.rewrite(mul, "Conv", [conv.input[0], folded], **settings)
    return model


def merge_pad_into_max_pool(model, fixed=False):
    """input x: f32[1,1,4]; r = Relu(x); p = Pad(r, i64[6] {0, 0, 1, 0, 0, 1})
    y = MaxPool(p, kernel_shape=[3]); output y"""
    index = Index(model)
    for pool in model.graph.node:
        if (
            pool.op_type != "MaxPool"
            or len(pool.output) > 1
            or {one.name for one in pool.attribute} - {"kernel_shape", "strides"}
        ):
            continue
        pad = index.made_by(pool.input[0], "Pad")
        if not pad or len(pad.input) not in (2, 3) or attribute(pad, "mode", b"constant") != b"constant":
            continue
        if not index.made_by(pad.input[0], "Relu") or (pads := index.constants.get(pad.input[1])) is None:
            continue
        if fixed and len(pad.input) == 3 and not index.is_scalar(pad.input[2], 0):
            continue
        pads = pads.reshape(2, -1)
        if pads[:, :2].any() or (pads < 0).any() or (pads[:, 2:] >= attribute(pool, "kernel_shape")).any():
            continue
        if 0 in (index.dims(pad.input[0]) or [0]):
            continue
        pool.input[0] = pad.input[0]
        pool.attribute.append(helper.make_attribute("pads", pads[:, 2:].flatten().tolist()))
    return model


def fuse_hard_swish(model, fixed=False):
    """input x: f32[2,3]; a = Add(x, f32 {3}); c = Clip(a, f32 {0}, f32 {6})
    m = Mul(x, c); y = Div(m, f32 {6}); output y"""
    index = Index(model)
    for div in model.graph.node if model.opset_import[0].version >= 14 else ():
        if (
            div.op_type != "Div"
            or not index.is_scalar(div.input[1], 6)
            or index.constants[div.input[1]].dtype != np.float32
        ):
            continue
        if not (mul := index.made_by(div.input[0], "Mul")):
            continue
        clip = index.made_by(mul.input[1], "Clip")
        if (
            not clip
            or len(clip.input) != 3
            or not index.is_scalar(clip.input[1], 0)
            or not index.is_scalar(clip.input[2], 6)
        ):
            continue
        add = index.made_by(clip.input[0], "Add")
        if add and index.is_scalar(add.input[1], 3) and (add.input[0] == mul.input[0] or not fixed):
            index.rewrite(div, "HardSwish", [mul.input[0]])
    return model


def sink_transpose_below_softmax(model, fixed=False):
    """input x: f32[2,3]; t = Transpose(x, perm=[1,0]); s = Softmax(t, axis=1)
    y = Transpose(s, perm=[1,0]); output y"""
    index = Index(model)
    for outer in model.graph.node:
        if outer.op_type != "Transpose" or not (softmax := index.made_by(outer.input[0], "Softmax")):
            continue
        inner = index.made_by(softmax.input[0], "Transpose")
        if not inner or model.opset_import[0].version < 13:
            continue
        first, second = attribute(inner, "perm"), attribute(outer, "perm")
        if not first or not second or [first[axis] for axis in second] != list(range(len(first))):
            continue
        axis = (first if fixed else second)[attribute(softmax, "axis", -1)]
        index.rewrite(outer, "Softmax", [inner.input[0]], axis=axis)
    return model


PASSES = [
    fuse_rms_norm,
    rotate_by_gather,
    fold_scale_into_conv,
    merge_pad_into_max_pool,
    fuse_hard_swish,
    sink_transpose_below_softmax,
]
