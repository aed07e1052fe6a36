#include "properties/prover/dims.h"

#include "core/ir/error.h"
#include "properties/prover/solver.h"

namespace passproof {

std::string DimEncoder::nonlinear(const char* function, const std::string& a, const std::string& b) {
  if (names_.emplace(function, function).second)
    declarations_ += fmt::format("(declare-fun {} (Int Int) Int)\n", function);
  return fmt::format("({} {} {})", function, a, b);
}

std::string DimEncoder::encode(const Dim::Atom& atom) {
  using Kind = Dim::Atom::Kind;
  if (const auto known = names_.find(atom.key); known != names_.end()) return known->second;
  const bool is_leaf = atom.kind == Kind::Symbol || atom.kind == Kind::Unknown;
  const std::string a = is_leaf ? "" : encode(atom.left);
  const std::string b = is_leaf ? "" : encode(atom.right);
  std::string term;
  if (atom.kind == Kind::Min) term = fmt::format("(ite (< {0} {1}) {0} {1})", a, b);
  if (atom.kind == Kind::Max) term = fmt::format("(ite (< {0} {1}) {1} {0})", a, b);
  if (atom.kind == Kind::Broadcast) term = fmt::format("(ite (= {0} 1) {1} {0})", a, b);
  if (atom.kind == Kind::FloorDiv) {
    term = atom.right.is_constant() && atom.right.constant() > 0 ? fmt::format("(div {} {})", a, b)
                                                                 : nonlinear("quotient", a, b);
  }
  const std::string name = fmt::format("d{}", names_.size());
  if (atom.kind == Kind::Symbol) {
    declarations_ += smt_comment(fmt::format("{} is the dimension {}", name, atom.name));
    symbols_[atom.name] = name;
  }
  declarations_ += is_leaf ? fmt::format("(declare-const {0} Int)\n(assert (<= {1} {0} {2}))\n", name,
                                         smt_integer(atom.least), atom.most)
                           : fmt::format("(define-fun {} () Int {})\n", name, term);
  return names_[atom.key] = name;
}

std::string DimEncoder::encode(const Dim& dim) {
  std::string sum = smt_integer(dim.constant());
  for (const Dim::Term& term : dim.terms()) {
    std::string factors = encode(*term.factors.front());
    for (size_t i = 1; i < term.factors.size(); ++i)
      factors = nonlinear("product", factors, encode(*term.factors[i]));
    sum += fmt::format(" (* {} {})", smt_integer(term.coefficient), factors);
  }
  return dim.is_constant() ? sum : "(+ " + sum + ")";
}

std::string DimEncoder::equal(const Dims& a, const Dims& b) {
  std::string formula = fmt::format("(and (= {} {})", a.size(), b.size());
  for (size_t axis = 0; axis < std::min(a.size(), b.size()); ++axis) {
    formula += " (= " + encode(a[axis]);
    formula += " " + encode(b[axis]) + ")";
  }
  return formula + ")";
}

}  // namespace passproof
