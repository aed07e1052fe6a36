import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import float16, onnx_model

CALIBRATION_SAMPLES = 8


class RandomSamples:
    """Floats from -2 to 2, ones for whatever may be an index or a mask, and 2 for each symbolic size."""

    def __init__(self, model: onnx.ModelProto) -> None:
        weights = {tensor.name for tensor in model.graph.initializer}
        self.inputs = [value for value in model.graph.input if value.name not in weights]
        self.random = np.random.default_rng(0)
        self.left = CALIBRATION_SAMPLES

    def draw(self, declared: onnx.TypeProto.Tensor) -> Any:
        shape = [dim.dim_value if dim.HasField("dim_value") else 2 for dim in declared.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        return np.asarray(self.random.uniform(-2, 2, shape) if dtype.kind == "f" else np.ones(shape), dtype)

    def get_next(self) -> dict[str, Any] | None:
        self.left -= 1
        feeds = {value.name: self.draw(value.type.tensor_type) for value in self.inputs}
        return feeds if self.left >= 0 else None


def require_calibratable(model: onnx.ModelProto) -> None:
    if not RandomSamples(model).inputs:
        raise NotImplementedError("it has no input to calibrate on")
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        session.run(None, RandomSamples(model).get_next())
    except Exception as error:
        raise NotImplementedError(f"it does not run on the calibration inputs: {error}") from None


def convert(model: onnx.ModelProto, kind: str) -> Any:
    if kind == "float16":
        return float16.convert_float_to_float16(model, keep_io_types=True)
    if kind == "int4":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(model, block_size=32)
        quantizer.process()
        return quantizer.model.model
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.onnx"), Path(folder, "after.onnx")
        onnx.save(model, before)
        if kind == "dynamic":
            quantization.quantize_dynamic(before, after)
        else:
            require_calibratable(model)
            form = quantization.QuantFormat.QDQ if kind == "qdq" else quantization.QuantFormat.QOperator
            quantization.quantize_static(before, after, RandomSamples(model), form)
        return onnx.load(after)


def optimize(model: onnx.ModelProto, kind: str) -> onnx.ModelProto:
    converted: onnx.ModelProto = convert(model, kind)
    onnx_model.OnnxModel(converted).topological_sort()
    return converted
