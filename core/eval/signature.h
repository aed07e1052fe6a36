// What OpDef's signature and attribute strings say, and the checks that follow from them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/op_def.h"

namespace passproof {

struct OpsetRange {
  int first = 0;
  int last = INT32_MAX;
  bool contains(int opset) const { return opset >= first && opset <= last; }
};

struct Slot {
  char variable = 0;
  uint32_t dtypes = 0;  ///< One bit for each ONNX type number.
  bool takes_tensor = true;
  bool takes_sequence = false;
  bool optional = false;
  bool repeated = false;
  bool shape_relevant = false;
  bool value_relevant = true;
  bool holds_axes = false;
  OpsetRange opsets;

  bool allows(DType dtype) const { return (dtypes >> static_cast<int>(dtype) & 1U) != 0; }
};

/// Up to Sizes, a parameter has a slot, and is an operand wherever it is computed.
enum class ParameterKind : uint8_t {
  Tensor,   ///< A number may stand for it.
  Tensors,  ///< The last operands.
  Indices,  ///< The same. The attribute lists the dimensions that they index, if not the first ones.
  Number,
  Size,
  Sizes,
  Int,
  Bool,
  Ints,
  Reals,  ///< A tensor that is an attribute.
  DType,
  String,
  Format,  ///< An order of the dimensions in memory.
  Float,
  Floats,
  Strings,
};

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::Tensor;
  bool is_optional = false;
  bool is_immaterial = false;  ///< It changes no value, so the meaning need not read it.
  std::optional<Attribute> fallback;
  int slot = kNone;  ///< Where it stands as an operand.
  OpsetRange opsets;

  bool is_list_of_tensors() const { return kind == ParameterKind::Tensors || kind == ParameterKind::Indices; }
  /// The kind of attribute that holds it. A "number" is an int, a float or a tensor.
  std::string_view stored_as() const;
};

struct Signature {
  std::vector<Slot> operands;
  std::vector<Slot> results;
  std::vector<Parameter> parameters;

  /// Past the end, the last slot repeats.
  const Slot& operand(size_t slot) const { return operands[std::min(slot, operands.size() - 1)]; }
  const Slot& result(size_t index) const { return results[std::min(index, results.size() - 1)]; }
  const Parameter* parameter(std::string_view name, int opset = 1) const;
};

Signature parse_signature(const OpDef& def);
std::vector<Parameter> parse_parameters(std::string_view notation);

/// kNone unless the node has such a parameter, and gives it as an operand.
ValueId operand_named(const Node& node, std::string_view name);

/// Throws InvalidGraph unless a known operator's node has the right operands, results and attributes.
void check_form(const Node& node);

/// Optimizers spell out defaults, or leave them out.
void drop_default_attributes(Node& node);

/// Checks the operands' element types and derives the results'. Throws InvalidGraph.
void assign_result_types(OpCall& op);

/// The operand has the type variable of the first result.
bool shares_result_type(const Node& node, int slot);

/// It reads no element of its operand, as Shape does. So an optimizer may fold it, whatever the operand is.
bool only_measures(const Node& node);

}  // namespace passproof
