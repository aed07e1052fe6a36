#include "core/passes/call_builder.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/ir/edit.h"
#include "core/support/error.h"

namespace passproof {
namespace {

bool contains(const std::vector<NodeId>& members, NodeId id) {
  return std::ranges::binary_search(members, id);
}

void require_permutation(std::vector<int> map, size_t size) {
  std::ranges::sort(map);
  bool valid = map.size() == size;
  for (int i = 0; valid && i < std::ssize(map); ++i) valid = map[i] == i;
  if (!valid)
    throw PassError("the backend's map from {} outputs to the call's results is not one to one", size);
}

}  // namespace

/// Distinct entries, in order of first use.
class CallBuilder::EntryList {
 public:
  explicit EntryList(const CallBuilder& builder) : builder_(builder) {}

  int position_of(ValueId value) {
    const Entry entry = builder_.entries_[value];
    const auto [known, is_new] = positions_.emplace(entry, static_cast<int>(values.size()));
    return is_new ? append(value) : known->second;
  }

  int append(ValueId value) {
    entries.push_back(builder_.entries_[value]);
    values.push_back(value);
    return static_cast<int>(values.size()) - 1;
  }

  std::vector<Entry> entries;
  std::vector<ValueId> values;

 private:
  const CallBuilder& builder_;
  std::map<Entry, int> positions_;
};

CallBuilder::CallBuilder(const Graph& graph, const Uses& uses)
    : graph_(graph),
      uses_(uses),
      facts_(infer(graph)),
      entries_(entries_of(graph)),
      result_(graph),
      call_of_(graph.nodes.size(), kNone),
      result_of_(graph.values.size(), kNone) {
  for (int position = 0; position < std::ssize(graph.outputs); ++position) {
    output_positions_.emplace(graph.outputs[position].value, position);
  }
}

Graph CallBuilder::copy_members(const std::vector<NodeId>& members, EntryList& inputs,
                                std::unordered_map<ValueId, ValueId>& inner) const {
  Graph body{.opset = graph_.opset};
  std::vector<int> parameter_of_read;
  for (const NodeId member : members) {
    for (const ValueId operand : graph_.nodes[member].operands) {
      if (operand == kNone || contains(members, graph_.values[operand].producer)) continue;
      parameter_of_read.push_back(inputs.position_of(operand));
    }
  }
  body.nodes.reserve(inputs.values.size() + members.size());
  body.values.reserve(inputs.values.size() + members.size());
  body.inputs.reserve(inputs.values.size());
  for (const ValueId value : inputs.values)
    body.add_input(graph_.values[value].name, facts_[value].type.declarable());

  const NodeId first_member = body.node_count();
  auto next_read = parameter_of_read.begin();
  for (const NodeId member : members) {
    Node& copy = body.nodes[body.add_copy(graph_, member)];
    for (ValueId& operand : copy.operands) {
      if (operand != kNone)
        operand = inner.contains(operand) ? inner[operand] : body.inputs[*next_read++].value;
    }
    std::erase_if(copy.control, [&](NodeId earlier) { return !contains(members, earlier); });
    for (NodeId& earlier : copy.control) {
      earlier =
          first_member + static_cast<NodeId>(std::ranges::lower_bound(members, earlier) - members.begin());
    }
    for (size_t i = 0; i < copy.results.size(); ++i) inner[graph_.nodes[member].results[i]] = copy.results[i];
  }
  return body;
}

std::vector<ValueId> CallBuilder::escaping_uses(const std::vector<NodeId>& members) const {
  std::vector<std::tuple<NodeId, int, ValueId>> uses;
  for (const NodeId member : members) {
    for (const ValueId result : graph_.nodes[member].results) {
      for (const Use& use : uses_.of(result)) {
        if (!contains(members, use.reader)) uses.emplace_back(use.reader, use.slot, result);
      }
      for (auto [output, end] = output_positions_.equal_range(result); output != end; ++output) {
        uses.emplace_back(graph_.node_count(), output->second, result);
      }
    }
  }
  std::ranges::sort(uses);
  std::vector<ValueId> values(uses.size());
  std::ranges::transform(uses, values.begin(), [](const auto& use) { return std::get<2>(use); });
  return values;
}

bool CallBuilder::offer(const std::vector<NodeId>& members, Backend& backend) {
  EntryList inputs(*this);
  EntryList outputs(*this);
  std::unordered_map<ValueId, ValueId> inner;
  Graph body = copy_members(members, inputs, inner);
  std::vector<std::pair<ValueId, int>> output_of_use;
  for (const ValueId value : escaping_uses(members))
    output_of_use.emplace_back(value, outputs.position_of(value));
  for (const ValueId value : outputs.values) body.add_output(inner[value]);

  std::optional<BuiltCall> built = backend.build({std::move(body), inputs.entries, outputs.entries});
  if (!built) return false;
  require_permutation(built->result_of_output, outputs.values.size());

  built->call.operands = inputs.values;
  built->call.control.clear();
  for (const NodeId member : members) {
    std::ranges::copy_if(graph_.nodes[member].control, std::back_inserter(built->call.control),
                         [&](NodeId earlier) { return !contains(members, earlier); });
  }
  const NodeId call = result_.add(std::move(built->call), static_cast<int>(outputs.values.size()));
  for (const NodeId member : members) call_of_[member] = call;
  for (const auto& [value, output] : output_of_use) {
    result_of_[value] = result_.nodes[call].results[built->result_of_output[output]];
    result_.values[result_of_[value]].name = graph_.values[value].name;
    result_.values[result_of_[value]].declared = graph_.values[value].declared;
  }
  return true;
}

Graph CallBuilder::finish() && {
  redirect(result_, result_of_);
  for (Node& node : result_.nodes) {
    for (NodeId& earlier : node.control) earlier = call_of_[earlier] == kNone ? earlier : call_of_[earlier];
  }
  std::vector<bool> moved(call_of_.size());
  std::transform(call_of_.begin(), call_of_.end(), moved.begin(), [](NodeId call) { return call != kNone; });
  return compact(std::move(result_), moved);
}

}  // namespace passproof
