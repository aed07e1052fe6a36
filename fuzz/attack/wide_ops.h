// Primitive operators over the reals. Only the arithmetic is written here: the interpreter gives every shape
// and every failure, and says which element goes where.
#pragma once

#include <memory>
#include <vector>

#include "core/eval/fact.h"
#include "core/ir/graph.h"
#include "fuzz/attack/interval.h"

namespace passproof::soundness {

using Intervals = std::vector<Interval>;

struct WideValue {
  /// It has a value unless it is a float that was computed from an input. A float's is what IEEE 754 gives.
  Fact fact;
  std::shared_ptr<const Intervals> reals;  ///< The elements of a float.
  bool is_constant = false;
  /// A cast to a wider type lies upstream, so a narrowing cast may only be ending that computation.
  bool is_widened = false;

  static WideValue of(const Tensor& tensor);
  static WideValue of(DType dtype, const Shape& shape, Intervals elements);
  DType dtype() const { return fact.type.dtype; }
  /// Throws Unsupported if it is not known.
  Shape shape() const;
};

using WideValues = std::vector<WideValue>;

/// One node on its operands, of which an omitted one is null.
struct WideCall {
  const Node& node;
  std::vector<const WideValue*> operands;
  Facts inferred;  ///< Of its results.
  /// If set, each step of a sum or a product may or may not have been rounded to this type.
  DType folded_in = DType::Unknown;
};

/// The results of an operator that computes with floats. Nothing if it is not one of those known here.
std::optional<WideValue> by_arithmetic(const WideCall& call);

/// The results of any other primitive. Throws Undefined if it fails, and Unsupported if they are not certain.
WideValues by_interpreter(const WideCall& call);

/// Holds both the number and its roundings to a float type.
Interval perhaps_rounded(const Interval& number, DType dtype);

}  // namespace passproof::soundness
