#include "core/ir/dim.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>

#include "core/ir/dtype.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using Kind = Dim::Atom::Kind;
using Term = Dim::Term;

constexpr size_t kMostTerms = 16;
constexpr size_t kMostFactors = 12;
constexpr size_t kLongestKey = 1024;

int64_t saturate(Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX)); }

int64_t checked(Wide value) {
  if (value != saturate(value)) throw Undefined("a dimension overflows");
  return static_cast<int64_t>(value);
}

Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

struct Bounds {
  int64_t least;
  int64_t most;
};

/// Writes each atom as its least value plus a rest that is not negative. If no product of rests is then
/// subtracted, the number that is left is a lower bound. So `n * m - n` is not negative, although its second
/// term is.
std::optional<int64_t> least_by_rests(const Dim& dim) {
  constexpr size_t kMostRests = 4;
  constexpr int64_t kLargestShift = 1 << 12;
  std::map<std::vector<std::string_view>, Wide> coefficients{{{}, dim.constant()}};
  // Rests cancel by their keys, so a key has one shift, whatever bounds its copies have.
  std::map<std::string_view, int64_t> shifts;
  for (const Term& term : dim.terms()) {
    if (term.factors.size() > kMostRests) return std::nullopt;
    for (size_t chosen = 0; chosen < size_t{1} << term.factors.size(); ++chosen) {
      std::vector<std::string_view> rests;
      Wide coefficient = term.coefficient;
      for (size_t i = 0; i < term.factors.size(); ++i) {
        const Dim::Atom& atom = *term.factors[i];
        if (atom.least < -kLargestShift) return std::nullopt;
        if ((chosen >> i & 1U) != 0) rests.emplace_back(atom.key);
        if ((chosen >> i & 1U) == 0)
          coefficient *= shifts.try_emplace(atom.key, std::min(atom.least, kLargestShift)).first->second;
      }
      coefficients[rests] += coefficient;
    }
  }
  const bool is_rising = std::all_of(std::next(coefficients.begin()), coefficients.end(),
                                     [](const auto& entry) { return entry.second >= 0; });
  return is_rising ? std::optional(saturate(coefficients.begin()->second)) : std::nullopt;
}

Bounds bounds_of(const Dim& dim) {
  Bounds sum{dim.constant(), dim.constant()};
  for (const Term& term : dim.terms()) {
    Bounds part{term.coefficient, term.coefficient};
    for (const auto& factor : term.factors) {
      const auto [low, high] = std::minmax({Wide{part.least} * factor->least, Wide{part.least} * factor->most,
                                            Wide{part.most} * factor->least, Wide{part.most} * factor->most});
      part = {saturate(low), saturate(high)};
    }
    // A saturated bound stands for infinity, which no other term may pull back.
    const bool unbounded_below = sum.least == INT64_MIN || part.least == INT64_MIN;
    const bool unbounded_above = sum.most == INT64_MAX || part.most == INT64_MAX;
    sum = {unbounded_below ? INT64_MIN : saturate(Wide{sum.least} + part.least),
           unbounded_above ? INT64_MAX : saturate(Wide{sum.most} + part.most)};
  }
  if (sum.least < 1 && dim.terms().size() > 1 &&
      std::ranges::any_of(dim.terms(), [](const Term& term) { return term.factors.size() > 1; }))
    sum.least = std::max(sum.least, least_by_rests(dim).value_or(sum.least));
  return sum;
}

bool atom_less(const std::shared_ptr<const Dim::Atom>& a, const std::shared_ptr<const Dim::Atom>& b) {
  return a->key < b->key;
}

bool factors_less(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.factors, b.factors, atom_less);
}

bool same_factors(const Term& a, const Term& b) { return !factors_less(a, b) && !factors_less(b, a); }

/// The terms, with the constant as one that has no factors.
std::vector<Term> all_terms(const Dim& dim) {
  std::vector<Term> terms = dim.terms();
  if (dim.constant() != 0) terms.push_back({dim.constant(), {}});
  return terms;
}

std::optional<Term> divide_exactly(const Term& term, const Term& divisor) {
  if (Wide{term.coefficient} % divisor.coefficient != 0 ||
      !std::ranges::includes(term.factors, divisor.factors, atom_less)) {
    return std::nullopt;
  }
  Term quotient{checked(Wide{term.coefficient} / divisor.coefficient), {}};
  std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(quotient.factors), atom_less);
  return quotient;
}

bool never_above(const Dim& a, const Dim& b) {
  if (a.most() <= b.least()) return true;
  return !a.is_constant() && !b.is_constant() && (b - a).least() >= 0;
}

/// Each stride divides a length again, and an exporter writes the same length with one division.
std::optional<Dim> as_one_division(const Dim& dividend, int64_t divisor) {
  constexpr int64_t kLargestDivisor = 1 << 20;
  const Dim varying = dividend - dividend.constant();
  const Dim::Atom* inner = varying.as_atom();
  if (inner == nullptr || inner->kind != Kind::FloorDiv || !inner->right.is_constant() ||
      inner->right.constant() < 1 || Wide{inner->right.constant()} * divisor > kLargestDivisor ||
      dividend.constant() > kLargestDivisor || dividend.constant() < -kLargestDivisor)
    return std::nullopt;
  return floor_div(inner->left + inner->right * dividend.constant(), inner->right * divisor);
}

template <class AtomText>
std::string polynomial_text(const Dim& dim, AtomText atom_text) {
  std::string text;
  for (const Term& term : all_terms(dim)) {
    if (!text.empty() && term.coefficient > 0) text += '+';
    if (term.coefficient != 1 || term.factors.empty()) text += std::to_string(term.coefficient);
    if (term.coefficient != 1 && !term.factors.empty()) text += '*';
    text += join(term.factors, "*", [&](const auto& factor) { return atom_text(*factor); });
  }
  return text.empty() ? "0" : text;
}

const char* function_name(Kind kind) {
  switch (kind) {
    case Kind::FloorDiv:
      return "div";
    case Kind::Min:
      return "min";
    case Kind::Max:
      return "max";
    default:
      return "broadcast";
  }
}

/// At least the magnitude of coefficient * factors. The sizes of one input have a bounded product.
double magnitude_of(double coefficient, std::vector<const Dim::Atom*> factors) {
  const auto compound =
      std::ranges::find_if(factors, [](const Dim::Atom* atom) { return atom->kind != Kind::Symbol; });
  if (compound != factors.end()) {
    const Dim::Atom& atom = **compound;
    if (atom.kind == Kind::Unknown) return HUGE_VAL;
    factors.erase(compound);
    // None of these functions exceeds the sum of its operands' magnitudes.
    double total = 0;
    for (const Dim& operand : {atom.left, atom.right}) {
      for (const Term& term : all_terms(operand)) {
        std::vector<const Dim::Atom*> more = factors;
        for (const auto& factor : term.factors) more.push_back(factor.get());
        total += more.size() > kMostFactors || std::isinf(total)
                     ? HUGE_VAL
                     : magnitude_of(coefficient * static_cast<double>(term.coefficient), more);
      }
    }
    return total;
  }
  std::ranges::sort(factors, {}, &Dim::Atom::key);
  while (!factors.empty()) {
    uint64_t inputs = factors.front()->inputs;
    const std::string* taken = nullptr;
    const size_t count = std::erase_if(factors, [&](const Dim::Atom* atom) {
      if (taken != nullptr && (*taken == atom->key || (inputs & atom->inputs) == 0)) return false;
      inputs &= atom->inputs;
      taken = &atom->key;
      return true;
    });
    coefficient *= static_cast<double>(count == 1 ? kLargestDim : kMostInputElements);
  }
  return std::abs(coefficient);
}

}  // namespace

bool never_wraps(const Dim& dim) {
  if (dim.is_constant() || (dim.least() > INT64_MIN && dim.most() < INT64_MAX)) return true;
  if (const Dim::Atom* atom = dim.as_atom())
    return atom->kind == Kind::Unknown || (never_wraps(atom->left) && never_wraps(atom->right));
  double total = 0;
  for (const Term& term : all_terms(dim)) {
    std::vector<const Dim::Atom*> factors(term.factors.size());
    std::ranges::transform(term.factors, factors.begin(), [](const auto& factor) { return factor.get(); });
    total += magnitude_of(static_cast<double>(term.coefficient), std::move(factors));
  }
  return total < 0x1p62;
}

Dim Dim::from_terms(int64_t constant, std::vector<Term> terms) {
  std::ranges::sort(terms, factors_less);
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.size() > kMostFactors) return unknown(INT64_MIN);
    if (term.factors.empty()) {
      constant = checked(Wide{constant} + term.coefficient);
    } else if (!merged.empty() && same_factors(merged.back(), term)) {
      merged.back().coefficient = checked(Wide{merged.back().coefficient} + term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Dim dim(constant);
  if (merged.size() > kMostTerms) return unknown(INT64_MIN);
  if (!merged.empty()) dim.terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
  return dim;
}

Dim Dim::from_atom(Atom atom) {
  if (atom.least == atom.most) return atom.least;
  if (atom.key.empty()) {
    std::string left = atom.left.key();
    std::string right = atom.right.key();
    if (atom.kind != Kind::FloorDiv && right < left) {
      std::swap(left, right);
      std::swap(atom.left, atom.right);
    }
    atom.key = fmt::format("{}({},{})", function_name(atom.kind), left, right);
    if (atom.key.size() > kLongestKey) return unknown(atom.least);
  }
  return from_terms(0, {{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

Dim Dim::symbol(const std::string& name, int64_t least, uint64_t inputs, int64_t most) {
  // The length keeps a name such as "a+b" from passing for an expression.
  return from_atom({Kind::Symbol, 0, 0, least, most, name, fmt::format("{}'{}", name.size(), name), inputs});
}

Dim Dim::unknown(int64_t least) {
  static std::atomic<uint64_t> serial = 0;
  return from_atom({Kind::Unknown, 0, 0, least, INT64_MAX, "", fmt::format("?{:012}", serial++)});
}

const std::vector<Term>& Dim::terms() const {
  static const std::vector<Term> none;
  return terms_ ? *terms_ : none;
}

const Dim::Atom* Dim::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

std::string Dim::symbol_name() const {
  const Atom* atom = as_atom();
  return atom != nullptr ? atom->name : "";
}

bool Dim::has_unknown() const {
  return std::ranges::any_of(terms(), [](const Term& term) {
    return std::ranges::any_of(term.factors, [](const auto& atom) {
      return atom->kind == Kind::Unknown || atom->left.has_unknown() || atom->right.has_unknown();
    });
  });
}

int64_t Dim::least() const { return is_constant() ? constant_ : bounds_of(*this).least; }

int64_t Dim::most() const { return is_constant() ? constant_ : bounds_of(*this).most; }

std::string Dim::key() const {
  return polynomial_text(*this, [](const Atom& atom) { return atom.key; });
}

bool Dim::operator==(const Dim& other) const {
  if (constant_ != other.constant_) return false;
  return terms_ == other.terms_ ||
         std::ranges::equal(terms(), other.terms(), [](const Term& a, const Term& b) {
           return a.coefficient == b.coefficient && same_factors(a, b);
         });
}

Dim operator+(const Dim& a, const Dim& b) {
  const int64_t constant = checked(Wide{a.constant_} + b.constant_);
  if (a.is_constant() || b.is_constant()) {
    Dim sum = a.is_constant() ? b : a;
    sum.constant_ = constant;
    return sum;
  }
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Dim::from_terms(constant, std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked(Wide{a.constant_} * b.constant_);
  if (a == 1) return b;
  if (b == 1) return a;
  std::vector<Term> terms;
  const std::vector<Term> right_terms = all_terms(b);
  for (const Term& left : all_terms(a)) {
    for (const Term& right : right_terms) {
      const Wide coefficient = Wide{left.coefficient} * right.coefficient;
      if (coefficient != saturate(coefficient)) return Dim::unknown(INT64_MIN);
      Term& term = terms.emplace_back(Term{static_cast<int64_t>(coefficient), {}});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), atom_less);
    }
  }
  return Dim::from_terms(0, std::move(terms));
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0) throw Undefined("a dimension is divided by zero");
  if (a.is_constant() && b.is_constant()) return checked(floor_quotient(a.constant_, b.constant_));
  if (a == b) return 1;

  const std::vector<Term> divisor = all_terms(b);
  for (const Term& term : divisor.size() > 1 ? a.terms() : std::vector<Term>()) {
    const std::optional<Term> factor = divide_exactly(term, divisor[0]);
    if (factor && Dim::from_terms(0, {*factor}) * b == a) return Dim::from_terms(0, {*factor});
  }
  // Terms that a one-term divisor divides exactly can leave the floor.
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : all_terms(a)) {
    const std::optional<Term> quotient =
        divisor.size() == 1 ? divide_exactly(term, divisor[0]) : std::nullopt;
    (quotient ? whole : rest).push_back(quotient.value_or(term));
  }
  Dim quotient = Dim::from_terms(0, std::move(whole));
  Dim remainder = Dim::from_terms(0, std::move(rest));
  if (remainder == 0) return quotient;

  Bounds bounds{INT64_MIN, INT64_MAX};
  if (b.is_constant() && b.constant_ > 0) {
    if (const std::optional<Dim> merged = as_one_division(remainder, b.constant_)) return quotient + *merged;
    const int64_t carried = checked(floor_quotient(remainder.constant_, b.constant_));
    quotient = quotient + carried;
    remainder = remainder - b * carried;
    const auto divide = [&](int64_t bound) {
      return bound == INT64_MIN || bound == INT64_MAX ? bound : checked(floor_quotient(bound, b.constant_));
    };
    bounds = {divide(remainder.least()), divide(remainder.most())};
  } else if (remainder.least() >= 0 && b.least() >= 0) {
    bounds = {0, remainder.most()};
  }
  return quotient + Dim::from_atom({Kind::FloorDiv, remainder, b, bounds.least, bounds.most});
}

Dim min(const Dim& a, const Dim& b) {
  if (never_above(a, b)) return a;
  if (never_above(b, a)) return b;
  return Dim::from_atom({Kind::Min, a, b, std::min(a.least(), b.least()), std::min(a.most(), b.most())});
}

Dim max(const Dim& a, const Dim& b) {
  if (never_above(a, b)) return b;
  if (never_above(b, a)) return a;
  return Dim::from_atom({Kind::Max, a, b, std::max(a.least(), b.least()), std::max(a.most(), b.most())});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.is_constant()) return b;
  if (a.is_constant()) return a;
  const auto absorbs = [](const Dim& outer, const Dim& inner) {
    const auto holds = [](const Dim& whole, Kind kind, const Dim& part) {
      const Dim::Atom* atom = whole.as_atom();
      return atom != nullptr && atom->kind == kind && (atom->left == part || atom->right == part);
    };
    // Where n is 1, so is min(n, 512).
    const bool is_capped =
        holds(inner, Kind::Min, outer) &&
        (inner.as_atom()->left == outer ? inner.as_atom()->right : inner.as_atom()->left).least() >= 1;
    return is_capped || holds(outer, Kind::Broadcast, inner);
  };
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  return Dim::from_atom(
      {Kind::Broadcast, a, b, std::min(a.least(), b.least()), std::max(a.most(), b.most())});
}

bool never_equal(const Dim& a, const Dim& b) {
  if (a.most() < b.least() || b.most() < a.least()) return true;
  if (a.is_constant() || b.is_constant()) return false;
  const Dim difference = a - b;
  return difference.least() > 0 || difference.most() < 0;
}

std::optional<int64_t> evaluate(const Dim& dim, const Sizes& sizes) {
  Dim sum = dim.constant();
  for (const Term& term : dim.terms()) {
    Dim part = term.coefficient;
    for (const auto& atom : term.factors) {
      const std::optional<int64_t> a = evaluate(atom->left, sizes);
      const std::optional<int64_t> b = evaluate(atom->right, sizes);
      if (!a || !b || atom->kind == Kind::Unknown ||
          (atom->kind == Kind::Symbol && !sizes.contains(atom->name)))
        return std::nullopt;
      if (atom->kind == Kind::Symbol) part = part * sizes.at(atom->name);
      if (atom->kind == Kind::FloorDiv) part = part * floor_div(*a, *b);
      if (atom->kind == Kind::Min) part = part * std::min(*a, *b);
      if (atom->kind == Kind::Max) part = part * std::max(*a, *b);
      if (atom->kind == Kind::Broadcast) part = part * broadcast(*a, *b);
    }
    sum = sum + part;
  }
  return sum.constant();
}

Dim product(const Dims& dims, size_t first, size_t last) {
  Dim result = 1;
  for (size_t axis = first; axis < std::min(last, dims.size()); ++axis) result = result * dims[axis];
  return result;
}

std::string to_string(const Dim& dim) {
  if (dim.has_unknown()) return "?";
  return polynomial_text(dim, [](const Dim::Atom& atom) {
    if (atom.kind == Kind::Symbol) return atom.name;
    return fmt::format("{}({},{})", function_name(atom.kind), to_string(atom.left), to_string(atom.right));
  });
}

std::string to_string(const Dims& dims) {
  return "[" + join(dims, ",", [](const Dim& dim) { return to_string(dim); }) + "]";
}

}  // namespace passproof
