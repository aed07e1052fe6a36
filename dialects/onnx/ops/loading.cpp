#include "dialects/onnx/ops/loading.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/random.h"

namespace passproof {
namespace {

/// What a runtime has to go by for a value's shape. Which computations of sizes it follows depends on its
/// version, so those are only compared between the graphs, as hashes.
struct Sight {
  uint64_t hindrance = 0;  ///< The computations that the shape hangs on. With 0, it is in plain view.
  uint64_t recipe = 0;     ///< The computation of the elements, if they are sizes. 0 for a constant.
  bool is_wrong = false;
};

/// Messages, by what is doubtful and by its hindrance.
using Doubts = std::multimap<std::pair<std::string, uint64_t>, std::string>;

Sight sight_of_results(const Node& node, const Facts& facts, const std::vector<Sight>& operands) {
  Sight sight{.recipe = stable_hash(node.op), .is_wrong = facts[node.results[0]].misleads_loader};
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const Sight& own = operands[slot];
    if (node.operands[slot] == kNone) continue;
    const Fact& fact = facts[node.operands[slot]];
    const bool gives_sizes = node.def != nullptr && node.def->parsed->operand(slot).shape_relevant;
    if (node.is(prim::Reshape) && gives_sizes && own.recipe == 0 && fact.value &&
        std::ranges::all_of(fact.value.indices(), [](int64_t size) { return size > 0; }))
      return {.recipe = sight.recipe};
    sight.hindrance = std::max(sight.hindrance, own.hindrance + (gives_sizes ? own.recipe : 0));
    sight.recipe = sight.recipe * 31 + (is_integer(fact.type.dtype) ? own.recipe : own.hindrance);
    sight.is_wrong = sight.is_wrong || own.is_wrong;
  }
  return sight;
}

/// `arguments` is empty for the main graph.
void collect_doubts(const Graph& graph, const Facts& facts, const std::vector<Sight>& arguments,
                    Doubts& found) {
  std::vector<Sight> sights(graph.values.size());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is_parameter())
      sights[node.results[0]] = arguments.empty() ? Sight{.recipe = 1} : arguments.at(parent_slot(graph, id));
    if (!node.is_operator() || node.results.empty()) continue;
    std::vector<Sight> operands;
    bool reads_a_failure = false;
    for (const ValueId operand : node.operands) {
      operands.push_back(operand == kNone ? Sight() : sights[operand]);
      reads_a_failure = reads_a_failure || (operand != kNone && facts[operand].undefined);
    }
    const Sight sight = sight_of_results(node, facts, operands);
    if (sight.is_wrong && std::ranges::any_of(operands, &Sight::is_wrong))
      found.emplace(std::pair("reads " + node.op, sight.hindrance),
                    describe(graph, id) + " reads a value whose shape ONNX infers wrongly");
    const std::shared_ptr<const Absence>& failure = facts[node.results[0]].undefined;
    if (!arguments.empty() && failure && !reads_a_failure && node.bodies.empty())
      found.emplace(std::pair("fails " + node.op, sight.hindrance),
                    "even in a branch that is not taken, " + failure->message);
    for (size_t i = 0; (node.is(prim::If) || node.is(prim::Call)) && i < node.bodies.size(); ++i)
      collect_doubts(*node.bodies[i].graph, infer_body(node, *node.bodies[i].graph, facts), operands, found);
    for (const ValueId result : node.results) {
      sights[result] = sight;
      if (graph.values[result].declared.value_or(Type{}).static_shape()) sights[result].hindrance = 0;
    }
  }
}

}  // namespace

std::string new_doubt_about_loading(const Graph& before, const Graph& after, const Facts& after_facts) {
  const auto has_bodies = [](const Node& node) { return !node.bodies.empty(); };
  if (std::ranges::none_of(after_facts, &Fact::misleads_loader) &&
      std::ranges::none_of(after.nodes, has_bodies))
    return "";
  Doubts new_doubts;
  Doubts old_doubts;
  collect_doubts(after, after_facts, {}, new_doubts);
  if (!new_doubts.empty()) collect_doubts(before, infer(before), {}, old_doubts);
  for (const auto& [key, message] : new_doubts) {
    // What was in plain view before has done no harm.
    if (new_doubts.count(key) > std::max(old_doubts.count(key), old_doubts.count({key.first, 0})))
      return "a runtime may refuse to load AFTER: " + message;
  }
  return "";
}

}  // namespace passproof
