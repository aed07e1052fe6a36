"""Sizes that fit together, for the operators outside ONNX's default domain."""

import functools
import math
from typing import Any

import numpy as np

from definitions.tensors import Operand, listed, within

from . import onnx_fits
from .onnx_draft import Draft
from .onnx_fits import Fit, convolution, gemm_operands, matrices, pieces, scale, window, windows_in

VENDOR_FITS: dict[str, Fit] = {}
fits = functools.partial(onnx_fits.fits, table=VENDOR_FITS, prefix="com.microsoft::")
fits_blocked = functools.partial(onnx_fits.fits, table=VENDOR_FITS, prefix="com.microsoft.nchwc::")
fits_learned = functools.partial(onnx_fits.fits, table=VENDOR_FITS, prefix="ai.onnx.ml::")
fits("QLinearConv")(onnx_fits.quantized_conv)
fits("QuantizeLinear DequantizeLinear")(onnx_fits.quantization)
# A multiple of the block of every processor.
BLOCK = 16
ACTIVATIONS = (
    "Relu Sigmoid Tanh LeakyRelu HardSigmoid Clip HardSwish Elu Selu Softplus Softsign ThresholdedRelu"
)


def last(shape: list[int]) -> list[int]:
    return [shape[0], *shape[2:], shape[1]]


def activation(d: Draft) -> dict[str, Any]:
    name = d.choices.maybe(d.choices.pick(ACTIVATIONS.split()), 80)
    counts = {"LeakyRelu": 1, "HardSigmoid": 2, "Clip": 2}
    return {"activation": name, "activation_params": [0.2, 0.7][: counts.get(name or "", 0)] or None}


@fits("FusedConv")
def fused_conv(d: Draft) -> None:
    c = d.choices
    image, weights, attributes = convolution(d)
    addend = [image[0], weights[0], *windows_in(image[2:], weights[2:], attributes)]
    d.fit(image, weights, c.maybe(weights[:1]), c.maybe(addend, 30), **attributes, **activation(d))


@fits("NhwcConv")
def conv_by_pixel(d: Draft) -> None:
    image, weights, attributes = convolution(d)
    d.fit(last(image), last(weights), d.choices.maybe(weights[:1]), **attributes)


@fits("FusedGemm")
def fused_gemm(d: Draft) -> None:
    (left, right, bias), flips = gemm_operands(d.choices)
    d.fit(left, right, d.choices.maybe(bias), **flips, **activation(d))


@fits("FusedMatMul")
def fused_matmul(d: Draft) -> None:
    c = d.choices
    shapes, flips = matrices(c), {}
    for letter, shape in zip("AB", shapes, strict=True):
        flips[f"trans{letter}"], flips[f"transBatch{letter}"] = c.below(2), int(c.chance(20))
        if flips[f"trans{letter}"]:
            shape[-2:] = shape[-2:][::-1]
        if flips[f"transBatch{letter}"] and len(shape) > 2:
            shape.insert(0, shape.pop(-2))
    d.fit(*shapes, **flips)


@fits("BiasGelu FastGelu")
def biased(d: Draft) -> None:
    shape = d.choices.shape(1)
    d.fit(shape, d.choices.maybe(shape[-1:], 85))


@fits("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def skip_normalization(d: Draft) -> None:
    c = d.choices
    shape = c.shape(2, 3)
    d.fit(
        shape,
        c.of(shape, shape, shape[-2:], [1, *shape[-2:]]),
        shape[-1:],
        c.maybe(shape[-1:]),
        c.maybe(shape[-1:]),
    )
    d.results = c.of([True], [True, False, False, True], [True] * 4, [True] * 3)


@fits("EmbedLayerNormalization")
def embedding(d: Draft) -> None:
    c = d.choices
    tokens, width, has_segments = c.shape(2, 2), c.size(), c.chance(50)
    d.fit(
        within(tokens, 0, 4),
        within(tokens, 0, 1) if has_segments else None,
        [5, width],
        [c.between(4, 6), width],
        [2, width] if has_segments else None,
        [width],
        [width],
        c.maybe(within(tokens, 0, 1)),
        c.maybe(within(c.of(tokens, [1, tokens[1]]), 0, 3)),
    )


def key_mask(d: Draft, batch: int, queries: int, total: int) -> Operand | None:
    flags = [
        within(shape, 0, 1)
        for shape in ([batch, total], [batch, queries, total], [batch, 1], [batch, 1, total])
    ]
    ranges = listed(
        d.choices.each(batch, d.choices.of(1, 1, -1), total + 1)
        + d.choices.each(batch, d.choices.of(0, 0, -1), 1)
    )
    return d.choices.maybe(d.choices.of(*flags, flags[0], within([batch], 0, total), ranges))


def score_bias(d: Draft, batch: int, heads: int, queries: int, total: int) -> Operand | None:
    c = d.choices
    bias = Operand([c.of(batch, 1), c.of(heads, 1), queries, total])
    if c.chance(30):
        hidden = c.of(-math.inf, float(np.finfo(np.float32).min))
        bias.values = [c.of(0.0, hidden) for _ in range(math.prod(bias.shape))]
    return c.maybe(bias, 35)


@fits("Attention")
def projected_attention(d: Draft) -> None:
    c = d.choices
    batch, heads, size, steps, width = c.each(3, 1, 2) + c.each(2, 1, 3)
    widths = c.maybe([heads * size, heads * size, heads * c.between(1, 3)], 30)
    past = c.maybe(c.below(3), 40)
    total, columns = steps + (past or 0), sum(widths or [3 * heads * size])
    d.fit(
        [batch, steps, width],
        within([width, columns], -0.7, 0.7),
        c.maybe([columns], 90),
        key_mask(d, batch, steps, total),
        None if past is None else [2, batch, heads, past, size],
        score_bias(d, batch, heads, steps, total),
        num_heads=heads,
        qkv_hidden_sizes=widths,
        mask_filter_value=c.maybe(c.of(-100.0, -1.0, -math.inf), 20),
        **dict.fromkeys(["do_rotary", "past_present_share_buffer", "rotary_embedding_dim"]),
    )


@fits("MultiHeadAttention")
def multi_head_attention(d: Draft) -> None:
    c = d.choices
    batch, heads, size, queries, keys, width = c.each(3, 1, 2) + c.each(3, 1, 3)
    keys, past = c.of(queries, keys), c.maybe(c.below(3), 40)
    total, by_head, shared = keys + (past or 0), c.chance(20), 1 if c.chance(10) else heads
    d.fit(
        [batch, queries, heads * size],
        *(
            [batch, shared, keys, own] if by_head else [batch, keys, shared * own]
            for own in (size, c.of(size, width))
        ),
        c.maybe([3 * heads * size], 35),
        key_mask(d, batch, queries, total),
        score_bias(d, batch, heads, queries, total),
        *[None if past is None else [batch, shared, past, size]] * 2,
        results=c.of(1, 3, 3, 2),
        num_heads=heads,
        mask_filter_value=c.maybe(c.of(-100.0, -1.0, -math.inf), 20),
    )


@fits("GroupQueryAttention")
def group_query_attention(d: Draft) -> None:
    c = d.choices
    batch, shared, group, steps = c.each(3, 1, 2) + c.each(1, 1, 3)
    size, heads, past = c.of(16, 8, 16, 4), shared * group, c.maybe(c.below(4), 70)
    total, is_packed, rotates = steps + (past or 0), c.chance(25), c.chance(45)
    cache = None if past is None else Operand([batch, shared, c.of(past, past, total, total + 2), size])
    d.types["T_CACHE"] = d.dtype(d.schema.operands[0])
    rare = "causal smooth_softmax qk_output sliding_window_cache k_quant_type v_quant_type kv_cache_bit_width"
    d.fit(
        within([batch, steps, size * (heads + 2 * shared * is_packed)], -1, 1),
        *[None if is_packed else [batch, steps, shared * size]] * 2,
        cache,
        cache,
        within([batch], c.of(total - 1, total - 1, steps - 1, 0), total - 1),
        listed(total).reshaped(c.of([], [1])),
        *[within([8, c.of(size // 2, size // 2, 4)], -1, 1) if rotates else None] * 2,
        c.maybe(within([batch, steps], 0, 5), 30 if rotates else 3),
        score_bias(d, batch, heads, steps, total),
        results=c.of(3, 3, 3, 3, 1),
        num_heads=heads,
        kv_num_heads=shared,
        do_rotary=int(rotates),
        local_window_size=c.maybe(c.between(1, 3), 30),
        **dict.fromkeys([*rare.split(), "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"]),
    )


@fits("RotaryEmbedding")
def rotary_embedding(d: Draft) -> None:
    c = d.choices
    batch, heads, steps, half = c.each(4, 1, 3)
    turned = c.maybe(c.between(1, half), 40)
    d.fit(
        [batch, steps, heads * 2 * half] if c.chance(50) else [batch, heads, steps, 2 * half],
        within(c.of([batch, steps], [1], []), 0, 3),
        *[[c.of(6, 4, 2), turned or half]] * 2,
        num_heads=c.maybe(heads, 90 if turned else 40),
        rotary_embedding_dim=turned and 2 * turned,
        is_packed_batching=None,
        scale=None,
    )


def levels(d: Draft, shape: list[int]) -> list[Any]:
    """A quantized tensor, its scale and its zero point."""
    each = [1] if d.choices.chance(5) else []
    return [shape, scale(each), d.choices.maybe(each, 95)]


@fits("QLinearAdd QLinearMul")
def quantized_binary(d: Draft) -> None:
    shape = d.choices.shape()
    d.fit(*levels(d, d.choices.stretched(shape)), *levels(d, d.choices.stretched(shape)), *levels(d, [])[1:])


@fits("QLinearSigmoid QLinearLeakyRelu QLinearReduceMean QLinearGlobalAveragePool")
def quantized_unary(d: Draft) -> None:
    shape = d.choices.shape(3 if "Pool" in d.schema.name else 0)
    d.fit(*levels(d, shape), *levels(d, [])[1:], axes=d.choices.axes(len(shape)))


@fits("QLinearSoftmax")
def quantized_softmax(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    output = listed(c.of(1 / 256, 1 / 255, 0.01))
    d.fit(*levels(d, shape), output, [], axis=c.maybe(c.axis(len(shape))), opset=c.of(13, 11, 17))


@fits("QLinearAveragePool NhwcMaxPool")
def quantized_pool(d: Draft) -> None:
    c = d.choices
    rank = c.of(2, 1, 2, 3)
    d.fit(*levels(d, c.each(rank + 2, 2, 5)), *levels(d, [])[1:], **window(d, rank, c.each(rank, 1, 3)))


@fits("QLinearWhere")
def quantized_where(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    d.fit(c.stretched(shape), *levels(d, c.stretched(shape)), *levels(d, shape), *levels(d, [])[1:])


@fits("QLinearConcat")
def quantized_concat(d: Draft) -> None:
    shapes, axis = pieces(d.choices)
    dtype = d.dtype(d.schema.operands[1])
    triples = [
        (Operand(shape, dtype=dtype), within([], 0.03, 0.4, np.float32), Operand([], dtype=dtype))
        for shape in shapes
    ]
    d.fit(scale([]), [], *(operand for triple in triples for operand in triple), axis=axis)


@fits("QGemm")
def quantized_gemm(d: Draft) -> None:
    c = d.choices
    (left, right, bias), flips = gemm_operands(c)
    each = c.of([], [1], [right[1 - flips["transB"]]])
    output = [scale([]), Operand([], dtype=d.dtype(d.schema.operands[0]))] if c.chance(60) else []
    d.fit(left, scale([]), [], right, scale(each), each, c.maybe(bias), *output, **flips)


@fits("MatMulIntegerToFloat DynamicQuantizeMatMul")
def scaled_product(d: Draft) -> None:
    c = d.choices
    left, right = matrices(c)
    each, bias = c.of([], [1], right[-1:]), c.maybe(right[-1:])
    if d.schema.name == "DynamicQuantizeMatMul":
        return d.fit(within(left, -2, 3), right, scale(each), c.maybe(each), bias)
    return d.fit(
        left, right, scale(c.of([], [1], [], [*left[:-1], 1])), scale(each), c.maybe([]), c.maybe(each), bias
    )


@fits("MatMulNBits")
def few_bits(d: Draft) -> None:
    c = d.choices
    bits, block, depth, width = c.of(4, 4, 8, 2), c.of(16, 32), c.of(16, 32, 40, 7, 64), c.size()
    blocks, is_flat = -(-depth // block), c.chance(30)
    zeros = [width, -(-blocks * bits // 8)]
    level = c.maybe(c.below(5), 40)
    # At that level it may round the data to 8 bits.
    d.precision = 4e-3 * (level == 4)
    d.fit(
        [*c.shape(0, 2), depth],
        within([width, blocks, block * bits // 8], 0, 255),
        scale([width * blocks] if is_flat else [width, blocks]),
        c.maybe(within([zeros[0] * zeros[1]] if is_flat else zeros, 0, 255, np.uint8)),
        None,
        c.maybe([width]),
        K=depth,
        N=width,
        bits=bits,
        block_size=block,
        accuracy_level=level,
        weight_prepacked=None,
    )


@fits("GatherBlockQuantized")
def rows_of_few_bits(d: Draft) -> None:
    c = d.choices
    is_packed = d.dtype(d.schema.operands[0]) == np.uint8
    bits, block, width, rows = c.of(4, 8, 2) if is_packed else 4, c.of(16, 32), c.of(16, 32, 40, 64), c.size()
    blocks, stored = -(-width // block), bits if is_packed else 8
    d.fit(
        [rows, width * stored // 8],
        within(c.shape(0, 2), -rows, rows - 1),
        scale([rows, blocks]),
        c.maybe([rows, -(-blocks * stored // 8)]),
        bits=bits,
        block_size=block,
        gather_axis=c.maybe(c.of(0, 0, 1)),
        quantize_axis=c.maybe(c.of(1, 1, 0, -1)),
    )


def blocked_image(d: Draft) -> list[int]:
    return [d.choices.between(1, 2), BLOCK * d.choices.between(1, 2), *d.choices.each(2, 2, 5)]


@fits_blocked("ReorderInput")
def reorder_input(d: Draft) -> None:
    c = d.choices
    image, is_last = blocked_image(d), c.below(2)
    image[1] -= c.of(0, 4, 3)
    d.fit(last(image) if is_last else image, channels_last=is_last)


@fits_blocked("ReorderOutput")
def reorder_output(d: Draft) -> None:
    image = blocked_image(d)
    d.fit(image, channels=image[1] - d.choices.below(7))


@fits_blocked("Conv")
def blocked_conv(d: Draft) -> None:
    c = d.choices
    image, kernel = blocked_image(d), c.each(2, 1, 3)
    form = c.of("whole", "few channels", "depthwise")
    image[1] = 3 if form == "few channels" else image[1]
    groups = image[1] if form == "depthwise" else 1
    weights = [max(groups, BLOCK), image[1] // groups, *kernel]
    attributes = window(d, 2, kernel) | {"group": groups}
    addend = [image[0], weights[0], *windows_in(image[2:], kernel, attributes)]
    d.fit(
        image,
        within(weights, -0.3, 0.3),
        c.maybe(weights[:1]),
        c.maybe(addend, 30),
        **attributes,
        **activation(d),
    )


@fits_blocked("MaxPool AveragePool GlobalMaxPool GlobalAveragePool")
def blocked_pool(d: Draft) -> None:
    d.fit(blocked_image(d), **window(d, 2, d.choices.each(2, 1, 3)))


@fits_blocked("Upsample")
def blocked_upsample(d: Draft) -> None:
    c = d.choices
    coordinates = c.maybe(c.of("asymmetric", "align_corners", "half_pixel"))
    d.fit(
        blocked_image(d),
        scales=[1, 1, *c.each(2, 1, 3)],
        mode=c.maybe(c.of("nearest", "linear")),
        coordinate_transformation_mode=coordinates,
    )


def coefficients(d: Draft, count: int) -> list[float]:
    return [d.choices.between(-9, 9) / 4 + 0.01 * place for place in range(count)]


@fits_learned("Scaler")
def scaler(d: Draft) -> None:
    shape = d.choices.shape(1, 2)
    count = d.choices.of(1, shape[-1])
    d.fit(shape, offset=coefficients(d, count), scale=coefficients(d, count))


@fits_learned("Normalizer")
def normalizer(d: Draft) -> None:
    d.fit(d.choices.shape(1, 2), norm=d.choices.maybe(d.choices.of("MAX", "L1", "L2")))


@fits_learned("LinearRegressor LinearClassifier")
def linear_model(d: Draft) -> None:
    c = d.choices
    shape, count = c.shape(1, 2), c.between(1, 3)
    d.fit(
        shape,
        coefficients=coefficients(d, count * shape[-1]),
        intercepts=c.maybe(coefficients(d, count), 90),
        targets=c.maybe(count, 90),
        classlabels_ints=list(range(5, 5 + count)),
        post_transform=c.maybe(c.of("NONE", "SOFTMAX", "LOGISTIC", "PROBIT")),
    )


@fits_learned("ArrayFeatureExtractor")
def feature_extractor(d: Draft) -> None:
    shape = d.choices.shape(1, 3)
    d.fit(shape, within(d.choices.shape(0, 2), 0, shape[-1] - 1))
