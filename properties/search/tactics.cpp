#include "properties/search/tactics.h"

#include <algorithm>

#include "core/support/clock.h"
#include "properties/search/conditions.h"
#include "properties/search/equations.h"

namespace passproof::search {

struct Tactic {
  const char* name;
  Floats floats;
  Reach reach;
  Effort effort;  ///< The least at which it is tried.
  Method method;
  bool is_usual = false;  ///< Even in a hurry, it is tried again where it has failed on other weights.
};

namespace {

constexpr Floats kExact = Floats::Exact;
constexpr Floats kOverReals = Floats::Real;
constexpr Laws kUnrolling{.unrolls_up_to = 64};

const std::vector<Tactic> kTactics{
    {"same form", kExact, Reach::Common, Effort::Glance, {}, true},
    {"order and indices", kExact, Reach::Common, Effort::Guess, {.asks = Rule::Z3Linear}},
    {"piece by piece", kExact, Reach::Common, Effort::Guess, {.laws = {.lifts_choices = true}}},
    {"spelled-out extremes",
     kExact,
     Reach::Common,
     Effort::Guess,
     {.laws = kUnrolling, .asks = Rule::Z3Linear}},
    {"folds", kOverReals, Reach::Common, Effort::Guess, {.finds_folds = true, .asks = Rule::Z3Linear}, true},
    {"comparisons",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = {.compares = true}, .asks = Rule::Z3Linear}},
    {"ranges of a sum", kOverReals, Reach::Common, Effort::Guess, {.finds_folds = true, .cuts_sums = true}},
    {"guarded sums",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = {.narrows_sums = true}, .finds_folds = true, .asks = Rule::Z3Linear}},
    {"regrouped sums",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = {.regroups_sums = true}, .finds_folds = true}},
    {"folds through bounds",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.finds_folds = true, .scales_extremes = true}},
    {"exponentials",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = {.splits_exponents = true}, .finds_folds = true}},
    {"folds nearby", kOverReals, Reach::Near, Effort::Guess, {.finds_folds = true, .asks = Rule::Z3Linear}},
    {"spelled-out sums",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = kUnrolling, .finds_folds = true, .asks = Rule::Z3Linear}},
    {"shared operands", kExact, Reach::Beyond, Effort::Guess, {.asks = Rule::Z3Linear}},
    {"shared operands",
     kOverReals,
     Reach::Beyond,
     Effort::Guess,
     {.finds_folds = true, .asks = Rule::Z3Linear}},
    {"exponentials under a mask",
     kOverReals,
     Reach::Masks,
     Effort::Guess,
     {.laws = {.splits_exponents = true}, .finds_folds = true}},
    {"each position",
     kExact,
     Reach::Common,
     Effort::Guess,
     {.laws = kUnrolling, .takes_each_position = true}},
    {"each position",
     kOverReals,
     Reach::Common,
     Effort::Guess,
     {.laws = kUnrolling, .finds_folds = true, .takes_each_position = true}},
    {"products", kOverReals, Reach::Common, Effort::Output, {.finds_folds = true, .asks = Rule::Z3}},
    {"IEEE 754", kExact, Reach::Common, Effort::Guess, {.asks = Rule::Z3Ieee}},
};

/// A value that seems to change nothing, but draws on more than this, only does so on the sample.
constexpr size_t kLargestGlance = 16;
// In calls that build a term, of which a million take a few tenths of a second.
constexpr int64_t kTermsForGuess = 150'000;
constexpr int64_t kTermsForOutput = 1'000'000;
constexpr int kMostUndecided = 2;
/// In terms too.
constexpr int64_t kWorkOfAStep = 300;
constexpr int64_t kWorkOfAnUndecidedQuery = 3'000'000;
constexpr int64_t kMostWastedWork = 4'000'000;
constexpr int64_t kMostWastedWorkWithoutHope = 500'000;

/// Dropping the maximum from a Softmax is right over the reals, and ruins it in floats. So the laws that
/// would show it are not used for a value that is computed by an Exp or a Log of its own.
bool has_bare_exponential(const Miter& miter, const std::set<ValueId>& opened) {
  return std::ranges::any_of(opened, [&](ValueId value) {
    const Node& node = miter.graph().producer(value);
    return !miter.is_old(miter.producer(value)) && (node.is(prim::Exp) || node.is(prim::Log));
  });
}

/// An operator on integers may be defined by parts on floats.
bool touches_floats(const Scope& scope, ValueId value) {
  const auto is_float_value = [&](ValueId any) {
    return any != kNone && is_float(scope.fact(any).type.dtype);
  };
  if (is_float_value(value) || std::ranges::any_of(scope.graph().producer(value).operands, is_float_value))
    return true;
  const Scope* parts = scope.parts(scope.producer(value));
  for (ValueId part = 0; parts != nullptr && part < parts->graph().value_count(); ++part) {
    if (touches_floats(*parts, part)) return true;
  }
  return false;
}

}  // namespace

bool Tactics::replace(int frame, ValueId value, ValueId old_value, Effort effort) {
  const ValueId own = kernel_.frame(frame).values[value];
  const NodeId place = kernel_.frame(frame).graph.values[value].producer;
  demand(own != kNone, "the value has not been placed");
  if (own == old_value) return true;
  if (const auto known = failed_.find({old_value, own});
      known != failed_.end() && known->second.first >= effort) {
    obstacle_ = known->second.second;
    return false;
  }
  if (effort != Effort::Output && regions_.is_out_of_reach(own)) return false;
  if (effort == Effort::Guess && regions_.are_strangers(old_value, own)) return false;
  if (!define(frame, place, miter_.producer(old_value))) return false;
  obstacle_ = "Z3 did not show the elements to be equal";
  is_explained_ = false;

  const int64_t wasted_before = wasted_;
  Budget budget{effort == Effort::Output ? kTermsForOutput : kTermsForGuess, kMostUndecided};
  Claim claim{Topic::Equal, kExact, frame, value, old_value};
  std::map<std::pair<Reach, Floats>, std::set<ValueId>> regions;
  std::map<std::pair<Reach, Floats>, std::shared_ptr<Lemma>> lemmas;
  for (const Tactic& tactic : kTactics) {
    if (tactic.effort > effort || tactic.floats < floats_ || budget.undecided == 0 || is_spent()) continue;
    if (!regions.contains({tactic.reach, tactic.floats}))
      regions[{tactic.reach, tactic.floats}] = regions_.between(old_value, own, tactic.reach, tactic.floats);
    claim.floats = tactic.floats;
    claim.opened = regions.at({tactic.reach, tactic.floats});
    const bool has_floats =
        is_float(miter_.fact(own).type.dtype) ||
        std::ranges::any_of(claim.opened, [&](ValueId opened) { return touches_floats(miter_, opened); });
    const bool is_pointless =
        (tactic.reach != Reach::Common && claim.opened == regions.at({Reach::Common, tactic.floats})) ||
        (tactic.floats == kOverReals && !has_floats) ||
        (effort == Effort::Glance && claim.opened.size() > kLargestGlance) ||
        // Once one lemma has needed the reals, there is nothing to gain by an exact one.
        (tactic.floats == kExact && floats_ == kOverReals && has_floats && tactic.effort != Effort::Glance &&
         !is_still_exact_) ||
        (tactic.method.asks == Rule::Z3Ieee && (floats_ == kOverReals || !has_floats)) ||
        ((tactic.method.laws.splits_exponents || tactic.method.asks == Rule::Z3) &&
         has_bare_exponential(miter_, claim.opened));
    if (is_pointless) continue;
    const auto [entry, is_new] = lemmas.try_emplace({tactic.reach, tactic.floats});
    if (is_new) {
      std::vector<ValueId> values{own, old_value};
      for (const ValueId opened : claim.opened)
        std::ranges::copy(miter_.graph().producer(opened).operands, std::back_inserter(values));
      claim.givens.clear();
      if (effort != Effort::Glance) regions_.add_givens(claim, place, values);
      const size_t searched = searched_for_poles_.size();
      entry->second = stated(claim);
      // The others would now be stated with fewer conditions.
      if (searched != searched_for_poles_.size())
        std::erase_if(lemmas, [&, &kept = entry->first](const auto& other) { return other.first != kept; });
    }
    const std::shared_ptr<Lemma>& lemma = entry->second;
    if (!lemma) continue;
    if (!is_new || !recall(lemma)) {
      // With no run to go by, each layer suggests the same wrong matches.
      const bool tries_once = hurries_ && effort == Effort::Guess && !tactic.is_usual;
      if (tries_once && memory_.has_failed(*lemma, &tactic)) continue;
      if (!SearchProfile::count(profile_, tactic.name, [&] { return attempt(tactic, lemma, budget); })) {
        if (tries_once) memory_.add_failure(*lemma, &tactic);
        continue;
      }
    }
    is_still_exact_ = is_still_exact_ && tactic.floats == kExact;
    wasted_ = is_hopeless_ ? wasted_before : 0;
    return true;
  }
  if (effort != Effort::Glance) failed_[{old_value, own}] = {effort, obstacle_};
  if (effort == Effort::Output && candidates_ != nullptr) look_for_candidates(claim);
  return false;
}

void Tactics::spend(int64_t work) {
  work_ -= work;
  wasted_ += work;
}

bool Tactics::is_spent() const {
  return work_ <= 0 || wasted_ > (is_hopeless_ ? kMostWastedWorkWithoutHope : kMostWastedWork) ||
         is_out_of_time();
}

void Tactics::note(const std::string& reason, bool explains) {
  if (!is_explained_ && explains) obstacle_ = reason;
  is_explained_ = is_explained_ || explains;
}

std::shared_ptr<Lemma> Tactics::stated(const Claim& claim) try {
  const std::shared_ptr<Lemma> lemma =
      SearchProfile::count(profile_, "state a lemma", [&] { return kernel_.state(claim); });
  spend(static_cast<int64_t>(lemma->terms().count()));
  return claim.floats == kOverReals && make_reads_total(*lemma) ? kernel_.state(claim) : lemma;
} catch (const Rejected& error) {
  note(error.what(), true);
  return nullptr;
}

void Tactics::use(const std::shared_ptr<Lemma>& lemma) {
  kernel_.use(lemma);
  spend(kWorkOfAStep * std::ssize(lemma->steps()));
}

bool Tactics::recall(const std::shared_ptr<Lemma>& lemma) try {
  if (!memory_.knows(*lemma)) return false;
  lemma->terms().allow(kTermsForOutput);
  if (!SearchProfile::count(profile_, "replay an earlier lemma", [&] { return memory_.replay(*lemma); }))
    return false;
  use(lemma);
  return true;
} catch (const Rejected&) {
  return false;
}

bool Tactics::attempt(const Tactic& tactic, const std::shared_ptr<Lemma>& lemma, Budget& budget) {
  lemma->restart();
  lemma->terms().allow(budget.terms);
  Equation equation(*lemma, tactic.method, profile_);
  bool is_equal = false;
  bool is_used = false;
  Term open;
  try {
    is_equal = !lemma->new_element() || equation.prove();
    while (is_equal && (open = lemma->open_goal())) equation.prove_condition(open);
    if (is_equal) use(lemma);
    is_used = is_equal;
  } catch (const Undecided&) {
    spend(kWorkOfAnUndecidedQuery);
    note("Z3 could not decide in time whether the elements are equal", --budget.undecided == 0);
  } catch (const Rejected& error) {
    note(!open                         ? error.what()
         : (open->roles & ~kSize) == 0 ? "its shape may differ at some sizes"
                                       : "it may differ where a quotient, a root or the like has no value",
         is_equal);
  }
  spend(budget.terms - lemma->terms().allowance());
  if (is_used) memory_.add(lemma);
  if (!is_used) note(equation.refusal(), !equation.refusal().empty());
  return is_used;
}

bool Tactics::prove_conditions(const Claim& claim) {
  std::shared_ptr<Lemma> lemma;
  Term open;
  try {
    demand(work_ > 0 && !is_out_of_time(), "the search was stopped");
    lemma = kernel_.state(claim);
    lemma->terms().allow(kTermsForGuess);
    Equation prover(*lemma, {});
    while ((open = lemma->open_goal())) prover.prove_condition(open);
    use(lemma);
    return true;
  } catch (const Rejected& error) {
    if (claim.topic == Topic::Total) return false;
    obstacle_ = !open                         ? error.what()
                : (open->roles & ~kSize) == 0 ? "it may fail at some sizes at which BEFORE does not"
                                              : "it may fail on some inputs on which BEFORE does not";
    if (open && candidates_ != nullptr) candidates_->add_for_condition(*lemma, open);
    return false;
  }
}

bool Tactics::define(int frame, NodeId place, NodeId miter_node) {
  if (kernel_.is_sure(miter_node, frame, place)) return true;
  const Node node = miter_.node(miter_node);
  // An operand of BEFORE may be sure only within a branch. One of AFTER has had its turn.
  for (size_t slot = 0; slot < (node.is(prim::Select) ? 1 : node.operands.size()); ++slot) {
    const NodeId source = node.operands[slot] == kNone ? kNone : miter_.producer(node.operands[slot]);
    if (source != kNone && miter_.is_old(source) && !define(frame, place, source)) return false;
  }
  Claim claim{Topic::Defined, kExact, frame, place, miter_node};
  regions_.add_checks(claim);
  if (!node.results.empty() && miter_.fact(node.results[0]).conditional)
    regions_.add_givens(claim, place, node.operands);
  return prove_conditions(claim);
}

bool Tactics::accept_inputs() {
  Claim claim{Topic::Accepts};
  const Frame& before = kernel_.frame(kBefore);
  std::vector<ValueId> inputs;
  inputs.reserve(before.graph.inputs.size());
  for (const Input& input : before.graph.inputs) inputs.push_back(before.values[input.value]);
  if (!inputs.empty())
    regions_.add_givens(claim, before.graph.values[before.graph.inputs[0].value].producer, inputs);
  return prove_conditions(claim);
}

bool Tactics::make_reads_total(Lemma& lemma) {
  // What BEFORE's element has among its excuses needs no more.
  std::set<int64_t> excused;
  for (const Term part : subterms(lemma.hypotheses())) {
    if (part->is_a(kValue) && part->sort == kBool) excused.insert(part->tag);
  }
  const auto is_unexcused = [](const Condition& condition) { return condition.otherwise == Lack::Never; };
  const bool loses_any =
      lemma.old_element() &&
      (std::ranges::any_of(lemma.lowering().conditions(lemma.old_element()), is_unexcused) ||
       std::ranges::any_of(lemma.lowering().conditions(lemma.new_element()), is_unexcused));
  bool is_news = false;
  for (const Term part : subterms(lemma.goals())) {
    const bool is_needed = part->is_a(kValue) && part->symbol().name.starts_with("has.") &&
                           (loses_any || !excused.contains(part->tag));
    const ValueId value = is_needed ? lemma.lowering().value_of(part->tag) : kNone;
    if (value != kNone) is_news = make_total(value) || is_news;
  }
  return is_news;
}

bool Tactics::make_total(ValueId value) {
  std::set<ValueId> cone;
  for (std::vector<ValueId> pending{value}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (next == kNone || miter_.lack(next) == Lack::Never || !searched_for_poles_.insert(next).second)
      continue;
    cone.insert(next);
    std::ranges::copy(miter_.graph().producer(next).operands, std::back_inserter(pending));
  }
  bool is_news = false;
  for (const ValueId member : cone) {
    const NodeId source = miter_.producer(member);
    const auto may_be_pole = [&](ValueId operand) {
      return operand != kNone && miter_.lack(operand) == Lack::NanOrPole;
    };
    if (!miter_.has_pole(source) || miter_.may_be_infinite(member) ||
        !regions_.can_lower(member, kOverReals) ||
        std::ranges::any_of(miter_.node(source).operands, may_be_pole))
      continue;
    const auto holds_with = [&](std::set<ValueId> opened) {
      return prove_conditions({Topic::Total, kOverReals, 0, 0, member, std::move(opened)});
    };
    is_news = SearchProfile::count(
                  profile_, "rule out a pole",
                  [&] {
                    return holds_with({member}) ||
                           holds_with(regions_.between(member, member, Reach::Beyond, kOverReals)) ||
                           holds_with(regions_.between(member, member, Reach::Far, kOverReals));
                  }) ||
              is_news;
  }
  return is_news;
}

void Tactics::look_for_candidates(Claim claim) {
  const ValueId own = kernel_.frame(claim.frame).values[claim.place];
  for (const Floats floats : {kOverReals, kExact}) {
    claim.floats = floats;
    claim.opened = regions_.between(claim.subject, own, Reach::Inputs, floats);
    try {
      const std::shared_ptr<Lemma> lemma = kernel_.state(claim);
      return candidates_->add_for_equation(*lemma);
    } catch (const Rejected&) {
      continue;
    }
  }
}

}  // namespace passproof::search
