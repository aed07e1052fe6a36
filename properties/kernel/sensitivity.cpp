// Two kinds of value of AFTER need more than equality over the reals.
//
// One is watched: it may reach an operator that can tell NaN from an infinity, and both from a number. The
// other is rigid: it is computed from sizes and constants alone and decides a shape, where a last place can
// add an element.

#include <algorithm>

#include "core/ops/signature.h"
#include "properties/kernel/kernel.h"

namespace passproof::kernel {
namespace {

bool watches_nan(const Node& node) {
  return node.def == nullptr || node.def->has(kWatchesNan) ||
         std::ranges::any_of(node.bodies, [](const Body& body) {
           return std::ranges::any_of(body.graph->nodes, watches_nan);
         });
}

bool reads_contents(const Node& node, size_t slot) {
  return node.operands[slot] != kNone &&
         (node.def == nullptr || node.def->parsed->operand(slot).value_relevant);
}

/// The values whose contents reach a slot that `is_source` selects, or an output if `at_outputs`.
template <class Select>
std::vector<bool> reaching(const Graph& graph, bool at_outputs, Select is_source) {
  std::vector<bool> reaches(graph.values.size());
  for (const Output& output : graph.outputs) reaches[output.value] = at_outputs;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool passes_on =
        std::ranges::any_of(node->results, [&](ValueId result) { return reaches[result]; });
    for (size_t slot = 0; slot < node->operands.size(); ++slot) {
      if (reads_contents(*node, slot) && (passes_on || is_source(*node, slot)))
        reaches[node->operands[slot]] = true;
    }
  }
  return reaches;
}

}  // namespace

std::pair<bool, bool> Kernel::sensitivity(int number, ValueId value) {
  if (const auto known = sensitivities_.find(number); known != sensitivities_.end())
    return {known->second[0][value], known->second[1][value]};
  const Frame& frame = frames_[number];
  const Graph& graph = frame.graph;
  // What a body gives back is read by the next turn, and by whatever reads the Loop.
  bool is_watched_outside = false;
  if (frame.parent != kNone) {
    const Node& loop = frames_[frame.parent].graph.nodes[frame.loops[kAfter]];
    is_watched_outside = watches_nan(loop) || std::ranges::any_of(loop.results, [&](ValueId result) {
                           return sensitivity(frame.parent, result).first;
                         });
  }
  std::vector<bool> watched =
      reaching(graph, is_watched_outside, [](const Node& node, size_t) { return watches_nan(node); });
  std::vector<bool> rigid = reaching(graph, false, [](const Node& node, size_t slot) {
    return node.def != nullptr && node.def->parsed->operand(slot).shape_relevant;
  });
  std::vector<bool> varies(graph.values.size());
  for (const Node& node : graph.nodes) {
    bool reads_input = node.is_parameter();
    for (size_t slot = 0; slot < node.operands.size(); ++slot)
      reads_input = reads_input || (reads_contents(node, slot) && varies[node.operands[slot]]);
    for (const ValueId result : node.results) {
      varies[result] = reads_input;
      rigid[result] = rigid[result] && !reads_input;
    }
  }
  sensitivities_[number] = {std::move(watched), std::move(rigid)};
  return sensitivity(number, value);
}

}  // namespace passproof::kernel
