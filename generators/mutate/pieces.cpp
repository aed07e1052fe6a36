// Cutting a small region out of a model.

#include <algorithm>

#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/op_def.h"
#include "core/ir/queries.h"
#include "core/ir/uses.h"
#include "generators/inputs/inputs.h"
#include "generators/mutate/mutate.h"
#include "generators/phrases/recipes.h"
#include "generators/recipes/draft.h"
#include "generators/reduce/global_edits.h"
#include "generators/reduce/steps.h"

namespace passproof {
namespace {

constexpr int kPieceTries = 24;
/// Larger sizes are cut down where the operators allow it.
constexpr int64_t kModestSize = 8;
constexpr int64_t kMostElements = int64_t{1} << 16;

bool is_plain_tensor(const Fact& fact) {
  return !fact.undefined && fact.type.dims && !fact.type.is_sequence && is_computable(fact.type.dtype);
}

bool may_be_cut_out(const Node& node, const Facts& facts, const Profile& profile) {
  const auto is_plain = [&](ValueId value) { return value == kNone || is_plain_tensor(facts[value]); };
  return node.is_operator() && node.def != nullptr && !node.def->has(kNative) && !has_effects(node) &&
         node.control.empty() && node.scratch_count == 0 &&
         (profile.ops.empty() || profile.ops.contains(packet_of(node.op)) || profile.ops.contains(node.op)) &&
         std::ranges::all_of(node.operands, is_plain) && std::ranges::all_of(node.results, is_plain);
}

/// Grows from `seed` along edges in both directions, and includes the constants that it reads.
std::vector<bool> region_around(const TypedBody& scope, NodeId seed, Choices& choices,
                                const Profile& profile) {
  const Graph& graph = scope.graph;
  const Uses uses(graph);
  std::vector<bool> inside(graph.nodes.size());
  std::vector<NodeId> frontier{seed};
  for (int room = choices.between(std::min(profile.nodes, 2), profile.nodes);
       room > 0 && !frontier.empty();) {
    const auto next = frontier.begin() + choices.pick(std::ssize(frontier));
    const NodeId id = *next;
    frontier.erase(next);
    if (inside[id] || !may_be_cut_out(graph.nodes[id], scope.facts, profile)) continue;
    inside[id] = true;
    --room;
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand == kNone) continue;
      frontier.push_back(graph.values[operand].producer);
      if (graph.producer(operand).is_constant()) inside[frontier.back()] = true;
    }
    for (const ValueId result : graph.nodes[id].results) {
      for (const Use& use : uses.of(result)) frontier.push_back(use.reader);
    }
  }
  return inside;
}

/// As an input, such a value would be free of the sizes that it stands for.
bool reads_a_computed_shape(const TypedBody& scope, const std::vector<bool>& outside) {
  const auto is_cut_shape = [&](ValueId value) {
    return value != kNone && outside[scope.graph.values[value].producer] && scope.facts[value].elements &&
           !scope.facts[value].value;
  };
  for (NodeId id = 0; id < scope.graph.node_count(); ++id) {
    if (!outside[id] && std::ranges::any_of(scope.graph.nodes[id].operands, is_cut_shape)) return true;
  }
  return false;
}

Graph with_modest_sizes(Graph graph, Choices& choices) {
  for (const int64_t size : sizes_in(graph)) {
    if (size <= kModestSize) break;
    for (const int64_t smaller : {int64_t{choices.between(2, 6)}, kModestSize}) {
      try {
        Graph candidate = with_size_replaced(graph, size, smaller, true);
        require(std::ranges::all_of(validate(candidate), [](const Fact& fact) {
          return is_plain_tensor(fact) && fact.type.static_shape() != Shape{0};
        }));
        graph = std::move(candidate);
        break;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): other sizes depend on this one, so it stays.
      }
    }
  }
  return graph;
}

/// Throws Error if the choices lead to no region that can be run.
Graph cut_piece(const TypedBody& scope, Choices& choices, const Profile& profile) {
  std::vector<NodeId> seeds;
  for (NodeId id = 0; id < scope.graph.node_count(); ++id) {
    const Node& node = scope.graph.nodes[id];
    if (node.is(prim::Call) || may_be_cut_out(node, scope.facts, profile)) seeds.push_back(id);
  }
  require(!seeds.empty());
  const NodeId seed = choices.one_of(seeds);
  if (const Node& call = scope.graph.nodes[seed]; call.is(prim::Call)) {
    const Graph& body = *call.bodies[0].graph;
    return cut_piece({body, infer_body(call, body, scope.facts), true}, choices, profile);
  }
  std::vector<bool> outside = region_around(scope, seed, choices, profile);
  outside.flip();
  require(!reads_a_computed_shape(scope, outside));
  Graph piece =
      with_modest_sizes(without_hints(without_dead_nodes(cut_nodes(scope, std::move(outside)))), choices);
  const auto is_modest = [](const Fact& fact) {
    return is_plain_tensor(fact) && typical_elements(fact.type) <= kMostElements;
  };
  require(operator_count(piece) > 0 && std::ranges::all_of(validate(piece), is_modest));
  const InputHints no_hints;
  require(InputFinder(piece, no_hints, 1).next().has_value());
  return piece;
}

/// At fixed sizes the shapes that the model computes become constants, so any region can stand alone.
Facts at_fixed_sizes(Facts inputs, Choices& choices) {
  const int64_t batch = choices.between(1, 2);
  const int64_t length = choices.one_of({3, 4, 32});
  for (Fact& input : inputs) {
    for (size_t axis = 0; input.type.dims && axis < input.type.dims->size(); ++axis) {
      Dim& dim = (*input.type.dims)[axis];
      if (!dim.is_constant()) dim = axis == 0 ? batch : length;
    }
  }
  return inputs;
}

}  // namespace

Graph piece_of(const Graph& model, Choices& choices, const Profile& profile) {
  const bool symbolic_first = choices.chance(40);
  for (const bool symbolic : {symbolic_first, !symbolic_first}) {
    const Facts facts =
        infer(model, symbolic ? input_facts(model) : at_fixed_sizes(input_facts(model), choices));
    for (int tries = 0; tries < kPieceTries; ++tries) {
      try {
        return cut_piece({model, facts, true}, choices, profile);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another region may do.
      }
    }
  }
  return recipes_for(dialect_of(model)).generate(choices, profile);
}

}  // namespace passproof
