import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import float16, onnx_model

CALIBRATION_SAMPLES = 8


def random_feeds(model: onnx.ModelProto) -> list[dict[str, Any]]:
    """Floats from -2 to 2, ones for whatever may be an index or a mask, and 2 for each symbolic size."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    random = np.random.default_rng(0)

    def draw(declared: onnx.TypeProto.Tensor) -> Any:
        shape = [dim.dim_value if dim.HasField("dim_value") else 2 for dim in declared.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        return np.asarray(random.uniform(-2, 2, shape) if dtype.kind == "f" else np.ones(shape), dtype)

    return [{one.name: draw(one.type.tensor_type) for one in inputs} for _ in range(CALIBRATION_SAMPLES)]


def calibration(model: onnx.ModelProto, samples: Sequence[Sequence[bytes]]) -> Any:
    tensors = [map(onnx.load_tensor_from_string, sample) for sample in samples]
    feeds = [{one.name: onnx.numpy_helper.to_array(one) for one in sample} for sample in tensors]
    feeds = feeds or random_feeds(model)
    if not feeds[0]:
        raise NotImplementedError("it has no input to calibrate on")
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        session.run(None, feeds[0])
    except Exception as error:
        raise NotImplementedError(f"it does not run on the calibration inputs: {error}") from None
    return SimpleNamespace(get_next=functools.partial(next, iter(feeds), None))


def convert(model: onnx.ModelProto, kind: str, keep: list[str], samples: Sequence[Sequence[bytes]]) -> Any:
    if kind == "float16":
        halved = float16.convert_float_to_float16(model, keep_io_types=True, node_block_list=keep)
        if keep:
            # As OnnxModel's method does. Otherwise a value is rounded even between two nodes that are kept.
            onnx_model.OnnxModel(halved).remove_cascaded_cast_nodes()
        return halved
    if kind == "int4":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(model, block_size=32, nodes_to_exclude=keep)
        quantizer.process()
        return quantizer.model.model
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.onnx"), Path(folder, "after.onnx")
        onnx.save(model, before)
        if kind == "dynamic":
            quantization.quantize_dynamic(before, after, nodes_to_exclude=keep)
        else:
            form = quantization.QuantFormat.QDQ if kind == "qdq" else quantization.QuantFormat.QOperator
            quantization.quantize_static(
                before, after, calibration(model, samples), form, nodes_to_exclude=keep
            )
        return onnx.load(after)


def optimize(
    model: onnx.ModelProto, kind: str, keep: Sequence[str] = (), samples: Sequence[Sequence[bytes]] = ()
) -> onnx.ModelProto:
    converted: onnx.ModelProto = convert(model, kind, list(keep), samples)
    onnx_model.OnnxModel(converted).topological_sort()
    return converted
