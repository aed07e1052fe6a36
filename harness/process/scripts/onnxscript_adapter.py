import onnx
import onnxscript.optimizer


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = onnxscript.optimizer.optimize(model)
    return result


# For the worker

# onnxscript has no option to leave out a rule or a pass, so its tables are patched for the length of a call.
import contextlib
from typing import Any
from unittest import mock

import onnx_ir.passes.common

folding: Any = onnxscript.optimizer._constant_folding
rewriter: Any = onnxscript.rewriter
PASSES = {
    "CommonSubexpressionEliminationPass": onnx_ir.passes.common,
    "DeduplicateInitializersPass": onnx_ir.passes.common,
    "LiftSubgraphInitializersToMainGraphPass": onnx_ir.passes.common,
    "FoldConstantsPass": folding,
    "LiftConstantsToInitializersPass": onnx_ir.passes.common,
    "RemoveUnusedNodesPass": onnx_ir.passes.common,
    "OutputFixPass": onnx_ir.passes.common,
}


def name_of(rule: Any) -> str:
    """A rule without a name goes by its module's."""
    return str(rule.name or rule._replacement_pattern._function.__module__.rpartition(".")[2].lstrip("_"))


def version() -> str:
    return str(onnxscript.__version__)


def switches() -> list[str]:
    rules = dict.fromkeys(name_of(rule) for rule in rewriter._DEFAULT_REWRITE_RULES)
    passes = [name for name, module in PASSES.items() if hasattr(module, name)]
    return [*rules, *(f"Fold{op}" for _, op in folding.registry.op_evaluators), *passes]


def do_nothing(_: object, model: Any) -> Any:
    return onnx_ir.passes.PassResult(model, False)


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    rules = [rule for rule in rewriter._DEFAULT_REWRITE_RULES if name_of(rule) not in off]
    idle: Any = {key: [] for key in folding.registry.op_evaluators if f"Fold{key[1]}" in off}
    with contextlib.ExitStack() as patches:
        # An empty list of rules is refused.
        patches.enter_context(
            mock.patch.object(rewriter, "_DEFAULT_REWRITE_RULES", rules)
            if rules
            else mock.patch.object(rewriter.RewritePass, "call", do_nothing)
        )
        patches.enter_context(mock.patch.dict(folding.registry.op_evaluators, idle))
        for name in PASSES.keys() & off:
            patches.enter_context(mock.patch.object(getattr(PASSES[name], name), "call", do_nothing))
        return optimize(model)
