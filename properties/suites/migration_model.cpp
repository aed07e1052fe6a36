#include "properties/suites/migration_model.h"

#include <algorithm>
#include <optional>

#include "core/passes/const_migration.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

std::optional<std::string> untagged(std::string name, size_t branch) {
  for (size_t at = 0; (at = name.find(kBatchMarker, at)) != std::string::npos; ++at) {
    const size_t digits = at + kBatchMarker.size();
    const size_t end = std::min(name.find_first_not_of("0123456789", digits), name.size());
    if (name.substr(digits, end - digits) == std::to_string(branch)) return name.erase(at, end - at);
  }
  return std::nullopt;
}

using Readers = std::set<std::string>;

/// A branch's read constants, by their readers.
std::multimap<Readers, NodeId> constants_by_readers(const Graph& graph, size_t branch) {
  std::map<NodeId, Readers> readers;
  std::set<NodeId> pinned;
  for (const Node& node : graph.nodes) {
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (node.operands[slot] == kNone || !graph.producer(node.operands[slot]).is_constant()) continue;
      const NodeId constant = graph.values[node.operands[slot]].producer;
      const std::optional<std::string> name = untagged(node.name, branch);
      if (!name) pinned.insert(constant);
      readers[constant].insert(fmt::format("{} of {}", slot, name.value_or("")));
    }
  }
  for (size_t position = 0; position < graph.outputs.size(); ++position) {
    const NodeId id = graph.values[graph.outputs[position].value].producer;
    if (graph.nodes[id].is_constant()) readers[id].insert(fmt::format("output {}", position));
  }
  std::multimap<Readers, NodeId> constants;
  for (const auto& [id, key] : readers) {
    if (!pinned.contains(id)) constants.emplace(key, id);
  }
  return constants;
}

/// Sets of constants that can only go together, as (branch, node): an unread one, or one from each branch.
using Unit = std::vector<std::pair<size_t, NodeId>>;

std::vector<Unit> candidate_units(const Node& owner) {
  std::vector<Unit> units;
  std::vector<std::multimap<Readers, NodeId>> keyed;
  for (size_t branch = 0; branch < owner.bodies.size(); ++branch) {
    const Graph& graph = *owner.bodies[branch].graph;
    keyed.push_back(constants_by_readers(graph, branch));
    const Uses uses(graph);
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      if (graph.nodes[id].is_constant() && !uses.is_read(graph.nodes[id].results[0]))
        units.push_back({{branch, id}});
    }
  }
  if (keyed.empty()) return units;
  for (const auto& [key, first] : keyed.front()) {
    Unit unit;
    for (size_t branch = 0; branch < keyed.size() && keyed[branch].count(key) == 1; ++branch) {
      const NodeId id = keyed[branch].find(key)->second;
      if (owner.bodies[branch].graph->nodes[id].payload() == owner.bodies[0].graph->nodes[first].payload())
        unit.emplace_back(branch, id);
    }
    if (unit.size() == keyed.size()) units.push_back(std::move(unit));
  }
  return units;
}

}  // namespace

std::map<int, NodeId> by_origin(const Graph& graph) {
  std::map<int, NodeId> nodes;
  for (NodeId id = 0; id < graph.node_count(); ++id) nodes.emplace(graph.nodes[id].origin, id);
  return nodes;
}

BranchChange::BranchChange(const Graph& old_graph, const Graph& new_graph)
    : before(old_graph), after(new_graph), old_uses(old_graph), new_uses(new_graph) {
  const std::map<int, NodeId> survivors = by_origin(after);
  for (const Node& node : before.nodes)
    copy.push_back(survivors.contains(node.origin) ? survivors.at(node.origin) : kNone);
}

NodeId BranchChange::data_for(NodeId constant) const {
  const ValueId old_value = before.nodes[constant].results[0];
  ValueId new_value = kNone;
  if (old_uses.of(old_value).empty()) {
    new_value =
        after.outputs[std::ranges::find(before.outputs, old_value, &Output::value) - before.outputs.begin()]
            .value;
  } else if (const Use use = old_uses.of(old_value).front(); copy[use.reader] != kNone) {
    new_value = after.nodes[copy[use.reader]].operands.at(use.slot);
  }
  return new_value != kNone && after.producer(new_value).is(prim::Data) ? after.values[new_value].producer
                                                                        : kNone;
}

bool is_marked_case(const Node& node) {
  const auto* mark = node.attribute<int64_t>("multi_batch");
  return node.is(prim::Case) && mark != nullptr && *mark != 0;
}

std::vector<CaseChange> case_changes(const Graph& before, const Graph& after) {
  const std::map<int, NodeId> survivors = by_origin(after);
  std::vector<CaseChange> changes;
  for (const Node& node : before.nodes) {
    if (!is_marked_case(node) || node.bodies.empty() || !survivors.contains(node.origin)) continue;
    const Node& copy = after.nodes[survivors.at(node.origin)];
    if (copy.bodies.size() != node.bodies.size()) continue;
    CaseChange& change = changes.emplace_back(CaseChange{node, copy});
    for (size_t i = 0; i < node.bodies.size(); ++i)
      change.branches.emplace_back(*node.bodies[i].graph, *copy.bodies[i].graph);
  }
  return changes;
}

std::vector<std::set<NodeId>> constants_due(const Node& marked_case) {
  std::vector<std::set<NodeId>> due(marked_case.bodies.size());
  // A predecessor that is gone holds nothing back: it was deleted, or a Data took its place.
  const auto is_unhindered = [&](const std::pair<size_t, NodeId>& member) {
    const Graph& graph = *marked_case.bodies[member.first].graph;
    return std::ranges::all_of(graph.nodes[member.second].control, [&](NodeId earlier) {
      return graph.nodes[earlier].is(prim::Data) || due[member.first].contains(earlier);
    });
  };
  std::vector<Unit> waiting = candidate_units(marked_case);
  const auto release = [&](const Unit& unit) {
    if (!std::ranges::all_of(unit, is_unhindered)) return false;
    for (const auto& [branch, id] : unit) due[branch].insert(id);
    return true;
  };
  while (std::erase_if(waiting, release) > 0) {
  }
  return due;
}

}  // namespace passproof
