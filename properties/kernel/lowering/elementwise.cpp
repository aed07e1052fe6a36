// Rules for operators whose result at a position depends on their operands at that position alone.

#include <cmath>

#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

using enum Kind;

constexpr int kHighestSpelledPower = 8;

/// The operands are lowered from left to right, so that symbols get the same names under every compiler.
template <Term (*Combine)(const Site&, Term, Term)>
Term folded(Site& site) {
  Term result = site.paired(0);
  for (int slot = 1; slot < site.op.operand_count(); ++slot)
    result = Combine(site, result, site.paired(slot));
  return result;
}

template <Term (*Function)(const Site&, Term)>
Term mapped(Site& site) {
  return Function(site, site.paired(0));
}

Term add(const Site& site, Term a, Term b) { return site.add(a, b); }
Term subtract(const Site& site, Term a, Term b) { return site.add(a, site.negate(b)); }
Term multiply(const Site& site, Term a, Term b) { return site.multiply(a, b); }
Term ratio(const Site& site, Term a, Term b) { return site.ratio(a, b); }
Term larger_of(const Site& site, Term a, Term b) { return site.extreme(Max, a, b); }
Term smaller_of(const Site& site, Term a, Term b) { return site.extreme(Min, a, b); }
Term less(const Site& site, Term a, Term b) { return site.less(a, b); }
Term greater(const Site& site, Term a, Term b) { return site.less(b, a); }
Term less_or_equal(const Site& site, Term a, Term b) { return site.at_most(a, b); }
Term greater_or_equal(const Site& site, Term a, Term b) { return site.at_most(b, a); }
Term same(const Site& site, Term a, Term b) { return site.same(a, b); }
Term conjunction(const Site& /*site*/, Term a, Term b) { return both(a, b); }
Term disjunction(const Site& /*site*/, Term a, Term b) { return either(a, b); }
Term differ(const Site& /*site*/, Term a, Term b) { return opposite(equal(a, b)); }

Term negation(const Site& /*site*/, Term x) { return opposite(x); }
Term negate(const Site& site, Term x) { return site.negate(x); }
Term relu(const Site& site, Term x) { return site.extreme(Max, x, site.number(0)); }
Term absolute(const Site& site, Term x) {
  return is_unsigned(site.type) ? x : site.extreme(Max, x, site.negate(x));
}
Term reciprocal(const Site& site, Term x) { return site.ratio(site.number(1), x); }
Term complement(const Site& site, Term x) { return subtract(site, site.negate(x), site.number(1)); }
Term cast(const Site& site, Term x) { return site.cast(site.op.dtype(0), site.type, x); }

Term sign(const Site& site, Term x) {
  const Term zero = site.number(0);
  const Term is_negative = site.less(x, zero);
  const Term unless_positive = choose(is_negative, site.negate(site.number(1)), x);
  return choose(site.less(zero, x), site.number(1), unless_positive);
}

Term sigmoid(const Site& site, Term x) {
  return site.is_real() ? inverse(site.call(prim::Exp, {x * -1}) + 1) : site.call(prim::Sigmoid, {x});
}

Term softplus(const Site& site, Term x) {
  return site.is_real() ? site.call(prim::Log, {site.call(prim::Exp, {x}) + 1})
                        : site.call(prim::Softplus, {x});
}

Term exp_minus_one(const Site& site, Term x) {
  return site.is_real() ? site.call(prim::Exp, {x}) - 1 : site.call(prim::Expm1, {x});
}
Term log_of_one_plus(const Site& site, Term x) {
  return site.is_real() ? site.call(prim::Log, {x + 1}) : site.call(prim::Log1p, {x});
}

/// Only the result of a bounded operator is taken at its word. Any other may be NaN because of an overflow,
/// which is what such a test is usually there for.
Term is_nan(Site& site) {
  const ValueId tested = site.op.node().operands[0];
  const OpDef* source = site.scope.graph().producer(tested).def;
  const bool is_number = site.lowering.floats == Floats::Real && source != nullptr && source->has(kBounded) &&
                         site.lowering.is_total(site.scope, tested);
  return is_number ? site.terms.truth(false) : lower_as_call(site);
}

/// Floor, Ceil and Round leave a whole number alone.
Term made_whole(const Site& site, Term x) {
  const std::string& inner = x->is_a(kFunction) ? x->symbol().meaning : site.op.node().domain;
  const bool is_whole = inner == prim::Floor || inner == prim::Ceil || inner == prim::Round ||
                        x->is(ToReal) || (x->is_a(kFunction) && is_integer(x->symbol().from));
  return is_whole ? x : site.call(site.op.node().op, {x});
}

Term floored_ratio(Site& site) {
  return site.is_real() ? site.call(prim::Floor, {folded<ratio>(site)}) : lower_as_call(site);
}

Term where(Site& site) {
  const Term condition = site.paired(0);
  const Term if_true = site.paired(1);
  return choose(condition, if_true, site.paired(2));
}

/// A power of floats is rounded once, so only that of integers or of reals is a product. An exponent is never
/// folded: the least change in it decides whether a negative base has a power.
Term power(Site& site) {
  const Term base = site.paired(0);
  const Tensor& known = site.op.operand(1).value;
  const double exponent = known && is_uniform(known) ? known.real(0) : NAN;
  const bool is_written = !is_float(known.dtype()) ||
                          site.scope.graph().producer(site.op.node().operands[1]).is_operator() == false;
  const bool is_small =
      is_written && std::abs(exponent) <= kHighestSpelledPower && exponent == std::trunc(exponent);
  if (is_small && exponent == 1) return base;
  if (is_float(site.type) ? !site.is_real() : !is_integer(site.op.dtype(1)) || !is_small || exponent < 0)
    return site.call(
        prim::Pow, {base, site.lowering.operand(site.scope, site.node, 1,
                                                site.stretched(site.at, site.dims, site.op.dims(1)), false)});
  if (is_small || (is_written && std::abs(exponent) == 0.5)) {
    Term result = is_small ? site.number(1) : site.call(prim::Sqrt, {base});
    for (int i = 0; is_small && i < std::abs(exponent); ++i) result = site.multiply(result, base);
    return exponent < 0 ? inverse(result) : result;
  }
  const Term other = site.lowering.operand(site.scope, site.node, 1,
                                           site.stretched(site.at, site.dims, site.op.dims(1)), false);
  return site.call(prim::Pow, {base, other->sort == kInt ? make(ToReal, {other}) : other});
}

Term modulo(Site& site) {
  const Term dividend = site.paired(0);
  const Term divisor = site.paired(1);
  if (is_float(site.type) && site.is_real() && !site.op.flag("fmod"))
    return subtract(site, dividend,
                    site.multiply(site.call(prim::Floor, {site.ratio(dividend, divisor)}), divisor));
  if (!is_integer(site.type) || !divisor->value || *divisor->value < 1) return lower_as_call(site);
  if (!site.op.flag("fmod")) return remainder(dividend, divisor);
  return subtract(site, dividend, site.multiply(site.ratio(dividend, divisor), divisor));
}

Term shift(Site& site) {
  const Term value = site.paired(0);
  const Term distance = site.paired(1);
  if (!distance->value || *distance->value < 0 || *distance->value >= 8 * byte_width(site.type))
    return lower_as_call(site);
  const Term factor = site.terms.index(Wide{1} << whole(distance));
  return site.op.text("direction") == "LEFT" ? site.multiply(value, factor) : quotient(value, factor);
}

Term dropout(Site& site) {
  if (site.result == 1 && site.op.opset() < 12) throw NotStatic();
  if (site.op.has(2) && site.op.in(2).index(0) != 0) throw NotStatic();
  return site.result == 0 ? site.paired(0) : site.number(1);
}

/// A selector out of range takes the last alternative.
Term select(Site& site) {
  const Term selector = site.cast(site.op.dtype(0), DType::I64, site.single(0));
  Term result;
  for (int slot = site.op.operand_count() - 1; slot >= 1; --slot) {
    if (site.op.dims(slot) != site.dims) throw NotStatic();
    const Term alternative = site.paired(slot);
    result = result ? choose(equal(selector, site.terms.index(slot - 1)), alternative, result) : alternative;
  }
  return result;
}

Term constant_of_shape(Site& site) {
  const auto* value = site.op.node().attribute<Tensor>("value");
  return value != nullptr ? site.lowering.constant(*value, {}, "") : site.number(0);
}

Term range(Site& site) {
  if (!is_integer(site.type)) throw NotStatic();
  const Term start = site.single(0);
  return site.element(start + site.at[0] * site.single(2));
}

Term is_nonzero(Term divisor, DType /*type*/) { return nonzero(divisor); }
Term is_natural(Term exponent, DType /*type*/) { return non_negative(exponent); }
Term is_below_width(Term distance, DType type) {
  return within(distance, number_like(distance, Wide{8} * byte_width(type)));
}
Term is_anything(Term element, DType /*type*/) { return element->pool->truth(true); }

}  // namespace

// Over the reals there is no NaN to ask for, and an element has no bits.
Term lower_as_call(Site& site) {
  const Node& node = site.op.node();
  if (node.def->has(kWatchesNan) && (site.lowering.floats == Floats::Real || node.is(prim::BitCast)))
    throw NotStatic();
  TermList operands;
  for (int slot = 0; slot < site.op.operand_count(); ++slot) operands.push_back(site.paired(slot));
  const bool is_plain = site.is_real() || operands[0]->sort != kReal;
  return site.lowering.function(is_plain ? node.op : node.op + ".extended", site.type, std::move(operands),
                                node.attributes);
}

LoweringRules elementwise_rules() {
  return {
      {prim::Add, {folded<add>}},
      {prim::Sub, {folded<subtract>}},
      {prim::Mul, {folded<multiply>}},
      {prim::Div, {folded<ratio>, false, Requirement{1, is_nonzero}}},
      {prim::Max, {folded<larger_of>}},
      {prim::Min, {folded<smaller_of>}},
      {prim::Neg, {mapped<negate>}},
      {prim::Abs, {mapped<absolute>}},
      {prim::Relu, {mapped<relu>}},
      {prim::Sign, {mapped<sign>}},
      {prim::Reciprocal, {mapped<reciprocal>}},
      {prim::Sigmoid, {mapped<sigmoid>}},
      {prim::Softplus, {mapped<softplus>}},
      {prim::Expm1, {mapped<exp_minus_one>}},
      {prim::Log1p, {mapped<log_of_one_plus>}},
      {prim::IsNaN, {is_nan}},
      {prim::Floor, {mapped<made_whole>}},
      {prim::FloorDiv, {floored_ratio}},
      {prim::Ceil, {mapped<made_whole>}},
      {prim::Round, {mapped<made_whole>}},
      {prim::Less, {folded<less>}},
      {prim::Greater, {folded<greater>}},
      {prim::LessOrEqual, {folded<less_or_equal>}},
      {prim::GreaterOrEqual, {folded<greater_or_equal>}},
      {prim::Equal, {folded<same>}},
      {prim::And, {folded<conjunction>}},
      {prim::Or, {folded<disjunction>}},
      {prim::Xor, {folded<differ>}},
      {prim::Not, {mapped<negation>}},
      {prim::Where, {where}},
      {prim::Cast, {mapped<cast>, false, Requirement{0, is_anything}}},
      {prim::Pow, {power, false, Requirement{1, is_natural, INT32_MAX, true}}},
      {prim::Mod, {modulo, false, Requirement{1, is_nonzero}}},
      {prim::BitShift, {shift, false, Requirement{1, is_below_width, 27, true}}},
      {prim::BitwiseNot, {mapped<complement>}},
      {prim::Dropout, {dropout}},
      {prim::Select, {select}},
      {prim::ConstantOfShape, {constant_of_shape}},
      {prim::Range, {range}},
  };
}

}  // namespace passproof::kernel
