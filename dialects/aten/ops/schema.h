// PyTorch's operators, with the parameters that PyTorch gives them.
//
// A tensor argument is an operand. Any other is an attribute of the parameter's name, unless it depends on
// the inputs' sizes: then it is an operand too.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/eval/op_list.h"
#include "core/eval/signature.h"
#include "core/ir/graph.h"
#include "core/ir/queries.h"

namespace passproof::aten {

class Call;
using Kind = ParameterKind;

/// Where the results are in memory.
enum class Storage : uint8_t {
  Own,         ///< In new memory, which is contiguous if the operands are.
  Updated,     ///< In new memory, which is contiguous if the first operand is.
  Joined,      ///< In new memory, which is contiguous unless all operands look channels-last.
  Contiguous,  ///< In new memory, which is always contiguous.
  Pointwise,   ///< In new memory, whose dimensions are ordered as the operands' are.
  Like,        ///< In new memory, which `memory_format` orders: by default as the first operand.
  Unordered,   ///< In new memory, in an order that depends on the kernel that PyTorch picks.
  ByPosition,  ///< In new memory, in which the heads of one position lie together.
  Stated,      ///< In new memory, with the strides or the order that an argument gives.
  View,        ///< In the first operand's memory, always or where its strides allow.
  Written,     ///< The first operand, which has been overwritten.
};

/// One result, or several.
struct Results : std::vector<ValueId> {
  Results(ValueId only)
      : std::vector<ValueId>{only} {}  // NOLINT(google-explicit-constructor): most have one.
  Results(std::initializer_list<ValueId> all) : std::vector<ValueId>(all) {}
  Results() = default;
};

using Meaning = std::function<Results(Call&)>;

struct Operator {
  std::string name;      ///< Such as "add.Tensor" or "prims::iota". The overload `default` is left out.
  std::string notation;  ///< Its parameters, as in OpDef::attributes.
  Meaning meaning;
  Storage storage = Storage::Own;
  int result_count = 1;  ///< kNone for a list.
  Traits traits = 0;
  bool (*draws)(const Node&) = nullptr;
  bool reads_only_shape = false;      ///< Of its first operand.
  std::string functional_name;        ///< Of one that writes: the same operator with a result of its own.
  std::vector<Parameter> parameters;  ///< Filled in from the notation.

  /// Null if it has none of that name.
  const Parameter* parameter(std::string_view wanted) const;
  bool leaves_uninitialized() const { return (traits & kOpaque) != 0; }
};

using Operators = std::vector<Operator>;

/// The attribute that names the tensor parameters whose operands stand for Python numbers.
constexpr std::string_view kNumbers = "numbers";

/// Tells one uninitialized tensor from the others of its program, once that is free of writes.
constexpr std::string_view kGarbageNumber = "number";

/// An unknown operator with this attribute may write to its arguments, although its name does not say so.
constexpr std::string_view kMayWrite = "may_write";

inline bool is_float8(DType type) {
  return is_minifloat(type) && bit_width(type) == 8 && type != DType::F8E8M0;
}

/// It belongs to PyTorch, whether or not passproof knows it.
bool is_aten(const Node& node);
/// It has such a node.
bool is_aten(const Graph& graph);

/// Null unless it is a known operator of PyTorch's.
const Operator* operator_of(const Node& node);
const Operators& all_operators();

/// `name` as in Operator.
Node make_aten(std::string_view name, std::vector<ValueId> operands = {}, Attributes attributes = {});

/// "add_.Tensor" for "add.Tensor".
std::string in_place_name(std::string_view name);
Operators attention_operators();
Operators creation_operators();
Operators gradient_operators();
Operators indexing_operators();
Operators layer_operators();
Operators pointwise_operators();
Operators python_operators();
Operators quantization_operators();
Operators reduction_operators();
Operators shape_operators();
Operators window_operators();

}  // namespace passproof::aten

namespace passproof {
OpList aten_ops();
}
