import functools
import logging
import warnings

import onnx  # noqa: F401  (both exporters need it, and its absence must not pass for a refusal)
from torch._export import utils
from torch.onnx._internal.exporter._registration import ONNXRegistry

from ..torch_export import exported
from ..torch_programs import Program

# Each export would build the same tables of operators again.
ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))
utils._materialize_cpp_cia_ops = functools.cache(utils._materialize_cpp_cia_ops)


def steps(exporter: str) -> list[str]:
    if exporter == "dynamo":
        import onnxscript  # noqa: F401
    warnings.simplefilter("ignore")
    logging.disable()
    return []


def optimize(program: Program, off: list[str], exporter: str) -> bytes:
    """An exporter that raises has misled nobody, so that is a refusal."""
    # ONNX cannot tell an output from an input of its name.
    outputs = [f"{name}_out" if name in program.inputs else name for name in program.outputs]
    names = {"input_names": program.inputs, "output_names": outputs}
    try:
        return exported(program.model, program.given, program.free_axes, exporter == "dynamo", **names)
    except Exception as error:
        # The exporter wraps the reason in a page of advice.
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NotImplementedError(f"it cannot export the graph: {reason}") from None
