"""The steps of each ONNX tool that can be switched off, the most specific first.

Each function returns their names, and the tool's `optimize` without some of them.
"""

import contextlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any
from unittest import mock

Steps = tuple[list[str], Callable[..., Any]]

# onnxruntime offers no list of its rules and transformers, and ignores a name that it does not have.
ONNXRUNTIME_STEPS = """
    FuseReluClip DivMulFusion GemmSumFusion GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion
    ConvBNFusion Pad_Fusion MatMul_BatchNormalization_Fusion ClipQuantRewrite ReluQuantRewrite
    GemmActivationFusion MatMulIntegerToFloatFusion DynamicQuantizeMatMulFusion ConvActivationFusion
    AttentionFusion EmbedLayerNormFusion GatherSliceToSplitFusion GatherToSliceFusion MatmulTransposeFusion
    BiasGeluFusion BiasSkipLayerNormFusion SkipLayerNormFusion FastGeluFusion SwiGluFusion QuickGeluFusion
    BiasSoftmaxFusion BiasDropoutFusion MatMulScaleFusion MatMulActivationFusion MatMulNBitsFusion
    GroupQueryAttentionFusion SimplifiedLayerNormFusion GeluFusionL1 GeluFusionL2 LayerNormFusionL1
    LayerNormFusionL2 SliceConcatToSpaceToDepthFusion MatMulAddFusion ReshapeFusion DoubleQDQPairsRemover
    QDQS8ToU8Transformer QDQSelectorActionTransformer QDQFinalCleanupTransformer WeightBiasQuantization
    WhereDummyDq QDQPropagationTransformer TransposeOptimizer_CPUExecutionProvider TransposeOptimizer
    EliminateSlice UnsqueezeElimination EliminateDropout ExpandElimination CastChainElimination
    CastElimination PreShapeNodeElimination NoopElimination EliminateIdentity CommonSubexpressionElimination
    NchwcTransformer NhwcTransformer ConvAddActivationFusion
    ConstantSharing ConstantFolding Level2_RuleBasedTransformer Level1_RuleBasedTransformer
"""


def onnxruntime_steps(optimize: Any) -> Steps:
    return ONNXRUNTIME_STEPS.split(), lambda model, off: optimize(model, off=off)


def transformers_steps(optimize: Any) -> Steps:
    from onnxruntime.transformers.fusion_options import FusionOptions

    names = [name for name, on in vars(FusionOptions("bert")).items() if name.startswith("enable_") and on]
    return names, lambda model, off: optimize(model, off=off)


def onnxoptimizer_steps(optimize: Any) -> Steps:
    import onnxoptimizer

    names = onnxoptimizer.get_fuse_and_elimination_passes()
    # These clear the way for other passes, and would take the blame for them.
    enablers = ["eliminate_identity", "eliminate_deadend", "extract_constant_to_initializer"]
    return sorted(names, key=enablers.__contains__), lambda model, off: optimize(
        model, passes=[name for name in names if name not in off]
    )


def onnxsim_steps(optimize: Any) -> Steps:
    from onnxsim import onnx_simplifier

    stages = ["constant_folding", "shape_inference"]
    # onnxsim registers its own passes on this call. Until then it lists only those of onnxoptimizer.
    onnx_simplifier.C._list_other_optimizers()
    return [*onnx_simplifier.C._list_optimizers(), *stages], lambda model, off: optimize(
        model,
        skipped_optimizers=[name for name in off if name not in stages],
        skip_constant_folding="constant_folding" in off,
        skip_shape_inference="shape_inference" in off,
    )


def onnxslim_steps(optimize: Any) -> Steps:
    import onnxslim

    patterns = onnxslim.core.pattern.registry.DEFAULT_FUSION_PATTERNS
    stages = ["weight_tying", "subexpression_elimination", "dead_node_elimination", "constant_folding"]
    return [*patterns, *stages, "shape_inference"], lambda model, off: optimize(
        model,
        skip_fusion_patterns=[name for name in off if name in patterns],
        skip_optimizations=[name for name in off if name in stages],
        no_shape_infer="shape_inference" in off,
    )


def onnxscript_steps(optimize: Any) -> Steps:
    """It has no option to leave out a rule or a pass, so its tables are patched for the length of a call."""
    import onnx_ir.passes.common
    import onnxscript

    folding: Any = onnxscript.optimizer._constant_folding
    rewriter: Any = onnxscript.rewriter
    homes = {
        "CommonSubexpressionEliminationPass": onnx_ir.passes.common,
        "DeduplicateInitializersPass": onnx_ir.passes.common,
        "LiftSubgraphInitializersToMainGraphPass": onnx_ir.passes.common,
        "FoldConstantsPass": folding,
        "LiftConstantsToInitializersPass": onnx_ir.passes.common,
        "RemoveUnusedNodesPass": onnx_ir.passes.common,
        "OutputFixPass": onnx_ir.passes.common,
    }
    passes = {name: getattr(home, name) for name, home in homes.items() if hasattr(home, name)}

    def name_of(rule: Any) -> str:
        """A rule without a name goes by its module's."""
        return str(rule.name or rule._replacement_pattern._function.__module__.rpartition(".")[2].lstrip("_"))

    def do_nothing(_: object, model: Any) -> Any:
        return onnx_ir.passes.PassResult(model, False)

    def without(model: Any, off: list[str]) -> Any:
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
            for name in passes.keys() & off:
                patches.enter_context(mock.patch.object(passes[name], "call", do_nothing))
            return optimize(model)

    rules = dict.fromkeys(map(name_of, rewriter._DEFAULT_REWRITE_RULES))
    return [*rules, *(f"Fold{op}" for _, op in folding.registry.op_evaluators), *passes], without


def conversion_steps(optimize: Any) -> Steps:
    """It has none, but is told which nodes to keep in the same way."""
    return [], lambda model, off, **options: optimize(model, keep=off, **options)


def with_steps(tool: ModuleType, target: Sequence[str]) -> Steps:
    def optimize(model: Any, **options: Any) -> Any:
        return tool.optimize(model, *target, **options)

    try:
        names, without = globals()[f"{tool.__name__.rpartition('.')[2]}_steps"](optimize)
    except (KeyError, AttributeError, ImportError):
        # It has none, or they come from internals that this version arranges otherwise.
        return [], lambda model, _: optimize(model)
    return names, lambda model, off, **more: without(model, off, **more) if off else optimize(model, **more)
