#include "core/passes/rewriter.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof {
namespace {

/// Dimensions that inference could not express may be equal.
bool types_match(const Type& a, const Type& b) {
  const auto dims_match = [](const Dim& x, const Dim& y) {
    return x == y || x.has_unknown() || y.has_unknown();
  };
  return may_be_equal(a, b) && (!a.dims || !b.dims || std::ranges::equal(*a.dims, *b.dims, dims_match));
}

}  // namespace

std::vector<ValueId> Inserter::insert(TypedGraph& graph, NodeId /*original*/, Node copy) {
  const int result_count = static_cast<int>(copy.results.size());
  const NodeId id = graph.add(std::move(copy), result_count);
  return graph.graph.nodes[id].results;
}

Rewriter::Record& Rewriter::record_of(ValueId value) {
  if (value >= std::ssize(records_)) records_.resize(graph_.graph.values.size());
  return records_[value];
}

ValueId Rewriter::skip_manual_links(ValueId value) {
  ValueId end = value;
  while (record_of(end).manual) end = record_of(end).shortcut;
  while (value != end) value = std::exchange(record_of(value).shortcut, end);
  return end;
}

Rewriter::Resolution Rewriter::resolve(ValueId value) {
  Resolution resolution{value, false};
  while (record_of(resolution.end).target != kNone) {
    const ValueId link = resolution.end;
    resolution.end = skip_manual_links(record_of(link).shortcut);
    Record& record = record_of(link);
    record.shortcut = resolution.end;
    resolution.manual = resolution.manual || record.manual || record.shortcut != record.target;
  }
  return resolution;
}

bool Rewriter::leads_to(ValueId from, ValueId to) {
  while (from != to && from != kNone) from = record_of(from).shortcut;
  return from == to;
}

void Rewriter::record(ValueId old_value, ValueId new_value, bool manual, std::string_view message) {
  record_of(old_value) = {new_value, manual, new_value};
  std::vector<Value>& values = graph_.graph.values;
  if (values[new_value].name.empty()) values[new_value].name = values[old_value].name;
  if (callback_) callback_(old_value, new_value, message);
}

void Rewriter::replace(ValueId old_value, ValueId new_value, std::string_view message) {
  if (old_value == new_value) return;
  const auto refuse = [&](std::string_view reason) {
    throw PassError("cannot replace '{}' by '{}': {}", describe_value(graph_.graph, old_value),
                    describe_value(graph_.graph, new_value), reason);
  };
  if (graph_.graph.is_volatile(old_value)) refuse("it is volatile");
  if (!types_match(graph_.facts[old_value].type, graph_.facts[new_value].type))
    refuse("their types or shapes differ");
  const Record existing = record_of(old_value);
  if (existing.manual && existing.target != new_value) refuse("it was manually replaced by another value");
  if (leads_to(new_value, old_value)) refuse("the replacements would form a cycle");
  record(old_value, new_value, true, message);
}

void Rewriter::check_pairing(NodeId op, const std::vector<ValueId>& results) {
  const Graph& graph = graph_.graph;
  const std::vector<ValueId>& old_results = graph.nodes[op].results;
  const auto refuse = [&](std::string_view reason) {
    throw PassError("cannot rebuild {}: {}", describe(graph, op), reason);
  };
  const size_t paired = std::min(old_results.size(), results.size());
  for (size_t i = 0; i < paired; ++i) {
    if (graph.is_volatile(old_results[i]) != graph.is_volatile(results[i]))
      refuse("bad copy: a result's volatility changed");
    if (record_of(old_results[i]).manual) refuse("a result was manually replaced before");
    if (leads_to(results[i], old_results[i])) refuse("the replacements would form a cycle");
  }
  const std::vector<ValueId>& longer = old_results.size() > paired ? old_results : results;
  for (size_t i = paired; i < longer.size(); ++i) {
    if (!graph.is_volatile(longer[i])) refuse("bad copy: a surplus result is not volatile");
    const bool returned = std::ranges::find(graph.outputs, longer[i], &Output::value) != graph.outputs.end();
    if (returned && i < old_results.size()) refuse("the copy drops a graph output");
  }
}

std::vector<ValueId> Rewriter::rebuild(NodeId op) {
  const Node& original = graph_.graph.nodes[op];
  Copy copy{original.operands, original.control};
  for (ValueId& operand : copy.operands) operand = operand == kNone ? kNone : lookup(operand);
  for (NodeId& earlier : copy.control) {
    while (copies_.contains(earlier)) earlier = copies_[earlier].anchor;
  }
  if (copy.operands == original.operands && copy.control == original.control) return original.results;

  const std::vector<ValueId> old_results = original.results;
  const NodeId first_new = graph_.graph.node_count();
  const auto previous = copies_.find(op);
  // Inserting again would duplicate an effect or a random draw.
  const bool repeat = previous != copies_.end() && previous->second.operands == copy.operands &&
                      previous->second.control == copy.control;
  try {
    if (repeat) {
      copy = previous->second;
    } else {
      Node node = original;
      node.operands = copy.operands;
      node.control = copy.control;
      tidy_control(node);
      copy.results = inserter_.insert(graph_, op, std::move(node));
      copy.anchor = copy.results.empty() ? graph_.graph.node_count() - 1
                                         : graph_.graph.values[copy.results[0]].producer;
    }
    check_pairing(op, copy.results);
  } catch (const PassError&) {
    graph_.truncate(first_new);
    throw;
  }

  if (previous != copies_.end() && !repeat && has_effects(graph_.graph.nodes[op])) {
    outdated_copies_.push_back(previous->second.anchor);
  }
  for (size_t i = 0; i < std::min(old_results.size(), copy.results.size()); ++i) {
    Value& result = graph_.graph.values[copy.results[i]];
    const Value& old_result = graph_.graph.values[old_results[i]];
    if (result.producer >= first_new)
      result = {result.producer, result.index, "", old_result.declared, old_result.omitted};
    record(old_results[i], copy.results[i], false, "");
  }
  return (copies_[op] = std::move(copy)).results;
}

void Rewriter::commit() {
  for (Output& output : graph_.graph.outputs) output.value = lookup(output.value);
}

Graph Rewriter::swept() const {
  const Graph& graph = graph_.graph;
  std::vector<bool> unneeded(graph.nodes.size());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    unneeded[id] = !graph.nodes[id].is_parameter() && (copies_.contains(id) || !has_effects(graph.nodes[id]));
  }
  for (const NodeId copy : outdated_copies_) unneeded[copy] = true;
  for (const Output& output : graph.outputs) unneeded[graph.values[output.value].producer] = false;
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    if (unneeded[id]) continue;
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) unneeded[graph.values[operand].producer] = false;
    }
    for (const NodeId earlier : graph.nodes[id].control) unneeded[earlier] = false;
  }
  return compact(graph, unneeded);
}

}  // namespace passproof
