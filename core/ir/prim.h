// Handles for the operators that generic code asks about. Their definitions are in core/prim.
#pragma once

#include <cstdint>
#include <string_view>

namespace passproof {

/// An operator, by its name with its domain. Whether a node is one costs a comparison of two numbers.
class Op {
 public:
  constexpr explicit Op(std::string_view name) : name_(name) {
    for (const char letter : name) id_ = (id_ ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  }
  constexpr uint64_t id() const { return id_; }
  constexpr operator std::string_view() const { return name_; }  // NOLINT(google-explicit-constructor)
  friend constexpr bool operator==(Op op, std::string_view name) { return op.name_ == name; }

 private:
  std::string_view name_;
  uint64_t id_ = 0xcbf29ce484222325;
};

namespace prim {

inline constexpr Op Abs{"Abs"}, Acos{"Acos"}, Acosh{"Acosh"}, Add{"Add"}, And{"And"}, ArgMax{"ArgMax"},
    ArgMin{"ArgMin"}, Asin{"Asin"}, Asinh{"Asinh"}, Assign{"Assign"}, Atan{"Atan"}, Atanh{"Atanh"},
    Attention{"Attention"}, AveragePool{"AveragePool"}, BatchNormalization{"BatchNormalization"},
    BitCast{"BitCast"}, BitShift{"BitShift"}, BitwiseNot{"BitwiseNot"}, Call{"Call"}, Case{"Case"},
    Cast{"Cast"}, CastLike{"CastLike"}, Ceil{"Ceil"}, Clip{"Clip"}, Col2Im{"Col2Im"}, Compress{"Compress"},
    Concat{"Concat"}, Constant{"Constant"}, ConstantOfShape{"ConstantOfShape"}, Conv{"Conv"},
    ConvInteger{"ConvInteger"}, ConvTranspose{"ConvTranspose"}, Cos{"Cos"}, Cosh{"Cosh"}, CumSum{"CumSum"},
    Data{"Data"}, DequantizeExactly{"DequantizeExactly"}, DequantizeLinear{"DequantizeLinear"}, Div{"Div"},
    Dropout{"Dropout"}, DynamicQuantizeLinear{"DynamicQuantizeLinear"}, Einsum{"Einsum"}, Equal{"Equal"},
    Erf{"Erf"}, Exp{"Exp"}, Expand{"Expand"}, Expm1{"Expm1"}, Flatten{"Flatten"}, Floor{"Floor"},
    FloorDiv{"FloorDiv"}, Gather{"Gather"}, GatherElements{"GatherElements"}, GatherND{"GatherND"},
    Gemm{"Gemm"}, Greater{"Greater"}, GreaterOrEqual{"GreaterOrEqual"}, Hardmax{"Hardmax"},
    Identity{"Identity"}, If{"If"}, Input{"Input"}, IsInf{"IsInf"}, IsNaN{"IsNaN"},
    LayerNormalization{"LayerNormalization"}, Less{"Less"}, LessOrEqual{"LessOrEqual"}, Log{"Log"},
    Log1p{"Log1p"}, Loop{"Loop"}, MaskedSoftmax{"MaskedSoftmax"}, MatMul{"MatMul"},
    MatMulInteger{"MatMulInteger"}, Max{"Max"}, MaxPool{"MaxPool"}, Min{"Min"}, Mod{"Mod"}, Mul{"Mul"},
    Neg{"Neg"}, NoOp{"NoOp"}, Not{"Not"}, Or{"Or"}, Pad{"Pad"}, Pow{"Pow"}, Print{"Print"},
    QuantizeExactly{"QuantizeExactly"}, QuantizeLinear{"QuantizeLinear"}, RandomUniform{"RandomUniform"},
    RandomUniformLike{"RandomUniformLike"}, Range{"Range"}, Reciprocal{"Reciprocal"}, ReduceL1{"ReduceL1"},
    ReduceL2{"ReduceL2"}, ReduceMax{"ReduceMax"}, ReduceMean{"ReduceMean"}, ReduceMin{"ReduceMin"},
    ReduceProd{"ReduceProd"}, ReduceSum{"ReduceSum"}, ReduceSumSquare{"ReduceSumSquare"}, Relu{"Relu"},
    Reshape{"Reshape"}, Resize{"Resize"}, Round{"Round"}, ScatterElements{"ScatterElements"},
    ScatterND{"ScatterND"}, Scan{"Scan"}, Select{"Select"}, SequenceAt{"SequenceAt"},
    SequenceConstruct{"SequenceConstruct"}, SequenceErase{"SequenceErase"}, SequenceInsert{"SequenceInsert"},
    Shape{"Shape"}, Sigmoid{"Sigmoid"}, Sign{"Sign"}, Sin{"Sin"}, Sinh{"Sinh"}, Size{"Size"}, Slice{"Slice"},
    Softmax{"Softmax"}, Softplus{"Softplus"}, Split{"Split"}, SplitAlong{"SplitAlong"}, Sqrt{"Sqrt"},
    Squeeze{"Squeeze"}, Sub{"Sub"}, Sum{"Sum"}, Tan{"Tan"}, Tanh{"Tanh"}, Tile{"Tile"}, TopK{"TopK"},
    Transpose{"Transpose"}, Trilu{"Trilu"}, Uninitialized{"Uninitialized"}, Unsqueeze{"Unsqueeze"},
    Upsample{"Upsample"}, Variable{"Variable"}, Where{"Where"}, Xor{"Xor"};

}  // namespace prim
}  // namespace passproof
