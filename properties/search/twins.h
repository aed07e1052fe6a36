// For tests: rewrites that must be proved, each beside a wrong twin that must not.
#pragma once

#include <vector>

#include "properties/kernel/theorem.h"

namespace passproof::twins {

struct Twins {
  const char* name;
  const char* inputs;
  const char* before;
  const char* right;
  const char* wrong;
  Floats level = Floats::Real;
};

constexpr Floats kExact = Floats::Exact;
constexpr const char* kMatrix = "input x: f32[N,M]";
constexpr const char* kTokens = "input x: f32[B,S,6]";
constexpr const char* kImage = "input x: f32[N,2,H,W]";

inline const std::vector<Twins> kTwins{
    {"TransposesCompose", kTokens, "t = Transpose(x, perm=[1,2,0]); y = Transpose(t, perm=[1,2,0])",
     "y = Transpose(x, perm=[2,0,1])",
     "t = Transpose(x, perm=[2,1,0]); s = Shape(x); p = Gather(s, i64[3] {2, 0, 1}); y = Reshape(t, p)",
     kExact},
    {"ReshapesComposeAtSymbolicSizes", kTokens,
     "t = Reshape(x, i64[2] {-1, 6}); u = Tanh(t); s = Shape(x); y = Reshape(u, s)", "y = Tanh(x)",
     "t = Transpose(x, perm=[1,0,2]); u = Tanh(t); s = Shape(x); y = Reshape(u, s)", kExact},
    {"HeadsSplitEitherWay", kTokens, "t = Reshape(x, i64[4] {0, 0, 2, 3}); y = Transpose(t, perm=[0,2,3,1])",
     "t = Transpose(x, perm=[0,2,1]); u = Unsqueeze(t, i64[1] {1}); y = Reshape(u, i64[4] {0, 2, 3, -1})",
     "t = Reshape(x, i64[4] {0, 0, 3, 2}); y = Transpose(t, perm=[0,3,2,1])", kExact},
    {"SliceUndoesConcat", "input x: f32[N,3]; input z: f32[N,M]",
     "t = Concat(x, z, axis=1); y = Slice(t, i64[1] {1}, i64[1] {3}, i64[1] {1})",
     "y = Gather(x, i64[2] {1, 2}, axis=1)", "y = Gather(x, i64[2] {2, 1}, axis=1)", kExact},
    {"PadsAddUp", kMatrix, "t = Pad(x, i64[4] {1, 0, 0, 2}); y = Pad(t, i64[4] {2, 1, 0, 0})",
     "y = Pad(x, i64[4] {3, 1, 0, 2})", "y = Pad(x, i64[4] {3, 2, 0, 1})", kExact},
    {"FunctionsMoveAcrossConcat", "input x: f32[N]; input z: f32[M]", "t = Concat(x, z, axis=0); y = Exp(t)",
     "a = Exp(x); b = Exp(z); y = Concat(a, b, axis=0)", "a = Exp(x); y = Concat(a, z, axis=0)", kExact},
    {"IntegersWrap", "input x: i8[N]", "t = Add(x, i8 {100}); y = Add(t, i8 {100})", "y = Add(x, i8 {-56})",
     "y = Add(x, i8 {127})", kExact},
    {"IntegersAreNoReals", "input x: i32[N]", "t = Mul(x, i32 {2}); y = Div(t, i32 {2})",
     "t = Add(x, x); y = Div(t, i32 {2})", "y = Identity(x)", kExact},
    {"OnlyWideningCastsVanish", "input x: i32[N]", "y = Identity(x)",
     "t = Cast(x, to=f64); y = Cast(t, to=i32)", "t = Cast(x, to=f32); y = Cast(t, to=i32)", kExact},
    {"ClipsFuse", kMatrix, "t = Clip(x, f32 {-3}, f32 {2}); y = Relu(t)", "y = Clip(x, f32 {0}, f32 {2})",
     "y = Clip(x, f32 {0}, f32 {2.0000002})", kExact},
    {"HardSwishIsItsParts", kMatrix,
     "a = Add(x, f32 {3}); c = Clip(a, f32 {0}, f32 {6}); m = Mul(x, c); y = Div(m, f32 {6})",
     "y = HardSwish(x)", "h = HardSigmoid(x); y = Mul(x, h)"},
    {"ADistantBoundHidesNothing", kMatrix,
     "m = Mul(x, f32 {0.7}); r = Max(m, f32 {-1e9}); y = Mul(r, f32 {0.3})",
     "m = Mul(x, f32 {0.21}); y = Max(m, f32 {-3e8})",
     "m = Mul(x, f32 {0.21}); a = Add(m, f32 {1}); y = Max(a, f32 {-3e8})"},
    {"ReluMovesAcrossAMaximum", kImage, "r = Relu(x); y = MaxPool(r, kernel_shape=[3,3], pads=[1,1,1,1])",
     "p = MaxPool(x, kernel_shape=[3,3], pads=[1,1,1,1]); y = Relu(p)",
     "y = MaxPool(x, kernel_shape=[3,3], pads=[1,1,1,1])", kExact},
    {"ScalesFoldWithinRounding", kMatrix, "t = Mul(x, f32 {0.1}); y = Div(t, f32 {0.3})",
     "y = Mul(x, f32 {0.33333334})", "y = Mul(x, f32 {0.333334})"},
    {"WhatIsNotFoldedExcusesNothing", kMatrix,
     "d = Sub(x, f32 {-1}); t = Div(d, f32 {0.3}); y = Div(t, f32 {0.7})",
     "d = Add(x, f32 {1}); y = Div(d, f32 {0.21})",
     "d = Sub(x, f32 {-0.9999995}); t = Div(d, f32 {0.3}); y = Div(t, f32 {0.7})"},
    {"ATinyAddendIsNoZero", kMatrix, "y = Identity(x)", "y = Add(x, f32 {0})", "y = Add(x, f32 {1e-30})"},
    {"AValueMayBeGainedButNotLost", kMatrix, "y = Mul(x, x)", "y = Pow(x, f32 {2})",
     "t = Pow(x, f32 {3}); y = Div(t, x)"},
    {"AnArmThatIsNotChosenNeedsNoValue", kMatrix,
     "c = Greater(x, f32 {0}); r = Sqrt(x); y = Where(c, r, f32 {0})",
     "c = LessOrEqual(x, f32 {0}); r = Sqrt(x); y = Where(c, f32 {0}, r)",
     "c = Greater(x, f32 {0}); r = Sqrt(x); m = Cast(c, to=f32); y = Mul(m, r)"},
    {"InfinitiesDoNotCancel", "input x: f32[N]; input c: bool[N]", "m = Where(c, x, f32 {-inf}); y = Exp(m)",
     "n = Not(c); m = Where(n, f32 {-inf}, x); y = Exp(m)",
     "m = Where(c, x, f32 {-inf}); d = Sub(m, m); e = Exp(m); y = Add(e, d)", kExact},
    {"AFailureMayNotBeAdded", "input x: i32[4]; input z: i32[4]",
     "a = Slice(x, i64[1] {0}, i64[1] {2}); b = Slice(z, i64[1] {0}, i64[1] {2}); y = Div(a, b)",
     "a = Gather(x, i64[2] {0, 1}); b = Gather(z, i64[2] {0, 1}); y = Div(a, b)",
     "t = Div(x, z); y = Slice(t, i64[1] {0}, i64[1] {2})", kExact},
    {"ProductsTakeInScalesAndTransposes", "input x: f32[K,N]; input z: f32[K,M]",
     "t = Transpose(x); s = Div(t, f32 {3}); y = MatMul(s, z)", "y = Gemm(x, z, transA=1, alpha=0.33333334)",
     "y = Gemm(x, z, transA=1, alpha=3.0)"},
    {"ProductsReassociate", "input a: f32[N,N]; input b: f32[N,N]; input c: f32[N,N]",
     "t = MatMul(a, b); y = MatMul(t, c)", "t = MatMul(b, c); y = MatMul(a, t)",
     "t = MatMul(c, b); y = MatMul(a, t)"},
    {"AProductOfTokensIsAGemm", kTokens, "t = MatMul(x, f32[6,1] {1, 2, 3, 4, 5, 6}); y = Add(t, f32[1] {7})",
     "r = Reshape(x, i64[2] {-1, 6}); g = Gemm(r, f32[1,6] {1, 2, 3, 4, 5, 6}, f32[1] {7}, transB=1); s = "
     "Shape(x, end=2); k = Concat(s, i64[1] {1}, axis=0); y = Reshape(g, k)",
     "t = MatMul(x, f32[6,1] {1, 2, 3, 4, 6, 5}); y = Add(t, f32[1] {7})"},
    {"PaddingJoinsAConv", kImage,
     "p = Pad(x, i64[8] {0, 0, 1, 0, 0, 0, 1, 1}); y = Conv(p, f32[2,1,2,1] {1, 2, 3, 4}, group=2, "
     "pads=[1,0,0,0], strides=[2,1])",
     "y = Conv(x, f32[2,1,2,1] {1, 2, 3, 4}, group=2, pads=[2,0,1,1], strides=[2,1])",
     "y = Conv(x, f32[2,1,2,1] {1, 2, 3, 4}, group=2, pads=[1,0,2,1], strides=[2,1])"},
    {"OnlyCountedPaddingJoinsAnAverage", kImage,
     "p = Pad(x, i64[8] {0, 0, 1, 1, 0, 0, 1, 1}); y = AveragePool(p, kernel_shape=[3,3])",
     "y = AveragePool(x, kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1)",
     "y = AveragePool(x, kernel_shape=[3,3], pads=[1,1,1,1])"},
    {"OnlyInfinitePaddingJoinsAMaximum", "input x: f32[N,2,4,5]",
     "y = MaxPool(x, kernel_shape=[3,3], pads=[1,1,1,1])",
     "p = Pad(x, i64[8] {0, 0, 1, 1, 0, 0, 1, 1}, f32 {-inf}); y = MaxPool(p, kernel_shape=[3,3])",
     "p = Pad(x, i64[8] {0, 0, 1, 1, 0, 0, 1, 1}); y = MaxPool(p, kernel_shape=[3,3])", kExact},
    {"ANormalizationJoinsAConvTranspose", kImage,
     "t = ConvTranspose(x, f32[2,1,1,2] {1, 2, 3, 4}, strides=[1,2]); y = BatchNormalization(t, f32[1] "
     "{0.7}, f32[1] {0.2}, f32[1] {0.1}, f32[1] {2}, epsilon=0.0)",
     "y = ConvTranspose(x, f32[2,1,1,2] {0.49497476, 0.9899495, 1.4849243, 1.979899}, f32[1] {0.15050253}, "
     "strides=[1,2])",
     "y = ConvTranspose(x, f32[2,1,1,2] {0.49497476, 0.9899495, 1.4849243, 1.979899}, f32[1] {0.15051}, "
     "strides=[1,2])"},
    {"SoftmaxIsItsParts", kMatrix, "e = Exp(x); s = ReduceSum(e, i64[1] {1}); y = Div(e, s)",
     "y = Softmax(x)", "y = Softmax(x, axis=0)"},
    {"SoftmaxKeepsItsShift", kMatrix, "y = Softmax(x)",
     "m = ReduceMax(x, i64[1] {1}); d = Sub(x, m); e = Exp(d); s = ReduceSum(e, i64[1] {1}); y = Div(e, s)",
     "e = Exp(x); s = ReduceSum(e, i64[1] {1}); y = Div(e, s)"},
    {"AnExponentialMayUnderflow", "input x: f32[N,1]", "y = Softmax(x)",
     "s = Shape(x); y = Expand(f32 {1}, s)", "e = Exp(x); y = Div(e, e)"},
    {"LogSoftmaxIsItsParts", kMatrix, "t = Softmax(x); y = Log(t)", "y = LogSoftmax(x)",
     "y = LogSoftmax(x, axis=0)"},
    {"GeluIsItsParts", kMatrix,
     "t = Mul(x, f32 {0.70710677}); e = Erf(t); p = Add(e, f32 {1}); h = Mul(p, f32 {0.5}); y = Mul(x, h)",
     "y = Gelu opset 20 (x)", "y = Gelu opset 20 (x, approximate=\"tanh\")"},
    {"AttentionIsItsParts", "input q: f32[B,2,S,4]; input k: f32[B,2,S,4]; input v: f32[B,2,S,4]",
     "t = Transpose(k, perm=[0,1,3,2]); h = Mul(q, f32 {0.5}); s = MatMul(h, t); p = Softmax(s); y = "
     "MatMul(p, v)",
     "y = Attention opset 23 (q, k, v)", "y = Attention opset 23 (q, k, v, is_causal=1)"},
    {"HalvesMayBeComputedInSingles", "input x: f16[N]", "t = Exp(x); y = Mul(t, x)",
     "w = Cast(x, to=f32); t = Exp(w); m = Mul(t, w); y = Cast(m, to=f16)",
     "w = Cast(x, to=bf16); t = Exp(w); m = Mul(t, w); y = Cast(m, to=f16)"},
    {"BranchesMaySwap", "input x: f32[N]; input c: bool[]",
     "y = If(c, x) captures 1 body else_branch { input x; r = Neg(x); output r } body then_branch { input x; "
     "r = Abs(x); output r }",
     "n = Not(c); y = If(n, x) captures 1 body else_branch { input x; r = Abs(x); output r } body "
     "then_branch { input x; r = Neg(x); output r }",
     "y = If(c, x) captures 1 body else_branch { input x; r = Abs(x); output r } body then_branch { input x; "
     "r = Neg(x); output r }",
     kExact},
    {"LoopBodiesAreRewritten", "input x: f32[N]; input n: i64[]",
     "y = Loop(n, _, x) body body { input i; input c; input s; t = Mul(s, f32 {2}); r = Mul(t, f32 {0.25}); "
     "output c, r }",
     "y = Loop(n, _, x) body body { input i; input c; input s; r = Mul(s, f32 {0.5}); output c, r }",
     "y = Loop(n, _, x, x) captures 1 body body { input i; input c; input s; input x; r = Mul(x, f32 {0.5}); "
     "output c, r }"},
    {"AnUnknownOperatorOnlyFollowsItsOperands", kMatrix,
     "t = Add(x, x); u = acme::Magic(t); y = Mul(u, f32 {0})",
     "t = Mul(x, f32 {2}); u = acme::Magic(t); y = Mul(u, f32 {0})",
     "t = Add(x, x); u = acme::Magic(t); y = Sub(u, u)"},
    {"ABiasBesideAMaskIsKept", "input x: f32[N]; input m: f32[N]",
     "i = Sub(f32 {1}, m); k = Mul(i, f32 {-1e9}); s = Add(x, f32 {5}); y = Add(s, k)",
     "i = Sub(f32 {1}, m); k = Mul(i, f32 {-1e9}); s = Add(k, f32 {5}); y = Add(s, x)",
     "i = Sub(f32 {1}, m); k = Mul(i, f32 {-1e9}); y = Add(x, k)"},
    {"NoCoefficientUnderflows", "input x: f16[N]",
     "u = Mul(x, f16 {0.001}); p = Pow(u, f16 {3}); y = Add(p, f16 {1})",
     "u = Mul(x, f16 {0.001}); q = Mul(u, u); p = Mul(q, u); y = Add(p, f16 {1})",
     "u = Mul(x, f16 {0.001}); p = Pow(u, f16 {3}); y = Sub(f16 {1}, p)"},
    {"ASumOfOnesIsACount", "input x: f32[N]",
     "s = Shape(x); o = Expand(i64 {1}, s); y = CumSum(o, i64 {0}, exclusive=1)",
     "n = Size(x); y = Range(i64 {0}, n, i64 {1})",
     "n = Size(x); r = Range(i64 {0}, n, i64 {1}); y = Min(r, i64 {1000})", kExact},
    {"OnlyLargeProductsOfSizesWrap", "input x: f32[B,S]", "y = Size(x)",
     "n = Size(x); p = Mul(n, i64 {4096}); y = Div(p, i64 {4096})",
     "n = Size(x); p = Mul(n, i64 {1073741824}); y = Div(p, i64 {1073741824})", kExact},
    {"ADeadNodeMayNotFail", kMatrix, "y = Neg(x)", "dead = Reshape(x, i64[1] {-1}); y = Neg(x)",
     "dead = Reshape(x, i64[2] {2, -1}); y = Neg(x)", kExact},
    {"OnlyWhatCannotFailLeavesALoop", "input x: f32[4]; input n: i64[]; input j: i64[]",
     "y = Loop(n, _, x, x, j) captures 2 body body { input i; input c; input s; input x; input j; e = "
     "Exp(x); g = Gather(x, j); r = Sum(s, e, g); output c, r }",
     "e = Exp(x); y = Loop(n, _, x, x, j, e) captures 3 body body { input i; input c; input s; input x; "
     "input j; input e; g = Gather(x, j); r = Sum(s, e, g); output c, r }",
     "g = Gather(x, j); y = Loop(n, _, x, x, g) captures 2 body body { input i; input c; input s; input x; "
     "input g; e = Exp(x); r = Sum(s, e, g); output c, r }",
     kExact},
    {"DrawsStayApart", kMatrix, "a = RandomUniformLike(x); b = RandomUniformLike(x); y = Sub(a, b)",
     "a = RandomUniformLike(x); b = RandomUniformLike(x); n = Neg(b); y = Add(a, n)",
     "a = RandomUniformLike(x); y = Sub(a, a)", kExact},
    {"AnAttributeIsNotRoundedToHalves", "input x: f16[N,N]", "y = Gemm(x, x, alpha=1e-9)",
     "t = Transpose(x); y = Gemm(t, x, alpha=1e-9, transA=1)", "y = Gemm(x, x, alpha=2e-9)", kExact},
    {"ASumSplitsIntoRanges", "input x: f32[N,200]; input w: f32[200,3]", "y = MatMul(x, w)",
     "a, b = Split(x, i64[2] {120, 80}, axis=1); c, d = Split(w, i64[2] {120, 80}); p = MatMul(a, c); q = "
     "MatMul(b, d); y = Add(p, q)",
     "a, b = Split(x, i64[2] {120, 80}, axis=1); d, c = Split(w, i64[2] {80, 120}); p = MatMul(a, c); q = "
     "MatMul(b, d); y = Add(p, q)"},
    {"OnlyARisingFunctionKeepsAnArgMax", "input x: f32[N,5]", "y = ArgMax(x, axis=1)",
     "t = Tanh(x); y = ArgMax(t, axis=1)", "t = Relu(x); y = ArgMax(t, axis=1)"},
    {"ALogarithmRisesOnlyWhereItHasAValue", "input x: f32[N]; input z: f32[N]", "y = Less(x, z)",
     "a = Exp(x); b = Exp(z); y = Less(a, b)", "a = Log(x); b = Log(z); y = Less(a, b)"},
    {"TheTopOneIsTheFirstMaximum", "input x: f32[N,5]", "v, y = TopK(x, i64[1] {1})", "y = ArgMax(x, axis=1)",
     "y = ArgMax(x, axis=1, select_last_index=1)"},
    {"OnlyWholeNumbersSurviveRounding", "input x: i8[N]", "y = Identity(x)",
     "d = DequantizeLinear(x, f32 {0.5}, i8 {3}); y = QuantizeLinear(d, f32 {0.5}, i8 {3})",
     "d = DequantizeLinear(x, f32 {0.25}, i8 {3}); q = QuantizeLinear(d, f32 {0.5}, i8 {3}); y = Add(q, q)"},
    {"AResizeIsItsTaps", "input x: f32[1,1,4]", "y = Resize(x, _, f32[3] {1, 1, 2}, mode=\"linear\")",
     "y = Resize(x, _, _, i64[3] {1, 1, 8}, mode=\"linear\")",
     "y = Resize(x, _, _, i64[3] {1, 1, 8}, mode=\"linear\", coordinate_transformation_mode=\"asymmetric\")"},
    {"AScaleFoldsIntoAnEmbedding", "input x: i64[N]",
     "g = Gather(f32[3] {0.1, 0.2, 0.7}, x); y = Mul(g, f32 {3})", "y = Gather(f32[3] {0.3, 0.6, 2.1}, x)",
     "y = Gather(f32[3] {0.3, 0.6, 2.1001}, x)"},
    {"AShortLoopUnrolls", "input x: f32[4]",
     "y = Loop(i64 {2}, _, x) body body { input i; input c; input s; r = Tanh(s); output c, r }",
     "t = Tanh(x); y = Tanh(t)", "t = Tanh(x); u = Tanh(t); y = Tanh(u)"},
    {"ALoopThatMayStopDoesNotUnroll", "input x: f32[]",
     "y = Loop(i64 {2}, bool {1}, x) body body { input i; input c; input s; r = Neg(s); k = Less(s, f32 "
     "{9}); output k, r }",
     "y = Loop(i64 {2}, bool {1}, x) body body { input i; input c; input s; r = Neg(s); k = Greater(f32 {9}, "
     "s); output k, r }",
     "y = Identity(x)", kExact},
    {"AMaskMayBeAddedOrChosen", "input x: f32[N,M]; input m: bool[N,M]",
     "s = Where(m, x, f32 {-inf}); y = Softmax(s)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = Softmax(s)",
     "k = Where(m, f32 {0}, f32 {-1e30}); s = Add(x, k); y = Softmax(s)"},
    {"AGuardOnAMaskedRowMatters", "input x: f32[N,M]; input m: bool[N,M]",
     "s = Where(m, x, f32 {-inf}); p = Softmax(s); n = IsNaN(p); y = Where(n, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); n = IsNaN(p); y = Where(n, f32 {0}, "
     "p)",
     "s = Where(m, x, f32 {-inf}); y = Softmax(s)"},
    {"ARowIsEmptyIfAllOfItIsMasked", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMax opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)"},
    {"AColumnIsNoRow", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); n = "
     "Not(e); r = ReduceMax opset 20 (n, i64[1] {-1}); a = Not(r); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {0}); y = Where(a, f32 {0}, p)"},
    {"AnEmptyRowGetsZeros", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {1}, p)"},
    {"ATestOfRowsKeepsItsAxis", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}, keepdims=0); y = Where(a, f32 {0}, p)"},
    {"ATestOfRowsReadsTheScores", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(x, f32 {-inf}); a = "
     "ReduceMin opset 20 (e, i64[1] {1}); y = Where(a, f32 {0}, p)"},
    {"NegationsOfATestComeInPairs", "input x: f32[3,3]; input m: bool[3,3]",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); y = aten::_safe_softmax(s, dim=-1)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); n = "
     "Not(e); r = ReduceMax opset 20 (n, i64[1] {-1}); a = Not(r); y = Where(a, f32 {0}, p)",
     "k = Where(m, f32 {0}, f32 {-inf}); s = Add(x, k); p = Softmax(s); e = Equal(s, f32 {-inf}); n = "
     "Identity(e); r = ReduceMax opset 20 (n, i64[1] {-1}); a = Not(r); y = Where(a, f32 {0}, p)"},
    {"OnlyAGuardThatNeverFiresCanGo", kMatrix,
     "p = Softmax(x); n = IsNaN(p); g = Where(n, f32 {0}, p); l = Log(x); q = Softmax(l); m = IsNaN(q); y = "
     "Where(m, g, q)",
     "p = Softmax(x); l = Log(x); q = Softmax(l); m = IsNaN(q); y = Where(m, p, q)",
     "l = Log(x); y = Softmax(l)"},
    {"AFusedLayerIsItsParts", "input x: f32[B,S,4]; input z: f32[B,S,4]; input g: f32[4]",
     "t = Add(x, z); y = LayerNormalization(t, g, epsilon=0.25)",
     "y = com.microsoft::SkipLayerNormalization(x, z, g, epsilon=0.25)",
     "y = com.microsoft::SkipLayerNormalization(x, z, g)"},
    {"AFusedLayerKeepsItsConstraints", "input x: f32[B,S,4]; input z: f32[B,T,4]; input g: f32[4]",
     "t = Add(x, z); y = LayerNormalization(t, g, epsilon=0.25)",
     "t = Add(z, x); y = LayerNormalization(t, g, epsilon=0.25)",
     "y = com.microsoft::SkipLayerNormalization(x, z, g, epsilon=0.25)", kExact},
    {"AnOperatorKeepsItsMeaningInSomeOpsets", "input x: f32[N,2,3]", "y = Softmax opset 13 (x, axis=1)",
     "y = Softmax opset 29 (x, axis=1)", "y = Softmax opset 11 (x, axis=1)", kExact},
    {"AllIsNotAnyNot", "input x: bool[3,4]", "y = ReduceMin opset 20 (x, i64[1] {1})",
     "n = Not(x); a = ReduceMax opset 20 (n, i64[1] {1}); y = Not(a)",
     "n = Not(x); a = ReduceMin opset 20 (n, i64[1] {1}); y = Not(a)", kExact},
    {"ScattersAddAlike", "input x: f32[5]; input i: i64[N]; input u: f32[N]",
     "y = ScatterElements(x, i, u, reduction=\"add\")",
     "k = Unsqueeze(i, i64[1] {1}); y = ScatterND(x, k, u, reduction=\"add\")",
     "k = Unsqueeze(i, i64[1] {1}); y = ScatterND(x, k, u)"},
    {"AScatterReachesOnlyItsCorner", "input x: i32[2,2]; input u: i32[1,1]",
     "y = ScatterElements(x, i64[1,1] {1}, u)",
     "v = Reshape(u, i64[1] {1}); y = ScatterND(x, i64[1,2] {1, 0}, v)",
     "v = Expand(u, i64[2] {1, 2}); y = ScatterElements(x, i64[1,2] {1, 1}, v)", kExact},
    {"UpdatesThatDifferMayClash", "input x: i32[4]; input i: i64[2]; input u: i32[2]",
     "t = ScatterElements(x, i, u, reduction=\"add\"); y = Sub(t, t)",
     "t = ScatterElements(x, i, i32[2] {3, 3}); y = Sub(t, t)", "t = ScatterElements(x, i, u); y = Sub(t, t)",
     kExact},
    {"AScatterOfNothingChecksNoIndex", "input x: i32[4]; input i: i64[1,1]; input w: i32[N]",
     "u = Slice(w, i64[1] {1}, i64[1] {9}); s = Shape(u); c = Concat(s, i64[1] {1}, axis=0); k = Expand(i, "
     "c); t = ScatterND(x, k, u, "
     "reduction=\"add\"); y = Sub(t, t)",
     "y = Sub(x, x)", "g = GatherND(x, i); h = Sub(g, g); d = Sub(x, x); y = Add(d, h)", kExact},
    {"APoolPointsAtItsFirstGreatest", "input x: f32[1,1,2]", "p, y = MaxPool(x, kernel_shape=[2])",
     "y = ArgMax(x, axis=2)", "y = ArgMax(x, axis=2, select_last_index=1)"},
    {"AScaleMayBeSharedOut", "input q: f32[N,4]; input k: f32[4,M]",
     "m = MatMul(q, k); y = Mul(m, f32 {0.125})",
     "a = Mul(q, f32 {0.35355338}); b = Mul(k, f32 {0.35355338}); y = MatMul(a, b)",
     "a = Mul(q, f32 {0.3535}); b = Mul(k, f32 {0.3535}); y = MatMul(a, b)"},
    {"AMaskThatHidesNothingCanGo", "input x: f32[N,2]", "y = Softmax(x)",
     "k = Where(bool[2] {1, 1}, f32 {0}, f32 {-inf}); s = Add(x, k); y = Softmax(s)",
     "k = Where(bool[2] {1, 0}, f32 {0}, f32 {-inf}); s = Add(x, k); y = Softmax(s)"},
    {"AFlagIsZeroOrOne", kMatrix, "y = ReduceMax(x, i64[1] {0})", "y = ReduceMax(x, i64[1] {-2}, keepdims=1)",
     "y = ReduceMax(x, i64[1] {0}, keepdims=2)", kExact},
};

}  // namespace passproof::twins
