// P1 to P5. Nodes are recognized by their origins, and a Call without one is a call that the pass made.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "core/ir/entry.h"
#include "core/ir/queries.h"
#include "core/ir/uses.h"
#include "properties/suites/partition_setup.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

bool is_new_call(const Node& node) { return node.is(prim::Call) && node.origin == kNone; }

/// Where a node of BEFORE is found in AFTER.
struct Copy {
  NodeId holder = kNone;  ///< In AFTER's root: the copy itself, or the call around it.
  const Graph* graph = nullptr;
  NodeId id = kNone;
  int count = 0;

  const Node& node() const { return graph->nodes[id]; }
};

struct Layout {
  bool plain;  ///< An op-kind selector, no filter and an accepting backend.
  std::vector<Copy> copies;
  int strangers = 0;
};

const Layout& layout_of(const Trial& trial) {
  auto& layout = trial.evidence<Layout>();
  if (!layout.copies.empty()) return layout;
  layout.copies.resize(trial.before.nodes.size());
  const auto note = [&](NodeId holder, const Graph& graph, NodeId id) {
    // Origins rise with the position.
    const auto original =
        std::ranges::lower_bound(trial.before.nodes, graph.nodes[id].origin, {}, &Node::origin);
    if (original == trial.before.nodes.end() || original->origin != graph.nodes[id].origin) {
      ++layout.strangers;
      return;
    }
    Copy& copy = layout.copies[original - trial.before.nodes.begin()];
    copy = {holder, &graph, id, copy.count + 1};
  };
  for (NodeId id = 0; id < trial.after.node_count(); ++id) {
    if (!is_new_call(trial.after.nodes[id])) {
      note(id, trial.after, id);
      continue;
    }
    const Graph& body = *trial.after.nodes[id].bodies[0].graph;
    for (NodeId inner = 0; inner < body.node_count(); ++inner) {
      if (!body.nodes[inner].is_parameter()) note(id, body, inner);
    }
  }
  return layout;
}

bool is_whole(const Layout& layout) {
  return layout.strangers == 0 &&
         std::ranges::all_of(layout.copies, [](const Copy& copy) { return copy.count == 1; });
}

/// The origin and result index behind a value of AFTER, looking through the new calls.
std::pair<int, int> source_of(const Graph& root, const Graph* graph, NodeId holder, ValueId value) {
  while (value != kNone) {
    const auto [id, index] = std::pair(graph->values[value].producer, graph->values[value].index);
    if (graph != &root && graph->nodes[id].is_parameter()) {
      value = root.nodes[holder].operands[parent_slot(*graph, id)];
      graph = &root;
    } else if (graph == &root && is_new_call(root.nodes[id])) {
      holder = id;
      graph = root.nodes[id].bodies[0].graph.get();
      value = graph->outputs[index].value;
    } else {
      return {graph->nodes[id].origin, index};
    }
  }
  return {kNone, kNone};
}

Outcome inlining_restores_the_graph(Trial& trial) {
  const Layout& layout = layout_of(trial);
  if (!is_whole(layout)) return violated("after inlining, an operator is missing, repeated or new");
  const auto same_source = [&](ValueId old_value, const Graph* graph, NodeId holder, ValueId new_value) {
    return source_of(trial.before, &trial.before, kNone, old_value) ==
           source_of(trial.after, graph, holder, new_value);
  };
  for (NodeId id = 0; id < trial.before.node_count(); ++id) {
    const Node& node = trial.before.nodes[id];
    const Copy& copy = layout.copies[id];
    const auto same_operand = [&](ValueId a, ValueId b) {
      return same_source(a, copy.graph, copy.holder, b);
    };
    if (!same_operation(node, copy.node()) ||
        !std::ranges::equal(node.operands, copy.node().operands, same_operand)) {
      return violated("after inlining, {} computes something else", describe(trial.before, id));
    }
    for (const NodeId earlier : node.control) {
      const Copy& first = layout.copies[earlier];
      const bool inside = first.holder == copy.holder;
      const std::vector<NodeId>& control =
          inside ? copy.node().control : trial.after.nodes[copy.holder].control;
      if (std::ranges::count(control, inside ? first.id : first.holder) == 0) {
        return violated("{} no longer follows {}", describe(trial.before, id),
                        describe(trial.before, earlier));
      }
    }
  }
  for (size_t i = 0; i < trial.before.outputs.size(); ++i) {
    if (!same_source(trial.before.outputs[i].value, &trial.after, kNone, trial.after.outputs[i].value)) {
      return violated("after inlining, output '{}' is another value", trial.before.outputs[i].name);
    }
  }
  return {};
}

Outcome boundaries_are_tight(Trial& trial) {
  const Uses outer(trial.after);
  for (const Node& call : trial.after.nodes) {
    if (!is_new_call(call)) continue;
    const Graph& body = *call.bodies[0].graph;
    const Uses inner(body);
    std::set<ValueId> seen;
    for (size_t i = 0; i < call.operands.size(); ++i) {
      const std::string name = describe_value(trial.after, call.operands[i]);
      if (!seen.insert(call.operands[i]).second) return violated("a call takes '{}' twice", name);
      if (inner.of(body.inputs[i].value).empty())
        return violated("a call takes '{}' but does not read it", name);
    }
    seen.clear();
    for (size_t i = 0; i < call.results.size(); ++i) {
      const std::string name = describe_value(body, body.outputs[i].value);
      if (!seen.insert(body.outputs[i].value).second) return violated("a call returns '{}' twice", name);
      if (!outer.is_read(call.results[i])) return violated("a call returns '{}', which nothing reads", name);
    }
  }
  return {};
}

Outcome entries_keep_their_identity(Trial& trial) {
  const Layout& layout = layout_of(trial);
  const std::vector<Entry> entries = entries_of(trial.before);
  // Within each scope, old entries and new values must correspond one to one.
  std::map<std::pair<NodeId, Entry>, ValueId> value_of;
  std::map<std::pair<NodeId, ValueId>, Entry> entry_of;
  const auto corresponds = [&](NodeId scope, ValueId old_value, ValueId new_value) {
    if (old_value == kNone) return true;
    const Entry entry = entries[old_value];
    return value_of.emplace(std::pair(scope, entry), new_value).first->second == new_value &&
           entry_of.emplace(std::pair(scope, new_value), entry).first->second == entry;
  };
  for (NodeId id = 0; id < trial.before.node_count(); ++id) {
    const Copy& copy = layout.copies[id];
    if (copy.count != 1) continue;
    const NodeId scope = copy.graph == &trial.after ? kNone : copy.holder;
    if (!std::ranges::equal(trial.before.nodes[id].operands, copy.node().operands,
                            [&](ValueId a, ValueId b) { return corresponds(scope, a, b); })) {
      return violated("at {}, equal entries were split or distinct ones merged", describe(trial.before, id));
    }
  }
  if (std::ranges::equal(trial.before.outputs, trial.after.outputs, [&](const Output& a, const Output& b) {
        return corresponds(kNone, a.value, b.value);
      })) {
    return {};
  }
  return violated("among the outputs, equal entries were split or distinct ones merged");
}

Outcome exactly_the_supported_are_grouped(Trial& trial) {
  const Layout& layout = layout_of(trial);
  for (NodeId id = 0; layout.plain && id < trial.before.node_count(); ++id) {
    const bool supported = accelerator_supports(trial.before.nodes[id]);
    const Copy& copy = layout.copies[id];
    if (copy.count != 1 || supported != (copy.graph != &trial.after)) {
      return violated("{} is {}", describe(trial.before, id),
                      supported ? "supported, but not in exactly one body" : "unsupported, but in a body");
    }
  }
  return {};
}

/// For each node, the first node of its connected component of supported operators, or itself.
std::vector<NodeId> supported_components(const Graph& graph) {
  std::vector<NodeId> leader(graph.nodes.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](NodeId id) {
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand == kNone || !accelerator_supports(graph.nodes[id]) ||
          !accelerator_supports(graph.producer(operand)))
        continue;
      const NodeId a = find(id);
      const NodeId b = find(graph.values[operand].producer);
      leader[std::max(a, b)] = std::min(a, b);
    }
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) leader[id] = find(id);
  return leader;
}

bool contracts_without_cycle(const Graph& graph, const std::vector<NodeId>& component) {
  std::vector<std::vector<NodeId>> later(graph.nodes.size());
  std::vector<int> waiting(graph.nodes.size());
  const auto connect = [&](NodeId from, NodeId to) {
    if (component[from] == component[to]) return;
    later[component[from]].push_back(component[to]);
    ++waiting[component[to]];
  };
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    for (const NodeId earlier : graph.nodes[id].control) connect(earlier, id);
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) connect(graph.values[operand].producer, id);
    }
  }
  std::vector<NodeId> ready;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (waiting[id] == 0) ready.push_back(id);
  }
  for (size_t next = 0; next < ready.size(); ++next) {
    for (const NodeId id : later[ready[next]]) {
      if (--waiting[id] == 0) ready.push_back(id);
    }
  }
  return ready.size() == graph.nodes.size();
}

Outcome components_become_groups(Trial& trial) {
  const Layout& layout = layout_of(trial);
  if (!layout.plain) return {};
  const std::vector<NodeId> component = supported_components(trial.before);
  if (!contracts_without_cycle(trial.before, component)) return {};
  std::unordered_map<NodeId, NodeId> component_in;
  for (NodeId id = 0; id < trial.before.node_count(); ++id) {
    const NodeId holder = layout.copies[id].holder;
    if (holder != layout.copies[component[id]].holder ||
        component_in.emplace(holder, component[id]).first->second != component[id]) {
      return violated("the group of {} is not its connected component", describe(trial.before, id));
    }
  }
  return {};
}

Rewrite rewrite_of(Graph after, Layout layout) {
  const bool changed = std::ranges::any_of(after.nodes, is_new_call);
  return {std::move(after), changed, std::move(layout)};
}

Rewrite apply_plainly(const Graph& graph) { return rewrite_of(partition_plainly(graph), {true}); }
Rewrite apply_awkwardly(const Graph& graph) { return rewrite_of(partition_awkwardly(graph), {false}); }

}  // namespace

Suite partition_suite() {
  Suite suite{.name = "partition",
              .summary = "Replaces groups of supported operators by calls, passing each boundary value once.",
              .mix = {.stateful_weight = 12, .case_weight = 2, .namesake_rate = 25, .tangle_rate = 40},
              .apply = apply_plainly,
              .apply_otherwise = apply_awkwardly,
              .regroups = true};
  suite.properties = {
      equal_results(),
      {"P2", Engine::Checker, "No call repeats an input or output entry, or has an unused one.",
       boundaries_are_tight},
      {"P3", Engine::Checker, "Uses of equal entries stay equal, and distinct entries stay distinct.",
       entries_keep_their_identity},
      {"P1", Engine::Checker, "Inlining the calls restores the data flow, and loses no ordering.",
       inlining_restores_the_graph},
      {"P4", Engine::Checker, "Each supported operator is in exactly one body, and no other is.",
       exactly_the_supported_are_grouped},
      {"P5", Engine::Checker, "Where no cycle forbids it, the groups are the connected components.",
       components_become_groups},
  };
  add_proofs(suite.properties);
  return suite;
}

Suite partition_suite(const std::function<Graph(const Graph&)>& partition) {
  Suite suite = partition_suite();
  suite.apply = [partition](const Graph& graph) { return rewrite_of(partition(graph), {false}); };
  suite.apply_otherwise = nullptr;
  return suite;
}

}  // namespace passproof
