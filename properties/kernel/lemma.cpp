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

void Lemma::state_equation(ValueId old_value, ValueId new_value, bool is_watched) {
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

  const Term has_value = claim_.floats == Floats::Real ? state_conditions(is_watched) : terms_.truth(true);
  goals_.push_back(implies(has_value, equal(old_element_, new_element_)));
}

// That BEFORE's element has no value excuses AFTER's only if no ordinary result can come of it. Returns the
// condition that there is no such excuse.
Term Lemma::state_conditions(bool is_watched) {
  const std::array sides{lowering_.conditions(old_element_), lowering_.conditions(new_element_)};
  const auto excuses = [&](const Condition& condition) {
    return condition.otherwise == Lack::Nan || (condition.otherwise == Lack::NanOrPole && !is_watched);
  };
  const auto assume = [&](const std::vector<Condition>& conditions, const std::string& name) {
    const Term all = std::ranges::any_of(conditions, excuses) ? lowering_.condition_named(name, position_)
                                                              : terms_.truth(true);
    for (const Condition& condition : conditions) {
      if (excuses(condition)) known_.insert(hypotheses_.emplace_back(implies(all, condition.holds)));
    }
    return all;
  };
  const Term has_value = assume(sides[0], "valued");
  // Where NaN can be told from a number, AFTER's element must be NaN if BEFORE's is.
  const Term is_no_nan = is_watched && !has_value->is_literal(1) ? assume(sides[1], "valued.after") : Term();
  lack_ = Lack::Never;
  for (const Condition& condition : sides[0]) {
    if (excuses(condition)) lack_ = std::max(lack_, condition.otherwise);
    if (!excuses(condition) || is_no_nan)
      goals_.push_back(implies(excuses(condition) ? is_no_nan : has_value, condition.holds));
  }
  for (const Condition& condition : sides[1]) goals_.push_back(implies(has_value, condition.holds));
  return has_value;
}

void Lemma::state_total(ValueId value) {
  const std::optional<Dims>& dims = miter_.fact(value).type.dims;
  demand(dims.has_value(), "its rank cannot be inferred");
  // With stored constants as symbols, this would be about another graph.
  demand(miter_.is_old(miter_.producer(value)), "only a value of BEFORE can be shown to be total");
  position_ = lowering_.variables(*dims);
  lowering_.trusts_bounds = false;
  old_element_ = lowering_.at(value, position_);
  lack_ = Lack::Never;
  for (const auto& [holds, otherwise] : lowering_.conditions(old_element_)) {
    if (otherwise == Lack::Nan) lack_ = Lack::Nan;
    if (otherwise != Lack::Nan) goals_.push_back(holds);
  }
}

Term Lemma::open_goal() {
  const auto goal = std::ranges::find_if(
      goals_, [&](Term statement) { return !knows(statement) && !ranges_.settles(statement); });
  return goal == goals_.end() ? Term() : *goal;
}

void Lemma::restart() {
  known_ = {hypotheses_.begin(), hypotheses_.end()};
  folds_.clear();
  ranges_ = Ranges(folds_);
  steps_.clear();
  queries_.clear();
  summary_ = {};
}

// What holds for all values of a variable holds without it only if it has a value to take.
void Lemma::demand_no_empty_range(const TermList& variables, const TermList& kept) {
  for (const Term variable : variables) {
    const auto has_its_extent = [&](Term other) { return other->args[0] == variable->args[0]; };
    if (std::ranges::none_of(kept, has_its_extent) && ranges_.bounds(variable->args[0]).least < 1)
      throw Rejected("it drops {}, whose range may be empty", to_text(variable));
  }
}

void Lemma::take(Step step) {
  for (const TermList* list : {&step.terms, &step.premises})
    demand(std::ranges::all_of(*list, [&](Term term) { return term && term->pool == &terms_; }),
           "a term is from another lemma");
  if (step.rule == Rule::Fold) {
    fold(step.terms);
    ranges_ = Ranges(folds_);
    return steps_.push_back(std::move(step));
  }
  const auto [conclusion, needs] = inference_of(step, folds_);
  if (!conclusion.statement->is_literal(1))
    demand_no_empty_range(conclusion.variables, conclusion.statement->variables);
  for (const Sequent& need : needs) {
    if (!knows(need.statement))
      throw Rejected("it needs {}, which has not been shown", to_text(need.statement));
    if (!conclusion.statement->is_literal(1))
      demand_no_empty_range(need.statement->variables, need.variables);
  }
  if (step.rule <= Rule::Z3Ieee && follows_by_algebra(step.terms[0], step.premises, ranges_)) {
    step = {Rule::Ring, {step.terms[0]}, std::move(step.premises)};
  } else if (step.rule <= Rule::Z3Ieee) {
    demand(step.rule != Rule::Ring, "it does not follow by algebra");
    ask_z3(step);
  }
  known_.insert(conclusion.statement);
  steps_.push_back(std::move(step));
}

void Lemma::fold(const TermList& terms) {
  demand(terms.size() == 2 && terms[0]->is_a(kStored) && new_element_,
         "it needs a constant that AFTER stores, and an expression");
  const Term stored = terms[0];
  demand(!folds_.contains(stored->tag), "the constant already stands for something");
  const Term bits = lowering_.bits_of(stored);
  const Fold fold{stored, bits, terms[1], old_element_, new_element_, miter_.is_erased, summary_.folds > 0};
  const auto weight = std::ranges::find(miter_.weights, stored->symbol().table, &Weight::numbers);
  if (weight != miter_.weights.end() && fold.expression != fold.bits) {
    summary_.weights.push_back(weight->compare({"", exact_values(fold)}));
  } else if (const double deviation = check_fold(fold); deviation > 0) {
    summary_.add({.folds = 1, .largest_deviation = {deviation, stored->symbol().meaning}});
  }
  folds_[stored->tag] = {stored->args, terms[1]};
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
