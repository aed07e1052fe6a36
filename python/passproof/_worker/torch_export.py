# A finding's repro.py quotes this file whole, so it imports nothing of passproof's.
import io
from collections.abc import Sequence
from typing import Any

import torch


def exported(
    model: torch.nn.Module,
    inputs: Sequence[torch.Tensor],
    free_axes: list[list[int]],
    dynamo: bool,
    **names: Any,
) -> bytes:
    examples = tuple(tensor.clone() for tensor in inputs)
    given = names.setdefault("input_names", [f"input_{place}" for place in range(len(examples))])
    if not dynamo:
        file = io.BytesIO()
        axes = {
            name: {axis: f"{name}_{axis}" for axis in free}
            for name, free in zip(given, free_axes, strict=True)
        }
        torch.onnx.export(model.eval(), examples, file, dynamic_axes=axes, dynamo=False, **names)
        return file.getvalue()
    shapes = [dict.fromkeys(free, torch.export.Dim.DYNAMIC) for free in free_axes]
    program = torch.onnx.export(
        model.eval(), examples, dynamic_shapes=shapes if any(shapes) else None, verbose=False, **names
    )
    return bytes(program.model_proto.SerializeToString())
