// Expressions over sizes, written as Python writes them: `(rows % 2 == 0 and rows != columns)`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/dim.h"

namespace passproof {

struct SizeExpression {
  /// Python's name for it, as in "floordiv", "le" or "sym_max". Empty for a name or a number.
  std::string_view function;
  std::vector<SizeExpression> operands;
  std::string name;
  double number = 0;

  /// It may also call min, max, abs, floor, ceil, and SymPy's Add, Mul, Pow, Mod and FloorDiv. Throws
  /// InputError.
  static SizeExpression parse(std::string_view text);

  std::set<std::string> names() const;
  /// True is 1. Nothing if a name has no size.
  std::optional<double> value(const Sizes& sizes) const;
  /// Nothing unless it only adds, subtracts and multiplies whole numbers and names.
  std::optional<Dim> polynomial() const;
};

}  // namespace passproof
