#include <algorithm>

#include "core/formats/onnx/onnx.h"
#include "core/ops/aten/schema.h"
#include "core/ops/infer.h"
#include "generators/dialect.h"
#include "generators/recipes/draft.h"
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

bool is_plain_onnx(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const Node& node) {
    const bool native =
        node.is_operator() && node.def != nullptr && node.def->has(kNative) && !node.is("Call");
    return !native && node.control.empty() && node.scratch_count == 0;
  });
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

std::optional<std::string> whole_onnx_file(const Path& file) {
  if (extension_of(file) != ".onnx") return std::nullopt;
  std::string bytes = read_file(file);
  return has_external_data(bytes) ? std::nullopt : std::optional(std::move(bytes));
}

}  // namespace

const Dialect& onnx_dialect() {
  static const Dialect dialect{
      ".onnx",
      [](std::string_view bytes) { return import_onnx(bytes); },
      export_onnx,
      whole_onnx_file,
      [](const Graph& graph, const Facts& facts) { return onnx_faults(graph, facts, true); },
      generate_graph,
      [](std::string_view op, int opset) {
        return find_operator(op) != nullptr && (opset == 0 || find_operator(op)->exists_in(opset));
      }};
  return dialect;
}

const Dialect* dialect_of(const Graph& graph) {
  return aten::is_aten(graph) ? &torch_dialect() : is_plain_onnx(graph) ? &onnx_dialect() : nullptr;
}

}  // namespace passproof
