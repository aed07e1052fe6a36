"""`verify` on a decoder of 7 billion parameters and its fused form, with float16 weights in sparse files."""

import math
import resource
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .measure import passproof

LAYERS, WIDTH, HEADS, HIDDEN, WORDS = 32, 4096, 32, 11008, 32000
HEAD = WIDTH // HEADS
MOST_BYTES = 2 * 10**9


class Decoder:
    """Llama's layers, without the rotary embedding."""

    def __init__(self, name: str, fused: bool) -> None:
        self.fused = fused
        self.data = Path(f"{name}.data")
        self.data.touch()
        self.size = 0
        self.random = np.random.default_rng(0)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *operands: str, **attributes: Any) -> str:
        result = f"{self.data.stem}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, operands, [result], **attributes))
        return result

    def constant(self, values: object, dtype: type = np.float16) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, *shape: int) -> str:
        """Its first row is random, and the rest is a hole in the file."""
        weight = TensorProto(name=f"c{len(self.constants)}", data_type=TensorProto.FLOAT16, dims=shape)
        weight.data_location = TensorProto.EXTERNAL
        length = 2 * math.prod(shape)
        for key, value in {"location": self.data.name, "offset": self.size, "length": length}.items():
            weight.external_data.add(key=key, value=str(value))
        with self.data.open("r+b") as file:
            file.seek(self.size)
            file.write(self.random.normal(size=shape[-1]).astype(np.float16).tobytes())
            self.size += length
            file.truncate(self.size)
        self.constants.append(weight)
        return weight.name

    def norm(self, x: str) -> str:
        if self.fused:
            return self.op("RMSNormalization", x, self.weight(WIDTH), epsilon=1e-5)
        wide = self.op("Cast", x, to=TensorProto.FLOAT)
        mean = self.op("ReduceMean", self.op("Mul", wide, wide), self.constant([-1], np.int64))
        root = self.op("Sqrt", self.op("Add", mean, self.constant(1e-5, np.float32)))
        return self.op(
            "Mul", self.op("Cast", self.op("Div", wide, root), to=TensorProto.FLOAT16), self.weight(WIDTH)
        )

    def linear(self, x: str, rows: int, columns: int) -> str:
        return self.op("MatMul", x, self.weight(rows, columns))

    def attention(self, x: str) -> str:
        heads = self.constant([0, 0, HEADS, HEAD], np.int64)
        q, k, v = (
            self.op("Transpose", self.op("Reshape", self.linear(x, WIDTH, WIDTH), heads), perm=[0, 2, 1, 3])
            for _ in "qkv"
        )
        if self.fused:
            mixed = self.op("Attention", q, k, v, "mask", scale=1 / 16)
        else:
            scores = self.op("MatMul", q, self.op("Transpose", k, perm=[0, 1, 3, 2]))
            masked = self.op("Add", self.op("Mul", scores, self.constant(1 / 16)), "mask")
            mixed = self.op("MatMul", self.op("Softmax", masked), v)
        tokens = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.linear(self.op("Reshape", tokens, self.constant([0, 0, WIDTH], np.int64)), WIDTH, WIDTH)

    def feed_forward(self, x: str) -> str:
        gate = self.linear(x, WIDTH, HIDDEN)
        gate = self.op("Swish", gate) if self.fused else self.op("Mul", gate, self.op("Sigmoid", gate))
        return self.linear(self.op("Mul", gate, self.linear(x, WIDTH, HIDDEN)), HIDDEN, WIDTH)

    def save(self) -> None:
        x = self.op("Gather", self.weight(WORDS, WIDTH), "ids")
        for _ in range(LAYERS):
            x = self.op("Add", x, self.attention(self.norm(x)))
            x = self.op("Add", x, self.feed_forward(self.norm(x)))
        self.linear(self.norm(x), WIDTH, WORDS)
        self.nodes[-1].output[0] = "logits"
        inputs = [
            helper.make_tensor_value_info("ids", TensorProto.INT64, ["B", "S"]),
            helper.make_tensor_value_info("mask", TensorProto.FLOAT16, ["B", 1, "S", "S"]),
        ]
        logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT16, ["B", "S", WORDS])
        graph = helper.make_graph(self.nodes, "decoder", inputs, [logits], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)])
        self.data.with_suffix(".onnx").write_bytes(model.SerializeToString())


def main() -> None:
    pair = Decoder("before", fused=False), Decoder("after", fused=True)
    for model in pair:
        model.save()
    # The limit counts what a process allocates, and not the files that it maps for reading.
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, usual[1]))
    run = passproof("verify", "before.onnx", "after.onnx")
    resource.setrlimit(resource.RLIMIT_DATA, usual)
    print(f"{pair[0].size / 2e9:.1f} billion parameters: {run.fields['verdict']} in {run.seconds:.1f} s")
    print(f"within {MOST_BYTES / 1e9:.0f} GB besides the mapped weights")
