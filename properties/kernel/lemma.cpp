#include "properties/kernel/lemma.h"

#include <algorithm>

#include "properties/kernel/smt.h"

namespace passproof::kernel {
namespace {

// A million take a few tenths of a second.
constexpr int64_t kMostLoweredTerms = 200'000;

bool narrows(Term element) {
  return element->sort == kReal && element->is_a(kFunction) && element->symbol().from == DType::F64;
}

bool surely_has_a_value(Term variable) {
  const Term extent = variable->args[0];
  return extent->value ? *extent->value > 0 : extent->is_a(kSize) && extent->symbol().least > 0;
}

}  // namespace

Lemma::Lemma(const Miter& miter, Claim claim, Solver& solver)
    : miter_(miter),
      claim_(std::move(claim)),
      solver_(solver),
      lowering_(miter, terms_, claim_.floats, claim_.opened) {
  terms_.allow(kMostLoweredTerms);
  for (const NodeId given : claim_.givens) lowering_.requirements(given, Lowering::Use::Assumed, hypotheses_);
  known_.insert(hypotheses_.begin(), hypotheses_.end());
}

void Lemma::state_equal_sizes(const Dims& a, const Dims& b) {
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const Term old_size = lowering_.size(a[axis]);
    goals_.push_back(equal(old_size, lowering_.size(b[axis])));
  }
}

void Lemma::state_equation(ValueId old_value, ValueId new_value) {
  const Type& old_type = miter_.fact(old_value).type;
  const Type& new_type = miter_.fact(new_value).type;
  demand(old_type.dims && new_type.dims && !old_type.is_sequence && !new_type.is_sequence,
         "its rank cannot be inferred");
  demand(old_type.dtype == new_type.dtype && old_type.dims->size() == new_type.dims->size(),
         "it is {}, and not {}", to_string(new_type), to_string(old_type));
  state_equal_sizes(*old_type.dims, *new_type.dims);
  if (product(*old_type.dims) == 0) return;

  position_ = lowering_.variables(*old_type.dims);
  old_element_ = lowering_.at(old_value, position_);
  new_element_ = lowering_.as_stored(new_value, position_);
  // A result of a narrow type has been rounded to it anyway, so one side may end a wider computation by a
  // cast.
  if (narrows(old_element_) != narrows(new_element_)) {
    Term& cast = narrows(old_element_) ? old_element_ : new_element_;
    cast = cast->args[0];
  }
  for (const Term part : subterms({new_element_})) {
    const auto is_same = [&](Term other) { return other->tag == part->tag; };
    if (part->is_a(kStored) && std::ranges::none_of(stored_, is_same))
      lowering_.bits_of(stored_.emplace_back(part));
  }

  Term has_value = terms_.truth(true);
  if (claim_.floats == Floats::Real) {
    const TermList old_conditions = lowering_.conditions(old_element_);
    if (!is_watched_ && !old_conditions.empty()) has_value = lowering_.condition_named("valued", position_);
    for (const Term condition : old_conditions)
      (is_watched_ ? goals_ : hypotheses_).push_back(implies(has_value, condition));
    for (const Term condition : lowering_.conditions(new_element_))
      goals_.push_back(implies(has_value, condition));
    known_.insert(hypotheses_.begin(), hypotheses_.end());
  }
  goals_.push_back(implies(has_value, equal(old_element_, new_element_)));
}

void Lemma::state_total(ValueId value) {
  const std::optional<Dims>& dims = miter_.fact(value).type.dims;
  demand(dims.has_value(), "its rank cannot be inferred");
  // With stored constants as symbols, this would be about another graph.
  demand(miter_.is_old(miter_.producer(value)), "only a value of BEFORE can be shown to be total");
  position_ = lowering_.variables(*dims);
  old_element_ = lowering_.at(value, position_);
  goals_ = lowering_.conditions(old_element_);
}

Term Lemma::open_goal() const {
  const auto goal = std::ranges::find_if(goals_, [&](Term statement) { return !knows(statement); });
  return goal == goals_.end() ? Term() : *goal;
}

void Lemma::take(const Step& step) {
  for (const TermList& list : {step.terms, step.premises})
    demand(std::ranges::all_of(list, [&](Term term) { return term && term->pool == &terms_; }),
           "a term is from another lemma");
  if (step.rule == Rule::Fold) {
    fold(step.terms);
  } else {
    const Inference inference = inference_of(step, folds_);
    demand(inference.conclusion->sort == kBool, "its conclusion is no statement");
    for (const Term need : inference.needs) {
      if (!knows(need)) throw Rejected("it needs {}, which has not been shown", to_text(need));
      for (const Term variable : need->variables) {
        demand(inference.conclusion->mentions(variable) ||
                   std::ranges::count(inference.bound, variable) > 0 || surely_has_a_value(variable),
               "it uses a statement about a range that may be empty");
      }
    }
    if (step.rule <= Rule::Z3Ieee && !follows_by_congruence(step.terms[0], step.premises)) ask_z3(step);
    known_.insert(inference.conclusion);
  }
  steps_.push_back(step);
}

void Lemma::fold(const TermList& terms) {
  demand(terms.size() == 2 && terms[0]->is_a(kStored) && new_element_,
         "it needs a constant that AFTER stores, and an expression");
  const Term stored = terms[0];
  demand(!folds_.contains(stored->tag), "the constant already stands for something");
  if (const auto weight = std::ranges::find(miter_.weights, stored->symbol().table, &Weight::numbers);
      weight != miter_.weights.end() && terms[1] != lowering_.bits_of(stored)) {
    summary_.weights.push_back(
        check_rounded_fold(*weight, stored, lowering_.bits_of(stored), terms[1], old_element_));
    folds_[stored->tag] = {stored->args, terms[1]};
    return;
  }
  const double deviation =
      check_fold(stored, lowering_.bits_of(stored), terms[1], old_element_, new_element_);
  folds_[stored->tag] = {stored->args, terms[1]};
  summary_.folds += deviation > 0 ? 1 : 0;
  if (deviation > summary_.largest_deviation.relative)
    summary_.largest_deviation = {deviation, stored->symbol().meaning};
}

void Lemma::ask_z3(const Step& step) {
  const Term statement = step.terms[0];
  const Arithmetic arithmetic = step.rule == Rule::Z3         ? Arithmetic::Polynomial
                                : step.rule == Rule::Z3Linear ? Arithmetic::Linear
                                                              : Arithmetic::Ieee;
  Smt smt(arithmetic, solver_.is_dumping(), definitions_among(step.premises),
          {step.terms.begin() + 1, step.terms.end()});
  const std::string formula = smt(statement);
  for (const Term premise : step.premises) smt.assume(premise);
  const char* topic = std::ranges::count(goals_, statement) == 0   ? "lemma"
                      : new_element_ && statement == goals_.back() ? "outputs"
                                                                   : "shapes";
  Query query = smt.query(
      topic, solver_.is_dumping() ? fmt::format("For {}: {}", description_, to_text(statement)) : "",
      formula);
  const Answer answer = solver_.decide(query).answer;
  if (answer == Answer::Unknown) throw Undecided("Z3 cannot decide in time whether {}", to_text(statement));
  if (answer != Answer::Holds) throw Rejected("Z3 does not find that {}", to_text(statement));
  ++summary_.queries;
  if (solver_.is_dumping()) queries_.push_back(std::move(query));
}

}  // namespace passproof::kernel
