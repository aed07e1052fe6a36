"""Passes on onnx-ir.

Each has one bug unless it is `fixed`, and its docstring is a graph that it gets right.
"""

import numpy as np
import onnx
import onnx_ir as ir


def load(model):
    return ir.from_proto(onnx.shape_inference.infer_shapes(model))


def producer(value, op):
    node = value.producer() if value is not None else None
    return node if node is not None and node.op_type == op else None


def constant(value):
    return (
        None
        if value is None or value.const_value is None or value.is_graph_input()
        else value.const_value.numpy()
    )


def replace(node, op, inputs, **attributes):
    new = ir.node(op, inputs, attributes)
    ir.convenience.replace_nodes_and_values(node.graph, node, [node], [new], node.outputs, new.outputs)


def initializer(graph, array):
    name = f"folded{len(graph.initializers)}"
    value = ir.Value(name=name, const_value=ir.tensor(array, name=name))
    graph.register_initializer(value)
    return value


def merge_slices(model, fixed=False):
    """input x: f32[6,2]; t = Slice(x, i64[1] {1}, i64[1] {5}, i64[1] {0})
    y = Slice(t, i64[1] {1}, i64[1] {3}, i64[1] {0})
    output y"""
    model = load(model)
    for outer in list(model.graph):
        inner = producer(outer.inputs[0], "Slice") if outer.op_type == "Slice" else None
        if inner is None or len(inner.inputs) != 4 or len(outer.inputs) != 4:
            continue
        settings = [constant(value) for node in (inner, outer) for value in node.inputs[1:]]
        if any(one is None or one.shape != (1,) or one.dtype != np.int64 for one in settings):
            continue
        start, end, axis, second_start, second_end, second_axis = (int(one[0]) for one in settings)
        if axis != second_axis or not all(
            0 <= bound < 1000 for bound in (start, end, second_start, second_end)
        ):
            continue
        last = min(start + second_end, end) if fixed else start + second_end
        bounds = [initializer(model.graph, np.int64([bound])) for bound in (start + second_start, last)]
        replace(outer, "Slice", [inner.inputs[0], *bounds, inner.inputs[3]])
    return ir.to_proto(model)


def sum_to_mean(model, fixed=False):
    """input x: f32[3,4]; s = ReduceSum(x, i64[1] {1}); y = Div(s, f32 {4}); output y"""
    model = load(model)
    for div in list(model.graph) if model.opset_imports[""] >= 18 else ():
        total = producer(div.inputs[0], "ReduceSum") if div.op_type == "Div" else None
        if total is None or len(total.inputs) != 2 or (shape := total.inputs[0].shape) is None:
            continue
        axes, count = constant(total.inputs[1]), constant(div.inputs[1])
        if (
            axes is None
            or axes.ndim != 1
            or axes.size == 0
            or count is None
            or count.shape != ()
            or count.dtype != np.float32
        ):
            continue
        sizes = [shape[int(axis)] for axis in (axes if fixed else axes[:1])]
        if all(isinstance(size, int) for size in sizes) and np.prod(sizes) == count:
            replace(div, "ReduceMean", total.inputs, keepdims=total.attributes.get_int("keepdims", 1))
    return ir.to_proto(model)


def fuse_gemm(model, fixed=False):
    """input x: f32[3,2]; input w: f32[3,4]; t = Transpose(x, perm=[1,0])
    m = MatMul(t, w); y = Add(m, f32[4] {1, 2, 3, 4})
    output y"""
    model = load(model)
    for add in list(model.graph):
        product = producer(add.inputs[0], "MatMul") if add.op_type == "Add" else None
        if product is None or (bias := constant(add.inputs[1])) is None or bias.dtype != np.float32:
            continue
        if any(value.shape is None or len(value.shape) != 2 for value in product.inputs) or bias.shape != (
            product.inputs[1].shape[1],
        ):
            continue
        turn = producer(product.inputs[0], "Transpose")
        if turn is not None and (not fixed or list(turn.attributes.get_ints("perm", [1, 0])) == [1, 0]):
            replace(add, "Gemm", [turn.inputs[0], product.inputs[1], add.inputs[1]], transA=1)
    return ir.to_proto(model)


PASSES = [merge_slices, sum_to_mean, fuse_gemm]
