#include "dialects/onnx/files/onnx.h"

#include "core/files/graph_file.h"
#include "core/ir/queries.h"
#include "core/testing.h"

namespace passproof {
namespace {

Graph through_onnx(const Graph& graph) {
  Graph imported = import_onnx(export_onnx(graph));
  validate(imported);
  return imported;
}

TEST(Onnx, RealModelsSurviveARoundTrip) {
  for (const char* name : {"bert", "gpt2", "lstm", "mobilenet", "resnet", "vit"}) {
    // Constants turn into initializers on the first trip, which moves them.
    const Graph graph = through_onnx(load_graph(Path(PASSPROOF_CORPUS) / "models" / name / "before.onnx"));
    EXPECT_GT(operator_count(graph), 20);
    EXPECT_TRUE(same_graph(graph, through_onnx(graph))) << name;
  }
}

TEST(Onnx, AnUnknownOperatorSurvives) {
  const Graph graph = valid_graph(R"(
    input x: f32[2]
    y, _, z = acme::Magic opset 3 (x, _, x, gain=1.5, mode="fast", x) captures 1 body inner {
      input outer
      n = Neg(outer)
      output n
    }
    output y, z)");
  const Graph again = through_onnx(graph);
  EXPECT_TRUE(same_graph(graph, again, Names::Ignore)) << to_text(again);
  EXPECT_EQ(outputs_of(again, {tensor("f32[2] {1, 2}")}), "unsupported: acme::Magic 'y': unknown operator");
}

TEST(Onnx, CallsAndCasesKeepTheirMeaning) {
  const Graph graph = through_onnx(valid_graph(R"(
    input s: i32; input x: f32[1]
    c = Call(x) body { input p; k = f32 {10}; r = Add(p, k); output r }
    y = Case(s, c) body a { d = Data(parent_index=1, index=0); n = Neg(d); output n } body b {
      k = f32[1] {7}; output k } body c { d = Data(parent_index=1, index=0); output d }
    output y, y, x as z)"));
  const auto with_selector = [&](double selector) {
    return outputs_of(graph, {Tensor::scalar(DType::I32, selector), tensor("f32[1] {1}")});
  };
  EXPECT_EQ(with_selector(0), "f32[1] {-11}; f32[1] {-11}; f32[1] {1}");
  EXPECT_THAT(with_selector(1), StartsWith("f32[1] {7}"));
  EXPECT_THAT(with_selector(-5), StartsWith("f32[1] {11}"));
  EXPECT_EQ(graph.outputs[1].name, "y");
  EXPECT_EQ(graph.outputs[2].name, "z");
}

TEST(Onnx, RefusesWhatItCannotExpress) {
  const Graph graph = valid_graph("input x: f32[1]; a = Abs(x); y = Neg(x) after a; output y");
  EXPECT_THAT(error_of<Unsupported>([&] { export_onnx(graph); }), HasSubstr("control edges"));
}

TEST(Onnx, EveryCutOfAModelIsAnError) {
  const std::string bytes = export_onnx(valid_graph("input x: f32[2]; y = Add(x, f32[2] {1, 2}); output y"));
  for (size_t length = 0; length < bytes.size(); ++length)
    EXPECT_THROW(import_onnx(bytes.substr(0, length)), InputError) << length;
}

}  // namespace
}  // namespace passproof
