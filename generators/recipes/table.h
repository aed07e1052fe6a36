// The operators that are generated, each with a recipe that applies it to one value.
#pragma once

#include <string_view>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

class Draft;
struct Form;

constexpr int kFirstGeneratedOpset = 11;
constexpr int kLastGeneratedOpset = 23;

/// One bit for each ONNX type number.
using DTypes = uint32_t;
constexpr DTypes only(DType dtype) { return 1U << static_cast<int>(dtype); }
constexpr DTypes kShortFloats = only(DType::F32) | only(DType::F16);
constexpr DTypes kFloats = kShortFloats | only(DType::F64);
constexpr DTypes kIndices = only(DType::I32) | only(DType::I64);
constexpr DTypes kBytes = only(DType::I8) | only(DType::U8);
constexpr DTypes kLargeNumbers = kFloats | kIndices;
constexpr DTypes kNumbers = kLargeNumbers | kBytes;
constexpr DTypes kAnyType = kNumbers | only(DType::Bool);

/// The operands that both ONNX and onnxruntime accept as an operator's first.
struct Accepts {
  DTypes types;
  int least_rank = 0;
  int most_rank = 5;
  DTypes later_types = 0;  ///< Also these, from `later_opset` on.
  int later_opset = 0;
  int last_opset = INT32_MAX;  ///< onnxruntime lacks the versions after it.
};

/// Operators that a rewrite may treat alike, or mistake for one another.
enum class Family : uint8_t {
  Unary,
  Binary,
  Compare,
  Logic,
  Layout,
  Index,
  Reduce,
  Row,
  Product,
  Window,
  Other
};

/// How often models have the operator, and so how many rewrites look at it: its tickets in a draw.
enum class Usage : uint8_t { Rare = 1, Common = 5, Everywhere = 12 };

/// Adds the operator, with `x` as one of its operands, and returns a result. Throws Error if it cannot.
using Builder = ValueId (*)(Draft& draft, std::string_view op, ValueId x);

struct Operator {
  std::string_view name;
  Family family;
  Usage usage;
  Builder build;
  Accepts accepts;
  /// What else ONNX's checker or onnxruntime demands of a valid node.
  bool (*is_portable)(const Form& node) = nullptr;
  int first_opset = 0;  ///< Filled in by the table.

  bool exists_in(int opset) const { return opset >= first_opset && opset <= accepts.last_opset; }
  bool takes(DType dtype, int opset) const;
  bool takes(const Type& type, int opset) const;
};

using Operators = std::vector<Operator>;

/// The first is the simplest.
const Operators& prim_recipes();
const std::vector<const Operator*>& operator_tickets();
/// Null if it is not generated.
const Operator* find_operator(std::string_view name);

Operators elementwise_operators();
Operators layout_operators();
Operators indexing_operators();
Operators reducing_operators();
Operators network_operators();
Operators quantized_operators();
Operators control_operators();

/// The builder of an operator that has no other operand and no attribute.
ValueId apply_plainly(Draft& draft, std::string_view op, ValueId x);

}  // namespace passproof
