// Two kinds of value of AFTER need more than equality over the reals.
//
// One is watched: an operator that it reaches may turn an infinity or a NaN into an ordinary result.
// The other is rigid: it depends on no input's elements and decides a step or a size, so it means its bits.
#include <algorithm>

#include "core/eval/signature.h"
#include "properties/kernel/kernel.h"

namespace passproof::kernel {
namespace {

bool reads_contents(const Node& node, size_t slot) {
  return node.operands[slot] != kNone &&
         (node.def == nullptr || node.def->parsed->operand(slot).value_relevant);
}

bool watches(const Node& node, size_t slot, const Facts& facts) {
  return !node.bodies.empty() || node.results.empty() || decides(node, facts) ||
         is_minifloat(facts[node.results[0]].type.dtype) ||
         !(node.def->has(kMoves | kKeepsOrder | kChooses | kKeepsPoles) || (node.is(prim::Div) && slot == 0));
}

}  // namespace

Kernel::Sensitivity Kernel::sensitivity(int number, ValueId value) {
  const Frame& frame = frames_[number];
  const Graph& graph = frame.graph;
  std::vector<Sensitivity>& found = sensitivities_[number];
  if (!found.empty()) return found[value];
  Facts arguments;
  std::vector<bool> varies(graph.values.size());
  for (const Input& input : graph.inputs) {
    arguments.push_back(miter_.fact(frame.values[input.value]));
    varies[input.value] = miter_.varies(frame.values[input.value]);
  }
  for (const Node& node : graph.nodes) {
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      for (const ValueId result : node.results)
        varies[result] = varies[result] || (reads_contents(node, slot) && varies[node.operands[slot]]);
    }
  }
  const Facts facts = infer(graph, arguments);
  found.resize(graph.values.size());
  // What a body gives back is read by the next turn, and by whatever reads the Loop.
  for (const Output& output : frame.parent != kNone ? graph.outputs : std::vector<Output>())
    found[output.value] = {true, !varies[output.value]};
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    Sensitivity later;
    for (const ValueId result : node->results)
      later = {later.is_watched || found[result].is_watched, later.is_rigid || found[result].is_rigid};
    for (size_t slot = 0; slot < node->operands.size(); ++slot) {
      if (!reads_contents(*node, slot) || miter_.has_arbitrary_scale(*node)) continue;
      Sensitivity& own = found[node->operands[slot]];
      const bool is_decisive = !node->bodies.empty() || (node->is(prim::Pow) && slot == 1) ||
                               (node->def != nullptr &&
                                (node->def->parsed->operand(slot).shape_relevant || decides(*node, facts)));
      own.is_watched = own.is_watched || later.is_watched || watches(*node, slot, facts);
      own.is_rigid = !varies[node->operands[slot]] && (own.is_rigid || later.is_rigid || is_decisive);
    }
  }
  return found[value];
}

}  // namespace passproof::kernel
