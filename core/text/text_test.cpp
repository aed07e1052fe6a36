#include "core/ir/queries.h"
#include "core/testing.h"

namespace passproof {
namespace {

constexpr std::string_view kEverything = R"(ppg 1
opset 17
graph "a \"graph\""
input x: f32[N,"a b",?] shape_relevant
input größe: i64[2] = i64[2] {-9223372036854775808, 1}
k = f32[5] {-0, 1e-45, inf, nan, 0x7fc00001}
k%2 = u64[] {18446744073709551615}
%1: f32[*], ~s = Softmax opset 11 (x, axis=-1) name "soft max" after k
^node = NoOp() after %1
u, _, w = my.domain::Thing(x, _, k, e=floats[], f=[1.0,2.5], s=["a","\x0a"], t=bool[1] {1}) after node
input = ""::Call(u)
y = Case(k%2, x, multi_batch=1) body b0 {
  d: f32[N,?,?] = Data(index=0, parent_index=1)
  output d
} body "b 1" {
  output = f16[] {0.5}
  output output
}
output y, y, s, %1 as z
)";

TEST(Text, ReadsBackWhatItWrites) { EXPECT_EQ(to_text(parse_graph(kEverything)), kEverything); }

TEST(Text, ReadsAFileAsPeopleSaveIt) {
  const Graph clean = parse_graph("input x: f32[2]\ny = Clip(x, _, f32 {6})\noutput y\n");
  const Graph saved = parse_graph(
      "\xEF\xBB\xBF# comment\r\n\r\n\tinput\xC2\xA0 x : f32[ 2 ]  # why\r\n\r\ny=Clip(\r\n x,_,\r\n "
      "f32{6},\r\n)\r\noutput y");
  EXPECT_TRUE(same_graph(clean, saved));
}

TEST(Text, AnOpsetLineDoesNotChangeEarlierConstants) {
  const Graph graph = parse_graph("k = f32 {1}; opset 9; output k");
  EXPECT_TRUE(same_graph(graph, parse_graph(to_text(graph))));
}

TEST(Text, StatementsMayComeInAnyOrder) {
  EXPECT_EQ(outputs_of(valid_graph("y = Neg(t); t = Abs(k); k = f32 {-2}; output y")), "f32[] {-2}");
}

TEST(Text, ErrorsHaveLineAndColumn) {
  const auto error = [](std::string_view text) { return error_of<InputError>([&] { parse_graph(text); }); };
  EXPECT_EQ(error(""), "1:1: expected an 'output' line, but found the end of the file");
  EXPECT_EQ(error("input x: f32[2]\ny = Neg(x\noutput y"),
            R"x(3:1: expected ',' or ')', but found "output")x");
  EXPECT_EQ(error("input é: float[2]"),
            R"(1:10: expected an element type such as f32 or i64, but found "float")");
  EXPECT_EQ(error("k = f32[3] {1, 2}"), "1:12: f32[3] needs 3 elements, but has 2");
  EXPECT_EQ(error("k = u8[1] {256}"), R"(1:12: "256" is not a value of type u8)");
  EXPECT_EQ(error("k = \"open"), "1:5: the string is not closed");
  EXPECT_THAT(error("ppg 2\noutput"), HasSubstr("format version 2"));
  EXPECT_THAT(error("output\ny = f32 {1}"), StartsWith("2:1: expected the end of the file"));
}

}  // namespace
}  // namespace passproof
