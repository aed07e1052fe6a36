#include "generators/features.h"

#include <algorithm>

namespace passproof {
namespace {

// In the order of kFeatureNames.
enum Feature : uint8_t {
  kOperands,
  kOutputs,
  kResults,
  kControl,
  kVersions,
  kVolatile,
  kCases,
  kNested,
  kSymbolic
};

bool has_repeat(std::vector<ValueId> values) {
  std::erase(values, kNone);
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) != values.end();
}

void collect(const Graph& graph, bool in_case, Features& features) {
  const auto note = [&](Feature feature, bool found) {
    if (found) features.present.set(feature);
  };
  for (const Node& node : graph.nodes) {
    if (node.def != nullptr && node.is_operator())
      features.op_kinds.insert(qualified_name(node.domain, node.op));
    note(kOperands, node.operands.size() > 1 && has_repeat(node.operands));
    note(kResults, node.data_result_count() > 1);
    note(kControl, !node.control.empty());
    note(kVersions, node.is(prim::Assign));
    note(kVolatile, node.scratch_count > 0);
    note(kCases, node.is(prim::Case));
    note(kNested, node.is(prim::Case) && in_case);
    for (const Body& body : node.bodies) collect(*body.graph, in_case || node.is(prim::Case), features);
  }
}

}  // namespace

Features features_of(const Graph& graph) {
  Features features;
  collect(graph, false, features);
  std::vector<ValueId> outputs(graph.outputs.size());
  std::ranges::transform(graph.outputs, outputs.begin(), &Output::value);
  features.present[kOutputs] = has_repeat(std::move(outputs));
  features.present[kSymbolic] = std::ranges::any_of(graph.inputs, [&](const Input& input) {
    return !graph.values[input.value].declared.value_or(Type{}).static_shape();
  });
  return features;
}

}  // namespace passproof
