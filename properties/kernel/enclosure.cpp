#include "properties/kernel/enclosure.h"

#include <algorithm>
#include <cmath>

namespace passproof::kernel {
namespace {

using enum Kind;

// About two seconds.
constexpr int64_t kMostSummands = 8'000'000;
// The optimizer may have rounded in another order, or once more.
constexpr double kRoundingsPerOperation = 2;
// Libraries promise about twice that for Exp, Tanh and their like.
constexpr double kOperationsPerFunction = 2;

Wide checked_product(Wide a, Wide b) {
  constexpr Wide kLargest = Wide{1} << 62;
  demand(a < kLargest && -a < kLargest && b < kLargest && -b < kLargest, "an index in a fold overflows");
  return a * b;
}

}  // namespace

bool is_exact_factor(Term factor) {
  if (factor->is(Choose)) return factor->args[1]->is_literal(1) && factor->args[2]->is_literal(0);
  if (factor->is(Inverse)) return is_exact_factor(factor->args[0]);
  if (!factor->value && !(factor->is_a(kTable) && factor->args.empty())) return false;
  const Rational number = factor->value ? abs(*factor->value) : Rational(factor->symbol().table.real(0));
  return mpz_popcount(number.get_num_mpz_t()) == 1 && mpz_popcount(number.get_den_mpz_t()) == 1;
}

double Evaluator::rounding() const { return kRoundingsPerOperation * unit_roundoff(type_); }

double Evaluator::storing_error(double number) const {
  return round_to(type_, number) == number ? 0 : unit_roundoff(type_) * std::abs(number);
}

int64_t Evaluator::offset(Term read) {
  const Shape& shape = read->symbol().table.shape();
  int64_t at = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    at = at * shape[axis] +
         static_cast<int64_t>(std::clamp<Wide>(integer(read->args[axis]), 0, shape[axis] - 1));
  return at;
}

Wide Evaluator::integer(Term term) {
  if (term->is(Variable)) return assignments_[term->id].value;
  const auto arg = [&](size_t i) { return integer(term->args[i]); };
  Wide total = term->is(Add) ? 0 : 1;
  switch (term->kind) {
    case Literal:
      demand(!is_float(term->sort), "a fold cannot compute with bits");
      return term->sort == kBool ? term->tag : whole(term);
    case Add:
    case Mul:
    case And:
      for (size_t i = 0; i < term->args.size(); ++i)
        total = term->is(Add) ? total + checked_product(arg(i), 1) : checked_product(total, arg(i));
      return total;
    case Quotient:
    case Remainder: {
      const Wide divisor = arg(1);
      demand(divisor > 0, "a divisor in a fold is not positive");
      const Wide rest = (arg(0) % divisor + divisor) % divisor;
      return term->is(Remainder) ? rest : (arg(0) - rest) / divisor;
    }
    case Max:
    case Min:
      return term->is(Max) ? std::max(arg(0), arg(1)) : std::min(arg(0), arg(1));
    case Choose:
      return arg(arg(0) != 0 ? 1 : 2);
    case Not:
      return arg(0) == 0 ? 1 : 0;
    case AtMost:
    case Equal:
      demand(term->args[0]->sort != kReal, "a fold cannot compare reals");
      return (term->is(Equal) ? arg(0) == arg(1) : arg(0) <= arg(1)) ? 1 : 0;
    default:
      demand(term->is_a(kTable) && !is_float(term->symbol().table.dtype()),
             "an index in a fold is not constant");
      return term->symbol().table.integer(offset(term));
  }
}

const Enclosure& Evaluator::real(Term term) {
  const auto [entry, is_new] = known_.try_emplace(term->id);
  auto& [result, time] = entry->second;
  const auto is_older = [&, since = time](Term variable) { return assignments_[variable->id].time <= since; };
  if (!is_new && std::ranges::all_of(term->variables, is_older)) return result;
  result.error = 0;
  compute(term, result);
  demand(mpfi_nan_p(result.value.get()) == 0 && std::isfinite(result.value.magnitude() + result.error),
         "its expression has no finite value");
  time = time_;
  return result;
}

void Evaluator::compute(Term term, Enclosure& result) {
  const auto arg = [&](size_t i) -> const Enclosure& { return real(term->args[i]); };
  mpfi_ptr value = result.value.get();
  if (term->is(Add) || term->is(Sum)) return add_up(term, result);
  if (term->is(Apply)) return apply(term, result);
  if (term->value || term->is(ToReal)) {
    mpfi_set_q(value, (term->value ? *term->value : rational(integer(term->args[0]))).get_mpq_t());
    result.error = storing_error(result.value.least()) + storing_error(result.value.most());
  } else if (term->is(Choose)) {
    result = arg(integer(term->args[0]) != 0 ? 1 : 2);
  } else if (term->is(Mul)) {
    mpfi_set_si(value, 1);
    int roundings = -1;
    for (const Term factor : term->args) {
      const Enclosure& next = real(factor);
      result.error = result.error * next.value.magnitude() + next.error * result.value.magnitude();
      mpfi_mul(value, value, next.value.get());
      roundings += is_exact_factor(factor) ? 0 : 1;
    }
    result.error += std::max(roundings, 0) * rounding() * result.value.magnitude();
  } else if (term->is(Inverse)) {
    mpfi_inv(value, arg(0).value.get());
    const double size = result.value.magnitude();
    result.error = size * (size * arg(0).error + (is_exact_factor(term) ? 0 : rounding()));
  } else {
    demand(term->is(Max) || term->is(Min), "a fold cannot compute '{}'",
           kKindWords[static_cast<size_t>(term->kind)]);
    const auto pick = term->is(Max) ? mpfr_max : mpfr_min;
    pick(&value->left, &arg(0).value.get()->left, &arg(1).value.get()->left, MPFR_RNDD);
    pick(&value->right, &arg(0).value.get()->right, &arg(1).value.get()->right, MPFR_RNDU);
    result.error = (arg(0).value.most() > arg(1).value.most()) == term->is(Max) ? arg(0).error : arg(1).error;
  }
}

// The bound holds for any order of adding.
void Evaluator::add_up(Term term, Enclosure& total) {
  const Wide count = term->is(Sum) ? integer(term->args[1]->args[0]) : std::ssize(term->args);
  const Assignment outer = term->is(Sum) ? assignments_[term->args[1]->id] : Assignment();
  mpfi_set_si(total.value.get(), 0);
  double magnitudes = 0;
  int roundings = -1;
  // A long sum is accumulated in f32 at least, and its products are taken there.
  const DType own_type = std::exchange(type_, term->is(Sum) && type_ != DType::F64 ? DType::F32 : type_);
  for (int64_t i = 0; i < count; ++i) {
    if (term->is(Sum)) assign(term->args[1], i);
    demand(!term->is(Sum) || ++summands_ <= kMostSummands, "its expression takes too long to compute");
    const Enclosure& next = real(term->args[term->is(Sum) ? 0 : i]);
    mpfi_add(total.value.get(), total.value.get(), next.value.get());
    total.error += next.error;
    magnitudes += next.value.magnitude();
    roundings += next.value.magnitude() > 0 ? 1 : 0;
  }
  if (term->is(Sum)) assign(term->args[1], outer.value);
  total.error += std::max(roundings, 0) * rounding() * magnitudes;
  if (std::exchange(type_, own_type) != own_type) total.error += rounding() * total.value.magnitude();
}

void Evaluator::apply(Term term, Enclosure& result) {
  const Symbol& symbol = term->symbol();
  if (symbol.role == kTable) {
    mpfi_set_d(result.value.get(), element(term));
    result.error = storing_error(element(term));
    return;
  }
  demand(symbol.role == kFunction && !term->args.empty(), "its expression is not constant");
  if (term->args[0]->sort == kInt && symbol.from != DType::Unknown) {
    Tensor cast(symbol.to, {});
    cast.set(0, integer(term->args[0]));
    result.value = Interval(cast.real(0));
    return;
  }
  result = real(term->args[0]);
  if (symbol.to == DType::F64) return;
  // A narrowing cast is an operation, which is applied. It is no error that excuses anything.
  if (symbol.from != DType::Unknown) {
    mpfi_interv_d(result.value.get(), round_to(symbol.to, result.value.least()),
                  round_to(symbol.to, result.value.most()));
    result.error = 0;
    return;
  }
  const auto image_of = [&](const Interval& operand) {
    if (symbol.name != prim::Pow) return image(symbol.name, operand);
    Interval exponent = image(prim::Log, operand);
    mpfi_mul(exponent.get(), exponent.get(), real(term->args.back()).value.get());
    return image(prim::Exp, exponent);
  };
  const double moved = image_of(Interval(result.value.most() + result.error)).most();
  result.value = image_of(result.value);
  result.error =
      result.value.distance(moved) + kOperationsPerFunction * rounding() * result.value.magnitude();
}

}  // namespace passproof::kernel
