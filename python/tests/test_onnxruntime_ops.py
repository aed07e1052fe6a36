"""onnxruntime's own operators, held to its CPU kernels."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx_helpers import assert_same, in_onnxruntime, in_passproof

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def codes(*shape, dtype=np.uint8):
    return RANDOM.integers(0, 100, shape).astype(dtype)


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


def scale(value):
    return np.array(value, np.float32)


def quantized(*shape, step=0.031, zero=40, dtype=np.uint8):
    return [codes(*shape, dtype=dtype), scale(step), ints(zero, dtype)]


def case(op, operands, results=1, **attributes):
    return pytest.param(op, operands, results, attributes, id=op)


OUT = [scale(0.0173), ints(90, np.uint8)]
FINE = [scale(0.0039), ints(0, np.uint8)]
QKV = [floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 8)]
PROJECTED = [floats(2, 3, 8), floats(8, 24), floats(24)]
MASK = ints([[1, 1, 0], [0, 1, 1]])
GROUPED = [floats(1, 2, 64), floats(1, 2, 32), floats(1, 2, 32)]
CACHE = [floats(1, 2, 3, 16), floats(1, 2, 3, 16), ints([4]), ints(5)]
TABLES = [floats(8, 8), floats(8, 8)]
HEADS = {"num_heads": 4, "kv_num_heads": 2}
BITS = {"K": 40, "N": 3, "bits": 4, "block_size": 16}
EMBEDDINGS = [floats(5, 4), floats(6, 4), floats(2, 4), floats(4), floats(4)]

CASES = [
    case("FusedConv", [floats(1, 2, 4), floats(3, 2, 2), floats(3), floats(1, 3, 3)], activation="Relu"),
    case(
        "FusedConv",
        [floats(1, 2, 4), floats(3, 2, 2)],
        activation="Clip",
        activation_params=[-0.5, 0.25],
        pads=[1, 0],
    ),
    case(
        "FusedConv",
        [floats(1, 2, 4), floats(3, 2, 2)],
        activation="HardSigmoid",
        activation_params=[0.3, 0.4],
    ),
    case(
        "FusedGemm",
        [floats(3, 2), floats(3, 4), floats(4)],
        activation="LeakyRelu",
        activation_alpha=0.2,
        transA=1,
    ),
    case("FusedMatMul", [floats(2, 3, 4), floats(2, 5, 4)], alpha=0.5, transB=1),
    case("FusedMatMul", [floats(3, 2, 4), floats(3, 2, 5)], transA=1, transBatchA=1, transBatchB=1),
    case("FusedMatMul", [floats(4), floats(4, 5)], transA=1),
    case("Gelu", [floats(2, 3)]),
    case("QuickGelu", [floats(2, 3)]),
    case("BiasGelu", [floats(2, 3), floats(3)]),
    case("FastGelu", [floats(2, 3), floats(3)]),
    case(
        "SkipLayerNormalization",
        [floats(2, 3, 4), floats(1, 3, 4), floats(4), floats(4), floats(4)],
        epsilon=0.1,
    ),
    case(
        "SkipSimplifiedLayerNormalization",
        [floats(2, 3, 4), floats(2, 3, 4), floats(4), floats(4)],
        epsilon=0.1,
    ),
    case(
        "EmbedLayerNormalization",
        [ints([[4, 0, 2]]), ints([[0, 1, 1]]), *EMBEDDINGS, ints([[1, 1, 0]])],
        3,
        epsilon=0.1,
    ),
    case("Attention", PROJECTED, num_heads=2),
    case("Attention", [*PROJECTED, MASK], num_heads=2, scale=0.3, mask_filter_value=-2.0),
    case("Attention", [*PROJECTED, ints([2, 3])], num_heads=2),
    case("Attention", [*PROJECTED, ints([2, 3, 0, 1])], num_heads=2),
    case("Attention", [*PROJECTED, None, floats(2, 2, 2, 2, 4)], 2, num_heads=2, unidirectional=1),
    case("Attention", [*PROJECTED, None, None, floats(1, 2, 3, 3)], num_heads=2),
    case("MultiHeadAttention", QKV, num_heads=2, unidirectional=1),
    case("MultiHeadAttention", [*QKV, floats(24), MASK, floats(2, 1, 3, 3)], num_heads=2),
    case(
        "MultiHeadAttention", [*QKV, None, None, None, floats(2, 2, 2, 4), floats(2, 2, 2, 4)], 3, num_heads=2
    ),
    case("GroupQueryAttention", [*GROUPED, None, None, ints([1]), ints(2)], 3, **HEADS),
    case("GroupQueryAttention", [*GROUPED, *CACHE], 3, softcap=2.0, **HEADS),
    case("GroupQueryAttention", [*GROUPED, *CACHE], 3, local_window_size=2, **HEADS),
    case("GroupQueryAttention", [*GROUPED, *CACHE, *TABLES], 3, do_rotary=1, **HEADS),
    case(
        "GroupQueryAttention",
        [floats(1, 2, 128), None, None, *CACHE, *TABLES],
        3,
        do_rotary=1,
        rotary_interleaved=1,
        **HEADS,
    ),
    case("RotaryEmbedding", [floats(1, 2, 32), ints([[5, 1]], np.int64), *TABLES]),
    case("RotaryEmbedding", [floats(2, 2, 3, 16), ints([2], np.int64), *TABLES], interleaved=1),
    case(
        "RotaryEmbedding",
        [floats(1, 2, 40), ints([[5, 1]], np.int64), *TABLES],
        num_heads=2,
        rotary_embedding_dim=16,
    ),
    case("MatMulNBits", [floats(2, 40), codes(3, 3, 8), floats(3, 3)], **BITS),
    case("MatMulNBits", [floats(2, 40), codes(3, 3, 8), floats(3, 3), codes(3, 2), None, floats(3)], **BITS),
    case("DynamicQuantizeMatMul", [floats(2, 4), codes(4, 3), floats(3), codes(3), floats(3)]),
    case(
        "MatMulIntegerToFloat",
        [codes(2, 4), codes(4, 3), scale(0.02), floats(3), codes(), codes(3), floats(3)],
    ),
    case("QGemm", [*quantized(2, 4), *quantized(3, 4), ints([5, -70, 300]), scale(0.11), OUT[1]], transB=1),
    case("QGemm", [*quantized(2, 4), *quantized(4, 3), ints([5, -70, 300])], alpha=0.5),
    case("QLinearAdd", [*quantized(2, 3), *quantized(3, step=0.007), *OUT]),
    case("QLinearMul", [*quantized(2, 3), *quantized(3, step=0.007), *OUT]),
    case("QLinearSigmoid", [*quantized(2, 3), *FINE]),
    case("QLinearLeakyRelu", [*quantized(2, 3), *OUT], alpha=0.2),
    case("QLinearGlobalAveragePool", [*quantized(1, 3, 3, 2), *OUT], channels_last=1),
    case("QLinearAveragePool", [*quantized(1, 2, 4, 4), *OUT], kernel_shape=[3, 3]),
    case("QLinearSoftmax", [*quantized(2, 3), scale(1 / 256), FINE[1]], opset=13),
    case("QLinearWhere", [np.array([True, False, True]), *quantized(3), *quantized(3, step=0.007), *OUT]),
    case("QLinearConcat", [*OUT, *quantized(2, 3), *quantized(1, 3, step=0.007)], axis=0),
    case(
        "QLinearConv", [*quantized(1, 4, 4, 2), *quantized(3, 2, 2, 2), scale(0.11), OUT[1]], channels_last=1
    ),
    case("NhwcMaxPool", [codes(1, 4, 4, 2)], kernel_shape=[2, 2]),
]


def save(nodes, feeds, outputs, file, weights=()):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    graph = helper.make_graph(
        nodes, "g", inputs, [onnx.ValueInfoProto(name=name) for name in outputs], weights
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), file)
    return file


@pytest.mark.parametrize(("op", "operands", "results", "attributes"), CASES)
def test_an_operator_means_what_onnxruntime_computes(passproof, tmp_path, op, operands, results, attributes):
    names = ["" if array is None else f"x{slot}" for slot, array in enumerate(operands)]
    feeds = {name: array for name, array in zip(names, operands, strict=True) if name}
    outputs = [f"y{index}" for index in range(results)]
    node = helper.make_node(op, names, outputs, domain="com.microsoft", **attributes)
    file = save([node], feeds, outputs, tmp_path / "model.onnx")
    assert_same(in_passproof(passproof, file, feeds), in_onnxruntime(file, feeds))


def test_channels_last_convolution_is_a_convolution(passproof, tmp_path):
    """onnxruntime has no CPU kernel for NhwcConv, so it runs the plain one."""
    feeds = {"x": floats(1, 4, 4, 2), "w": floats(3, 2, 2, 2)}
    moved = {name: array.transpose(0, 3, 1, 2).copy() for name, array in feeds.items()}
    ours = save(
        [helper.make_node("NhwcConv", ["x", "w"], ["y"], domain="com.microsoft")],
        feeds,
        "y",
        tmp_path / "a.onnx",
    )
    theirs = save([helper.make_node("Conv", ["x", "w"], ["y"])], moved, "y", tmp_path / "b.onnx")
    assert_same(
        in_passproof(passproof, ours, feeds), [in_onnxruntime(theirs, moved)[0].transpose(0, 2, 3, 1)]
    )


def test_the_blocked_operators_of_the_default_level(passproof, tmp_path):
    weights = {
        "w": floats(32, 3, 3, 3) / 5,
        "v": floats(32, 1, 3, 3) / 3,
        "u": floats(20, 32, 1, 1) / 5,
        "s": scale([1, 1, 2, 2]),
    }
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "v"], ["c"], group=32, pads=[1, 1, 1, 1]),
        helper.make_node("Add", ["b", "c"], ["d"]),
        helper.make_node("MaxPool", ["d"], ["e"], kernel_shape=[2, 2]),
        helper.make_node(
            "Resize", ["e", "", "s"], ["f"], coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        ),
        helper.make_node("Conv", ["f", "u"], ["y"]),
        helper.make_node("GlobalAveragePool", ["f"], ["z"]),
    ]
    feeds = {"x": floats(1, 3, 6, 6)}
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    plain = save(nodes, feeds, "yz", tmp_path / "plain.onnx", tensors)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "blocked.onnx")
    options.log_severity_level = 4
    expected = onnxruntime.InferenceSession(plain, options).run(None, feeds)
    assert "com.microsoft.nchwc" in {node.domain for node in onnx.load(tmp_path / "blocked.onnx").graph.node}
    assert_same(in_passproof(passproof, "blocked.onnx", feeds), expected)
