#include "generators/motifs/sketch.h"

#include <algorithm>

#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "generators/recipes/draft.h"
#include "generators/recipes/finish.h"

namespace passproof {
namespace {

constexpr int kSketchTries = 8;
constexpr int kTriesOfANode = 12;

class SketchBuilder {
 public:
  SketchBuilder(const Graph& sketch, Draft& draft) : sketch_(sketch), draft_(draft) {}

  Graph build() && {
    for (const Node& node : sketch_.nodes) {
      if (!node.is_operator()) continue;
      const std::vector<ValueId> earlier = values_;
      const auto attempt = [&] {
        values_ = earlier;
        return add(node);
      };
      require(draft_.tentatively(attempt, kTriesOfANode) != kNone);
    }
    std::vector<ValueId> outputs(sketch_.outputs.size());
    std::ranges::transform(sketch_.outputs, outputs.begin(),
                           [&](const Output& output) { return values_[output.value]; });
    require(std::ranges::count(outputs, kNone) == 0);
    return without_dead_nodes(finish(draft_, outputs));
  }

 private:
  /// The operator's recipe makes a model of the node, which then gets what the pattern fixes.
  ValueId add(const Node& wanted) {
    const Operator* op = find_operator(wanted.op);
    require(op != nullptr);
    const auto known = std::ranges::find_if(
        wanted.operands, [&](ValueId operand) { return operand != kNone && values_[operand] != kNone; });
    const ValueId data = known != wanted.operands.end() ? values_[*known] : draft_.fresh_subject(*op);
    const NodeId first = draft_.graph().node_count();
    draft_.apply(*op, data);
    const std::vector<Node>& nodes = draft_.graph().nodes;
    const auto model = std::find_if(nodes.begin() + first, nodes.end(),
                                    [&](const Node& node) { return node.op == op->name; });
    require(model != nodes.end());
    Node node = *model;
    const auto data_slot = std::ranges::find(node.operands, data);
    const int64_t own_slot = known != wanted.operands.end() ? known - wanted.operands.begin() : 0;
    if (data_slot != node.operands.end() && own_slot < std::ssize(node.operands))
      std::swap(*data_slot, node.operands[own_slot]);
    node.operands.resize(wanted.operands.size(), kNone);
    for (size_t slot = 0; slot < wanted.operands.size(); ++slot)
      node.operands[slot] =
          operand_for(wanted.operands[slot], node.operands[slot], node.def->parsed->operand(slot), data);
    if (draft_.choices.chance(40))
      std::erase_if(node.attributes, [&](const auto& entry) {
        return node.def->parsed->parameter(entry.first, node.opset)->is_optional && draft_.choices.chance(70);
      });
    for (const auto& [name, attribute] : wanted.attributes) node.attributes[name] = attribute;
    const NodeId id = draft_.add(std::move(node), static_cast<int>(wanted.results.size()));
    for (size_t i = 0; i < wanted.results.size(); ++i)
      values_[wanted.results[i]] = draft_.graph().nodes[id].results[i];
    return values_[wanted.results[0]];
  }

  ValueId operand_for(ValueId wanted, ValueId drawn, const Slot& slot, ValueId data) {
    if (wanted == kNone) return kNone;
    if (sketch_.producer(wanted).is_constant()) {
      const DType type = drawn != kNone                    ? draft_.dtype(drawn)
                         : slot.allows(draft_.dtype(data)) ? draft_.dtype(data)
                                                           : DType::I64;
      const Tensor& numbers = sketch_.producer(wanted).payload();
      require(is_float(type) || numbers.converted(type).converted(numbers.dtype()) == numbers);
      return draft_.constant(numbers.converted(type));
    }
    // A variable that several nodes read has to suit them all, which a constant seldom does.
    const auto reads = [&](const Node& node) { return std::ranges::count(node.operands, wanted) > 0; };
    const bool is_data = drawn != kNone && slot.allows(draft_.dtype(data)) &&
                         draft_.dtype(drawn) == draft_.dtype(data) &&
                         std::ranges::count_if(sketch_.nodes, reads) > 1;
    require(values_[wanted] != kNone || drawn != kNone);
    if (values_[wanted] == kNone)
      values_[wanted] = is_data && drawn != data && draft_.choices.chance(70) ? draft_.twin(data) : drawn;
    return values_[wanted];
  }

  const Graph& sketch_;
  Draft& draft_;
  std::vector<ValueId> values_ = std::vector(sketch_.values.size(), kNone);
};

}  // namespace

std::optional<Graph> graph_of_sketch(const Graph& sketch, Choices& choices, const Profile& profile) {
  for (int tries = 0; tries < kSketchTries; ++tries) {
    Draft draft(choices, profile,
                profile.opset != 0 ? profile.opset : choices.one_of({18, 18, 21, 13, kLastGeneratedOpset}));
    draft.may_use_any_operator = true;
    try {
      return SketchBuilder(sketch, draft).build();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): other choices may fit.
    }
  }
  return std::nullopt;
}

}  // namespace passproof
