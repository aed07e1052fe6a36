// What ONNX's checker and onnxruntime demand of a node, beyond the constraints that give it a meaning.
#pragma once

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// A valid node, as the tests of portability in the table see it.
struct Form {
  const Node& node;
  const Facts& facts;

  bool has(size_t slot) const { return slot < node.operands.size() && node.operands[slot] != kNone; }
  const Type& type(size_t slot) const { return facts[node.operands[slot]].type; }
  /// Or omitted.
  bool is_scalar(size_t slot) const { return !has(slot) || type(slot).dims == Dims{}; }
  bool is_set(std::string_view flag) const;
};

/// The test of an operator that names none. The interpreter also takes a scalar for a list of one.
bool has_proper_lists(const Form& form);
bool has_scalar_settings(const Form& form);
inline bool in_any_form(const Form& /*form*/) { return true; }

/// That would end onnxruntime's process.
bool may_divide_by_zero(const Graph& graph, const Node& node, const Facts& facts);

/// Rewrites a node that is given in the newest form into the form of its graph's opset: constant axes and
/// lengths become attributes, and attributes that the opset lacks are dropped. Throws Error if it has no such
/// form.
Node in_opset_form(Node node, const Graph& graph);

/// True only if the node, which must be valid, is of a generated operator and in a form that both accept.
bool is_portable(const Node& node, const Facts& facts);

}  // namespace passproof
