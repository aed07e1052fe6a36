#include "harness/triage/pattern.h"

#include <map>

#include "core/ir/queries.h"
#include "harness/cases/cause.h"

namespace passproof {
namespace {

void add_marks(const Graph& graph, Pattern& pattern) {
  std::map<std::pair<size_t, std::vector<ValueId>>, int> copies;
  const auto key_of = [](const Node& node) { return std::pair(hash_operation(node), node.operands); };
  for (const Node& node : graph.nodes) {
    for (const Body& body : node.bodies) add_marks(*body.graph, pattern);
    if (!node.is_operator()) continue;
    pattern.insert(family_of(node));
    if (++copies[key_of(node)] > 1) pattern.insert("twin");
    for (const ValueId operand : node.operands) {
      if (operand != kNone) pattern.insert(family_of(graph.producer(operand)) + " " + family_of(node));
    }
  }
  for (const Input& input : graph.inputs) {
    if (input.fallback) pattern.insert("overridable");
  }
  for (const Output& output : graph.outputs) {
    const Node& node = graph.producer(output.value);
    pattern.insert(family_of(node) + " output");
    if (copies[key_of(node)] > 1) pattern.insert("twin output");
    for (const ValueId operand : node.operands) {
      if (operand != kNone && graph.producer(operand).is_parameter())
        pattern.insert("Input " + family_of(node) + " output");
    }
  }
}

}  // namespace

Pattern pattern_of(const Graph& graph) {
  Pattern pattern;
  add_marks(graph, pattern);
  return pattern;
}

}  // namespace passproof
