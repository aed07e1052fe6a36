// Cases: with unrelated branches, and multi-batch ones whose branches are near copies of one another.

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/uses.h"
#include "core/passes/const_migration.h"
#include "generators/motifs/motifs.h"

namespace passproof {
namespace {

/// A Case with a selector and a few operands, but no branches yet.
Node open_case(Draft& draft) {
  const bool computed = draft.depth > 0 || draft.choices.chance(15);
  const ValueId selector = computed ? draft.add("Size", {draft.operand()}) : draft.input(DType::I32, {});
  Node node = make_node("Case", {selector});
  for (int count = draft.choices.between(1, 2); count > 0; --count) node.operands.push_back(draft.operand());
  return node;
}

/// A branch that reads the first `read_slots` operands, and whose outputs have the first operands' types.
Graph make_branch(Draft& outer, const Node& owner, const Profile& profile, int read_slots, int output_count) {
  Draft draft(outer.choices, profile, outer.opset(), outer.depth + 1);
  draft.fallible_operators = std::min(outer.fallible_operators, 1);
  for (int slot = 1; slot <= read_slots; ++slot) draft.data(slot, outer.fact(owner.operands[slot]));
  grow(draft, draft.choices.between(1, 3));
  for (int i = 0; i < output_count; ++i) {
    std::vector<ValueId> fitting;
    std::copy_if(draft.pool().rbegin(), draft.pool().rend(), std::back_inserter(fitting),
                 [&](ValueId value) { return draft.dtype(value) == outer.dtype(owner.operands[1 + i]); });
    draft.graph().add_output(draft.choices.chance(25) ? draft.choices.one_of(fitting) : fitting.front());
  }
  return std::move(draft.graph());
}

void add_branch(Node& owner, Graph branch) {
  owner.bodies.push_back(
      {fmt::format("b{}", owner.bodies.size()), std::make_shared<const Graph>(compact(std::move(branch)))});
}

/// A pass may treat branch 10 as branch 1.
int branch_count(Draft& draft) {
  return draft.depth == 0 && draft.choices.chance(4 * draft.profile.mix->large_rate)
             ? draft.choices.between(11, 13)
             : draft.choices.between(2, 3);
}

template <class Predicate>
NodeId any_node(Choices& choices, const Graph& graph, Predicate predicate) {
  std::vector<NodeId> found;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (predicate(graph.nodes[id])) found.push_back(id);
  }
  return found.empty() ? kNone : choices.one_of(found);
}

bool is_data(const Node& node) { return node.is(prim::Data); }

/// Adds the control edges and unread constants that the steps of migration are about.
void entangle(Choices& choices, Graph& branch) {
  if (choices.chance(30)) {
    const NodeId earlier = choices.chance(40) ? choices.pick(branch.node_count()) : kNone;
    branch.add_constant(Tensor::scalar(DType::F32, 7), "unread");
    if (earlier != kNone) branch.nodes.back().control = {earlier};
  }
  const Uses uses(branch);
  for (NodeId id = 0; id < branch.node_count(); ++id) {
    if (!branch.nodes[id].is_constant()) continue;
    for (NodeId data = 0; data < branch.node_count(); ++data) {
      const bool spare = is_data(branch.nodes[data]) && !uses.is_read(branch.nodes[data].results[0]);
      if (is_data(branch.nodes[data]) && choices.chance(spare ? 50 : 10))
        branch.nodes[id].control.push_back(data);
    }
    // Edges follow the order of the nodes, and Data has no predecessors, so no cycle can arise.
    const NodeId later = choices.between(id + 1, branch.node_count() - 1);
    if (later < branch.node_count() && !is_data(branch.nodes[later]) && choices.chance(25))
      branch.nodes[later].control.push_back(id);
  }
}

/// Each operator is named by one number before the tag and one after it, so either side may be what differs.
void name_operators(Graph& branch, int number) {
  int count = 0;
  for (Node& node : branch.nodes) {
    if (!node.is_operator()) continue;
    node.name = fmt::format("op{}{}{}_{}", count / 2, kBatchMarker, number, count % 2);
    ++count;
  }
}

/// Makes one branch differ from the others in a way that migration must notice.
void perturb(Choices& choices, Graph& branch) {
  const int way = choices.pick(4);
  const auto is_weight = [](const Node& node) {
    return node.is_constant() && is_float(node.payload().dtype());
  };
  if (const NodeId weight = way == 0 ? any_node(choices, branch, is_weight) : kNone; weight != kNone) {
    const Tensor& old = branch.nodes[weight].payload();
    Tensor changed(old.dtype(), old.shape());
    for (int64_t i = 0; i < old.size(); ++i) changed.set(i, old.real(i) + 1);
    branch.nodes[weight].attributes["value"] = changed;
  }
  if (const NodeId op = way == 1 ? any_node(choices, branch, std::mem_fn(&Node::is_operator)) : kNone;
      op != kNone) {
    branch.nodes[op].name = choices.one_of<std::string>({"untagged", branch.nodes[op].name + "_renamed"});
  }
  if (const NodeId constant = way == 2 ? any_node(choices, branch, is_weight) : kNone; constant != kNone) {
    branch.nodes[constant].control.clear();
  }
  if (way == 3) {
    const ValueId data = branch.nodes[any_node(choices, branch, is_data)].results[0];
    const ValueId first = branch.nodes.front().results[0];
    const auto dtype = [&](ValueId value) { return branch.values[value].declared.value_or(Type{}).dtype; };
    if (dtype(data) == dtype(first)) branch.outputs.front().value = data;
  }
}

}  // namespace

void add_case(Draft& draft) {
  Node node = open_case(draft);
  const int slots = static_cast<int>(node.operands.size()) - 1;
  const int results = draft.choices.between(1, slots);
  Profile inner = draft.profile;
  inner.mix->case_weight = draft.depth == 0 ? 15 : 0;
  for (int count = branch_count(draft); count > 0; --count)
    add_branch(node, make_branch(draft, node, inner, slots, results));
  draft.add(std::move(node), results);
}

void add_multi_batch_case(Draft& draft) {
  Node node = open_case(draft);
  node.attributes["multi_batch"] = draft.choices.chance(8) ? 0 : 1;
  if (draft.choices.chance(8)) {
    draft.add(std::move(node), 0);
    return;
  }
  Profile inner = draft.profile;
  inner.mix->constant_operand_rate = 70;
  inner.mix->elementwise_weight *= 3;
  inner.mix->multi_batch_weight = draft.depth == 0 ? 3 : 0;
  if (draft.depth > 0) inner.mix->case_weight = 0;
  Graph pattern = make_branch(draft, node, inner, static_cast<int>(node.operands.size()) - 1, 1);

  // Spare slots, as a compiler leaves them after it has specialized the branches.
  for (int spare = draft.choices.pick(3); spare > 0; --spare) {
    const DType dtype = draft.dtype(node.operands[1]);
    const int slot = static_cast<int>(node.operands.size());
    node.operands.push_back(draft.choices.chance(50) ? draft.operand() : draft.number(dtype, 5));
    const ValueId data =
        pattern.add_value(make_node("Data", {}, {{"parent_index", slot}, {"index", slot - 1}}), "spare");
    pattern.values[data].declared = draft.fact(node.operands.back()).type.declarable();
  }
  entangle(draft.choices, pattern);
  for (int number = 0, count = branch_count(draft); number < count; ++number) {
    Graph branch = pattern;
    name_operators(branch, number);
    if (draft.choices.chance(25)) perturb(draft.choices, branch);
    add_branch(node, std::move(branch));
  }
  draft.add(std::move(node), 1);
}

}  // namespace passproof
