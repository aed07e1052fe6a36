#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ir/dim.h"

namespace passproof {

/// Writes Dims as SMT-LIB integers. A product of symbols, or a division by one, becomes an uninterpreted
/// function: that keeps the query decidable, and can only make a true claim fail, never a false one hold.
class DimEncoder {
 public:
  std::string encode(const Dim& dim);
  /// A formula.
  std::string equal(const Dims& a, const Dims& b);

  /// For everything encoded so far.
  const std::string& declarations() const { return declarations_; }
  /// The SMT-LIB constant of each symbolic dimension.
  const std::map<std::string, std::string>& symbols() const { return symbols_; }

 private:
  std::string encode(const Dim::Atom& atom);
  std::string nonlinear(const char* function, const std::string& a, const std::string& b);

  std::map<std::string, std::string> names_;
  std::map<std::string, std::string> symbols_;
  std::string declarations_;
};

}  // namespace passproof
