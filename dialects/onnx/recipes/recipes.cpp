#include <algorithm>

#include "core/eval/infer.h"
#include "dialects/onnx/files/onnx.h"
#include "generators/generate.h"
#include "generators/phrases/recipes.h"
#include "generators/recipes/draft.h"
#include "generators/recipes/finish.h"
#include "generators/recipes/forms.h"
#include "generators/recipes/table.h"

namespace passproof {
namespace {

/// ONNX's shape inference takes an initializer at its word, even one that can be overridden.
int64_t undefined_by_default(const Graph& graph) {
  if (std::ranges::none_of(graph.inputs,
                           [](const Input& input) { return static_cast<bool>(input.fallback); }))
    return 0;
  Facts arguments = input_facts(graph);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (graph.inputs[i].fallback) arguments[i] = Fact::of(graph.inputs[i].fallback);
  }
  return std::ranges::count_if(infer(graph, arguments), &Fact::is_undefined);
}

int64_t onnx_faults(const Graph& graph, const Facts& facts, bool is_root) {
  int64_t count = undefined_by_default(graph);
  for (const Node& node : graph.nodes) {
    if (node.is_operator() && find_operator(node.op) != nullptr && !is_portable(node, facts)) ++count;
    for (size_t i = 0; has_editable_bodies(node) && i < node.bodies.size(); ++i)
      count += onnx_faults(*node.bodies[i].graph, facts_inside(node, *node.bodies[i].graph, facts), false);
  }
  const auto is_faulty = [&](ValueId value) {
    const Type& type = facts[value].type;
    const std::optional<Type>& declared = graph.values[value].declared;
    return is_root ? !type.dims || type.is_sequence : declared && !may_be_equal(*declared, type);
  };
  return count + std::ranges::count_if(graph.inputs, is_faulty, &Input::value) +
         std::ranges::count_if(graph.outputs, is_faulty, &Output::value);
}

/// Its operators are those of core/prim, which have recipes and motifs of their own.
class OnnxRecipes final : public Recipes {
 public:
  OnnxRecipes() : Recipes(onnx_dialect()) { plain = {"Neg", "Not", "Sign", "Abs", "Sub", "Mul", "Add"}; }

  Graph generate(Choices& choices, const Profile& profile) const override {
    return generate_graph(choices, profile);
  }
  bool generates(std::string_view op, int opset) const override {
    return find_operator(op) != nullptr && (opset == 0 || find_operator(op)->exists_in(opset));
  }
  int64_t faults(const Graph& graph, const Facts& facts) const override {
    return onnx_faults(graph, facts, true);
  }
  void decorate(Graph& mutant, Choices& choices) const override { passproof::decorate(mutant, choices); }

  ValueId add_call(TypedGraph& typed, std::string_view op, ValueId subject, Choices& choices,
                   const Profile& profile) const override {
    require(op.empty() || generates(op, 0));
    const size_t count = typed.graph.inputs.size();
    Draft draft(choices, profile, std::move(typed));
    const auto fits = [&](const Operator& any) { return draft.fits(any, subject); };
    const ValueId result =
        draft.apply(op.empty() ? draft.choose_operator(fits) : *find_operator(op), subject);
    typed = std::move(draft).release();
    // The names that a draft makes up may be taken.
    for (size_t position = count; position < typed.graph.inputs.size(); ++position)
      typed.graph.values[typed.graph.inputs[position].value].name = fmt::format("other{}", position);
    return result;
  }
};

}  // namespace

const Recipes& onnx_recipes() {
  static const OnnxRecipes recipes;
  return recipes;
}

}  // namespace passproof
