// A dialect in one folder and one line of registration, which no other code knows of.

#include <gmock/gmock.h>
#include "core/eval/parts.h"
#include "core/eval/run.h"
#include "core/eval/validate.h"
#include "core/files/graph_file.h"
#include "core/ir/queries.h"
#include "core/support/scratch_folder.h"
#include "core/support/strings.h"
#include "generators/mutate/mutate.h"
#include "generators/phrases/recipes.h"
#include "generators/reduce/reduce.h"
#include "harness/passes/tools.h"
#include "properties/verify/verify.h"

namespace passproof {
namespace {

/// A file has one call on each line, such as "twice 0": value 0 is the input, and the last is the output.
class Toy final : public Dialect {
 public:
  Toy() {
    name = "Toy";
    domains = {"toy"};
    extension = written_extension = ".toy";
  }

  OpList operators() const override {
    OpList ops{
        composite(
            "flip", "-> _", "x", [](Parts& parts) { parts.yield({parts("Neg", {parts.operand(0)})}); }, 1),
        composite(
            "plus", "-> _", "x y",
            [](Parts& parts) { parts.yield({parts("Add", {parts.operand(0), parts.operand(1)})}); }, 1),
        composite(
            "twice", "-> _", "x",
            [](Parts& parts) {
              parts.yield({parts("Mul", {parts.operand(0), parts.number(2, parts.operand(0))})});
            },
            1),
    };
    for (OpDef& def : ops) def.domain = "toy";
    return ops;
  }

  Graph parse(std::string_view bytes, const Path& /*file*/) const override {
    Graph graph;
    graph.add_input("x", {DType::F32, Dims{Dim::symbol("N")}});
    for (const std::string_view line : split(bytes, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      Node node = make_node(qualified_name("toy", words.at(0)), {}, {}, 1);
      for (const std::string_view word : std::span(words).subspan(1))
        node.operands.push_back(std::stoi(std::string(word)));
      graph.add_value(std::move(node));
    }
    graph.outputs = {{graph.value_count() - 1, "y"}};
    return graph;
  }

  std::string write(const Graph& graph, const Path& /*source*/) const override {
    return join(std::span(graph.nodes).subspan(1), "", [](const Node& node) {
      return fmt::format("{} {}\n", node.op, fmt::join(node.operands, " "));
    });
  }
};

}  // namespace

const Dialect& toy_dialect() {
  static const Toy dialect;
  return dialect;
}

const Recipes& toy_recipes() {
  static const Recipes recipes = [] {
    Recipes made(toy_dialect());
    made.plain = {"flip", "flip", "flip", "twice", "plus", "plus", "plus"};
    made.calls = {{"flip", "flip(f_)"}, {"plus", "plus(a=f_, =a)"}, {"twice", "twice(f_)"}};
    made.motifs = {"plus(a=f_, a)", "flip(flip(f_))"};
    return made;
  }();
  return recipes;
}

const Tools& toy_tools() {
  static const Tools tools(toy_dialect());
  return tools;
}

}  // namespace passproof

// The line of registration. These three files then displace the libraries' own copies.
#define PASSPROOF_DIALECTS(X) X(onnx) X(aten) X(toy)
#include "dialects/list_meanings.cpp"
#include "dialects/list_recipes.cpp"
#include "dialects/list_tools.cpp"

namespace passproof {
namespace {

Graph toy_file(std::string_view text) {
  const ScratchFolder folder;
  write_file(folder.path() / "a.toy", text);
  return load_graph(folder.path() / "a.toy");
}

TEST(AToyDialect, IsReadRunAndWritten) {
  const Graph graph = toy_file("twice 0\nplus 0 1\n");
  EXPECT_EQ(&dialect_of(graph), &toy_dialect());
  EXPECT_EQ(run(graph, {Tensor::of(DType::F32, {2}, {1, -2})}).tensors().at(0),
            Tensor::of(DType::F32, {2}, {3, -6}));
  const ScratchFolder folder;
  save_graph(graph, folder.path() / "b.toy");
  EXPECT_EQ(read_file(folder.path() / "b.toy"), "twice 0\nplus 0 1\n");
}

TEST(AToyDialect, IsProvedAndRefuted) {
  EXPECT_EQ(verify(toy_file("plus 0 0\n"), toy_file("twice 0\n")).verdict, Verdict::Proved);
  EXPECT_EQ(verify(toy_file("plus 0 0\n"), toy_file("flip 0\n")).verdict, Verdict::Refuted);
}

TEST(AToyDialect, IsGeneratedMutatedAndReduced) {
  const auto has_twice = [](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is(Op("toy::twice")); });
  };
  int reduced = 0;
  for (int number = 0; number < 20; ++number) {
    Choices choices(1, number);
    const Graph graph = mutate_graph(recipes_for(toy_dialect()).generate(choices, {}), choices, {});
    validate(graph);
    for (const Node& node : graph.nodes) EXPECT_TRUE(!node.is_operator() || node.domain == "toy") << node.op;
    if (!has_twice(graph) || operator_count(graph) < 3) continue;
    EXPECT_EQ(operator_count(reduce(graph, has_twice, [] { return false; })), 1);
    ++reduced;
  }
  EXPECT_GT(reduced, 5);
}

}  // namespace

}  // namespace passproof
