"""Sizes that fit together, for backward operators and quantizers."""

import contextlib
from typing import Any

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed

from definitions.tensors import Operand, within

from .aten_draft import DTYPES, Draft
from .aten_fits import convolution, fits, flags, positions


@fits(r"(threshold|\w*tanh|\w*lu|sigmoid|native_dropout|mse_loss)_backward \w+_backward_data")
def gradient_of_elements(d: Draft) -> None:
    c, shape = d.choices, d.choices.shape()
    d.prefer_floats()
    named: dict[str, Any] = {
        "mask": flags(shape),
        "approximate": c.of("none", "tanh"),
        "input_dtype": DTYPES[d.dtype],
    }
    named |= {"dim": c.between(-len(shape), max(len(shape) - 1, 0)), "reduction": c.below(3)}
    d.fit([] if d.has("reduction") and named["reduction"] else shape, shape, shape, **named)


@fits("native_layer_norm_backward")
def gradient_of_layer_norm(d: Draft) -> None:
    c, outer, inner = d.choices, d.choices.shape(0, 2), d.choices.shape(1, 2)
    d.prefer_floats()
    kept, mask = outer + [1] * len(inner), [c.chance(80) for _ in range(3)]
    parameters = (inner if wanted or c.chance(50) else None for wanted in mask[1:])
    d.fit(outer + inner, outer + inner, kept, kept, *parameters, normalized_shape=inner, output_mask=mask)


@fits("convolution_backward")
def gradient_of_convolution(d: Draft) -> None:
    forward = Draft(d.choices, torch.ops.aten.convolution.default)
    convolution(forward)
    d.dtype, given = forward.dtype, forward.arguments
    image, weight = (
        [1] * (len(given["weight"].shape) - len(given[name].shape)) + given[name].shape
        for name in ("input", "weight")
    )
    named = {name: value for name, value in given.items() if not isinstance(value, Operand)}
    features = image
    with contextlib.suppress(RuntimeError):
        features = list(
            torch.convolution(torch.zeros(image), torch.zeros(weight), **named | {"bias": None}).shape
        )
    d.fit(
        features,
        image,
        weight,
        **named,
        bias_sizes=features[1:2],
        output_mask=[d.choices.chance(80) for _ in range(3)],
    )


@fits("embedding_dense_backward")
def gradient_of_embedding(d: Draft) -> None:
    c, shape, rows = d.choices, d.choices.shape(0, 2), d.choices.size()
    d.prefer_floats()
    d.fit([*shape, c.size()], positions(c, shape, rows), num_weights=rows, padding_idx=c.between(-1, rows))


@fits(r"(de)?quantize_per_\w+")
def quantizer(d: Draft) -> None:
    c, shape = d.choices, d.choices.shape(1, 3)
    codes, axis = np.dtype(c.of("int8", "uint8", "int16")), c.below(len(shape))
    least, most = (int(limit) // c.of(1, 1, 2) for limit in (np.iinfo(codes).min, np.iinfo(codes).max))
    each = shape[axis : axis + 1] if d.has("axis") else c.of([], [1])
    d.dtype = np.dtype("float32")
    named: dict[str, Any] = {"quant_min": least, "quant_max": most, "dtype": DTYPES[codes], "axis": axis}
    if d.has("scale") and d.kind("scale") == "float":
        named |= {"scale": c.of(0.05, 0.5, 0.003), "zero_point": c.between(0, 9)}
    source = within(shape, least, most, codes) if d.name.startswith("de") else shape
    d.fit(source, within(each, 0.01, 0.5), within(each, 0, 9, np.dtype("int64")), **named)
