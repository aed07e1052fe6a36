#include "core/ir/entry.h"
#include "core/testing.h"

namespace passproof {
namespace {

std::string fault_of(const std::string& statements) {
  return error_of<InvalidGraph>([&] { valid_graph("input x: f32[2,3]\n" + statements + "\noutput y"); });
}

TEST(Validate, NamesTheNodeAndTheCause) {
  EXPECT_EQ(fault_of("y = Relu(x)"), "no error");
  EXPECT_THAT(fault_of("a = Neg(y); y = Neg(a)"), HasSubstr("a cycle runs through Neg"));
  EXPECT_THAT(fault_of("a = Neg(x) after y; y = Neg(a)"), HasSubstr("a cycle"));
  EXPECT_EQ(fault_of("y = Neg(z)"), "2:9: z is not defined");
  EXPECT_THAT(fault_of("y = Relu(x, alpha=1)"), HasSubstr("no attribute 'alpha'"));
  EXPECT_THAT(fault_of("y = Concat(x, x)"), HasSubstr("attribute 'axis' is missing"));
  EXPECT_THAT(fault_of("y = Flatten(x, axis=\"one\")"), HasSubstr("must be of kind int"));
  EXPECT_EQ(fault_of("y = Add(x, i64 {1})"), "Add 'y': operand 1 is i64, but an earlier one is f32");
  EXPECT_THAT(fault_of("y = Add(x, f32[2] {1, 2})"), HasSubstr("do not broadcast"));
  EXPECT_THAT(fault_of("y = Transpose(x, perm=[0,0])"), HasSubstr("not a permutation"));
  EXPECT_THAT(fault_of("a, ~s = Neg(x); y = Identity(s)"), HasSubstr("volatile"));
  EXPECT_THAT(fault_of("y = Squeeze(x, axes=[0])"), HasSubstr("no attribute 'axes' in opset 18"));
}

TEST(Validate, EnforcesWhatOnnxsCheckerLetsThrough) {
  const std::string image = "i = Unsqueeze(x, i64[1] {0}); w = f32[1,2,1] {1, 1}; ";
  EXPECT_EQ(fault_of(image + "y = Conv(i, w)"), "no error");
  EXPECT_THAT(fault_of(image + "y = Conv(i, w, pads=[-1,0])"), HasSubstr("'pads' is [-1,0]"));
  EXPECT_THAT(fault_of(image + "y = Conv(i, w, strides=[0])"), HasSubstr("'strides' is [0]"));
  EXPECT_THAT(fault_of("y = Gemm(x, x, f32[1,1,2] {1, 2}, transB=1)"),
              HasSubstr("the bias of shape [1,1,2]"));
}

TEST(Validate, AFailingOperatorThatNothingNeedsIsHarmless) {
  EXPECT_EQ(fault_of("dead = Add(x, f32[2] {1, 2}); y = Neg(x)"), "no error");
}

TEST(Validate, AVersionIsWrittenOnce) {
  EXPECT_THAT(fault_of("y = Assign(x, x)"), HasSubstr("not a variable"));
  EXPECT_THAT(fault_of("v = Variable(x); a = Assign(v, x); y = Assign(v, x)"),
              HasSubstr("overwritten twice"));
}

TEST(Validate, DataMustMatchItsSlot) {
  const auto with_data = [](const std::string& data) {
    return fault_of("y = Case(i32 {0}, x) body b {\n" + data + "\noutput d }");
  };
  EXPECT_EQ(with_data("d: f32[2,3] = Data(parent_index=1, index=0)"), "no error");
  EXPECT_THAT(with_data("d = Data(parent_index=2, index=1)"), HasSubstr("names no operand slot"));
  EXPECT_THAT(with_data("d = Data(parent_index=1, index=1)"), HasSubstr("not parent_index - 1"));
  EXPECT_THAT(with_data("d: f32[3] = Data(parent_index=1, index=0)"),
              HasSubstr("declared f32[3] but receives f32[2,3]"));
  EXPECT_THAT(with_data("d = Neg(x)"), HasSubstr("x is not defined"));
}

TEST(Entries, VersionsShareTheVariablesNode) {
  const Graph graph = valid_graph(
      "input x: f32[1]; v = Variable(x); n = Neg(x); v@1 = Assign(v, n); y = Sub(v, v@1); output y");
  const std::vector<Entry> entries = entries_of(graph);
  EXPECT_EQ(entries[named(graph, "v")], (Entry{producer_of(graph, "v"), 0, 0}));
  EXPECT_EQ(entries[named(graph, "v@1")], (Entry{producer_of(graph, "v"), 0, 1}));
  EXPECT_EQ(outputs_of(graph, {tensor("f32[1] {3}")}), "f32[1] {6}");
}

}  // namespace
}  // namespace passproof
