#include "fuzz/attack/steps.h"

#include "fuzz/attack/terms.h"
#include "properties/certificate/certificate.h"

namespace passproof::soundness {
namespace {

using kernel::kBool;
using kernel::Kind;
using kernel::kInt;
using kernel::kReal;
using kernel::Rule;
using kernel::Sort;
using kernel::Step;
using kernel::Term;
using kernel::TermList;

constexpr int kStepsInALemma = 200;
constexpr int kHighestKnown = 9;
/// A query takes as long as a hundred other steps.
constexpr int kPercentForZ3 = 3;
constexpr double kSecondsForAStep = 0.05;

}  // namespace

RandomSteps::RandomSteps(kernel::Lemma& lemma, Random& random)
    : lemma_(lemma), terms_(lemma.terms()), random_(random) {
  TermList extents{terms_.index(0), terms_.index(-1), terms_.index(1), terms_.index(2), terms_.index(3)};
  for (int64_t tag = 0; tag < std::ssize(terms_.symbols()); ++tag) {
    const kernel::Symbol& symbol = terms_.symbols()[tag];
    if (std::ranges::count(symbol.operands, kInt) == std::ssize(symbol.operands)) reads_.push_back(tag);
    if (symbol.role != kernel::kSize) continue;
    const Term size = terms_.make(Kind::Apply, {}, tag);
    extents.insert(extents.end(), {size, size, size - 1, size + 1});
  }
  variables_ = lemma.position();
  std::erase_if(variables_, [](Term index) { return !index->is(Kind::Variable); });
  // Two of each extent, so that one can stand for the other.
  for (int tag = 1000; tag < 1006; tag += 2) {
    const Term extent = one_of(extents);
    variables_.insert(variables_.end(),
                      {make(Kind::Variable, {extent}, tag), make(Kind::Variable, {extent}, tag + 1)});
  }
}

Term RandomSteps::leaf(Sort sort) {
  if (sort == kInt && chance(55)) return chance(85) ? variable() : variable()->args[0];
  const int64_t tag = reads_.empty() ? -1 : reads_[random_.between(0, std::ssize(reads_) - 1)];
  if (tag >= 0 && terms_.symbols()[tag].sort == sort && chance(90)) {
    TermList position(terms_.symbols()[tag].operands.size());
    for (Term& index : position) index = chance(80) ? variable() : variable() + random_.between(-1, 1);
    return terms_.make(Kind::Apply, std::move(position), tag);
  }
  if (sort == kBool) return terms_.truth(chance(50));
  return terms_.number(sort, kernel::Rational(random_.between(-2, 3), sort == kReal && chance(20) ? 2 : 1));
}

Term RandomSteps::reduction_of(Kind kind, Sort sort) {
  const Term body = any(sort, static_cast<int>(random_.between(0, 2)));
  return make(kind, {body, body->variables.empty() || chance(30) ? variable() : one_of(body->variables)});
}

Term RandomSteps::any(Sort sort, int depth) {
  using enum Kind;
  static const std::map<Sort, std::vector<Kind>> kinds{
      {kBool, {AtMost, AtMost, Equal, Equal, And, Not, Not}},
      {kInt, {Add, Add, Mul, Quotient, Remainder, Wrap, Max, Min, Choose, Sum, Greatest, Witness}},
      {kReal, {Add, Add, Mul, Mul, Inverse, ToReal, Max, Min, Choose, Sum, Least, Apply}}};
  if (depth <= 0) return leaf(sort);
  const Kind kind = kinds.at(sort)[random_.between(0, std::ssize(kinds.at(sort)) - 1)];
  const auto next = [&](Sort wanted) { return any(wanted, static_cast<int>(random_.between(0, depth - 1))); };
  if (kind == Witness) return make(kind, {make(Greatest, {next(kInt), variable()})});
  if (kind >= Sum) return make(kind, {next(sort), variable()});
  if (kind == Apply) return terms_.call(chance(50) ? "Exp" : "Sqrt", {next(kReal)});
  const Sort inner = kind == AtMost || kind == Equal ? (chance(70) ? kInt : kReal)
                     : kind == ToReal                ? kInt
                                                     : sort;
  TermList args{next(kind == Choose ? kBool : inner)};
  if (kind == Wrap) args[0] = args[0] * 50;
  for (int more = kind == Choose                                                     ? 2
                  : kind == Not || kind == Inverse || kind == ToReal || kind == Wrap ? 0
                                                                                     : 1;
       more > 0; --more)
    args.push_back(kind != Choose && chance(10) ? args[0] : next(inner));
  return make(kind, std::move(args), static_cast<int64_t>(DType::I8));
}

TermList RandomSteps::arguments_of(Rule rule) {
  const Sort sort = chance(50) ? kInt : kReal;
  const Kind kind = chance(60) ? Kind::Sum : chance(50) ? Kind::Greatest : Kind::Least;
  const auto index = [&] { return any(kInt, chance(50) ? 0 : 1); };
  const auto real = [&] { return any(kReal, static_cast<int>(random_.between(0, 2))); };
  if (rule == Rule::Instance) {
    TermList arguments{known_.empty() ? any(kBool, 2) : one_of(known_)};
    const TermList free = arguments[0]->variables;
    const Term alias = !free.empty() && chance(30) ? one_of(free) : Term();
    for (const Term own : free) {
      if (chance(80)) arguments.insert(arguments.end(), {own, alias ? alias : index()});
    }
    return arguments;
  }
  if (rule == Rule::Cases) return {any(kBool, static_cast<int>(random_.between(0, 2))), variable()};
  if (rule == Rule::Linear)
    return {variable(), any(sort, 1), any(sort, 1), leaf(sort), terms_.number(sort, 1)};
  if (rule == Rule::Division) return {index(), index(), index()};
  if (rule == Rule::Reciprocal || rule == Rule::Root) return {real()};
  if (rule == Rule::Reciprocals) return {real(), inverse(real())};
  if (rule == Rule::Exponential) return {real(), real() * -1};
  if (rule == Rule::Logarithm) return {chance(50) ? real() : inverse(real()), terms_.call("Exp", {real()})};
  if (rule == Rule::Rising) {
    const char* function = chance(40) ? "Exp" : chance(50) ? "Log" : "Sqrt";
    return {terms_.call(function, {real()}), terms_.call(chance(90) ? function : "Exp", {real()})};
  }
  const Term whole = reduction_of(kind, sort);
  const Term body = whole->args[0];
  const Term i = whole->args[1];
  const Term j = variable();
  const Term last = i->args[0] - 1;
  if (rule == Rule::Summands) return {whole, chance(70) ? body + body - body : any(sort, 1)};
  if (rule == Rule::Dominates) return {chance(50) ? whole : make(kind, {body * body, i}), index()};
  if (rule == Rule::Split)
    return {whole, j, chance(70) ? terms_.variable(i->args[0] - j->args[0]) : variable()};
  if (rule == Rule::Reindex) {
    const Term forth = one_of({last - j, j, j, j + 1, index()});
    return {whole, make(kind, {substitute(body, {{i, forth}}), j}), forth,
            one_of({last - i, i, i, i - 1, index()})};
  }
  if (rule != Rule::Count) return {whole};
  const Term low = index();
  const Term high = index();
  const Term is_between = both(at_most(low, i), at_most(i, chance(80) ? high : high + 1));
  return {make(Kind::Sum, {choose(is_between, number_like(body, 1), number_like(body, 0)), i}), low, high};
}

/// A statement that may follow from a few that are known.
Step RandomSteps::consequence() {
  Step step{chance(kPercentForZ3) ? (chance(50) ? Rule::Z3 : Rule::Z3Linear) : Rule::Ring};
  for (int64_t count = known_.empty() ? 0 : random_.between(0, 2); count > 0; --count)
    step.premises.push_back(one_of(known_));
  const Sort sort = chance(50) ? kInt : kReal;
  const Term a = any(sort, 1);
  const Term b = any(sort, 1);
  const TermList parts = subterms(step.premises);
  const Term part = parts.empty() ? a : one_of(parts);
  const Term statement =
      one_of({any(kBool, 2), any(kBool, 2), terms_.truth(false), opposite(equal(variable(), leaf(kInt))),
              equal((a + b) * a, a * a + b * (chance(70) ? a : b)), non_negative(any(sort, 2)),
              positive(any(sort, 2)), nonzero(any(sort, 2)),
              part->sort == kBool             ? part
              : kernel::is_number(part->sort) ? equal(part, any(part->sort, 0))
                                              : opposite(equal(a, b))});
  step.terms = {statement};
  if (chance(20)) step.terms.push_back(part);
  return step;
}

Step RandomSteps::draw() {
  if (chance(35)) return consequence();
  const Rule rule = chance(15) ? Rule::Instance
                               : static_cast<Rule>(random_.between(static_cast<int>(Rule::Instance),
                                                                   static_cast<int>(Rule::Rising)));
  return {rule, arguments_of(rule)};
}

void RandomSteps::offer(const std::function<void(Rule, Term)>& on_step) {
  const auto take = [&](const Step& step) {
    Term conclusion;
    try {
      lemma_.take(step);
      conclusion = inference_of(step, lemma_.folds()).conclusion.statement;
      if (!conclusion->is_literal(1) && conclusion->height <= kHighestKnown) known_.push_back(conclusion);
    } catch (const kernel::Rejected&) {
      conclusion = {};
    }
    on_step(step.rule, conclusion);
  };
  try {
    const Step step = draw();
    for (const auto& need : inference_of(step, lemma_.folds()).needs) {
      if (!lemma_.knows(need.statement))
        take({chance(kPercentForZ3) ? Rule::Z3 : Rule::Ring, {need.statement}});
    }
    take(step);
  } catch (const kernel::Rejected&) {
    return;  // It is not even a step.
  }
}

void attack_rules(uint64_t seed, StepTally& tally) {
  kernel::RandomTerms source(seed);
  source.solver.allow(kSecondsForAStep);
  source.meaning.is_a_model = true;
  source.element(kInt, source.size);
  RandomSteps steps(*source.lemma, source.random);
  bool is_forged = false;
  for (int round = 0; round < kStepsInALemma && !is_forged; ++round) {
    steps.offer([&](Rule rule, Term conclusion) {
      ++tally.offered;
      if (!conclusion || conclusion->is_literal(1) || is_forged) return;
      const std::string_view name = kRuleWords[static_cast<size_t>(rule)];
      ++tally.accepted[name][0];
      try {
        is_forged = !source.meaning.always_holds(conclusion);
        ++tally.accepted[name][1];
      } catch (const kernel::Meaning::Open&) {
        return;
      }
      if (is_forged) tally.forged[name].push_back(fmt::format("lemma {}: {}", seed, to_text(conclusion)));
    });
  }
}

}  // namespace passproof::soundness
