// Arithmetic on elements. On integers and on reals it is that of terms. On IEEE 754 floats, and on reals that
// may be infinite, each operation is a function, and the laws that are used here hold bit for bit.

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

using enum Kind;

bool is_float_literal(Term term) { return term->is(Literal) && is_float(term->sort); }
double float_value(Term literal) { return std::bit_cast<double>(literal->tag); }
bool has_bits(Term term, double number) {
  return is_float_literal(term) && term->tag == std::bit_cast<int64_t>(number);
}
bool applies(Term term, std::string_view op) { return term->is_a(kFunction) && term->symbol().meaning == op; }

/// Sums and products that wrap in the end need not wrap on the way.
Term unwrapped(Term term, DType type) {
  return term->is(Wrap) && term->tag == static_cast<int64_t>(type) ? term->args[0] : term;
}

Term wrapped(Term term, DType type) {
  return make(Wrap, {unwrapped(term, type)}, static_cast<int64_t>(type));
}

/// Every value of the first type is one of the second.
bool is_widening(DType from, DType to) {
  if (is_float(from)) return from == to || (is_float(to) && byte_width(to) > byte_width(from));
  if (is_float(to)) return static_cast<double>(highest_integer(from)) < 1 / unit_roundoff(to);
  return lowest_integer(to) <= lowest_integer(from) && highest_integer(from) <= highest_integer(to);
}

Term truncated(Term dividend, Term divisor) {
  const Term down = quotient(dividend, divisor);
  const Term up = quotient(dividend * -1, divisor) * -1;
  return choose(non_negative(dividend), down, up);
}

}  // namespace

bool Site::is_real() const {
  return lowering.floats == Floats::Real && !(lowering.reads_bits() && op.node().def->has(kRounds)) &&
         std::ranges::none_of(op.node().operands,
                              [&](ValueId value) { return value != kNone && scope.may_be_infinite(value); });
}

Term Site::call(std::string_view name, TermList operands) const {
  const bool is_plain = is_real() || operands[0]->sort != kReal;
  return lowering.function(std::string(name) + (is_plain ? "" : ".extended"), type, std::move(operands));
}

Term Site::add(Term a, Term b) const {
  if (a->sort == kInt) return wrapped(unwrapped(a, type) + unwrapped(b, type), type);
  if (is_real()) return a + b;
  return has_bits(a, -0.0) ? b : has_bits(b, -0.0) ? a : call(prim::Add, {a, b});
}

Term Site::multiply(Term a, Term b) const {
  if (a->sort == kInt) return wrapped(unwrapped(a, type) * unwrapped(b, type), type);
  if (is_real()) return a * b;
  return has_bits(a, 1) || a->is_literal(1)   ? b
         : has_bits(b, 1) || b->is_literal(1) ? a
                                              : call(prim::Mul, {a, b});
}

Term Site::negate(Term a) const {
  if (a->sort == kInt) return wrapped(unwrapped(a, type) * -1, type);
  if (is_real()) return a * -1;
  if (is_float_literal(a)) return terms.ieee(a->sort, -float_value(a));
  return applies(a, prim::Neg) ? a->args[0] : call(prim::Neg, {a});
}

Term Site::ratio(Term a, Term b) const {
  if (a->sort == kInt) {
    if ((b->roles & ~kSize) != 0) return call(prim::Div, {a, b});
    const Term by_positive = truncated(a, b);
    const Term by_negative = truncated(a, b * -1) * -1;
    return wrapped(choose(non_negative(b), by_positive, by_negative), type);
  }
  if (is_real()) return a * inverse(b);
  // Every float type holds the reciprocal of a small power of two.
  int exponent = 0;
  if (is_float_literal(b) && std::frexp(float_value(b), &exponent) == 0.5 && std::abs(exponent) < 14)
    return multiply(a, terms.ieee(b->sort, 1 / float_value(b)));
  return call(prim::Div, {a, b});
}

Term Site::less(Term a, Term b) const {
  return is_number(a->sort) ? opposite(kernel::at_most(b, a))
                            : lowering.function(prim::Less, DType::Bool, {a, b});
}

Term Site::at_most(Term a, Term b) const {
  return is_number(a->sort) ? kernel::at_most(a, b)
                            : lowering.function(prim::LessOrEqual, DType::Bool, {a, b});
}

// A real that has no value is not equal to itself, so that must not be simplified away.
Term Site::same(Term a, Term b) const {
  if (is_float(a->sort)) return lowering.function(prim::Equal, DType::Bool, {a, b});
  if (a->sort != kReal) return equal(a, b);
  const Term not_above = kernel::at_most(a, b);
  return both(not_above, kernel::at_most(b, a));
}

Term Site::extreme(Kind kind, Term a, Term b) const {
  if (!is_float(type)) return make(kind, {a, b});
  const Term loser = number(kind == Max ? -HUGE_VAL : HUGE_VAL);
  return a == b || b == loser ? a : a == loser ? b : make(kind, {a, b});
}

Term Site::cast(DType from, DType to, Term value) const {
  if (from == to) return value;
  if (from == DType::Bool) {
    const Term one = lowering.number(to, 1);
    return choose(value, one, lowering.number(to, 0));
  }
  if (to == DType::Bool) return opposite(same(value, lowering.number(from, 0)));
  if (is_integer(from) && is_integer(to)) return is_widening(from, to) ? value : wrapped(value, to);
  const DType origin = value->is_a(kFunction) ? value->symbol().from : DType::Unknown;
  const bool was_widened =
      origin != DType::Unknown && is_widening(origin, value->symbol().to) && is_widening(origin, from);
  // A float that does not fit an integer type does not wrap.
  if (was_widened && (is_float(origin) || !is_integer(to) || is_widening(origin, to)))
    return cast(origin, to, value->args[0]);
  if (is_float_literal(value) && is_widening(from, to)) return terms.ieee(to, float_value(value));
  if (value->value && is_integer(from) && abs(*value->value) < 1 / unit_roundoff(to))
    return lowering.floats == Floats::Exact ? terms.ieee(to, value->value->get_d()) : make(ToReal, {value});
  if (lowering.floats == Floats::Exact) return lowering.cast_function(from, to, value);
  if (is_integer(from))
    return is_widening(from, to) ? make(ToReal, {value}) : lowering.cast_function(from, to, value);
  // Reals have no type, so a cast is known by the type that rounds, or else by the one that it leaves.
  return is_widening(from, to) ? lowering.cast_function(from, DType::F64, value)
                               : lowering.cast_function(DType::F64, to, value);
}

Term Site::element(Term index) const {
  if (is_integer(type)) return wrapped(index, type);
  return lowering.floats == Floats::Real ? make(ToReal, {index}) : lowering.function("Count", type, {index});
}

Term Site::reduce(Kind kind, const Dims& extents, const OverPositions& body,
                  const OverPositions& guard) const {
  const TermList variables = lowering.variables(extents);
  const Term counts = guard ? guard(variables) : terms.truth(true);
  Term element = body(variables);
  if (kind == Sum && is_integer(type)) element = unwrapped(element, type);
  if (guard && is_float(type))
    element = choose(counts, element, number(kind == Sum ? 0 : kind == Least ? HUGE_VAL : -HUGE_VAL));
  if (guard && !is_float(type))
    element = choose(counts, element,
                     terms.index(kind == Sum     ? 0
                                 : kind == Least ? highest_integer(type)
                                                 : lowest_integer(type)));
  if (kind != Sum || element->sort != kReal || is_real()) {
    const Term total = reduction(kind, variables, element);
    return kind == Sum && is_integer(type) ? wrapped(total, type) : total;
  }
  // A sum of floats has no laws but that of its order, which is what a sum with infinities needs.
  const Term as_float = lowering.opaque_float(element);
  return call(prim::Sum, {lowering.function("Real", type, {reduction(Sum, variables, as_float)})});
}

}  // namespace passproof::kernel
