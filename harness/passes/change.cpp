#include "harness/passes/change.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/ir/uses.h"
#include "core/support/error.h"
#include "core/support/random.h"
#include "core/support/strings.h"
#include "properties/refuter/interface.h"

namespace passproof {
namespace {

/// Numbers the terms of several graphs, so that equal terms get equal numbers.
class Terms {
 public:
  /// By node.
  std::vector<int> number(const Graph& graph) {
    std::vector<int> terms;
    terms.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) {
      Key key{operation(node), node.is_parameter() ? graph.values[node.results[0]].name : "", {}};
      for (const ValueId operand : node.operands) std::get<2>(key).push_back(of_value(graph, terms, operand));
      terms.push_back(terms_.emplace(std::move(key), terms_.size()).first->second);
    }
    return terms;
  }

  static std::pair<int, int> of_value(const Graph& graph, const std::vector<int>& terms, ValueId value) {
    if (value == kNone) return {kNone, 0};
    return {terms[graph.values[value].producer], graph.values[value].index};
  }

  int operation(Node node) {
    drop_default_attributes(node);
    const size_t hash = hash_operation(node);
    for (auto [known, end] = operations_.equal_range(hash); known != end; ++known) {
      if (same_operation(known->second.first, node)) return known->second.second;
    }
    return operations_.emplace(hash, std::pair(std::move(node), static_cast<int>(operations_.size())))
        ->second.second;
  }

 private:
  using Key = std::tuple<int, std::string, std::vector<std::pair<int, int>>>;
  std::unordered_multimap<size_t, std::pair<Node, int>> operations_;
  std::map<Key, int> terms_;
};

/// An operator with its constant operands. Unlike its term, this stays when something upstream changes.
using Look = std::vector<int>;

Look look_of(const Graph& graph, const Node& node, Terms& terms) {
  Look look{terms.operation(node)};
  for (const ValueId operand : node.operands) {
    const bool is_constant = operand != kNone && graph.producer(operand).is_constant();
    look.push_back(is_constant ? terms.operation(graph.producer(operand)) : kNone);
  }
  return look;
}

/// The operators of `graph` that have no look-alike in `other`.
std::vector<bool> missing_from(const Graph& other, const Graph& graph, Terms& terms) {
  std::map<Look, int> spare;
  for (const Node& node : other.nodes) ++spare[look_of(other, node, terms)];
  std::vector<bool> missing;
  missing.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes)
    missing.push_back(node.is_operator() && --spare[look_of(graph, node, terms)] < 0);
  return missing;
}

void add_traits_of_removed(const Graph& graph, const std::vector<bool>& touched, std::set<uint64_t>& traits) {
  const Uses uses(graph);
  const std::vector<bool> live = live_nodes(graph);
  std::vector<bool> is_fixed(graph.nodes.size());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    is_fixed[id] = !node.is_parameter() && std::ranges::all_of(node.operands, [&](ValueId operand) {
      return operand == kNone || is_fixed[graph.values[operand].producer];
    });
    if (!touched[id] || !live[id]) continue;
    const auto add = [&](const std::string& detail) {
      traits.insert(stable_hash(fmt::format("{} {}", node.op, detail)));
    };
    // Folding treats all surroundings alike.
    add(is_fixed[id] ? "of constants" : "");
    if (is_fixed[id]) continue;
    add(fmt::format("{} {}", node.operands.size(),
                    join(node.attributes, " ", [](const auto& attribute) { return attribute.first; })));
    for (const ValueId result : node.results)
      add(fmt::format("{} {}", uses.is_returned(result), std::min<size_t>(uses.of(result).size(), 2)));
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      const NodeId source = node.operands[slot] == kNone ? kNone : graph.values[node.operands[slot]].producer;
      if (source != kNone && touched[source] && !is_fixed[source])
        add(fmt::format("reading {} in {}", graph.nodes[source].op, slot));
    }
  }
}

std::vector<int> operator_terms(const Graph& graph, const std::vector<int>& terms) {
  std::vector<int> kept;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph.nodes[id].is_constant()) kept.push_back(terms[id]);
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace

Change change_between(const Graph& before, const Graph& after) {
  Terms terms;
  const std::vector<int> old_terms = terms.number(before);
  const std::vector<int> new_terms = terms.number(after);
  const auto same_output = [&](const Output& old_output, const Output& new_output) {
    return Terms::of_value(before, old_terms, old_output.value) ==
           Terms::of_value(after, new_terms, new_output.value);
  };
  const bool same_outputs =
      !compare_interfaces(before, after) && std::ranges::equal(before.outputs, after.outputs, same_output);
  Change change{!same_outputs ||
                !std::ranges::equal(before.inputs, after.inputs, {}, &Input::fallback, &Input::fallback) ||
                operator_terms(before, old_terms) != operator_terms(after, new_terms)};
  if (!change.any) return change;
  std::set<uint64_t> traits;
  add_traits_of_removed(before, missing_from(after, before, terms), traits);
  const std::vector<bool> added = missing_from(before, after, terms);
  for (NodeId id = 0; id < after.node_count(); ++id) {
    if (added[id]) traits.insert(stable_hash(after.nodes[id].op));
  }
  change.traits.assign(traits.begin(), traits.end());
  return change;
}

}  // namespace passproof
