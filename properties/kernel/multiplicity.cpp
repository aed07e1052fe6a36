// The obligation for edge multiplicity.
//
// Two multisets are equal exactly when their weights are, for every way of giving each element a weight. So
// each graph becomes a sum over its elements of unknown weights, each term counted only if its
// branch is taken, and Z3 is asked whether the two sums can differ. The elements are the effects, live
// draws and unknown operators and, for a pass that only regroups, the edges (value, reader, slot).

#include "properties/kernel/multiplicity.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof::kernel {
namespace {

/// A constant is identified by its payload, so a migrated one is the same as its copies.
std::pair<int, int> identify(const Frame& frame, ValueId value) {
  const NodeId id = frame.graph.values[value].producer;
  const Node& node = frame.graph.nodes[id];
  if (node.is_constant()) return {-2, frame.values[value]};
  return {node.origin, frame.graph.values[value].index + frame.places[id].result};
}

/// The two sums of one region. It numbers its own symbols, so that like regions give the same query.
class Sums {
 public:
  explicit Sums(bool commented) : commented_(commented) {}

  void define(std::string_view name, const Frame& side, const std::vector<Element>& elements) {
    definitions_ += fmt::format("(define-fun {} () Int (+ 0 0", name);
    for (const Element& element : elements) {
      std::string term = weight_of(side, element);
      for (int id = element.node == kNone ? kNone : side.places[element.node].guard; id != kNone;
           id = side.guards[id].parent) {
        const Guard& guard = side.guards[id];
        term = fmt::format("(ite (= {} {}) {} 0)", selector_of(side, guard), guard.branch, term);
      }
      definitions_ += " " + term;
    }
    definitions_ += "))\n";
  }

  std::string text() const { return declarations_ + definitions_ + smt_denial(" (= before after)"); }

 private:
  std::string weight_of(const Frame& side, const Element& element) {
    const auto [entry, is_new] = weights_.try_emplace(element.identity, weights_.size());
    std::string symbol = "weight" + std::to_string(entry->second);
    if (is_new && commented_) declarations_ += smt_comment(describe(side, element));
    if (is_new) declarations_ += "(declare-const " + symbol + " Int)\n";
    return symbol;
  }

  std::string selector_of(const Frame& side, const Guard& guard) {
    const auto [entry, is_new] =
        selectors_.try_emplace({side.values[guard.selector], guard.branch_count}, selectors_.size());
    std::string symbol = "branch" + std::to_string(entry->second);
    if (is_new)
      declarations_ +=
          fmt::format("(declare-const {0} Int)\n(assert (<= 0 {0} {1}))\n", symbol, guard.branch_count);
    return symbol;
  }

  bool commented_;
  std::map<std::array<int, 5>, size_t> weights_;
  std::map<std::pair<int, int>, size_t> selectors_;
  std::string declarations_;
  std::string definitions_;
};

/// A term that both sums always count adds the same to each. Most do, and Z3 is slow to read them.
void cancel_common_terms(const std::array<const Frame*, 2>& frames, Elements& elements) {
  std::map<std::array<int, 5>, std::array<int, 2>> counts;
  const auto is_unconditional = [&](Side side, const Element& element) {
    return element.node == kNone || frames[side]->places[element.node].guard == kNone;
  };
  for (const Side side : {kBefore, kAfter}) {
    for (const Element& element : elements[side])
      counts[element.identity][side] += is_unconditional(side, element) ? 1 : 0;
  }
  for (const Side side : {kBefore, kAfter}) {
    std::erase_if(elements[side], [&](const Element& element) {
      const std::array<int, 2>& count = counts.at(element.identity);
      return count[kBefore] == count[kAfter] && is_unconditional(side, element);
    });
  }
}

/// Pairs of tokens with a path between them that passes no other. All other orderings follow from these.
std::vector<std::pair<int, int>> ordered_pairs(const Frame& side) {
  const std::vector<bool> counted = counted_nodes(side);
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::vector<int>> nearest(side.graph.nodes.size());
  for (NodeId id = 0; id < side.graph.node_count(); ++id) {
    std::vector<int>& tokens = nearest[id];
    for (const NodeId earlier : predecessors(side.graph, id))
      tokens.insert(tokens.end(), nearest[earlier].begin(), nearest[earlier].end());
    std::ranges::sort(tokens);
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
    if (!counted[id]) continue;
    for (const int token : tokens) pairs.emplace_back(token, side.tokens[id]);
    tokens = {side.tokens[id]};
  }
  return pairs;
}

}  // namespace

std::vector<bool> counted_nodes(const Frame& frame) {
  const Graph& graph = frame.graph;
  std::vector<bool> live(graph.nodes.size());
  for (const Output& output : graph.outputs) live[graph.values[output.value].producer] = true;
  std::vector<bool> counted(graph.nodes.size());
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    if (!live[id] && !has_effects(node)) continue;
    counted[id] = frame.tokens[id] != kNone && !node.is(prim::Variable);
    for (const ValueId operand : node.operands) {
      if (operand != kNone) live[graph.values[operand].producer] = true;
    }
    // An effect also depends on the selectors that decide whether it happens.
    for (int guard = has_effects(node) ? frame.places[id].guard : kNone; guard != kNone;
         guard = frame.guards[guard].parent)
      live[graph.values[frame.guards[guard].selector].producer] = true;
  }
  return counted;
}

std::map<int, Elements> elements_of(const Frame& before, const Frame& after, bool regroups) {
  std::map<int, Elements> regions{{0, {}}};
  for (const Side side : {kBefore, kAfter}) {
    const Frame& frame = side == kBefore ? before : after;
    const auto add_edge = [&](ValueId value, NodeId reader, int slot) {
      const auto [source, result] = identify(frame, value);
      const int origin = reader == kNone ? -2 : frame.graph.nodes[reader].origin;
      const int part = reader == kNone ? 0 : frame.places[reader].result;
      regions[(std::max(origin, 0) + slot) / kRegionSize][side].push_back(
          {{source, result, origin, part, slot}, reader});
    };
    const std::vector<bool> counted = counted_nodes(frame);
    for (NodeId id = 0; id < frame.graph.node_count(); ++id) {
      if (counted[id])
        regions[frame.tokens[id] / kRegionSize][side].push_back({{frame.tokens[id], 0, 0, 0, kNone}, id});
      const std::vector<ValueId>& operands = frame.graph.nodes[id].operands;
      for (int slot = 0; regroups && slot < std::ssize(operands); ++slot) {
        if (operands[slot] != kNone) add_edge(operands[slot], id, slot);
      }
    }
    for (int slot = 0; slot < std::ssize(frame.graph.outputs); ++slot) {
      // Whatever the pass, an output that is listed twice is read twice.
      if (regroups) add_edge(frame.graph.outputs[slot].value, kNone, slot);
      regions[slot / kRegionSize][side].push_back({{-3, 0, -2, 0, slot}, kNone});
    }
  }
  return regions;
}

Answer Obligations::decide(std::string claim, std::string text) {
  ++queries_;
  return solver_.dump_and_decide({"multiplicity", std::move(claim), std::move(text)});
}

Answer Obligations::same_multisets(const Frame& before, const Frame& after, bool regroups) {
  for (auto& [number, elements] : elements_of(before, after, regroups)) {
    // A dump shows the whole obligation.
    if (!solver_.is_dumping()) cancel_common_terms({&before, &after}, elements);
    if (elements[kBefore].empty() && elements[kAfter].empty() && !regroups) continue;
    Sums sums(solver_.is_dumping());
    sums.define("before", before, elements[kBefore]);
    sums.define("after", after, elements[kAfter]);
    const Answer answer =
        decide("Both graphs have the same multiset of edges, effects and draws.", sums.text());
    if (answer != Answer::Holds) return answer;
  }
  return Answer::Holds;
}

bool has_double_crossing(const Frame& after) {
  return std::ranges::any_of(after.crossings, [](const std::vector<ValueId>& values) {
    return std::set(values.begin(), values.end()).size() < values.size();
  });
}

// Each node gets a time, and Z3 looks for a schedule that AFTER allows and BEFORE forbids.
Answer Obligations::same_order(const Frame& before, const Frame& after) {
  // Without control edges, the only order is that of the data, which an optimizer is free to change.
  if (std::ranges::all_of(before.graph.nodes, [](const Node& node) { return node.control.empty(); }))
    return Answer::Holds;
  const std::vector<std::pair<int, int>> pairs = ordered_pairs(before);
  if (pairs.empty()) return Answer::Holds;

  const std::vector<bool> counted = counted_nodes(after);
  std::string text;
  std::map<int, NodeId> holder;
  std::vector<bool> timed(after.graph.nodes.size());
  for (NodeId id = 0; id < after.graph.node_count(); ++id) {
    std::vector<NodeId> earlier = predecessors(after.graph, id);
    std::erase_if(earlier, [&](NodeId other) { return !timed[other]; });
    if (counted[id]) holder[after.tokens[id]] = id;
    timed[id] = counted[id] || !earlier.empty();
    if (timed[id]) text += fmt::format("(declare-const time{} Int)\n", id);
    for (const NodeId other : earlier) text += fmt::format("(assert (< time{} time{}))\n", other, id);
  }
  std::string goal;
  for (const auto& [first, second] : pairs) {
    // One that has no partner is in a branch that is never taken.
    if (holder.contains(first) && holder.contains(second))
      goal += fmt::format("\n  (< time{} time{})", holder.at(first), holder.at(second));
  }
  return decide("Effects and draws keep their order.", text + smt_denial(goal));
}

}  // namespace passproof::kernel
