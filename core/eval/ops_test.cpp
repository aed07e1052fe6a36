// Corners of the operators' meanings that ONNX's own test suite does not reach.

#include <set>

#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/testing.h"

namespace passproof {
namespace {

std::string result_of(const std::string& statement) {
  return outputs_of(parse_graph("y = " + statement + "\noutput y"));
}

std::string type_of(const std::string& statements) {
  const Graph graph = valid_graph("input x: f32[N,M,6]\n" + statements + "\noutput y");
  return to_string(infer(graph)[graph.outputs[0].value].type);
}

TEST(Registry, EveryDefinitionIsComplete) {
  std::set<std::tuple<std::string_view, std::string_view, int>> names;
  for (const OpDef& def : all_ops()) {
    EXPECT_TRUE(names.emplace(def.domain, def.name, def.until).second) << def.name;
    EXPECT_TRUE(def.shape != nullptr || def.parts != nullptr) << def.name;
    EXPECT_TRUE(def.run == nullptr || def.shape != nullptr) << def.name;
  }
}

TEST(Registry, KnowsNoOpsetOutsideItsRange) {
  EXPECT_NE(find_op("", "Add", 7), nullptr);
  EXPECT_EQ(find_op("", "Add", 6), nullptr);
  EXPECT_EQ(find_op("", "Add", kNewestOpset + 1), nullptr);
}

TEST(Ops, IntegersWrap) {
  EXPECT_EQ(result_of("Add(i8 {127}, i8 {1})"), "i8[] {-128}");
  EXPECT_EQ(result_of("Mul(u64 {18446744073709551615}, u64 {18446744073709551615})"), "u64[] {1}");
  EXPECT_EQ(result_of("Div(i64 {-9223372036854775808}, i64 {-1})"), "i64[] {-9223372036854775808}");
  EXPECT_EQ(result_of("Div(i32 {-7}, i32 {2})"), "i32[] {-3}");
  EXPECT_EQ(result_of("Cast(i32 {-1}, to=u8)"), "u8[] {255}");
  EXPECT_EQ(result_of("Less(u64 {1}, u64 {18446744073709551615})"), "bool[] {1}");
}

TEST(Ops, FloatsRoundOnce) {
  EXPECT_EQ(result_of("Add(f32 {-0}, f32 {0})"), "f32[] {0}");
  EXPECT_EQ(result_of("Cast(f32 {70000}, to=f16)"), "f16[] {inf}");
  EXPECT_EQ(result_of("Cast(f64 {1.0004882812500002}, to=f16)"), "f16[] {1.0009766}");
  EXPECT_EQ(result_of("Cast(f32[2] {1.00390625, 1.01171875}, to=bf16)"), "bf16[2] {1, 1.015625}");
  EXPECT_EQ(result_of("Max(f32 {1}, f32 {nan})"), "f32[] {nan}");
}

TEST(Ops, UndefinedIsNotAValue) {
  EXPECT_EQ(result_of("Div(i32 {1}, i32 {0})"), "undefined: Div 'y': integer division by zero");
  EXPECT_EQ(result_of("Gather(f32[2] {1, 2}, i64 {2})"),
            "undefined: Gather 'y': index 2 is out of range for size 2");
  EXPECT_EQ(result_of("Cast(f32 {256}, to=u8)"),
            "undefined: Cast: a float does not fit in the integer type, so the element is unspecified");
  EXPECT_THAT(result_of("Cast(f32 {nan}, to=i32)"), StartsWith("undefined"));
  EXPECT_THAT(result_of("Reshape(f32[2] {1, 2}, i64[1] {3})"), StartsWith("undefined"));
  EXPECT_THAT(result_of("ConstantOfShape(i64[2] {4611686018427387904, 4})"), HasSubstr("overflows"));
}

TEST(Ops, AHugeTensorIsRefused) {
  EXPECT_THAT(result_of("ConstantOfShape(i64[1] {1000000000000})"),
              HasSubstr("set PASSPROOF_MAX_TENSOR_BYTES"));
}

TEST(Ops, MeaningFollowsTheOpset) {
  EXPECT_EQ(result_of("Softmax opset 11 (f32[1,2,2] {0, 0, 0, 0}, axis=1)"),
            "f32[1,2,2] {0.25, 0.25, 0.25, 0.25}");
  EXPECT_EQ(result_of("Softmax opset 13 (f32[1,2,2] {0, 0, 0, 0}, axis=1)"),
            "f32[1,2,2] {0.5, 0.5, 0.5, 0.5}");
  EXPECT_EQ(result_of("Clip opset 9 (f32[2] {-5, 5}, max=1)"), "f32[2] {-5, 1}");
  EXPECT_EQ(result_of("Slice opset 9 (f32[3] {1, 2, 3}, starts=[1], ends=[9])"), "f32[2] {2, 3}");
  EXPECT_EQ(result_of("Pad opset 9 (f32[1] {1}, pads=[1,0], value=7)"), "f32[2] {7, 1}");
}

TEST(Ops, CrossedClipBoundsGiveTheUpperOne) {
  EXPECT_EQ(result_of("Clip(f32 {5}, f32 {0}, f32 {-1})"), "f32[] {-1}");
}

TEST(Ops, NegativePadsCrop) {
  EXPECT_EQ(result_of("Pad(f32[3] {1, 2, 3}, i64[2] {-1, 1})"), "f32[3] {2, 3, 0}");
}

TEST(Ops, GroupedConvTransposeKeepsItsGroupsApart) {
  EXPECT_EQ(result_of("ConvTranspose(f32[1,2,1] {1, 10}, f32[2,2,1] {1, 2, 3, 4}, group=2)"),
            "f32[1,4,1] {1, 2, 30, 40}");
}

// Small whole numbers make both exact. Only f32 leaves the plain kernels.
TEST(Ops, LargeProductsAgreeWithThePlainKernels) {
  const auto numbers = [](DType dtype, const Shape& shape) {
    Tensor result(dtype, shape);
    Random random(shape.back());
    for (int64_t i = 0; i < result.size(); ++i) result.set(i, random.between(-3, 3));
    return result;
  };
  const auto compute = [&](DType dtype, const std::string& statement, const Shape& a, const Shape& b) {
    const Graph graph = parse_graph(fmt::format(
        "input a: {0}[*]; input b: {0}[*]; input c: {0}[*]; t = {1}; y = Cast(t, to=i32); output y",
        to_string(dtype), statement));
    return run(graph, {numbers(dtype, a), numbers(dtype, b), numbers(dtype, {b[0]})}).outputs[0].value;
  };
  for (const auto& [statement, a, b] :
       {std::tuple{"Conv(a, b, c, group=2)", Shape{2, 16, 9, 10}, Shape{12, 8, 1, 1}},
        std::tuple{"MatMul(a, b)", Shape{2, 1, 20, 31}, Shape{3, 31, 17}},
        std::tuple{"Conv(a, b, c, group=2, pads=[1,0,2,1], strides=[1,2], dilations=[2,1])",
                   Shape{2, 8, 12, 13}, Shape{6, 4, 3, 2}}}) {
    const Tensor plain = compute(DType::F64, statement, a, b);
    EXPECT_GT(plain.size(), 500);
    EXPECT_TRUE(compute(DType::F32, statement, a, b) == plain) << statement;
  }
}

TEST(Inference, ShapesAreExpressions) {
  EXPECT_EQ(type_of("y = Reshape(x, i64[2] {-1, 3})"), "f32[2*M*N,3]");
  EXPECT_EQ(type_of("y = Concat(x, x, axis=1)"), "f32[N,2*M,6]");
  EXPECT_EQ(type_of("y = Slice(x, i64[1] {1}, i64[1] {9223372036854775807})"), "f32[N-1,M,6]");
  EXPECT_EQ(type_of("y = NonZero(x)"), "i64[3,?]");
}

TEST(Inference, FollowsShapeComputations) {
  EXPECT_EQ(type_of("s = Shape(x); n = Gather(s, i64[1] {0}); d = Mul(n, i64 {2}); t = Concat(d, i64[1] "
                    "{-1}, axis=0); y = Reshape(x, t)"),
            "f32[2*N,3*M]");
}

TEST(Inference, AssumesNothingOfAnUnknownOperatorOrAHint) {
  EXPECT_EQ(type_of("t: f32[1] = acme::Magic(x); y = Relu(t)"), "?[*]");
}

}  // namespace
}  // namespace passproof
