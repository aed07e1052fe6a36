#include "properties/verify/near_misses.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/eval/infer.h"
#include "core/ir/edit.h"
#include "core/ir/op_def.h"
#include "core/prim/loops.h"
#include "generators/inputs/values.h"

namespace passproof {
namespace {

constexpr double kLargestLostConstant = 1e-6;
constexpr int64_t kSmallestWeight = 64;
constexpr size_t kMostChangedElements = 4;

std::vector<ValueId> weights_of(const Graph& graph) {
  std::vector<ValueId> weights;
  for (const Node& node : graph.nodes) {
    if (node.is_constant() && is_computable(node.payload().dtype()) &&
        node.payload().size() >= kSmallestWeight)
      weights.push_back(node.results[0]);
  }
  return weights;
}

/// Stops once there are too many.
Ints differing_offsets(const Tensor& a, const Tensor& b) {
  Ints offsets;
  for (auto [x, y] = std::ranges::mismatch(a.bytes(), b.bytes());
       x != a.bytes().end() && offsets.size() <= kMostChangedElements;
       std::tie(x, y) = std::mismatch(x + 1, a.bytes().end(), y + 1)) {
    const int64_t offset = (x - a.bytes().begin()) / byte_width(a.dtype());
    if (offsets.empty() || offsets.back() != offset) offsets.push_back(offset);
  }
  return offsets;
}

/// The input whose elements, perhaps moved or cast, select rows of the table.
std::optional<size_t> selecting_input(const Graph& graph, ValueId table) {
  for (const Node& node : graph.nodes) {
    if (node.operands.size() < 2 || node.operands[0] != table || node.operands[1] == kNone) continue;
    const Node* source = &graph.producer(node.operands[1]);
    while (source->def != nullptr && (source->def->has(kMoves | kKeepsOrder) || source->is(prim::Cast)))
      source = &graph.producer(source->operands[0]);
    if (source->is(prim::Input) &&
        is_integer(graph.values[source->results[0]].declared.value_or(Type{}).dtype))
      return std::ranges::find(graph.inputs, source->results[0], &Input::value) - graph.inputs.begin();
  }
  return std::nullopt;
}

ChangedWeight described(const Graph& before, ValueId weight, const Tensor& changed, const Ints& offsets) {
  const Tensor& original = before.producer(weight).payload();
  Shape index = strides_of(original.shape());
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = offsets[0] / index[axis] % original.shape()[axis];
  ChangedWeight found{fmt::format("element {} of '{}' was {}, and is now {}", to_string(index),
                                  describe_value(before, weight), element_text(original, offsets[0]),
                                  element_text(changed, offsets[0]))};
  if (offsets.size() > 1) found.description += fmt::format(", and {} more have changed", offsets.size() - 1);
  if (const std::optional<size_t> input = selecting_input(before, weight)) {
    found.description += fmt::format("; it is read where '{}' holds {}",
                                     describe_value(before, before.inputs[*input].value), index[0]);
    found.shown_by = {{}, {{*input, {}, static_cast<long double>(index[0])}}};
  }
  return found;
}

}  // namespace

std::optional<LostConstant> find_lost_constant(const Graph& before, const Graph& after) {
  const std::vector<double> kept = landmarks_of(after);
  const Facts facts = infer(before);
  std::optional<LostConstant> lost;
  std::vector<ValueId> bypass(before.values.size(), kNone);
  for (NodeId id = 0; id < before.node_count(); ++id) {
    const Node& node = before.nodes[id];
    for (size_t slot = 0; node.is(prim::Add) && slot < 2; ++slot) {
      const Tensor& addend = facts[node.operands[slot]].value;
      if (addend.size() != 1 || addend.real(0) == 0 || !(std::abs(addend.real(0)) <= kLargestLostConstant) ||
          std::ranges::binary_search(kept, addend.real(0)))
        continue;
      if (!lost)
        lost = {fmt::format("the constant {} that {} adds", element_text(addend, 0), describe(before, id)),
                before};
      if (facts[node.results[0]].type == facts[node.operands[1 - slot]].type)
        bypass[node.results[0]] = node.operands[1 - slot];
    }
  }
  if (lost) redirect(lost->without, bypass);
  return lost;
}

std::optional<ChangedWeight> find_changed_weight(const Graph& before, const Graph& after) {
  std::unordered_set<Tensor, TensorHash> kept;
  for (const ValueId weight : weights_of(after)) kept.insert(after.producer(weight).payload());
  std::vector<ValueId> gone = weights_of(before);
  std::erase_if(gone, [&](ValueId weight) { return kept.contains(before.producer(weight).payload()); });
  for (const ValueId weight : gone) {
    const Tensor& original = before.producer(weight).payload();
    for (const ValueId other : weights_of(after)) {
      const Tensor& changed = after.producer(other).payload();
      const Ints offsets =
          Type::of(changed) == Type::of(original) ? differing_offsets(original, changed) : Ints();
      if (!offsets.empty() && offsets.size() <= kMostChangedElements)
        return described(before, weight, changed, offsets);
    }
  }
  return std::nullopt;
}

}  // namespace passproof
