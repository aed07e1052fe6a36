"""A transformer block, whole or as the ranks of tensor parallelism joined into one graph."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS, HIDDEN = 64, 8, 128


class Block:
    """With one rank it is the whole block. A `fault` is "no reduction" or "bias on each rank"."""

    def __init__(self, ranks=1, splits_sequence=False, fault="", length="seq", is_sequence_first=False):
        self.ranks, self.splits_sequence, self.fault = ranks, splits_sequence, fault
        self.is_sequence_first = is_sequence_first
        self.nodes, self.constants = [], []
        self.random = np.random.default_rng(0)
        x = self.add("Transpose", "x", perm=[1, 0, 2]) if is_sequence_first else "x"
        stream = self.scattered(x)
        for layer in (self.attention, self.feed_forward):
            scale, shift = self.constant(self.weight(WIDTH) + 1), self.constant(self.weight(WIDTH))
            normal = [self.add("LayerNormalization", piece, scale, shift) for piece in stream]
            update = layer(self.gathered(normal))
            stream = [self.add("Add", *pieces) for pieces in zip(stream, update, strict=True)]
        y = self.gathered(stream)
        y = self.add("Transpose", y, perm=[1, 0, 2]) if is_sequence_first else y
        self.nodes.append(helper.make_node("Identity", [y], ["y"]))
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", length, WIDTH])]
            for name in "xy"
        ]
        graph = helper.make_graph(self.nodes, "block", *ends, self.constants)
        self.model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)

    def save(self, file):
        onnx.save(self.model, file)
        return file

    def weight(self, *shape):
        return (self.random.normal(size=shape) / shape[0] ** 0.5).astype(np.float32)

    def constant(self, numbers):
        self.constants.append(numpy_helper.from_array(np.asarray(numbers), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, *operands, **attributes):
        name = f"{op}_{len(self.nodes)}_of_{self.ranks}{'t' * self.is_sequence_first}"
        self.nodes.append(helper.make_node(op, operands, [name], **attributes))
        return name

    def scattered(self, value):
        if not self.splits_sequence:
            return [value]
        pieces = [f"{value}_piece_{rank}" for rank in range(self.ranks)]
        self.nodes.append(helper.make_node("Split", [value], pieces, axis=1, num_outputs=self.ranks))
        return pieces

    def gathered(self, pieces):
        return self.add("Concat", *pieces, axis=1) if len(pieces) > 1 else pieces[0]

    def by_columns(self, x, width):
        weights, biases = (
            np.split(self.weight(WIDTH, width), self.ranks, 1),
            np.split(self.weight(width), self.ranks),
        )
        return [
            self.add("Add", self.add("MatMul", x, self.constant(weight)), self.constant(bias))
            for weight, bias in zip(weights, biases, strict=True)
        ]

    def by_rows(self, pieces, depth):
        weights, bias = np.split(self.weight(depth, WIDTH), self.ranks), self.constant(self.weight(WIDTH))
        terms = [
            self.add("MatMul", x, self.constant(weight)) for x, weight in zip(pieces, weights, strict=True)
        ]
        if self.fault == "bias on each rank":
            return self.scattered(self.add("Sum", *(self.add("Add", term, bias) for term in terms)))
        total = terms[0]
        for term in terms[1:] if self.fault != "no reduction" else ():
            total = self.add("Add", total, term)
        return [self.add("Add", piece, bias) for piece in self.scattered(total)]

    def attention(self, x):
        batch, position = (1, 0) if self.is_sequence_first else (0, 1)

        def heads(value, *order):
            split = self.add("Reshape", value, self.constant([0, 0, HEADS // self.ranks, WIDTH // HEADS]))
            return self.add("Transpose", split, perm=[batch, 2, *order])

        mixed = []
        for query, key, value in zip(*(self.by_columns(x, WIDTH) for _ in range(3)), strict=True):
            scores = self.add("MatMul", heads(query, position, 3), heads(key, 3, position))
            shares = self.add("Softmax", self.add("Div", scores, self.constant(np.float32(8**0.5))))
            context = self.add("MatMul", shares, heads(value, position, 3))
            by_position = self.add(
                "Transpose", context, perm=[2, 0, 1, 3] if self.is_sequence_first else [0, 2, 1, 3]
            )
            mixed.append(self.add("Reshape", by_position, self.constant([0, 0, WIDTH // self.ranks])))
        return self.by_rows(mixed, WIDTH)

    def feed_forward(self, x):
        return self.by_rows([self.add("Gelu", piece) for piece in self.by_columns(x, HIDDEN)], HIDDEN)
