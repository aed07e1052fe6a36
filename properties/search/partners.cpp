#include "properties/search/partners.h"

#include <algorithm>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "properties/kernel/multiplicity.h"

namespace passproof::search {
namespace {

using namespace kernel;

enum Clue : uint8_t { kOrigin, kResultName, kNodeName, kOrder };

/// Empty if the clue says nothing of this node.
std::string clue_of(const Graph& graph, NodeId id, Clue clue, bool is_live) {
  const Node& node = graph.nodes[id];
  if (clue == kOrigin) return node.origin == kNone ? "" : std::to_string(node.origin);
  // A dead node must not take a live one's partner, unless it is known to be that one.
  const std::string name = clue == kOrder         ? "any"
                           : clue == kNodeName    ? node.name
                           : node.results.empty() ? ""
                                                  : graph.values[node.results[0]].name;
  return name.empty() ? "" : (is_live ? "live " : "dead ") + name;
}

/// The nodes whose results' contents, and not merely their shapes, reach an output or an effect.
std::vector<bool> contents_matter(const Graph& graph, bool through_branches) {
  std::vector<bool> matter(graph.nodes.size());
  for (const Output& output : graph.outputs) matter[graph.values[output.value].producer] = true;
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    matter[id] = matter[id] || has_effects(node);
    for (size_t slot = 0; matter[id] && slot < node.operands.size(); ++slot) {
      const bool reads = (node.def == nullptr || node.def->parsed->operand(slot).value_relevant) &&
                         (through_branches || slot == 0 || !node.is(prim::Select));
      if (node.operands[slot] != kNone && reads) matter[graph.values[node.operands[slot]].producer] = true;
    }
  }
  return matter;
}

/// How often each kind of effect or draw happens, if that does not depend on a selector.
std::optional<std::map<std::string, int>> count_by_kind(const Frame& side) {
  std::map<std::string, int> counts;
  const std::vector<bool> counted = counted_nodes(side);
  const std::vector<bool> matter = contents_matter(side.graph, true);
  const std::vector<bool> always_matter = contents_matter(side.graph, false);
  for (NodeId id = 0; id < side.graph.node_count(); ++id) {
    const Node& node = side.graph.nodes[id];
    if (!counted[id] || !matter[id]) continue;
    if (side.places[id].guard != kNone || !always_matter[id] || !node.bodies.empty() || node.def == nullptr ||
        node.is(prim::Dropout))
      return std::nullopt;
    ++counts[has_effects(node) ? node.op : "random draw"];
  }
  return counts;
}

}  // namespace

bool pair_partners(Kernel& kernel) {
  const std::array<const Graph*, 2> graphs{&kernel.frame(kBefore).graph, &kernel.frame(kAfter).graph};
  std::array<std::vector<NodeId>, 2> unpaired;
  for (const Side side : {kBefore, kAfter}) {
    for (NodeId id = 0; id < graphs[side]->node_count(); ++id) {
      if (has_identity(graphs[side]->nodes[id])) unpaired[side].push_back(id);
    }
  }
  if (unpaired[kAfter].empty()) return true;
  const std::array live{live_nodes(*graphs[kBefore]), live_nodes(*graphs[kAfter])};
  bool is_certain = true;
  for (const Clue clue : {kOrigin, kResultName, kNodeName, kOrder}) {
    std::map<std::string, std::deque<NodeId>> candidates;
    for (const NodeId id : unpaired[kBefore])
      candidates[clue_of(*graphs[kBefore], id, clue, live[kBefore][id])].push_back(id);
    candidates.erase("");
    std::set<NodeId> taken;
    std::erase_if(unpaired[kAfter], [&](NodeId id) {
      std::deque<NodeId>& partners = candidates[clue_of(*graphs[kAfter], id, clue, live[kAfter][id])];
      const auto is_alike = [&](NodeId other) {
        return same_operation(graphs[kBefore]->nodes[other], graphs[kAfter]->nodes[id]);
      };
      const auto partner = std::ranges::find_if(partners, is_alike);
      if (partner == partners.end()) return false;
      is_certain = is_certain && std::none_of(partner + 1, partners.end(), is_alike);
      kernel.pair(*partner, id);
      taken.insert(*partner);
      partners.erase(partner);
      return true;
    });
    std::erase_if(unpaired[kBefore], [&](NodeId id) { return taken.contains(id); });
  }
  return is_certain;
}

Obligation explain_multiplicity(const Kernel& kernel, const Conclusion& conclusion, bool regroups,
                                bool partners_are_certain) {
  if (conclusion.crosses_twice)
    return {Answer::Fails, "a value crosses the boundary of a new call twice", true};
  if (conclusion.order != Answer::Holds)
    return {conclusion.order, "two effects that were ordered may now run in either order",
            conclusion.order == Answer::Fails && partners_are_certain};
  const Answer answer = conclusion.multiplicity;
  if (answer == Answer::Holds) return {};
  const auto old_counts = count_by_kind(kernel.frame(kBefore));
  const auto new_counts = count_by_kind(kernel.frame(kAfter));
  if (old_counts && new_counts && old_counts != new_counts) {
    const auto listed = [](const std::map<std::string, int>& counts) {
      return counts.empty() ? "none" : join(counts, ", ", [](const auto& entry) {
        return fmt::format("{} x {}", entry.second, entry.first);
      });
    };
    return {
        answer,
        fmt::format("effects and draws were {}, and are now {}", listed(*old_counts), listed(*new_counts)),
        true};
  }
  for (auto& [number, elements] : elements_of(kernel.frame(kBefore), kernel.frame(kAfter), regroups)) {
    for (std::vector<Element>& list : elements) std::ranges::sort(list, {}, &Element::identity);
    for (const Side side : {kBefore, kAfter}) {
      std::vector<Element> extra;
      std::ranges::set_difference(elements[side], elements[1 - side], std::back_inserter(extra), {},
                                  &Element::identity, &Element::identity);
      if (extra.empty()) continue;
      const std::string element = describe(kernel.frame(side), extra.front());
      const char* owner = side == kBefore ? "BEFORE" : "AFTER";
      if (extra.front().identity.back() == kNone)
        return {answer, fmt::format("{} in {} has no partner", element, owner), regroups};
      return {answer, fmt::format("{} is in {} only", element, owner), true};
    }
  }
  return {answer, "an operator runs under another selector"};
}

}  // namespace passproof::search
