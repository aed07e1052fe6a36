import tempfile
from collections.abc import Sequence

import onnx
import onnxruntime

from .target import TARGET


def optimize_at(level: str, model: onnx.ModelProto, off: Sequence[str] = ()) -> onnx.ModelProto:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath = file.name
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=set(off)
        )
        return onnx.load(file.name)


def optimize(model: onnx.ModelProto, off: Sequence[str] = ()) -> onnx.ModelProto:
    try:
        return optimize_at(TARGET[0], model, off)
    except Exception as error:
        try:
            optimize_at("ORT_DISABLE_ALL", model)
        except Exception:
            raise NotImplementedError(f"it does not load even with optimizations off: {error}") from None
        raise RuntimeError(f"it loads only with optimizations off: {error}") from None


# For the worker

# onnxruntime offers no list of its rules and transformers, and ignores a name that it does not have.
SWITCHES = """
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


def version() -> str:
    return str(onnxruntime.__version__)


def switches() -> list[str]:
    return SWITCHES.split()


def optimize_without(model: onnx.ModelProto, off: list[str]) -> onnx.ModelProto:
    return optimize(model, off)
