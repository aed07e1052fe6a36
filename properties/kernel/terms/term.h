// Terms: what one element of a tensor is, as an expression over positions, sizes and other tensors' elements.
//
// Arithmetic on terms is that of the integers and the reals: nothing wraps, rounds or overflows unless a term
// says so. An operation of IEEE 754 is a function that is applied. Anybody may build terms, so `make` checks
// their sorts. It interns them, and simplifies nothing but literals and neutral elements.
#pragma once

#include <gmpxx.h>

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/ir/prim.h"
#include "core/ir/tensor.h"
#include "core/support/error.h"
#include "core/support/rejected.h"

namespace passproof::kernel {

using Rational = mpq_class;
Rational rational(Wide number);

/// One of these three, or a float type, which stands for its bit patterns with all NaNs alike.
using Sort = DType;
constexpr Sort kInt = DType::I64;
constexpr Sort kReal = DType::Unknown;
constexpr Sort kBool = DType::Bool;
constexpr bool is_number(Sort sort) { return sort == kInt || sort == kReal; }

enum class Kind : uint8_t {
  Literal,
  Variable,  ///< An integer from 0 to below args[0].
  Apply,     ///< Of the symbol `tag`.
  Add,
  Mul,
  Inverse,   ///< Of a real. That of 0 is 0.
  Quotient,  ///< Rounded down. Nothing is known of it unless the divisor is positive.
  Remainder,
  Wrap,  ///< To the integer type `tag`.
  ToReal,
  Max,
  Min,
  Choose,
  AtMost,
  Equal,
  And,
  Not,
  Witness,  ///< A place at which the extreme args[0] is attained.
  // Reductions of args[0] over the variable args[1]. Of a sum of floats, only that order is immaterial is
  // known.
  Sum,
  Greatest,
  Least,
};
constexpr std::array<std::string_view, 21> kKindWords{
    "literal",   "variable", "apply", "add",     "mul", "inverse",  "quotient",
    "remainder", "wrap",     "real",  "max",     "min", "choose",   "atmost",
    "equal",     "and",      "not",   "witness", "sum", "greatest", "least"};

enum Role : uint8_t {
  kSize = 1,    ///< A symbolic dimension.
  kValue = 2,   ///< The elements of a tensor that is left closed, or whether they have a value.
  kTable = 4,   ///< A constant. A position outside it reads the nearest element.
  kStored = 8,  ///< One use of a constant by AFTER. It means nothing until a fold defines it.
  kFunction = 16,
  kInfinity = 32,  ///< A real beyond all that the graphs compute. Only its place in the order is used.
};

struct Symbol {  // NOLINT(clang-analyzer-optin.performance.Padding): there are few, and the order reads best.
  Role role;
  std::string name;
  Sort sort;
  std::vector<Sort> operands;
  std::string meaning;  ///< The user's name for it, or the operator of a function.
  Wide least = 0;       ///< Of an integer. Of a table of reals, these two are the signs in it.
  Wide most = 0;
  Tensor table;
  DType from = DType::Unknown;  ///< Of a cast.
  DType to = DType::Unknown;    ///< Of a cast; of a stored constant, the type in which it was rounded.
  bool has_no_zero = false;     ///< Of a table of reals.
};

class Terms;
struct TermNode;

class Term {
 public:
  Term() = default;
  explicit Term(const TermNode* node) : node_(node) {}

  const TermNode* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Term&) const = default;
  /// By age, so no order depends on an address.
  std::strong_ordering operator<=>(const Term& other) const;

 private:
  const TermNode* node_ = nullptr;
};

using TermList = std::vector<Term>;

struct TermNode {
  Kind kind = Kind::Literal;
  Sort sort = kInt;
  TermList args;
  int64_t tag = 0;                ///< Of a float literal, its bits as a double. Of a bool literal, its value.
  std::optional<Rational> value;  ///< Of a literal number.

  // What follows from the above.
  Terms* pool = nullptr;
  int id = 0;
  TermList variables;  ///< The free ones, sorted.
  uint8_t roles = 0;   ///< Of the symbols in it, outside its variables' extents.
  int height = 0;

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_reduction() const { return kind >= Kind::Sum; }
  bool is_literal(long number) const {
    return value ? *value == number : is(Kind::Literal) && sort == kBool && tag == number;
  }
  bool is_a(Role role) const { return is(Kind::Apply) && symbol().role == role; }
  bool calls(std::string_view function) const { return is_a(kFunction) && symbol().name == function; }
  bool mentions(Term variable) const;
  const Symbol& symbol() const;
};

inline std::strong_ordering Term::operator<=>(const Term& other) const { return node_->id <=> other->id; }

class Terms {
 public:
  Terms() = default;
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;

  /// Any term but a literal. Throws Rejected if the sorts do not fit, or the allowance is used up.
  Term make(Kind kind, TermList args, int64_t tag = 0);
  /// From now on, only this many more terms may be asked for.
  void allow(int64_t count) { allowance_ = count; }
  int64_t allowance() const { return allowance_; }
  size_t count() const { return nodes_.size(); }

  Term number(Sort sort, Rational value);
  Term index(Wide value) { return number(kInt, rational(value)); }
  Term truth(bool value) { return intern({.sort = kBool, .tag = value ? 1 : 0}); }
  /// The value must be one that the type holds.
  Term ieee(Sort sort, double value);
  /// A new variable, or 0 if it could be nothing else.
  Term variable(Term extent);

  const std::deque<Symbol>& symbols() const { return symbols_; }
  /// A function from reals to a real, such as "Exp". Nothing is known of one that has no laws.
  Term call(std::string_view name, const TermList& operands);
  /// The symbol of this name, or else `call`.
  Term named(const std::string& name, TermList args) {
    return knows(name) ? make(Kind::Apply, std::move(args), symbol_numbers_.at(name)) : call(name, args);
  }
  bool knows(const std::string& name) const { return symbol_numbers_.contains(name); }

 private:
  friend class Lowering;
  /// A name that is taken gives the earlier symbol. Only a lowering gives a symbol its meaning.
  Term apply(Symbol symbol, TermList args);
  Term intern(TermNode node);
  Term simplified(TermNode& node);

  std::deque<TermNode> nodes_;
  std::unordered_multimap<size_t, const TermNode*> by_hash_;
  std::deque<Symbol> symbols_;
  std::unordered_map<std::string, int64_t> symbol_numbers_;
  int64_t allowance_ = INT64_MAX;
  int64_t variable_count_ = 0;
};

inline const Symbol& TermNode::symbol() const { return pool->symbols()[tag]; }

inline Term make(Kind kind, TermList args, int64_t tag = 0) {
  Terms& terms = *args.front()->pool;
  return terms.make(kind, std::move(args), tag);
}
inline Term number_like(Term other, Wide value) { return other->pool->number(other->sort, rational(value)); }

inline Term operator+(Term a, Term b) { return make(Kind::Add, {a, b}); }
inline Term operator*(Term a, Term b) { return make(Kind::Mul, {a, b}); }
inline Term operator+(Term a, Wide b) { return a + number_like(a, b); }
inline Term operator*(Term a, Wide b) { return a * number_like(a, b); }
inline Term operator-(Term a, Term b) { return a + b * -1; }
inline Term operator-(Term a, Wide b) { return a + -b; }
inline Term inverse(Term a) { return make(Kind::Inverse, {a}); }
inline Term quotient(Term a, Term b) { return make(Kind::Quotient, {a, b}); }
inline Term remainder(Term a, Term b) { return make(Kind::Remainder, {a, b}); }
inline Term maximum(Term a, Term b) { return make(Kind::Max, {a, b}); }
inline Term minimum(Term a, Term b) { return make(Kind::Min, {a, b}); }
inline Term choose(Term condition, Term a, Term b) { return make(Kind::Choose, {condition, a, b}); }

inline Term equal(Term a, Term b) { return make(Kind::Equal, {a, b}); }
inline Term at_most(Term a, Term b) { return make(Kind::AtMost, {a, b}); }
inline Term both(Term a, Term b) { return make(Kind::And, {a, b}); }
inline Term opposite(Term a) { return make(Kind::Not, {a}); }
inline Term either(Term a, Term b) { return opposite(both(opposite(a), opposite(b))); }
inline Term implies(Term a, Term b) { return opposite(both(a, opposite(b))); }
inline Term non_negative(Term a) { return at_most(number_like(a, 0), a); }
inline Term positive(Term a) { return opposite(at_most(a, number_like(a, 0))); }
inline Term nonzero(Term a) { return opposite(equal(a, number_like(a, 0))); }
/// The term itself, or its arguments if it is of this kind.
inline TermList parts_of(Term term, Kind kind) { return term->is(kind) ? term->args : TermList{term}; }

/// 0 <= index < extent.
Term within(Term index, Term extent);

/// The first variable is the outermost. One that is the literal 0 has nothing to reduce over.
Term reduction(Kind kind, const TermList& variables, Term body);
/// The variables of directly nested reductions of one kind, and what they reduce.
std::pair<TermList, Term> unnested(Term reduction);

using Renaming = std::map<Term, Term>;

/// Replaces free variables, all at once. Throws Rejected if a reduction would capture a variable.
Term substitute(Term term, const Renaming& renaming);
/// Each subterm once, arguments first.
TermList subterms(const TermList& roots);

/// The literal that a term reads from a table at a fixed position; null if it does not.
Term table_element(Term term);
/// It applies Floor, Ceil or Round to a real that is made of integers alone.
bool rounds_a_whole_number(Term term);
/// Throws Rejected unless the term is an integer literal of at most 64 bits and a sign.
Wide whole(Term literal);

}  // namespace passproof::kernel
