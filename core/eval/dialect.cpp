#include "core/eval/dialect.h"
#include <algorithm>

namespace passproof {

std::optional<CustomCall> Dialect::custom_call(const Node& node) const {
  if (node.def != nullptr || node.domain.empty() || !node.bodies.empty() ||
      std::ranges::count(node.operands, kNone) > 0)
    return std::nullopt;
  return CustomCall{qualified_name(node.domain, node.op), {}, node.attributes};
}

const Dialect& dialect_of(const Node& node) {
  const auto claims = [&](const Dialect* dialect) {
    return std::ranges::count(dialect->domains, node.domain) > 0;
  };
  const auto found = std::ranges::find_if(dialects(), claims);
  return found == dialects().end() ? usual_dialect() : **found;
}

const Dialect& dialect_of(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!node.domain.empty() && &dialect_of(node) != &usual_dialect()) return dialect_of(node);
    for (const Body& body : node.bodies) {
      if (const Dialect& inner = dialect_of(*body.graph); &inner != &usual_dialect()) return inner;
    }
  }
  return graph.dialect != nullptr ? *graph.dialect : usual_dialect();
}

const Dialect& dialect_of(const Graph& before, const Graph& after) {
  const Dialect& first = dialect_of(before);
  return &first != &usual_dialect() ? first : dialect_of(after);
}

}  // namespace passproof
