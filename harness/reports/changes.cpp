#include "harness/reports/changes.h"

#include <algorithm>
#include <list>
#include <map>
#include <numeric>

#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/text/literals.h"

namespace passproof::reports {
namespace {

/// Stands for a value of AFTER to which none of BEFORE corresponds.
constexpr ValueId kNew = -2;

/// What two nodes must share to be compared: a hash of the operation, the form of an input, and the edges.
using Key = std::tuple<size_t, std::string, std::vector<ValueId>>;

/// One graph, with each value expressed as the value of BEFORE that corresponds to it.
struct Side {
  const Graph& graph;
  Changes changes = uniform_changes(graph, true);
  std::vector<ValueId> as_before = std::vector(graph.values.size(), kNew);
  std::map<NodeId, std::string> input_forms;

  explicit Side(const Graph& of) : graph(of) {
    for (const Input& input : graph.inputs) {
      const Value& value = graph.values[input.value];
      input_forms[value.producer] =
          fmt::format("{} {} {} {}", value.name, type_text(value.declared.value_or(Type{})),
                      input.shape_relevant, input.fallback ? input.fallback.hash() : 0);
    }
  }

  Key key_of(NodeId id) {
    const Node& node = graph.nodes[id];
    std::vector<ValueId> edges;
    edges.reserve(node.control.size() + 1 + node.operands.size());
    for (const NodeId earlier : node.control) {
      const std::vector<ValueId>& results = graph.nodes[earlier].results;
      edges.push_back(results.empty() ? kNone : as_before[results.front()]);
    }
    std::ranges::sort(edges);
    edges.push_back(static_cast<int>(edges.size()));
    for (const ValueId operand : node.operands)
      edges.push_back(operand == kNone ? kNone : as_before[operand]);
    return {hash_operation(node), node.is(prim::Input) ? input_forms[id] : "", std::move(edges)};
  }

  void keep(NodeId id) {
    changes.nodes[id] = false;
    for (size_t i = 0; i < changes.bodies[id].size(); ++i)
      changes.bodies[id][i] = uniform_changes(*graph.nodes[id].bodies[i].graph, false);
  }
};

class Differ {
 public:
  Differ(const Graph& before, const Graph& after) : old_(before), new_(after) {}

  std::array<Changes, 2> run(ValueId old_value, ValueId new_value) && {
    index_before();
    const size_t outputs = std::min(old_.graph.outputs.size(), new_.graph.outputs.size());
    std::map<std::string_view, ValueId> named;
    for (ValueId value = 0; value < old_.graph.value_count(); ++value)
      named.emplace(old_.graph.values[value].name, value);
    named.erase("");
    // These guesses stand for the nodes that turn out to be changed.
    for (size_t i = 0; i < outputs; ++i)
      new_.as_before[new_.graph.outputs[i].value] = old_.as_before[old_.graph.outputs[i].value];
    for (ValueId value = 0; value < new_.graph.value_count(); ++value) {
      const auto namesake = named.find(new_.graph.values[value].name);
      if (namesake != named.end()) new_.as_before[value] = old_.as_before[namesake->second];
    }
    if (new_value != kNone) new_.as_before[new_value] = old_.as_before[old_value];

    for (NodeId id = 0; id < new_.graph.node_count(); ++id) match(id);
    for (NodeId id = 0; id < new_.graph.node_count(); ++id) compare_bodies(id);
    for (NodeId id = 0; id < old_.graph.node_count(); ++id) {
      const Node& node = old_.graph.nodes[id];
      if (node.is_constant()) old_.changes.nodes[id] = old_.changes.nodes[old_producer(old_, node)];
    }
    for (size_t i = 0; i < outputs; ++i) {
      const Output& was = old_.graph.outputs[i];
      const Output& is = new_.graph.outputs[i];
      old_.changes.outputs[i] = new_.changes.outputs[i] =
          was.name != is.name || old_.as_before[was.value] != new_.as_before[is.value];
    }
    return {std::move(old_.changes), std::move(new_.changes)};
  }

 private:
  NodeId old_producer(const Side& side, const Node& node) const {
    const ValueId value = node.results.empty() ? kNew : side.as_before[node.results.front()];
    return value == kNew ? kNone : old_.graph.values[value].producer;
  }

  std::list<NodeId>::iterator find_twin(std::list<NodeId>& candidates, const Node& node) const {
    return std::ranges::find_if(candidates, [&](NodeId id) {
      return old_.graph.nodes[id].results.size() == node.results.size() &&
             same_operation(old_.graph.nodes[id], node);
    });
  }

  /// Equal constants count as one.
  void index_before() {
    std::iota(old_.as_before.begin(), old_.as_before.end(), 0);
    for (NodeId id = 0; id < old_.graph.node_count(); ++id) {
      const Node& node = old_.graph.nodes[id];
      std::list<NodeId>& alike = unmatched_[old_.key_of(id)];
      const auto twin = node.is_constant() ? find_twin(alike, node) : alike.end();
      if (twin == alike.end()) {
        alike.push_back(id);
      } else {
        old_.as_before[node.results.front()] = old_.graph.nodes[*twin].results.front();
      }
    }
  }

  void match(NodeId id) {
    const Node& node = new_.graph.nodes[id];
    std::list<NodeId>& candidates = unmatched_[new_.key_of(id)];
    const auto twin = find_twin(candidates, node);
    if (twin == candidates.end()) {
      // A constant is drawn inside its readers, which therefore change with it.
      if (node.is_constant()) new_.as_before[node.results.front()] = kNew;
      return;
    }
    old_.keep(*twin);
    new_.keep(id);
    for (size_t i = 0; i < node.results.size(); ++i)
      new_.as_before[node.results[i]] = old_.graph.nodes[*twin].results[i];
    if (!node.is_constant()) candidates.erase(twin);
  }

  void compare_bodies(NodeId id) {
    const Node& node = new_.graph.nodes[id];
    const NodeId old_id = old_producer(new_, node);
    if (!new_.changes.nodes[id] || old_id == kNone || !old_.changes.nodes[old_id]) return;
    const std::vector<Body>& old_bodies = old_.graph.nodes[old_id].bodies;
    for (size_t i = 0; i < std::min(node.bodies.size(), old_bodies.size()); ++i) {
      auto [was, is] = changes_between(*old_bodies[i].graph, *node.bodies[i].graph);
      old_.changes.bodies[old_id][i] = std::move(was);
      new_.changes.bodies[id][i] = std::move(is);
    }
  }

  Side old_;
  Side new_;
  std::map<Key, std::list<NodeId>> unmatched_;
};

}  // namespace

Changes uniform_changes(const Graph& graph, bool changed) {
  Changes changes{std::vector(graph.nodes.size(), changed), std::vector(graph.outputs.size(), changed)};
  for (const Node& node : graph.nodes) {
    std::vector<Changes>& bodies = changes.bodies.emplace_back();
    for (const Body& body : node.bodies) bodies.push_back(uniform_changes(*body.graph, changed));
  }
  return changes;
}

std::array<Changes, 2> changes_between(const Graph& before, const Graph& after, ValueId old_value,
                                       ValueId new_value) {
  return Differ(before, after).run(old_value, new_value);
}

}  // namespace passproof::reports
