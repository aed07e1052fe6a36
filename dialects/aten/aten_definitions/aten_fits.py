"""Sizes that fit together, for each of PyTorch's operators whose tensors are not simply broadcast."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from definitions.choices import Choices
from definitions.tensors import Operand, listed, within

from .aten_draft import Draft

Fit = Callable[[Draft], None]
FITS: dict[str, Fit] = {}


def fits(pattern: str) -> Callable[[Fit], Fit]:
    """The pattern's words match an operator's name, without its overload, a final `_` or a final `_copy`."""

    def register(fit: Fit) -> Fit:
        FITS["|".join(pattern.split())] = fit
        return fit

    return register


def fit_for(name: str) -> Fit:
    names = (name, name.removesuffix("_"), name.removesuffix("_copy"))
    return next(
        (fit for one in names for pattern, fit in FITS.items() if re.fullmatch(pattern, one)), elementwise
    )


def flags(shape: list[int]) -> Operand:
    return Operand(shape, dtype=np.dtype(bool))


def positions(c: Choices, shape: list[int], size: int, may_wrap: bool = False) -> Operand:
    return within(
        shape,
        -size if may_wrap and c.chance(40) else 0,
        size - 1,
        np.dtype("int32" if c.chance(20) else "int64"),
    )


def elementwise(d: Draft) -> None:
    c, shape = d.choices, d.choices.shape()
    d.is_elementwise = True
    named: dict[str, Any] = {name: flags(c.stretched(shape)) for name in ("mask", "condition")}
    named |= {
        "approximate": c.maybe(c.of("none", "tanh")),
        "rounding_mode": c.maybe(c.of("floor", "trunc"), 80),
    }
    if d.has("value") and d.kind("value") == "Tensor":
        named["value"] = Operand([])
    if d.has("other") and d.kind("other") == "Tensor" and c.chance(25):
        # Programs pass Python's numbers there, if the operator lets them.
        named["other"] = d.number() if re.match("add|sub|mul|div|true_div|floor_div", d.name) else Operand([])
    d.fit(shape, *(c.stretched(shape) for _ in range(3)), **named)


@fits("full zeros ones new_full new_zeros new_ones eye")
def of_a_size(d: Draft) -> None:
    d.is_elementwise = True
    d.fit(d.choices.shape(), size=d.choices.shape(), n=d.choices.size(), m=d.choices.size())


@fits("arange iota")
def progression(d: Draft) -> None:
    c = d.choices
    unit = c.of(1, 1, 0.1, 0.25, 0.3) if d.name == "arange" else 1
    start, end, step = (
        round(unit * number, 6) for number in (c.between(-3, 3), c.between(-2, 12), c.of(1, 2, 3, -1))
    )
    d.fit(start=start, end=end, step=step, length=c.size())


@fits("item _local_scalar_dense _assert_async")
def one_element(d: Draft) -> None:
    d.fit([1] * d.choices.below(3))


@fits("dropout feature_dropout native_dropout")
def dropout(d: Draft) -> None:
    d.fit(d.choices.shape(), p=d.choices.of(0.0, 0.5, 1.0))


@fits(
    "sum prod mean amax amin max min argmax argmin any all var std var_mean std_mean logsumexp "
    "linalg_vector_norm"
)
@fits(
    "cumsum cumprod softmax log_softmax _softmax _log_softmax _safe_softmax sort topk squeeze unbind sym_size"
)
@fits("flip rev roll glu nonzero sym_numel")
def along(d: Draft) -> None:
    c = d.choices
    if d.has("other"):
        return elementwise(d)
    if re.search("mean|var|std|norm|softmax|glu", d.name):
        d.prefer_floats()
    shape, axes = c.shape(0, 3), None
    if d.has("dim"):
        axes = c.axes(len(shape)) if "List" in d.kind("dim") else c.axis(len(shape))
        axes = c.maybe(axes, 80) if "Optional" in d.kind("dim") else axes
    if d.name == "glu":
        shape = [2 * size for size in shape]
    dims = c.axes(len(shape))
    named = {
        "dims": dims,
        "shifts": c.each(len(dims) or 1, -4, 6),
        "k": c.between(0, 2),
        "half_to_float": c.chance(5),
    }
    named |= {
        "ord": c.maybe(c.of(2, 1, 0, 3, math.inf, -math.inf, -1, 0.5)),
        "correction": c.maybe(c.of(0, 1, 2, 0.5)),
    }
    return d.fit(shape, dim=axes, **named)


@fits("diff")
def differences(d: Draft) -> None:
    shape = d.choices.shape(1)
    d.fit(shape, d.choices.maybe(shape, 30), d.choices.maybe(shape, 30), dim=d.choices.axis(len(shape)))


@fits("_cdist_forward")
def distances(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    batch, width = c.shape(0, 2), c.size()
    d.fit(*([*c.stretched(batch), c.size(), width] for _ in range(2)), p=c.of(2.0, 1.0, 0.0, 3.0, math.inf))


@fits("view _unsafe_view reshape view_as reshape_as")
def reshape(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    cut = c.below(len(shape) + 1)
    target = c.of(c.shuffled(shape), [*shape[:cut], math.prod(shape[cut:])], [1, *shape], shape)
    sizes = [c.of(size, size, size, size, -1) for size in target]
    d.fit(shape, target, size=sizes, shape=sizes)


@fits("flatten unflatten unsqueeze permute transpose swapaxes movedim t numpy_T mT tril triu")
def rearranged(d: Draft) -> None:
    c = d.choices
    shape = c.shape(0, 2 if d.name in ("t", "t_copy") else 4)
    names = "dim start_dim end_dim dim0 dim1 axis0 axis1 source destination"
    axes: dict[str, Any] = {
        name: c.axis(len(shape) + ("unsqueeze" in d.name)) for name in names.split() if d.has(name)
    }
    size = shape[axes["dim"]] if shape and d.name == "unflatten" else 1
    d.fit(
        shape,
        dims=c.axes(len(shape), len(shape)),
        sizes=c.of([size, 1], [1, -1], [size]),
        diagonal=c.between(-3, 3),
        **axes,
    )


@fits("expand expand_as broadcast_to")
def expand(d: Draft) -> None:
    c = d.choices
    shape = c.shape()
    d.fit(c.stretched(shape), shape, size=[c.of(size, size, size, -1) for size in shape])


@fits("slice slice_scatter select select_scatter narrow unfold")
def cut(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    axis = c.axis(len(shape))
    size, part = shape[axis], list(shape)
    start, end, step = (
        c.between(-size - 1, size),
        c.of(c.between(-size, size + 2), 2**63 - 1),
        c.of(1, 1, 2, 3),
    )
    part[axis] = len(range(size)[start:end:step])
    if "select" in d.name:
        del part[axis]
    named = {"index": c.between(-size, size - 1), "length": c.below(3), "size": c.below(size + 1)}
    d.fit(shape, part, dim=axis, dimension=axis, start=start, end=end, step=step, **named)


@fits("diagonal diagonal_scatter")
def diagonal(d: Draft) -> None:
    c = d.choices
    shape, offset = c.shape(2), c.between(-3, 3)
    first, second = c.axes(len(shape), 2)[:2]
    d.fit(
        shape,
        list(np.zeros(shape).diagonal(offset, first, second).shape),
        offset=offset,
        dim1=first,
        dim2=second,
    )


@fits("split split_with_sizes chunk cat concat stack")
def in_pieces(d: Draft) -> None:
    c = d.choices
    shape, lengths = c.shape(1), c.shape(1, 3)
    axis = c.axis(len(shape))
    at = axis % len(shape)
    pieces = [
        Operand([*shape[:at], shape[at] if d.name == "stack" else size, *shape[at + 1 :]]) for size in lengths
    ]
    for piece in pieces[1:]:
        piece.dtype = np.dtype(c.of("float32", "int64", "float16", "uint8")) if c.chance(10) else None
    shape[axis] = sum(lengths)
    d.fit(shape, tensors=pieces, dim=axis, split_sizes=lengths, split_size=c.size(), chunks=c.size())


@fits("tensor_split")
def at_places(d: Draft) -> None:
    c = d.choices
    shape = c.shape(1)
    places = sorted(c.each(c.below(4), c.of(0, 0, 0, -2), 6))
    d.fit(shape, dim=c.axis(len(shape)), sections=c.between(1, 5), indices=places)


@fits("meshgrid")
def mesh(d: Draft) -> None:
    c = d.choices
    d.fit(tensors=[Operand(c.shape(0, 1)) for _ in range(c.between(1, 3))], indexing=c.of("ij", "xy"))


@fits("_weight_norm")
def weight_norm(d: Draft) -> None:
    d.prefer_floats()
    shape = d.choices.shape(2, 4)
    kept = d.choices.between(-1, len(shape) - 1)
    d.fit(shape, [size if axis == kept else 1 for axis, size in enumerate(shape) if kept >= 0], dim=kept)


@fits("as_strided")
def strided(d: Draft) -> None:
    c = d.choices
    size = c.shape(0, 2)
    d.fit([4, 6], size=size, stride=c.each(len(size), 0, 3), storage_offset=c.maybe(c.below(5)))


@fits("repeat tile repeat_interleave")
def repeated(d: Draft) -> None:
    c = d.choices
    shape = c.shape(0, 3)
    counts, axis = (
        c.each(c.between(len(shape) - (d.name == "tile"), 4), c.of(1, 1, 0), 2),
        c.maybe(c.axis(len(shape))),
    )
    if d.name != "repeat_interleave":
        return d.fit(shape, repeats=counts, dims=counts)
    total = 2 * (shape[axis] if shape and axis is not None else math.prod(shape))
    return d.fit(shape, repeats=2, dim=axis, output_size=c.maybe(total, 30))


def rank_in(d: Draft) -> int:
    digits = re.search(r"(\d)d", d.name)
    return int(digits[1]) if digits else d.choices.of(2, 1, 3)


@fits(r"pad constant_pad_nd (reflection|replication)_pad\dd")
def pad(d: Draft) -> None:
    c, rank = d.choices, rank_in(d)
    pads, mode = (
        c.each(2 * rank, c.of(0, 0, -2), c.of(1, 2, 4)),
        c.of("constant", "reflect", "replicate", "circular"),
    )
    value = c.maybe(float(d.number()) if d.name == "pad" else d.number(), 40)
    d.fit(c.shape(rank + 1, rank + 2), pad=pads, padding=pads, mode=mode, value=value)


@fits("pixel_shuffle pixel_unshuffle")
def shuffle(d: Draft) -> None:
    c = d.choices
    factor, (channels, height, width) = c.between(1, 3), c.each(3, 1, 2)
    image = (
        [channels, height * factor, width * factor]
        if "un" in d.name
        else [channels * factor**2, height, width]
    )
    d.fit([*c.shape(0, 2), *image], upscale_factor=factor, downscale_factor=factor)


@fits("index _unsafe_index index_put _unsafe_index_put")
def advanced_indexing(d: Draft) -> None:
    c = d.choices
    shape, common = c.shape(1), c.each(c.below(3), 1, 2)
    indices: list[Any] = [
        c.maybe(positions(c, c.stretched(common), size, True), 75)
        for size in shape[: c.between(1, len(shape))]
    ]
    if c.chance(25):
        indices = [flags(shape[: c.between(1, len(shape))])]
    d.fit(
        shape, indices=indices, values=Operand(c.of([], [1], c.stretched([*common, *shape[len(indices) :]])))
    )


@fits("gather scatter scatter_add scatter_reduce")
def by_element(d: Draft) -> None:
    c = d.choices
    shape = c.shape(0, 3)
    axis, places = c.axis(len(shape)), [c.between(1, size) for size in shape]
    words = ("sum", "prod", "mean", "amax", "amin") if "reduce" in d.name else ("add", "multiply")
    index = positions(c, places, shape[axis] if shape else 1)
    d.fit(shape, index, [size + c.of(0, 0, 1) for size in places], dim=axis, reduce=c.pick(words))


@fits("index_select index_add index_copy index_fill")
def by_slice(d: Draft) -> None:
    c = d.choices
    shape, count = c.shape(0, 3), c.of(1, 1, 2, 3)
    axis, source = c.axis(len(shape)), list(shape)
    if shape:
        source[axis] = count
    index = positions(c, [] if count == 1 and c.chance(20) else [count], shape[axis] if shape else 1)
    d.fit(shape, index, source, dim=axis)


@fits("embedding")
def embedding(d: Draft) -> None:
    table = d.choices.shape(2, 2)
    d.fit(table, positions(d.choices, d.choices.shape(0, 3), table[0]))


@fits("masked_scatter")
def masked_scatter(d: Draft) -> None:
    shape = d.choices.shape(0, 3)
    d.fit(shape, flags(d.choices.stretched(shape)), [math.prod(shape)])


@fits("mm bmm mv dot matmul addmm addmv baddbmm linear outer")
def product(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    batch, rows, depth, columns = c.shape(4, 4)
    name = d.name.rstrip("_").removeprefix("add").replace("baddbmm", "bmm")
    left, right = {
        "mm": ([rows, depth], [depth, columns]),
        "bmm": ([batch, rows, depth], [batch, depth, columns]),
        "mv": ([rows, depth], [depth]),
        "dot": ([depth], [depth]),
        "outer": ([rows], [columns]),
        "linear": ([batch, rows, depth][c.below(3) :], [columns, depth][c.chance(10) :]),
        "matmul": (
            [2, batch, rows, depth][c.below(4) :],
            [c.of(batch, 1), depth, columns][c.below(2) : c.of(3, 3, 2)],
        ),
    }[name]
    if "add" in d.name:
        return d.fit(c.stretched([*left[:-1], *right[-1:] * (name != "mv")]), left, right)
    return d.fit(left, right, c.maybe(c.of([columns], [columns], c.stretched([*left[:-1], columns]))))


@fits("einsum")
def einsum(d: Draft) -> None:
    c = d.choices
    sizes, batch, dots = dict(zip("ijkB", c.shape(4, 4), strict=True)), c.shape(0, 2), "..." * c.chance(40)
    terms = ["".join(c.pick("ijkB") for _ in range(c.below(4))) for _ in range(c.between(1, 3))]
    tensors = [
        Operand((c.stretched(batch) if dots else []) + [sizes[letter] for letter in term]) for term in terms
    ]
    letters = c.shuffled(sorted(set("".join(terms))))
    result = f"->{dots * c.chance(85)}{''.join(letters[: c.below(len(letters) + 1)])}"
    d.fit(
        tensors=tensors, equation=",".join(dots + term for term in terms) + result * c.chance(75), path=None
    )


@fits("layer_norm native_layer_norm rms_norm")
def by_row(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    shape = c.shape(1)
    row = shape[c.below(len(shape)) :]
    d.fit(shape, c.maybe(row), c.maybe(row), normalized_shape=row)


@fits(r"\w*(group|batch|instance)_norm\w* prelu")
def by_channel(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    groups, batch, space = c.between(1, 2), c.size(), c.shape(0, 2)
    each = [groups * c.between(1, 3)]
    statistics = [each, within(each, 0.2, 2)] if c.chance(80) or "legit" in d.name else [None, None]
    named = {"num_groups": groups, "group": groups, "N": batch, "C": each[0], "HxW": math.prod(space)}
    weight = c.of(each, [1]) if d.name == "prelu" else c.maybe(each)
    d.fit([batch, *each, *space], weight, c.maybe(each), *statistics, **named)


@fits(r"\w*scaled_dot_product\w*_backward")
def attention_gradients(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    batch, shared, group, queries, keys, size = c.each(3, 1, 2) + c.each(3, 1, 3)
    query, key = [batch, shared * group, queries, size], [batch, shared, keys, size]
    logarithms = within(query[:3], 1, 3, c.of(np.dtype(np.float32), None))
    mask = c.maybe(Operand(c.of([queries, keys], [batch, 1, queries, keys])))
    named = {"dropout_p": 0.0, "is_causal": c.chance(30), "scale": c.maybe(c.of(0.5, 0.25))}
    d.fit(query, query, key, key, query, logarithms, mask, **named)


@fits(r"\w*scaled_dot_product\w*")
def attention(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    batch, shared, group, queries, keys, size = c.each(3, 1, 2) + c.each(3, 1, 3)
    lead = c.of(0, 0, 0, 1, 2)
    mask = Operand(c.stretched([batch, shared * group, queries, keys][lead:]))
    mask.dtype = c.of(np.dtype(bool), None, np.dtype(np.float32))
    shapes = [
        [batch, shared * group, queries, size],
        [batch, shared, keys, size],
        [batch, shared, keys, c.of(size, size, 2)],
    ]
    named = {
        "dropout_p": c.maybe(0.0),
        "enable_gqa": c.chance(90 if group > 1 else 20),
        "is_causal": c.chance(30),
        "scale": c.maybe(c.of(0.5, 2.0, -0.5)),
    }
    d.fit(*(shape[lead:] for shape in shapes), c.maybe(mask), **named)


def window(c: Choices, rank: int) -> dict[str, Any]:
    count = c.of(rank, rank, 1)
    return {
        "stride": c.each(count, 1, 3),
        "padding": c.each(count, 0, c.of(1, 1, 2)),
        "dilation": c.each(count, 1, c.of(1, 2)),
    }


def image_of(c: Choices, channels: int, rank: int) -> list[int]:
    return [c.between(1, 2), channels, *c.each(rank, 1, 7)][c.chance(20) :]


@fits(r"conv\w+(?<!backward)")
def convolution(d: Draft) -> None:
    c, rank = d.choices, rank_in(d)
    if d.has("dtype"):
        return elementwise(d)
    d.prefer_floats()
    groups, inner, outer = c.each(3, 1, 2)
    is_transposed = "transpose" in d.name or (d.has("transposed") and c.chance(40))
    weight = [groups * inner, outer] if is_transposed else [groups * outer, inner]
    named = window(c, rank) | {
        "groups": groups,
        "transposed": is_transposed,
        "output_padding": c.each(rank, 0, c.below(2)),
    }
    if d.kind("padding") == "str":
        named |= {"padding": c.of("same", "valid"), "stride": c.of([1], named["stride"])}
    return d.fit(
        image_of(c, groups * inner, rank), [*weight, *c.each(rank, 1, 3)], c.maybe([groups * outer]), **named
    )


@fits(r"\w*_pool\w+")
def pool(d: Draft) -> None:
    c, rank = d.choices, rank_in(d)
    d.prefer_floats()
    named = window(c, rank) | {"kernel_size": c.each(rank, 1, 4), "output_size": c.each(rank, 1, c.of(5, 1))}
    named |= {"stride": c.of(named["stride"], []), "divisor_override": c.maybe(c.size(), 20)}
    d.fit(image_of(c, c.between(1, 2), rank), **named)


@fits(r"_?upsample\w+")
def upsample(d: Draft) -> None:
    c, rank = d.choices, rank_in(d)
    d.prefer_floats()
    shape, by_size = [*c.each(2, 1, 2), *c.each(rank, 1, 30 // rank**2 + 1)], c.chance(50)
    sizes = [c.between(1, 2 * size + 2) for size in shape[2:]]
    factors = [c.of(2.0, 1.0, 0.5, 1.5, 3.0, 0.7, 1.3, 2.1) for _ in sizes]
    d.fit(shape, output_size=sizes if by_size else None, scale_factors=None if by_size else factors)


@fits(r"grid_sampler\w*")
def grid_sample(d: Draft) -> None:
    c = d.choices
    d.prefer_floats()
    shape = c.shape(4, 4 if d.name.endswith("2d") else 5)
    d.fit(shape, within([shape[0], *c.each(len(shape) - 2, 1, 3), len(shape) - 2], -1.7, 1.7))


@fits("_assert_scalar")
def assertion(d: Draft) -> None:
    d.arguments["self"] = d.choices.of(True, False, 1, 0, 0.5)


@fits("copy")
def copy(d: Draft) -> None:
    shape = d.choices.shape()
    d.is_elementwise = True
    d.fit(shape, d.choices.of(d.choices.stretched(shape), [1, *shape], listed(300.5)))
