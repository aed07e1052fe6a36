// The rules by which operators are lowered. Each is tested against the interpreter.
#pragma once

#include <functional>

#include "properties/kernel/lowering/lowering.h"

namespace passproof::kernel {

/// One element of one result. A rule that cannot express it throws NotStatic.
struct Site {
  Lowering& lowering;
  Terms& terms;
  const Scope& scope;
  NodeId node;
  OpCall op;
  int result;
  DType type;
  const Dims& dims;
  const TermList& at;

  Term operand(int slot, const TermList& position) const {
    return lowering.operand(scope, node, slot, position);
  }
  /// The element that broadcasting pairs with this one.
  Term paired(int slot) const { return operand(slot, stretched(at, dims, op.dims(slot))); }
  /// The one element of an operand.
  Term single(int slot) const { return operand(slot, TermList(op.rank(slot), terms.index(0))); }
  Term number(double value) const { return lowering.number(type, value); }
  Term size(const Dim& dim) const { return lowering.size(dim); }
  /// An element of the second operand, as a position in an axis of `length`. A negative one counts from the
  /// end.
  Term indexed(const TermList& position, const Dim& length) const {
    const Term index = operand(1, position);
    const Term from_end = index + size(length);
    return choose(non_negative(index), index, from_end);
  }

  /// Where `position`, within `whole`, reads a tensor of shape `part` that is broadcast to it.
  TermList stretched(std::span<const Term> position, std::span<const Dim> whole,
                     std::span<const Dim> part) const;

  // Arithmetic as the operator does it, in arithmetic.cpp. Integers wrap. Floats are reals, unless the
  // contract is exact or an operand may be infinite.
  Term add(Term a, Term b) const;
  Term multiply(Term a, Term b) const;
  Term negate(Term a) const;
  Term ratio(Term a, Term b) const;
  Term less(Term a, Term b) const;
  Term at_most(Term a, Term b) const;
  Term same(Term a, Term b) const;
  Term extreme(Kind kind, Term a, Term b) const;
  Term cast(DType from, DType to, Term value) const;
  /// The elementwise operator of this name.
  Term call(std::string_view name, TermList operands) const;
  /// An index as an element: wrapped, or as a float exact.
  Term element(Term index) const;

  using OverPositions = std::function<Term(const TermList&)>;
  /// Reduces `body` over all positions within `extents`, or over those at which `guard` holds.
  Term reduce(Kind kind, const Dims& extents, const OverPositions& body,
              const OverPositions& guard = nullptr) const;

  /// Its floats are numbers, on which the laws of arithmetic hold.
  bool is_real() const;
};

/// Each element of one operand must meet a condition, or the operator fails.
struct Requirement {
  int slot;
  Term (*holds)(Term element, DType type);
  int until = INT32_MAX;      ///< The last opset that asks for it.
  bool is_contested = false;  ///< Without it the operator need not fail.
};

struct LoweringRule {
  Term (*lower)(Site&);
  /// On floats, ONNX leaves open in which order it adds, or where NaN is in an order.
  bool is_inexact = false;
  std::optional<Requirement> on_integers;
};
using LoweringRules = std::map<std::string_view, LoweringRule>;

LoweringRules elementwise_rules();
LoweringRules layout_rules();
LoweringRules reduction_rules();
LoweringRules scatter_rules();
/// That all the updates which a scatter sends to this element are the same.
Term updates_agree(Site& site);
/// Null if the operator has none.
const LoweringRule* rule_for(const OpDef* def);
/// For an elementwise operator that has no rule of its own: an uninterpreted function of its operands.
Term lower_as_call(Site& site);

}  // namespace passproof::kernel
