#include "core/passes/shape_relevance.h"

#include <array>
#include <deque>
#include <map>

#include "core/eval/infer.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"

namespace passproof {
namespace {

struct Marks {
  bool shape_relevant;
  bool value_relevant;
};

Marks marks_of(const Node& node, int slot) {
  // Nothing is assumed of an unknown operator, nor of what a loop does with its operands.
  if (node.def == nullptr || !node.bodies.empty()) return {true, true};
  const Slot& definition = node.def->parsed->operand(slot);
  return {definition.shape_relevant, definition.value_relevant};
}

/// The root graph, or one body of a Call, a Case or an If.
struct Scope {
  const Graph* graph;
  Scope* parent = nullptr;
  const Node* owner = nullptr;
  Facts facts;
  std::map<NodeId, std::vector<Scope*>> bodies;
  /// For each of the two walks.
  std::array<std::vector<bool>, 2> seen_values;
  std::array<std::vector<bool>, 2> seen_nodes;
};

struct Site {
  Scope* scope;
  ValueId value;
};

class Analysis {
 public:
  explicit Analysis(const Graph& graph) : root_(add_scope({&graph, nullptr, nullptr, infer(graph)})) {
    std::vector<Site> outputs;
    outputs.reserve(graph.outputs.size());
    for (const Output& output : graph.outputs) outputs.push_back({root_, output.value});
    walk(kNeeded, std::move(outputs));
    walk(kRelevant, std::move(roots_));
  }

  bool is_relevant(ValueId value) const { return root_->seen_values[kRelevant][value]; }

 private:
  /// The first walk finds what the outputs need, and the roots among that. The second starts from the roots.
  enum Walk : uint8_t { kNeeded, kRelevant };

  Scope* add_scope(Scope scope) {
    scope.seen_values.fill(std::vector<bool>(scope.graph->values.size()));
    scope.seen_nodes.fill(std::vector<bool>(scope.graph->nodes.size()));
    return &scopes_.emplace_back(std::move(scope));
  }

  const std::vector<Scope*>& bodies_of(Scope& scope, NodeId id) {
    const auto [entry, is_new] = scope.bodies.try_emplace(id);
    const Node& owner = scope.graph->nodes[id];
    for (size_t i = 0; is_new && i < owner.bodies.size(); ++i) {
      const Graph& body = *owner.bodies[i].graph;
      entry->second.push_back(add_scope({&body, &scope, &owner, infer_body(owner, body, scope.facts)}));
    }
    return entry->second;
  }

  static bool same_static_shapes(const std::vector<Scope*>& branches) {
    const auto shape = [](const Scope* branch, size_t output) {
      return branch->facts[branch->graph->outputs[output].value].type.static_shape();
    };
    for (const Scope* branch : branches) {
      for (size_t output = 0; output < branch->graph->outputs.size(); ++output) {
        if (!shape(branch, output) || shape(branch, output) != shape(branches.front(), output)) return false;
      }
    }
    return true;
  }

  void follow_slot(Walk walk, Site operand, Marks marks, std::vector<Site>& pending) {
    if (operand.value == kNone) return;
    if (walk == kNeeded && marks.shape_relevant) roots_.push_back(operand);
    if (walk == kNeeded || marks.value_relevant) pending.push_back(operand);
  }

  void walk(Walk walk, std::vector<Site> pending) {
    while (!pending.empty()) {
      const auto [scope, value] = pending.back();
      pending.pop_back();
      if (scope->seen_values[walk][value]) continue;
      scope->seen_values[walk][value] = true;
      const NodeId id = scope->graph->values[value].producer;
      const Node& node = scope->graph->nodes[id];
      const bool first_visit = !scope->seen_nodes[walk][id];
      scope->seen_nodes[walk][id] = true;

      if (node.is_parameter() && scope->parent != nullptr) {
        pending.push_back({scope->parent, outer_operand(*scope->owner, *scope->graph, id)});
      } else if (is_transparent(node) && !scope->graph->is_volatile(value)) {
        const std::vector<Scope*>& bodies = bodies_of(*scope, id);
        for (Scope* body : bodies)
          pending.push_back({body, body->graph->outputs[scope->graph->values[value].index].value});
        if (!node.is(prim::Call))
          follow_slot(walk, {scope, node.operands[0]}, {!same_static_shapes(bodies), true}, pending);
      } else if (first_visit && !is_transparent(node)) {
        for (int slot = 0; slot < std::ssize(node.operands); ++slot) {
          follow_slot(walk, {scope, node.operands[slot]}, marks_of(node, slot), pending);
        }
      }
    }
  }

  std::deque<Scope> scopes_;
  Scope* root_;
  std::vector<Site> roots_;
};

}  // namespace

bool flag_shape_relevant_inputs(Graph& graph) {
  const Analysis analysis(graph);
  bool changed = false;
  for (Input& input : graph.inputs) {
    const bool relevant = analysis.is_relevant(input.value);
    changed = changed || relevant != input.shape_relevant;
    input.shape_relevant = relevant;
  }
  return changed;
}

}  // namespace passproof
