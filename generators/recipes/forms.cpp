#include "generators/recipes/forms.h"

#include <algorithm>

#include "core/eval/op_call.h"
#include "core/eval/signature.h"
#include "core/support/error.h"
#include "generators/recipes/table.h"

namespace passproof {
namespace {

/// Its shape rule finds that ONNX does not say what it means, as for a flag of 2.
bool has_disputed_form(const Node& node, const Facts& facts) try {
  if (node.def->shape == nullptr || node.attributes.empty()) return false;
  std::vector<const Fact*> operands(node.operands.size());
  std::ranges::transform(node.operands, operands.begin(),
                         [&](ValueId operand) { return operand == kNone ? nullptr : &facts[operand]; });
  Evaluation inference;
  OpCall op(node, std::move(operands), inference);
  assign_result_types(op);
  node.def->shape(op);
  return false;
} catch (const Unsupported&) {
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

bool Form::is_set(std::string_view flag) const {
  const auto* number = node.attribute<int64_t>(flag);
  return number != nullptr && *number != 0;
}

bool has_scalar_settings(const Form& form) { return form.is_scalar(1) && form.is_scalar(2); }

bool has_proper_lists(const Form& form) {
  for (size_t slot = 0; slot < form.node.operands.size(); ++slot) {
    const bool is_list = form.has(slot) && form.node.def->parsed->operand(slot).shape_relevant;
    if (is_list && form.type(slot).dims.value_or(Dims{}).size() != 1) return false;
  }
  return true;
}

Node in_opset_form(Node node, const Graph& graph) {
  if (node.opset != graph.opset) node.def = find_op(node.domain, node.op, node.opset = graph.opset);
  if (node.def == nullptr) throw Unsupported("opset {} has no {}", node.opset, node.op);
  const Signature& signature = *node.def->parsed;
  if (node.operands.size() > 1 && node.operands[1] != kNone &&
      !signature.operand(1).opsets.contains(node.opset)) {
    const Node& list = graph.producer(node.operands[1]);
    if (!list.is_constant() || list.payload().dtype() != DType::I64)
      throw Unsupported("{} needs an attribute in opset {}", node.op, node.opset);
    if (list.payload().size() > 0)
      node.attributes[node.is(prim::Split) ? "split" : "axes"] = list.payload().indices();
    node.operands[1] = kNone;
  }
  while (!node.operands.empty() && node.operands.back() == kNone) node.operands.pop_back();
  std::erase_if(node.attributes,
                [&](const auto& entry) { return signature.parameter(entry.first, node.opset) == nullptr; });
  return node;
}

bool is_portable(const Node& node, const Facts& facts) {
  const Operator* op = node.def == nullptr ? nullptr : find_operator(node.op);
  if (op == nullptr || node.opset < op->first_opset || node.opset > op->accepts.last_opset) return false;
  if (!node.bodies.empty()) return true;
  if (has_disputed_form(node, facts) || facts[node.results[0]].contested) return false;
  const auto has_rank = [&](ValueId result) { return facts[result].type.dims.has_value(); };
  return op->takes(facts[node.operands[0]].type, node.opset) && std::ranges::all_of(node.results, has_rank) &&
         (op->is_portable != nullptr ? op->is_portable : has_proper_lists)({node, facts});
}

bool may_divide_by_zero(const Graph& graph, const Node& node, const Facts& facts) {
  if ((node.op != "Div" && node.op != "Mod") || node.operands.size() != 2) return false;
  const Fact& divisor = facts[node.operands[1]];
  const Node& producer = graph.producer(node.operands[1]);
  const auto is_one = [&](ValueId value) {
    return facts[value].value == Tensor::scalar(divisor.type.dtype, 1);
  };
  return is_integer(divisor.type.dtype) && !divisor.value &&
         !(producer.is(prim::Max) && std::ranges::any_of(producer.operands, is_one));
}

}  // namespace passproof
