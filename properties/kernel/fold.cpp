#include "properties/kernel/fold.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/prim/loops.h"
#include "properties/kernel/enclosure.h"

namespace passproof::kernel {
namespace {

using enum Kind;

constexpr size_t kMostBitsOfANumber = 20;
constexpr double kRoundingsOfABias = 64;
constexpr double kRoundingsOfTwoFolds = 16;
constexpr int64_t kFewestWeights = 16;

double half_the_digits(DType type) { return std::sqrt(unit_roundoff(type)); }

/// What an element's error is measured against. One huge element, such as a mask, must not excuse the others.
double scale_of(double element, double peak) { return std::max(std::abs(element), std::min(peak, 1.0)); }

/// The constant that a term reads, perhaps with its sign changed; else -1.
int64_t table_in(Term term) {
  TermList factors = parts_of(term, Mul);
  std::erase_if(factors, [](Term factor) { return factor->is_literal(-1); });
  if (factors.size() == 1 && factors[0] != term) return table_in(factors[0]);
  return term->is_a(kTable) || term->is_a(kStored) ? term->tag : -1;
}

std::set<int64_t> addends_in(Term element) {
  std::set<int64_t> tables;
  for (const Term part : subterms({element})) {
    for (const Term addend : part->is(Add) ? part->args : TermList()) tables.insert(table_in(addend));
  }
  tables.erase(-1);
  return tables;
}

bool is_small(const mpz_class& number) {
  return number == 0 ||
         mpz_sizeinbase(number.get_mpz_t(), 2) - mpz_scan1(number.get_mpz_t(), 0) <= kMostBitsOfANumber;
}

void demand_multiplied_out(Term sum, const Fold& fold, const std::set<int64_t>& old_tables) {
  const bool has_a_sum =
      std::ranges::any_of(subterms({sum}), [](Term part) { return part->is(Add) && part->sort == kReal; });
  for (const Term part : subterms({sum})) {
    const bool is_free = fold.may_be_own_product && !sum->is(Add);
    demand(!part->is(Apply) || part->is_a(kFunction) ||
               (part->is_a(kTable) && (is_free || old_tables.contains(part->tag))),
           "its expression has something other than BEFORE's constants");
    demand(part->sort != kReal || !part->value || is_free ||
               (is_small(part->value->get_num()) && is_small(part->value->get_den())),
           "its expression has a number that is not BEFORE's");
    // Terms could cancel through any other function, and so inflate the error of evaluating the sum.
    const auto is_alike = [&](Term other) {
      return other->kind == part->kind &&
             (!part->is(Apply) || other->symbol().meaning == part->symbol().meaning);
    };
    const bool is_function = part->sort == kReal && (part->is_a(kFunction) || part->is(Max) || part->is(Min));
    demand(!is_function || !has_a_sum || std::ranges::any_of(subterms({fold.old_element}), is_alike),
           "its expression has a function that is not BEFORE's");
  }
  const size_t most_factors = subterms({fold.old_element}).size();
  std::set<std::multiset<Term>> seen;
  for (const Term term : parts_of(sum, Add)) {
    std::multiset<Term> factors;
    for (const Term factor : parts_of(term, Mul)) {
      const Term base = factor->is(Inverse) ? factor->args[0] : factor;
      const bool cancels = base != factor && std::ranges::count(term->args, base) > 0 && term != factor;
      demand(!factor->is(Add) && !base->is(Mul) && !base->is(Inverse) && !cancels,
             "its expression is not multiplied out");
      if (!factor->value) factors.insert(factor);
    }
    demand(factors.size() <= most_factors, "its expression is longer than BEFORE's");
    demand(seen.insert(std::move(factors)).second, "its expression has like terms");
  }
}

/// The expression for some of the elements.
struct Piece {
  TermList terms;
  bool is_bits = false;
  std::vector<bool> is_always_stored;  ///< By term.
  bool is_inexact = false;
  /// If the piece is a weight times factors that change more slowly: the two.
  Term weight;
  Term factor;
};

class FoldChecker {
 public:
  explicit FoldChecker(const Fold& fold) : fold_(fold) {
    const Shape& shape = table_.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Term index = stored_->args[axis];
      demand(shape[axis] == 1 ? index->is_literal(0)
                              : index->is(Variable) && index->args[0]->is_literal(shape[axis]) &&
                                    std::ranges::count(stored_->args, index) == 1,
             "a fold needs a variable of its own for each axis");
    }
    demand(fold.expression->sort == kReal &&
               std::ranges::includes(stored_->variables, fold.expression->variables),
           "its expression is no real, or has a stray variable");
    split(fold.expression, fold.bits);
    evaluator_.emplace(*stored_->pool, type_);
  }

  Tensor values() && {
    Tensor exact = table_.converted(DType::F64).clone();
    check_element_ = [&](Piece& piece, Term sum, int64_t at) {
      if (piece.is_bits) return;
      exact.set(at, piece.weight
                        ? evaluator_->element(piece.weight) * evaluator_->real(piece.factor).value.least()
                        : evaluator_->real(sum).value.least());
    };
    check_each_element();
    return exact;
  }

  double run() && {
    if (fold_.expression == fold_.bits) return 0;
    largest_ = peak(table_);
    check_element_ = std::bind_front(&FoldChecker::check_rounding, this);
    check_each_element();
    for (const auto& [sum, piece] : pieces_) {
      demand(!piece.is_inexact || piece.terms.size() < 2 ||
                 std::ranges::count(piece.is_always_stored, true) == 0,
             "it is one term of its expression, and lacks the others");
    }
    return deviation_;
  }

 private:
  bool may_be_folded_twice() const {
    if (!old_biases_.empty()) return fold_.follows_a_fold;
    const auto is_summed = [&](Term part) {
      return part->is(Apply) && part->tag == stored_->tag &&
             !std::ranges::includes(fold_.new_element->variables, part->variables);
    };
    return table_.size() >= kFewestWeights && std::ranges::any_of(subterms({fold_.new_element}), is_summed);
  }

  void check_each_element() {
    // The variables of the factors go outermost, where they change least often.
    TermList order = stored_->args;
    std::erase_if(order, [](Term index) { return !index->is(Variable); });
    std::ranges::stable_partition(order, [&](Term variable) {
      return std::ranges::any_of(pieces_, [&](const auto& entry) {
        return entry.second.factor && entry.second.factor->mentions(variable);
      });
    });
    check_all(order, 0);
  }

  void split(Term expression, Term bits) {
    if (expression->is(Choose)) {
      split(expression->args[1], bits);
      return split(expression->args[2], bits);
    }
    Piece piece{parts_of(expression, Add), expression == bits};
    if (!piece.is_bits) demand_multiplied_out(expression, fold_, old_tables_);
    piece.is_always_stored.assign(piece.terms.size(), true);
    TermList factors = parts_of(expression, Mul);
    const auto weight = std::ranges::max_element(
        factors, {}, [](Term factor) { return factor->is_a(kTable) ? factor->variables.size() : 0; });
    if ((*weight)->is_a(kTable) && !(*weight)->variables.empty()) {
      piece.weight = std::exchange(*weight, number_like(expression, 1));
      piece.factor = make(Mul, std::move(factors));
    }
    pieces_.emplace(expression, std::move(piece));
  }

  void check_all(std::span<const Term> variables, int64_t at) {
    if (variables.empty()) {
      Term sum = fold_.expression;
      while (sum->is(Choose)) sum = sum->args[evaluator_->integer(sum->args[0]) != 0 ? 1 : 2];
      return check_element_(pieces_.at(sum), sum, at);
    }
    const size_t axis = std::ranges::find(stored_->args, variables[0]) - stored_->args.begin();
    const int64_t stride = element_count({table_.shape().begin() + axis + 1, table_.shape().end()});
    for (int64_t i = 0; i < table_.shape()[axis]; ++i) {
      evaluator_->assign(variables[0], i);
      if (factor_ && factor_->mentions(variables[0])) factor_ = {};
      check_all(variables.subspan(1), at + i * stride);
    }
  }

  void check_rounding(Piece& piece, Term sum, int64_t at) {
    const double stored = table_.real(at);
    if (piece.is_bits || (piece.weight && passes_quickly(piece, stored))) return;

    const Enclosure& exact = evaluator_->real(sum);
    const double gap = exact.value.distance(stored);
    double magnitudes = 0;
    double staying = 0;  // Terms that cancel exactly explain no error.
    double most = half_the_digits(type_) * scale_of(stored, largest_);
    double smallest = HUGE_VAL;
    for (size_t i = 0; i < piece.terms.size(); ++i) {
      const Interval& term = evaluator_->real(piece.terms[i]).value;
      magnitudes += term.magnitude();
      if (term.magnitude() > 0) smallest = std::min(smallest, term.magnitude());
      const auto cancels = [&](Term other) {
        return evaluator_->real(other).value.distance(-term.least()) == 0;
      };
      const bool stays = std::ranges::none_of(piece.terms, cancels);
      staying += stays ? term.magnitude() : 0;
      if (stays && old_biases_.contains(table_in(piece.terms[i])))
        most += kRoundingsOfABias * unit_roundoff(type_) * term.magnitude();
      if (piece.is_always_stored[i] && term.distance(stored) > 0) piece.is_always_stored[i] = false;
    }
    if (gap == 0) return;
    const double as_a_bias = std::min(scale_of(stored, largest_), 0x1p16 * staying);
    double allowed = (staying < magnitudes ? staying / magnitudes : 1) * exact.error +
                     evaluator_->storing_error(stored) + slack_ * (old_biases_.empty() ? staying : as_a_bias);
    if (stored != 0 && allowed > 0 && table_.size() > 1)
      allowed += std::min(smallest_subnormal(type_), unit_roundoff(type_) * largest_);
    allowed = is_kept_ ? 0 : std::min({allowed, most, table_.size() == 1 ? smallest / 2 : HUGE_VAL});
    demand(gap <= allowed, "element {} of '{}' is {:.9g}, where {:.9g} is exact and rounding explains {:.2g}",
           at, stored_->symbol().meaning, stored, exact.value.least(), allowed);
    piece.is_inexact = true;
    deviation_ = std::max(deviation_, gap / magnitudes);
  }

  // This accepts only what the rest of `check_rounding` would. The product in doubles is within 2^-50 of the
  // exact one, as the factor is a normal double within 2^-51 of its own. That is added to the gap, and the
  // allowance leaves out the errors of storing, and 2^-20 of itself for its own rounding.
  bool passes_quickly(const Piece& piece, double stored) {
    const double weight = evaluator_->element(piece.weight);
    if (slack_ == 0 && (piece.factor->is_literal(1) || piece.factor->is_literal(-1)))
      return stored == (piece.factor->is_literal(1) ? weight : -weight);
    if (piece.factor->is_literal(1) && stored == weight) return true;
    if (piece.factor != factor_) {
      const Enclosure& factor = evaluator_->real(factor_ = piece.factor);
      std::tie(low_, high_, error_) = std::tuple(factor.value.least(), factor.value.most(), factor.error);
      is_rounded_ = slack_ > 0 || !std::ranges::all_of(parts_of(piece.factor, Mul), is_exact_factor);
    }
    const double product = std::abs(weight * low_);
    if (is_kept_ || !is_rounded_ || !std::isnormal(low_) || high_ - low_ > 0x1p-51 * std::abs(low_) ||
        !std::isnormal(product * 0x1p-60))
      return weight == 0 && stored == 0;
    const double gap = std::abs(stored - weight * low_) + 0x1p-50 * product;
    const double allowed = (1 - 0x1p-20) * (error_ * std::abs(weight) +
                                            (slack_ > 0 ? slack_ : evaluator_->rounding()) * product);
    if (gap > std::min(allowed, half_the_digits(type_) * scale_of(stored, largest_))) return false;
    deviation_ = std::max(deviation_, gap / product);
    return true;
  }

  const Fold& fold_;
  Term stored_ = fold_.stored;
  std::set<int64_t> old_tables_ = tables_in(fold_.old_element);
  std::set<int64_t> old_biases_ = addends_in(fold_.new_element).contains(stored_->tag)
                                      ? addends_in(fold_.old_element)
                                      : std::set<int64_t>();
  bool is_kept_ = fold_.bits->is_a(kTable) && old_tables_.contains(fold_.bits->tag);
  const Tensor& table_ = stored_->symbol().table;
  DType type_ = stored_->symbol().to;
  double slack_ =
      bit_width(type_) >= 32 && may_be_folded_twice() ? kRoundingsOfTwoFolds * unit_roundoff(type_) : 0;
  std::map<Term, Piece> pieces_;
  std::optional<Evaluator> evaluator_;
  std::function<void(Piece&, Term sum, int64_t at)> check_element_;
  double largest_ = 0;
  double deviation_ = 0;

  // The latest factor, until one of its variables changes, and that as doubles.
  Term factor_;
  double error_ = 0;
  double low_ = 0;
  double high_ = 0;
  bool is_rounded_ = false;
};

}  // namespace

std::set<int64_t> tables_in(Term element) {
  std::set<int64_t> tables;
  for (const Term part : subterms({element})) {
    if (part->is_a(kTable)) tables.insert(part->tag);
  }
  return tables;
}

double check_fold(const Fold& fold) { return FoldChecker(fold).run(); }

Tensor exact_values(const Fold& fold) { return FoldChecker(fold).values(); }

void check_against_bits(Term element, const TermList& position, const Tensor& bits) {
  Evaluator evaluator(*element->pool, bits.dtype());
  const double largest = peak(bits);
  const Shape strides = strides_of(bits.shape());
  for (int64_t at = 0; at < bits.size(); ++at) {
    for (size_t axis = 0; axis < position.size(); ++axis) {
      if (position[axis]->is(Variable) && at % strides[axis] == 0)
        evaluator.assign(position[axis], at / strides[axis] % bits.shape()[axis]);
    }
    const Interval& exact = evaluator.real(element).value;
    demand(exact.distance(bits.real(at)) <= half_the_digits(bits.dtype()) * scale_of(bits.real(at), largest),
           "a constant that is {:.9g} in floats would be {:.9g} over the reals", bits.real(at),
           exact.least());
  }
}

}  // namespace passproof::kernel
