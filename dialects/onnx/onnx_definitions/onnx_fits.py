"""Sizes that fit together, for each operator of ONNX whose operands are not simply broadcast."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

from definitions.choices import Choices
from definitions.tensors import Operand, listed, within

from .onnx_draft import Draft

Fit = Callable[[Draft], None]
FITS: dict[str, Fit] = {}


def fits(names: str, table: dict[str, Fit] = FITS, prefix: str = "") -> Callable[[Fit], Fit]:
    def register(fit: Fit) -> Fit:
        table.update({prefix + name: fit for name in names.split()})
        return fit

    return register


def elementwise(d: Draft) -> None:
    c, slots = d.choices, d.schema.operands
    shape = c.shape()
    count = c.between(1, 3) if slots and slots[-1].option == "Variadic" else len(slots)
    d.rounds_once = (
        count <= 2 and not d.schema.attributes and len(d.schema.name) <= 5 and d.schema.name != "Mish"
    )
    d.fit(*(c.stretched(shape) if place else shape for place in range(count)))


def scale(shape: list[int]) -> Operand:
    return within(shape, 0.03, 0.4)


def single(c: Choices) -> list[int]:
    return [1] if c.chance(15) else []


@fits("Cast CastLike BitCast")
def cast(d: Draft) -> None:
    d.is_elementwise = d.rounds_once = True
    d.fit(d.choices.shape(), [1])


@fits("Clip")
def clip(d: Draft) -> None:
    c = d.choices
    d.is_elementwise = d.rounds_once = True
    d.fit(c.shape(), c.maybe(single(c), 70), c.maybe(single(c), 70))


@fits("Dropout")
def dropout(d: Draft) -> None:
    c = d.choices
    d.fit(c.shape(), c.maybe(listed(c.of(0.5, 0.0))), c.maybe(listed(c.chance(30))))


@fits("BitShift")
def shift(d: Draft) -> None:
    shape = d.choices.shape()
    d.fit(
        shape,
        within(d.choices.stretched(shape), 0, d.choices.of(7, 70)),
        direction=d.choices.of("LEFT", "RIGHT"),
    )


@fits("Softmax LogSoftmax Hardmax ArgMax ArgMin Flatten LpNormalization LogCumSumExp")
def along_an_axis(d: Draft) -> None:
    shape = d.choices.shape(1)
    d.fit(shape, axis=d.choices.maybe(d.choices.axis(len(shape)), 80), p=d.choices.maybe(d.choices.of(1, 2)))


@fits("CumSum CumProd")
def cumulative(d: Draft) -> None:
    shape = d.choices.shape(1)
    d.fit(shape, axis=d.choices.axis(len(shape)))


@fits("ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum")
@fits("ReduceLogSumExp MeanVarianceNormalization")
def reduction(d: Draft) -> None:
    c = d.choices
    shape = c.shape(0, 3 if "Prod" in d.schema.name else 4)
    data = within(shape, 1, 3) if d.schema.name in ("ReduceLogSum", "ReduceProd") else shape
    d.fit(data, axes=c.maybe(c.axes(len(shape)), 80))


@fits("GlobalAveragePool GlobalMaxPool GlobalLpPool LRN")
def whole_image(d: Draft) -> None:
    d.fit(d.choices.shape(3, 5), p=d.choices.maybe(d.choices.between(1, 3)), size=d.choices.of(3, 1, 5, 2))


@fits("Identity Size NonZero Shape OptionalHasElement OptionalGetElement RandomUniformLike RandomNormalLike")
def any_tensor(d: Draft) -> None:
    c = d.choices
    d.fit(c.shape(), start=c.maybe(c.between(-5, 5)), end=c.maybe(c.between(-5, 5)))


@fits("Bernoulli")
def bernoulli(d: Draft) -> None:
    d.fit(within(d.choices.shape(), 0.1, 0.9))


@fits("RandomUniform RandomNormal ConstantOfShape")
def of_a_shape(d: Draft) -> None:
    c = d.choices
    value = numpy_helper.from_array(np.array([3]).astype(d.dtype(d.schema.results[0])))
    shape = c.shape()
    d.fit(shape=shape, input=shape, value=c.maybe(value))


@fits("Constant")
def constant(d: Draft) -> None:
    tensor = numpy_helper.from_array(np.ones(d.choices.shape()).astype(d.dtype(d.schema.results[0])))
    forms = {"value": tensor, "value_int": 3, "value_ints": [1, 2], "value_float": 0.1, "value_floats": [0.5]}
    form = d.choices.pick([name for name in forms if d.has(name)])
    d.fit(**{name: forms[name] if name == form else None for name in d.schema.attributes})


@fits("Range")
def progression(d: Draft) -> None:
    c = d.choices
    unit = c.of(1, 0.1, 0.2, 0.25, 0.3) if "float" in d.dtype(d.schema.operands[0]).name else 1
    d.fit(
        *(
            listed(round(unit * number, 6))
            for number in (c.between(-3, 3), c.between(-6, 12), c.of(1, 2, 3, -1, -2))
        )
    )


@fits("EyeLike Det Trilu")
def matrix(d: Draft) -> None:
    c = d.choices
    shape = c.shape(2, 2 if d.schema.name == "EyeLike" else 4)
    d.fit([*shape[:-1], shape[-2]] if d.schema.name == "Det" else shape, k=c.maybe(c.between(-4, 4)))


def matrices(c: Choices) -> tuple[list[int], list[int]]:
    batch, depth = c.shape(0, 2), c.size()
    left = [depth] if c.chance(12) else [*c.stretched(batch), c.size(), depth]
    return left, [depth] if c.chance(12) else [*c.stretched(batch), depth, c.size()]


@fits("MatMul")
def product(d: Draft) -> None:
    d.fit(*matrices(d.choices))


def gemm_operands(c: Choices) -> tuple[list[list[int]], dict[str, Any]]:
    rows, depth, columns = c.shape(3, 3)
    flips = {"transA": c.below(2), "transB": c.below(2)}
    left, right = [rows, depth][:: 1 - 2 * flips["transA"]], [depth, columns][:: 1 - 2 * flips["transB"]]
    return [left, right, c.stretched([rows, columns])], flips


@fits("Gemm")
def gemm(d: Draft) -> None:
    (left, right, bias), flips = gemm_operands(d.choices)
    d.fit(left, right, d.choices.maybe(bias, 70), beta=d.choices.maybe(d.choices.of(0.0, 0.5, 2.0)), **flips)


@fits("GroupedMatMul")
def grouped_product(d: Draft) -> None:
    rows, depth, columns, groups = d.choices.shape(4, 4)
    chosen = within([rows, 2], 0, groups - 1)
    d.fit([rows, depth], [groups, depth, columns], chosen, d.choices.maybe([groups, columns]), transB=None)


@fits("Einsum")
def einsum(d: Draft) -> None:
    c = d.choices
    sizes, batch = dict(zip("ijkB", c.shape(4, 4), strict=True)), c.shape(0, 2)
    has_batch = c.chance(40)
    terms = ["".join(c.pick("ijkB") for _ in range(c.below(4))) for _ in range(c.between(1, 3))]
    shapes = [
        (c.stretched(batch) if has_batch else []) + [1 if c.chance(10) else sizes[letter] for letter in term]
        for term in terms
    ]
    letters = c.shuffled(sorted(set("".join(terms))))
    dots = "..." * has_batch
    result = f"->{dots * (not c.chance(10))}{''.join(letters[: c.below(len(letters) + 1)])}"
    d.fit(*shapes, equation=c.of(",", ", ").join(dots + term for term in terms) + result * (not c.chance(25)))


def window(d: Draft, rank: int, kernel: list[int]) -> dict[str, Any]:
    c = d.choices
    automatic = c.of("SAME_UPPER", "SAME_LOWER", "VALID", "NOTSET") if c.chance(30) else None
    return {
        "kernel_shape": kernel,
        "auto_pad": automatic,
        "pads": c.maybe(c.each(2 * rank, 0, c.of(1, 1, 2, 3)), 10 if automatic else 60),
        "strides": c.maybe(c.each(rank, 1, c.of(3, 3, 8))),
        "dilations": c.maybe(c.each(rank, 1, 2), 35),
    }


def convolution(d: Draft, rank: int = 0) -> tuple[list[int], list[int], dict[str, Any]]:
    c = d.choices
    rank = rank or c.of(1, 2, 2, 3)
    groups, inner, outer, kernel = c.of(1, 1, 2, 3), c.between(1, 3), c.between(1, 2), c.each(rank, 1, 3)
    attributes = window(d, rank, kernel) | {"group": groups, "kernel_shape": c.maybe(kernel)}
    return (
        [c.between(1, 2), groups * inner, *c.each(rank, 2, 7)],
        [groups * outer, inner, *kernel],
        attributes,
    )


@fits("Conv")
def conv(d: Draft) -> None:
    image, weights, attributes = convolution(d)
    d.fit(image, weights, d.choices.maybe(weights[:1]), **attributes)


@fits("ConvTranspose")
def deconv(d: Draft) -> None:
    c = d.choices
    image, weights, attributes = convolution(d)
    rank, channels = len(image) - 2, weights[1] * attributes["group"]
    image = [image[0], weights[0], *c.each(rank, 1, 4)]
    extra = {
        "output_padding": c.maybe(c.each(rank, 0, 2), 35),
        "output_shape": c.maybe(c.each(rank, 1, 9), 20),
    }
    d.fit(image, weights, c.maybe([channels]), **attributes, **extra)


@fits("ConvInteger")
def conv_integer(d: Draft) -> None:
    c = d.choices
    image, weights, attributes = convolution(d)
    d.fit(image, weights, c.maybe(single(c)), c.maybe(c.of([], [1], weights[:1])), **attributes)


@fits("QLinearConv")
def quantized_conv(d: Draft) -> None:
    c = d.choices
    image, weights, attributes = convolution(d)
    if d.has("channels_last") and c.chance(60):
        image, attributes["channels_last"] = [image[0], *image[2:], image[1]], 1
    each = c.of([], [1], weights[:1])
    zero = listed([1]).reshaped(each) if c.chance(80) else each
    operands = [image, scale([]), [], weights, scale(each), zero, scale([]), [], c.maybe(weights[:1])]
    d.fit(*operands, **{"channels_last": None} | attributes)


def windows_in(image: list[int], kernel: list[int], attributes: dict[str, Any]) -> list[int]:
    rank = len(kernel)
    pads, strides = attributes["pads"] or [0] * 2 * rank, attributes["strides"] or [1] * rank
    reaches = [
        (size - 1) * gap + 1 for size, gap in zip(kernel, attributes["dilations"] or [1] * rank, strict=True)
    ]
    return [max((image[i] + pads[i] + pads[rank + i] - reaches[i]) // strides[i] + 1, 0) for i in range(rank)]


@fits("DeformConv")
def deform_conv(d: Draft) -> None:
    c = d.choices
    image, weights, attributes = convolution(d, 2)
    windows, taps = windows_in(image[2:], weights[2:], attributes), math.prod(weights[2:])
    groups = c.of(1, image[1])
    offsets, mask = [image[0], 2 * taps * groups, *windows], [image[0], taps * groups, *windows]
    d.fit(image, weights, offsets, c.maybe(weights[:1]), c.maybe(mask), offset_group=groups, **attributes)


@fits("MaxPool AveragePool LpPool")
def pool(d: Draft) -> None:
    c = d.choices
    rank = c.of(1, 2, 2, 3)
    d.fit(
        [*c.each(2, 1, 2), *c.each(rank, 1, 7)],
        p=c.maybe(c.between(1, 3)),
        **window(d, rank, c.each(rank, 1, 3)),
    )


@fits("MaxUnpool")
def unpool(d: Draft) -> None:
    c = d.choices
    shape = [*c.each(2, 1, 2), *c.each(c.between(1, 2), 1, 3)]
    rank = len(shape) - 2
    places = listed(c.shuffled(range(math.prod(shape)))).reshaped(shape)
    whole = c.maybe([*shape[:2], *(2 * size + c.below(2) for size in shape[2:])])
    d.fit(
        shape,
        places,
        output_shape=whole,
        kernel_shape=[2] * rank,
        strides=c.maybe([2] * rank),
        pads=c.maybe([0] * 2 * rank),
    )


@fits("Col2Im")
def col2im(d: Draft) -> None:
    c = d.choices
    rank = c.between(1, 3)
    image, kernel = c.each(rank, 3, 5), c.each(rank, 1, 2)
    attributes = window(d, rank, kernel)
    columns = [
        c.between(1, 2),
        c.between(1, 2) * math.prod(kernel),
        math.prod(windows_in(image, kernel, attributes)),
    ]
    d.fit(columns, listed(image), listed(kernel), **attributes)


@fits("BatchNormalization InstanceNormalization")
def by_channel(d: Draft) -> None:
    c = d.choices
    shape = c.shape(2 if d.schema.name[0] == "B" else 3)
    is_training = d.has("training_mode") and c.chance(30)
    channels = shape[1:2]
    results = 3 if is_training else 1
    d.fit(
        shape,
        channels,
        channels,
        channels,
        within(channels, 0.2, 2),
        results=results,
        training_mode=int(is_training),
    )


@fits("GroupNormalization")
def by_group(d: Draft) -> None:
    c = d.choices
    groups, members = c.each(2, 1, 3)
    each = [groups * members if d.opset >= 21 else groups]
    d.fit([c.size(), groups * members, *c.shape(0, 2)], each, each, num_groups=groups)


@fits("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def by_row(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axis = c.maybe(c.axis(len(shape)))
    row = c.stretched(shape) if c.chance(30) else shape[-1 if axis is None else axis :]
    d.fit(shape, row, c.maybe(row), axis=axis)


@fits("Reshape")
def reshape(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    cut = c.below(len(shape) + 1)
    target = c.of(c.shuffled(shape), [*shape[:cut], math.prod(shape[cut:])], [1, *shape], shape)
    d.fit(shape, shape=[c.of(size, size, size, size, -1, 0) for size in target])


@fits("Squeeze")
def squeeze(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    axes = c.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    d.fit(shape, axes=c.maybe(axes, 80))


@fits("Unsqueeze")
def unsqueeze(d: Draft) -> None:
    c = d.choices
    rank = c.between(1, 4)
    axes = c.axes(rank, 1)
    d.fit(c.shape(rank - len(axes), rank - len(axes)), axes=axes)


@fits("Transpose")
def transpose(d: Draft) -> None:
    shape = d.choices.shape()
    d.fit(shape, perm=d.choices.maybe(d.choices.shuffled(range(len(shape))), 80))


@fits("Expand")
def expand(d: Draft) -> None:
    shape = d.choices.shape()
    d.fit(d.choices.stretched(shape), shape=d.choices.stretched(shape))


@fits("Tile")
def tile(d: Draft) -> None:
    shape = d.choices.shape(0, 3)
    d.fit(shape, repeats=d.choices.each(len(shape), d.choices.of(1, 1, 0), 3))


def pieces(c: Choices) -> tuple[list[list[int]], int]:
    shape = c.shape(1)
    axis = c.axis(len(shape))
    at = axis % len(shape)
    return [[*shape[:at], c.size(), *shape[at + 1 :]] for _ in range(c.between(1, 3))], axis


@fits("Concat")
def concat(d: Draft) -> None:
    shapes, axis = pieces(d.choices)
    d.fit(*shapes, axis=axis)


@fits("Split SplitToSequence")
def split(d: Draft) -> None:
    c = d.choices
    shapes, axis = pieces(c)
    lengths, whole = [shape[axis] for shape in shapes], shapes[0]
    whole[axis] = sum(lengths)
    given = c.maybe(lengths, 60)
    if d.schema.name == "SplitToSequence":
        return d.fit(whole, axis=axis, split=c.size() if c.chance(30) else given)
    return d.fit(
        whole, results=len(lengths), axis=axis, split=given, num_outputs=None if given else len(lengths)
    )


@fits("Slice")
def slice_of(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axes = c.axes(len(shape), 1)
    far = (
        2**31 - 1 if c.chance(50) or d.opset < 10 or d.dtype(d.schema.operands[1]) == np.int32 else 2**63 - 1
    )
    starts, ends = (
        [c.of(far, -far - 1) if c.chance(20) else c.between(-6, 6) for _ in axes] for _ in range(2)
    )
    steps = [c.of(1, 2, -1, -2, 3) for _ in axes]
    d.fit(shape, starts=starts, ends=ends, axes=c.maybe(axes, 75), steps=c.maybe(steps))


@fits("Pad")
def pad(d: Draft) -> None:
    c = d.choices
    shape = c.shape(0, 3)
    axes = c.maybe(c.axes(len(shape), 1)) if d.has("axes") else None
    pads = c.each(2 * len(shape if axes is None else axes), c.of(0, 0, -2), c.of(1, 2, 5))
    mode = c.maybe(c.of("constant", "reflect", "edge", "wrap"), 70)
    d.fit(shape, pads=pads, axes=axes, mode=mode, constant_value=c.maybe(Operand(single(c))))


@fits("CenterCropPad")
def center_crop_pad(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axes = c.maybe(c.axes(len(shape), 1))
    d.fit(shape, shape=c.each(len(axes or shape), 1, 6), axes=axes)


@fits("DepthToSpace SpaceToDepth")
def blocks(d: Draft) -> None:
    c = d.choices
    block, (batch, channels, height, width) = c.between(1, 3), c.each(4, 1, 2)
    deep = [batch, channels * block * block, height, width]
    wide = [batch, channels, height * block, width * block]
    d.fit(deep if d.schema.name[0] == "D" else wide, blocksize=block, mode=c.maybe(c.of("DCR", "CRD")))


@fits("Gather")
def gather(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axis = c.axis(len(shape))
    d.fit(shape, within(c.shape(0, 2), c.of(0, -shape[axis]), shape[axis] - 1), axis=axis)


def reduction_word(c: Choices) -> str | None:
    return c.maybe(c.of("none", "add", "mul", "max", "min", "mean"), 70)


@fits("GatherElements ScatterElements Scatter")
def by_element(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1, 3)
    axis = c.axis(len(shape))
    places = [c.between(1, size) for size in shape]
    places[axis] = c.of(1, 1, c.size())
    indices = within(places, c.of(0, -shape[axis]), shape[axis] - 1)
    d.fit(shape, indices, places, axis=axis, reduction=reduction_word(c))


@fits("GatherND ScatterND")
def by_tuple(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    batch = c.below(len(shape)) if d.has("batch_dims") else 0
    depth = c.between(1, len(shape) - batch)
    tuples, size = [*shape[:batch], *c.each(c.below(3), 1, 2)], min(shape[batch : batch + depth])
    indices = within([*tuples, depth], c.of(0, -size), size - 1)
    d.fit(shape, indices, [*tuples, *shape[depth:]], batch_dims=batch, reduction=reduction_word(c))


@fits("TensorScatter")
def tensor_scatter(d: Draft) -> None:
    c = d.choices
    shape = c.shape(3)
    axis = c.of(-2, 1, -1)
    update = list(shape)
    update[axis] = c.between(1, shape[axis])
    starts = within(shape[:1], 0, c.of(shape[axis] - update[axis], 7))
    d.fit(shape, update, c.maybe(starts), axis=axis, mode=c.maybe(c.of("linear", "circular")))


@fits("OneHot")
def one_hot(d: Draft) -> None:
    c = d.choices
    shape, depth = c.shape(0, 2), c.size()
    d.fit(
        within(shape, -depth - 1, depth + 1),
        listed(depth).reshaped(single(c)),
        [2],
        axis=c.axis(len(shape) + 1),
    )


@fits("TopK")
def top_k(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axis = c.axis(len(shape))
    count = c.between(0, shape[axis])
    d.fit(shape, k=count, K=[count], axis=axis)


@fits("Compress Unique")
def selection(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1, 3)
    axis = c.maybe(c.axis(len(shape)))
    d.fit(shape, [c.between(1, math.prod(shape) if axis is None else shape[axis])], axis=axis)


@fits("ReverseSequence")
def reverse_sequence(d: Draft) -> None:
    shape, batch = d.choices.shape(2), d.choices.below(2)
    d.fit(shape, within([shape[batch]], 0, shape[1 - batch]), batch_axis=batch, time_axis=1 - batch)


@fits("Resize Upsample")
def resize(d: Draft) -> None:
    c = d.choices
    kept = c.of(2, 2, 0, 1)
    shape = [*c.each(kept, 1, 2), *c.each(c.of(1, 2, 2, 3), 1, c.of(4, 7))]
    if c.chance(25):
        shape[kept:] = [*[1] * (len(shape) - kept - 1), c.between(8, 30)]
    axes = list(range(kept, len(shape))) if d.has("axes") and c.chance(30) else None
    lead = 0 if axes else kept
    factors = [1.0] * lead + [c.of(2.0, 1.0, 0.5, 1.5, 3.0, 0.7, 1.3, 0.6, 2.5) for _ in shape[kept:]]
    sizes = shape[:lead] + [c.between(1, 2 * size + 2) for size in shape[kept:]]
    by_sizes = d.has("sizes") and c.chance(50)
    words = "half_pixel asymmetric align_corners pytorch_half_pixel half_pixel_symmetric tf_half_pixel_for_nn"
    coordinates = c.maybe(c.pick([*words.split(), "tf_crop_and_resize"]), 75)
    region = [0.0] * lead + [0.2] * len(shape[kept:]) + [1.0] * lead + [c.of(0.9, 1.2)] * len(shape[kept:])
    empty = Operand([0]) if d.opset < 13 or c.chance(20) else None
    d.fit(
        shape,
        roi=region if coordinates == "tf_crop_and_resize" else empty and Operand([0]),
        scales=empty if by_sizes else factors,
        sizes=sizes if by_sizes else None,
        axes=axes,
        mode=c.maybe(c.of("nearest", "linear", "cubic"), 70),
        coordinate_transformation_mode=coordinates,
        nearest_mode=c.maybe(c.of("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
        keep_aspect_ratio_policy=c.maybe(c.of("stretch", "not_larger", "not_smaller"), 20),
        cubic_coeff_a=c.maybe(-0.5, 30),
        antialias=c.maybe(1, 20),
        exclude_outside=c.maybe(1, 20),
    )


@fits("GridSample")
def grid_sample(d: Draft) -> None:
    c = d.choices
    shape = c.shape(4, 4 if d.opset < 20 else 5)
    grid = within([shape[0], *c.each(len(shape) - 2, 1, 3), len(shape) - 2], -1.7, 1.7)
    modes = ["bilinear", "nearest", "bicubic"] if d.opset < 20 else ["linear", "nearest", "cubic"]
    d.fit(
        shape, grid, mode=c.maybe(c.pick(modes)), padding_mode=c.maybe(c.of("zeros", "border", "reflection"))
    )


@fits("AffineGrid")
def affine_grid(d: Draft) -> None:
    size = d.choices.shape(4, 5)
    d.fit([size[0], len(size) - 2, len(size) - 1], size=size)


@fits("RoiAlign")
def roi_align(d: Draft) -> None:
    c = d.choices
    shape, count = c.shape(4, 4), c.size()
    sizes: dict[str, Any] = {
        name: c.maybe(c.between(1, 3)) for name in ("output_height", "output_width", "sampling_ratio")
    }
    d.fit(
        shape,
        within([count, 4], -1, 5),
        within([count], 0, shape[0] - 1),
        mode=c.maybe(c.of("avg", "max")),
        **sizes,
    )


@fits("NonMaxSuppression")
def suppression(d: Draft) -> None:
    c = d.choices
    batch, classes, count = c.shape(3, 3)
    limits = [c.maybe(listed(value).reshaped(c.of([1], [])), 80) for value in (c.size(), 0.3, 0.2)]
    d.fit(within([batch, count, 4], 0.1, 3), within([batch, classes, count], 0.01, 1), *limits)


@fits("RNN GRU LSTM")
def recurrent(d: Draft) -> None:
    c = d.choices
    gates, per_direction = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[d.schema.name]
    direction = c.maybe(c.of("forward", "reverse", "bidirectional"))
    ways, (steps, batch, width, size) = 1 + (direction == "bidirectional"), c.each(4, 1, 3)
    layout = c.maybe(c.below(2), 20) if d.has("layout") else None
    state = [batch, ways, size] if layout else [ways, batch, size]
    names = [
        "Tanh",
        "Sigmoid",
        "Relu",
        "Softsign",
        "Softplus",
        "LeakyRelu",
        "ThresholdedRelu",
        "Elu",
        "Affine",
        "ScaledTanh",
        "HardSigmoid",
    ]
    activations = c.maybe([c.pick(names) for _ in range(ways * per_direction)], 35)
    d.fit(
        [batch, steps, width] if layout else [steps, batch, width],
        *(within([ways, gates * size, last], -0.6, 0.6) for last in (width, size)),
        c.maybe(within([ways, 2 * gates * size], -0.6, 0.6)),
        c.maybe(within([batch], c.of(1, 0), steps), 30),
        *(c.maybe(shape) for shape in (state, state, [ways, 3 * size])),
        hidden_size=size,
        direction=direction,
        layout=layout,
        activations=activations,
        **{
            name: c.maybe([0.4, 0.7] * 3, 70 if activations else 5)
            for name in ("activation_alpha", "activation_beta")
        },
    )


@fits("QuantizeLinear DequantizeLinear")
def quantization(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    axis = c.axis(len(shape)) if shape and d.has("axis") and c.chance(50) else None
    each = single(c) if axis is None else [shape[axis]]
    block = c.maybe(c.between(1, 3), 40) if axis is not None and d.has("block_size") else None
    if block and axis is not None:
        each = list(shape)
        each[axis] = -(-shape[axis] // block)
    zero = listed(0).reshaped(each) if c.chance(30) else each
    d.fit(
        shape,
        scale(each),
        c.maybe(zero, 70),
        axis=axis,
        block_size=block,
        **dict.fromkeys(["output_dtype", "precision"][c.of(0, 0, 0, 1, 2) :]),
    )


@fits("DynamicQuantizeLinear")
def dynamic_quantization(d: Draft) -> None:
    d.fit(d.choices.shape())


@fits("MatMulInteger QLinearMatMul")
def integer_product(d: Draft) -> None:
    c = d.choices
    left, right = matrices(c)
    rows = c.of([], [], [1], left[-2:-1], [*left[:-1], 1])
    columns = c.of([], [1], right[-1:], [*right[:-2], 1, right[-1]])
    if d.schema.name == "MatMulInteger":
        return d.fit(left, right, c.maybe(rows), c.maybe(columns))
    return d.fit(left, scale(rows), rows, right, scale(columns), columns, scale([]), [])


@fits("Pack Unpack")
def packing(d: Draft) -> None:
    c = d.choices
    count, is_radix = c.between(1, 9), c.chance(30)
    codes: dict[str, Any] = dict.fromkeys(["bits", "radix", "group_size", "axis", "output_type"])
    codes |= {"radix": 3, "group_size": 5} if is_radix else {"bits": 2}
    words = -(-count // (5 if is_radix else 4))
    d.fit(within([2, count if d.schema.name == "Pack" else words], 0, 2, np.uint8), listed(count), **codes)


@fits("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d: Draft) -> None:
    c = d.choices
    shape = c.shape(2)
    targets = within([shape[0], *shape[2:]], 0, shape[1] - 1)
    options = {"reduction": c.maybe(c.of("none", "sum", "mean")), "ignore_index": c.maybe(c.of(0, 1, -1))}
    d.fit(shape, targets, c.maybe(within(shape[1:2], 0.2, 2)), **options)


@fits("DFT")
def fourier(d: Draft) -> None:
    c = d.choices
    shape = [*c.shape(2, 3), c.of(1, 2)]
    d.fit(shape, dft_length=c.maybe(c.between(1, 8)), axis=c.maybe(c.of(1, -2, 0)))


@fits("STFT")
def short_time_fourier(d: Draft) -> None:
    c = d.choices
    frame = c.between(2, 6)
    signal = [c.between(1, 2), c.between(5, 12), c.of(1, 1, 2)]
    d.fit(signal, listed(c.between(1, 3)), c.maybe([frame], 70), c.maybe(listed(frame), 70))


@fits("HannWindow HammingWindow BlackmanWindow")
def cosine_window(d: Draft) -> None:
    d.fit(size=d.choices.between(1, 9))


@fits("MelWeightMatrix")
def mel_weights(d: Draft) -> None:
    c = d.choices
    d.fit(*map(listed, (c.between(1, 8), c.of(16, 15, 32), 8192, c.of(0.0, 110.0), c.of(4096.0, 3000.0))))


@fits("SequenceEmpty SequenceConstruct")
def new_sequence(d: Draft) -> None:
    d.fit(*pieces(d.choices)[0])


@fits("SequenceAt SequenceInsert SequenceErase SequenceLength ConcatFromSequence")
def of_a_sequence(d: Draft) -> None:
    c = d.choices
    shapes, axis = pieces(c)
    d.items = [Operand(shape) for shape in shapes]
    item = Operand(shapes[0], dtype=d.dtype(d.schema.operands[0])) if d.has("tensor") else None
    d.fit([], axis=axis, tensor=item, position=c.maybe(c.between(-len(shapes), len(shapes) - 1), 80))


def body(name: str, inputs: list[Any], nodes: list[tuple[str, str, str]], outputs: str) -> GraphProto:
    made = [helper.make_node(op, operands.split(), [result]) for op, operands, result in nodes]
    return helper.make_graph(made, name, inputs, [ValueInfoProto(name=output) for output in outputs.split()])


def parameter(name: str, dtype: str, shape: list[int] | None = None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


@fits("If")
def branches(d: Draft) -> None:
    first, second = (body(op, [], [(op, "x0", f"{op}_result")], f"{op}_result") for op in ("Not", "Identity"))
    d.fit(single(d.choices), then_branch=first, else_branch=second)


@fits("Loop")
def loop(d: Draft) -> None:
    c = d.choices
    inputs = [parameter("turn", "int64", []), parameter("goes", "bool", []), parameter("state", "float32")]
    trips = c.maybe(listed(c.below(4)).reshaped(single(c)), 85)
    test = c.of("Identity", "Not") if trips else "Not"
    nodes = [(test, "goes", "again"), ("Neg", "state", "next"), ("Abs", "state", "piece")]
    results = c.between(1, 2)
    turn = body(f"{test}_condition", inputs, nodes, " ".join(["again", "next", "piece"][: results + 1]))
    goes = listed(not c.chance(20)).reshaped(single(c))
    d.fit(
        trips,
        c.maybe(goes, 60 if trips else 100),
        Operand(c.shape(0, 2), dtype=np.float32),
        results=results,
        body=turn,
    )


@fits("Scan")
def scan(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1, 3)
    axis = c.axis(len(shape))
    row = [size for at, size in enumerate(shape) if at != axis % len(shape)]
    inputs = [parameter("state", "float32"), parameter("row", "float32")]
    turn = body("sum", inputs, [("Add", "state row", "next"), ("Neg", "next", "piece")], "next piece")
    options: dict[str, Any] = {
        f"scan_{side}_directions": c.maybe([c.below(2)]) for side in ("input", "output")
    }
    options |= {"scan_input_axes": [axis], "scan_output_axes": c.maybe([c.axis(len(shape))])}
    d.fit(
        *(Operand(one, dtype=np.float32) for one in (row, shape)),
        results=2,
        body=turn,
        num_scan_inputs=1,
        **options,
    )


@fits("Attention")
def attention(d: Draft) -> None:
    c = d.choices
    batch, shared, group, queries, keys, width = c.each(3, 1, 2) + c.each(3, 1, 3)
    heads, is_flat, past = shared * group, c.chance(40), c.maybe(c.below(3), 40)
    total = keys + (past or 0)
    sizes = [(heads, queries, 2), (shared, keys, 2), (shared, keys, width)]
    operands = [
        [batch, steps, count * size] if is_flat else [batch, count, steps, size]
        for count, steps, size in sizes
    ]
    mask_type = np.bool_ if c.chance(50) else d.dtype(d.schema.operands[0])
    mask = Operand(
        c.stretched([batch, heads])[-2:]
        + c.of([queries, total], [queries, total], [1, total], [queries, 1], [queries, keys]),
        dtype=mask_type,
    )
    if mask_type == np.float32 and c.chance(30):
        lowest = float(np.finfo(np.float32).min)
        mask = Operand(mask.shape, [c.of(0, lowest) for _ in range(math.prod(mask.shape))], dtype=mask_type)
    d.types["T2"] = d.dtype(d.schema.operands[0])
    d.fit(
        *operands,
        c.maybe(mask),
        *(None if past is None else [batch, shared, past, size] for size in (2, width)),
        c.maybe(within([batch], *c.of((0, keys), (0, keys), (-1, keys + 1))), 25 if past is None else 3),
        q_num_heads=heads if is_flat else None,
        kv_num_heads=shared if is_flat else None,
        qk_matmul_output_mode=c.maybe(c.below(4)),
        **{f"{side}_window_size": c.maybe(c.between(-1, 2), 20) for side in ("left", "right")},
    )


@fits("RotaryEmbedding")
def rotary_embedding(d: Draft) -> None:
    c = d.choices
    batch, heads, steps, half = c.each(4, 1, 3)
    is_flat, turned, has_places = c.chance(40), c.maybe(c.between(1, half), 40), c.chance(60)
    table = [5, turned or half] if has_places else [batch, steps, turned or half]
    data = [batch, steps, heads * 2 * half] if is_flat else [batch, heads, steps, 2 * half]
    places = within([batch, steps], 0, 4) if has_places else None
    d.fit(
        data,
        table,
        table,
        places,
        num_heads=c.maybe(heads, 100 if is_flat else 30),
        rotary_embedding_dim=turned and 2 * turned,
    )


@fits("CausalConvWithState")
def causal_conv(d: Draft) -> None:
    c = d.choices
    batch, channels, steps, kernel = c.shape(4, 4)
    state = c.maybe([batch, channels, kernel - 1])
    d.fit([batch, channels, steps], [channels, 1, kernel], c.maybe([channels]), state, dilation=None)


@fits("LinearAttention")
def linear_attention(d: Draft) -> None:
    c = d.choices
    batch, steps, shared, group, rows, columns = c.each(6, 1, 2)
    rule = c.of("linear", "gated", "delta", "gated_delta")
    widths = (shared * group * rows, shared * rows, shared * columns)
    decay = within([batch, steps, c.of(shared, shared * rows)], -1, 0) if "gated" in rule else None
    rate = within([batch, steps, c.of(shared, 1)], 0, 1) if "delta" in rule else None
    d.types["S"] = d.dtype(d.schema.operands[0])
    operands = [
        *([batch, steps, width] for width in widths),
        c.maybe([batch, shared, rows, columns]),
        decay,
        rate,
    ]
    d.fit(
        *operands,
        q_num_heads=shared * group,
        kv_num_heads=shared,
        update_rule=rule,
        v_num_heads=None,
        chunk_size=c.maybe(2),
    )
