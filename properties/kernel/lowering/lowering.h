// Lowers operators to terms: what one element of a result is, given the elements of the operands.
//
// A composite is lowered through its parts, and every other operator by its rule in site.h. A term is right
// wherever its value is defined and the position lies within it. Nothing is simplified, except by the few
// laws in arithmetic.cpp, which hold bit for bit.
#pragma once

#include "properties/kernel/terms/miter.h"
#include "properties/kernel/terms/term.h"
#include "properties/kernel/theorem.h"

namespace passproof::kernel {

/// What an element needs in order to have a value, and what it is otherwise. `Never` says that it may then
/// be an ordinary result all the same, as a comparison with NaN is.
struct Condition {
  Term holds;
  Lack otherwise;
  auto operator<=>(const Condition&) const = default;
};

class Lowering {
 public:
  /// Values that are not `opened` are read as they are. Any function may throw Rejected.
  Lowering(const Miter& miter, Terms& pool, Floats contract, std::set<ValueId> opened)
      : terms(pool), floats(contract), miter_(miter), opened_(std::move(opened)) {}

  Terms& terms;
  const Floats floats;
  /// Where an operator that is never infinite has no value, it is taken to be NaN.
  bool trusts_bounds = true;
  /// The constants that the graphs compute, and that have been read as their exact values.
  std::set<ValueId> exact_constants;

  Term at(ValueId value, const TermList& position) { return at(miter_, value, position); }
  /// The same, except that a constant counts as one that AFTER stores.
  Term as_stored(ValueId value, const TermList& position);

  Term size(const Dim& dim);
  TermList sizes(const Dims& dims);
  TermList variables(const Dims& extents);

  /// The term has a value over the reals exactly if all these hold, for all values of the variables that it
  /// reduces over. An arm that is not chosen does not count.
  const std::vector<Condition>& conditions(Term term);
  /// An unknown condition on the position.
  Term condition_named(const std::string& name, const TermList& position);

  enum class Use : uint8_t { Assumed, Required };
  /// Adds what holds if the node is defined; or, if `Required`, what makes it defined once its operands are.
  void requirements(NodeId id, Use use, TermList& found) { requirements(miter_, id, use, found); }

  /// The value of the miter whose elements a symbol reads, or says to have a value; else kNone.
  ValueId value_of(int64_t symbol) const { return values_.contains(symbol) ? values_.at(symbol) : kNone; }
  /// The very bits of a stored constant, at the same position.
  Term bits_of(Term stored) {
    return constant(stored->symbol().table, stored->args, stored->symbol().meaning);
  }

  // For the rules.
  Sort sort_of(DType type) const;
  Term at(const Scope& scope, ValueId value, const TermList& position);
  Term operand(const Scope& scope, NodeId reader, int slot, const TermList& position, bool may_fold = true);
  Term constant(const Tensor& tensor, const TermList& position, const std::string& name);
  Term number(DType type, double value);
  bool is_total(const Scope& scope, ValueId value) const;
  bool reads_bits() const { return reads_bits_; }

  /// A function of which only congruence is known, and the laws that its name has.
  Term function(std::string_view op, DType type, TermList operands, const Attributes& attributes = {});
  Term cast_function(DType from, DType to, Term operand);
  /// A real as a float, on which there is no arithmetic.
  Term opaque_float(Term real) {
    return terms.apply({kFunction, "Float.real", DType::F64, {}, "Float"}, {real});
  }
  Term symbol(Symbol symbol, DType type, TermList args);

 private:
  Term lower(const Scope& scope, ValueId value, const TermList& position);
  Term by_rule(const Scope& scope, ValueId value, const TermList& position);
  Term stored(const Scope& scope, NodeId reader, int slot, const Tensor& bits, DType rounded_in,
              const TermList& position);
  bool may_fold_in(const Scope& scope, NodeId reader) const;
  std::string name_for(char letter, const std::string& key);
  Term within_range(Term element, DType type, std::pair<long double, long double> range);
  Condition own_condition(Term term);
  void requirements(const Scope& scope, NodeId id, Use use, TermList& found);

  const Miter& miter_;
  std::set<ValueId> opened_;
  std::map<std::tuple<const Scope*, ValueId, TermList, bool, bool>, Term> lowered_;
  std::map<std::pair<char, std::string>, std::string> names_;
  std::map<int64_t, ValueId> values_;
  std::vector<Tensor> tables_;
  std::vector<Attributes> attributes_;
  std::map<Term, std::vector<Condition>> conditions_;
  std::set<Term> bounded_;
  bool reads_bits_ = false;  ///< Within a float that depends on no input's elements, and decides something.
  bool is_in_a_constant_ = false;
};

/// Each element of a finite tensor is the same number.
bool is_uniform(const Tensor& tensor);

/// How much of an operator's meaning proofs use: "inlined", "lowered", "by parts", "by induction", or
/// "matched" (it must have a twin, or be computed).
std::string_view proof_support(const OpDef& def);

}  // namespace passproof::kernel
