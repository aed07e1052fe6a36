// What the normal form knows of functions: reciprocals, roots, choices by position, factors of Max and Min,
// and how Exp and Log turn sums and products into each other. The last makes a Softmax that subtracts the
// maximum equal to one that does not.

#include <algorithm>

#include "properties/search/normal_form.h"

namespace passproof::search {
namespace {

using enum Kind;

Term indicator(Term condition) {
  Terms& terms = *condition->pool;
  return choose(condition, terms.number(kReal, 1), terms.number(kReal, 0));
}

bool is_extreme(Term atom) { return atom->is(Max) || atom->is(Min); }

bool widens(Term atom) {
  return atom->is_a(kFunction) && is_float(atom->symbol().from) && atom->symbol().to == DType::F64;
}

bool commutes(Term atom) {
  const std::string& op = atom->is_a(kFunction) ? atom->symbol().meaning : "";
  return is_extreme(atom) || op == prim::Add || op == prim::Mul || op == prim::Equal;
}

}  // namespace

Term Normalizer::becomes(Term atom, Term simple, const TermList& hidden) {
  plan_.by_z3(equal(atom, simple), {}, hidden);
  return simple;
}

const std::vector<Normalizer::Law>& Normalizer::laws_of_atoms() {
  using Self = Normalizer&;
  static const std::vector<Law> laws{
      {"unfold",
       [](Self self, Term atom) {
         return atom->is_a(kStored) && self.plan_.lemma.folds().contains(atom->tag);
       },
       [](Self self, Term atom) { return self.plan_.add(Rule::Unfold, {atom})->args[1]; }},
      {"read a table", [](Self self, Term atom) { return !self.laws_.keeps_scalars && table_element(atom); },
       [](Self self, Term atom) { return self.becomes(atom, table_element(atom), {}); }},
      {"commute", [](Self, Term atom) { return commutes(atom) && atom->args[1] < atom->args[0]; },
       [](Self self, Term atom) {
         return self.becomes(atom, make(atom->kind, {atom->args[1], atom->args[0]}, atom->tag), atom->args);
       }},
      {"one bound twice", [](Self, Term atom) { return is_extreme(atom) && atom->args[0] == atom->args[1]; },
       &Normalizer::its_operand},
      {"drop an idle guard",
       [](Self self, Term atom) {
         return atom->is(Choose) && atom->sort == kReal && self.intervals_.settles(opposite(atom->args[0]));
       },
       [](Self self, Term atom) {
         self.plan_.by_z3(equal(atom, atom->args[2]), {self.plan_.by_z3(opposite(atom->args[0]))},
                          atom->args);
         return atom->args[2];
       }},
      {"swap the arms",
       [](Self, Term atom) { return atom->is(Choose) && atom->args[0]->is(Not) && !is_indicator(atom); },
       [](Self self, Term atom) {
         const TermList args{atom->args[0]->args[0], atom->args[2], atom->args[1]};
         return self.becomes(atom, make(Choose, args), args);
       }},
      {"compare", [](Self, Term atom) { return atom->is(AtMost); }, &Normalizer::simplified_comparison},
      {"lift a choice", [](Self self, Term) { return self.laws_.lifts_choices; },
       &Normalizer::with_choice_outside},
      {"change nothing",
       [](Self, Term atom) { return atom->sort == kReal && (rounds_a_whole_number(atom) || widens(atom)); },
       &Normalizer::its_operand},
      {"integers as reals",
       [](Self, Term atom) { return atom->is(ToReal) && (atom->args[0]->is(Add) || atom->args[0]->is(Mul)); },
       [](Self self, Term atom) {
         TermList parts = atom->args[0]->args;
         for (Term& part : parts) part = make(ToReal, {part});
         return self.becomes(atom, make(atom->args[0]->kind, std::move(parts)), atom->args[0]->args);
       }},
      {"a choice as a sum",
       [](Self, Term atom) {
         return atom->is(Choose) && atom->sort == kReal && (atom->args[0]->roles & kValue) == 0 &&
                !is_indicator(atom) && (atom->roles & kInfinity) == 0;
       },
       &Normalizer::as_guarded_sum},
      {"split a reciprocal",
       [](Self, Term atom) { return atom->is(Inverse) && !atom->args[0]->is_literal(0); },
       &Normalizer::split_inverse},
      {"scale a bound", [](Self, Term atom) { return is_extreme(atom) && atom->sort == kReal; },
       &Normalizer::scaled_extreme},
      {"split an exponential",
       [](Self self, Term atom) { return self.laws_.splits_exponents && atom->calls(prim::Exp); },
       &Normalizer::split_exponential},
      {"split a logarithm",
       [](Self self, Term atom) {
         return self.laws_.splits_exponents && atom->calls(prim::Log) && !atom->args[0]->is_literal(0);
       },
       &Normalizer::split_logarithm},
  };
  return laws;
}

Term Normalizer::simplified_atom(Term atom) {
  for (const Law& law : laws_of_atoms()) {
    if (!law.applies(*this, atom)) continue;
    const Term simple = SearchProfile::count(plan_.profile, law.name, [&] {
      const Term result = law.rewrite(*this, atom);
      return result != atom ? result : Term();
    });
    return simple ? simple : atom;
  }
  return atom;
}

/// Null unless the product of the two atoms is simpler.
Term Normalizer::simplified_pair(Term a, Term b) {
  const Term one = number_like(a, 1);
  // An exponential that AFTER computes by itself may underflow, so it is not cancelled.
  if (b->is(Inverse) && b->args[0] == a && intervals_.sign(a).nonzero &&
      (laws_.splits_exponents || !a->calls(prim::Exp))) {
    plan_.detach(plan_.add(Rule::Reciprocal, {a}), plan_.by_z3(nonzero(a)), equal(a * b, one));
    return one;
  }
  if (a == b && a->calls(prim::Sqrt) && intervals_.sign(a->args[0]).non_negative) {
    const Term radicand = a->args[0];
    plan_.detach(plan_.add(Rule::Root, {radicand}), plan_.by_z3(non_negative(radicand)),
                 equal(a * b, radicand));
    return radicand;
  }
  if (!is_indicator(a) || !is_indicator(b)) return {};
  const Term merged = indicator(both(a->args[0], b->args[0]));
  plan_.by_z3(equal(a * b, merged), {}, {a->args[0], b->args[0]});
  return merged;
}

Term Normalizer::with_choice_outside(Term atom) {
  const auto by_position = [](Term arg) { return arg->is(Choose) && (arg->args[0]->roles & kValue) == 0; };
  const auto found = std::ranges::find_if(atom->args, by_position);
  if (found == atom->args.end() || atom->is(Choose) || (atom->is(Apply) && !atom->is_a(kFunction)))
    return atom;
  const Term choice = *found;
  TermList arms{choice->args[0]};
  for (const Term arm : {choice->args[1], choice->args[2]}) {
    TermList args = atom->args;
    std::ranges::replace(args, choice, arm);
    arms.push_back(make(atom->kind, std::move(args), atom->tag));
  }
  const Term lifted = make(Choose, std::move(arms));
  plan_.by_z3(equal(atom, lifted), {}, choice->args);
  return lifted;
}

Term Normalizer::as_guarded_sum(Term choice) {
  const Term condition = choice->args[0];
  const Term taken = indicator(condition) * choice->args[1];
  const Term sum =
      choice->args[2]->is_literal(0) ? taken : taken + indicator(opposite(condition)) * choice->args[2];
  plan_.by_z3(equal(choice, sum), {}, choice->args);
  return sum;
}

/// The law is an equation on the atom's function of `operand`, which equals the atom's own by multiplying
/// out.
Term Normalizer::with_operand(Term atom, Term operand, Term law) {
  if (!law->is(Equal)) return atom;
  const Term start = make(atom->kind, {operand}, atom->tag);
  plan_.by_z3(equal(atom, start), {by_ring(atom->args[0], operand)});
  plan_.by_z3(equal(atom, law->args[1]), {equal(atom, start), law});
  return law->args[1];
}

Term Normalizer::split_inverse(Term atom) {
  const TermList factors = factorized(polynomial_of(atom->args[0]), plan_.terms);
  if (factors.size() == 1 && !factors[0]->is(Inverse)) return atom;
  return with_operand(atom, make(Mul, factors), plan_.add(Rule::Reciprocals, factors));
}

Term Normalizer::split_exponential(Term atom) {
  TermList addends;
  for (const auto& [factors, coefficient] : polynomial_of(atom->args[0])) {
    const Term magnitude = term_of(factors, abs(coefficient), kReal, plan_.terms);
    addends.push_back(coefficient < 0 ? magnitude * -1 : magnitude);
  }
  if (addends.empty()) addends.push_back(atom->args[0]);
  return with_operand(atom, make(Add, addends), plan_.add(Rule::Exponential, addends));
}

Term Normalizer::split_logarithm(Term atom) {
  const TermList factors = factorized(polynomial_of(atom->args[0]), plan_.terms);
  if (factors.empty() ||
      !std::ranges::all_of(factors, [&](Term factor) { return intervals_.sign(factor).is_positive(); }))
    return atom;
  for (const Term factor : factors) intervals_.fact(factor);
  return with_operand(atom, make(Mul, factors), plan_.add(Rule::Logarithm, factors));
}

Term Normalizer::scaled_extreme(Term atom) {
  const std::vector<Polynomial> args{polynomial_of(atom->args[0]), polynomial_of(atom->args[1])};
  const Rational scale = scale_of(args);
  if (scale == 1 || (atom->roles & kInfinity) != 0) return atom;
  TermList scaled;
  TermList atoms;
  for (const Polynomial& arg : args) {
    scaled.push_back(term_of(product(arg, {{{}, 1 / scale}}), kReal, plan_.terms));
    for (const auto& entry : arg) std::ranges::copy(entry.first, std::back_inserter(atoms));
  }
  const Term result = plan_.terms.number(kReal, scale) * make(atom->kind, scaled);
  plan_.by_z3(equal(atom, result), {}, atoms);
  return result;
}

}  // namespace passproof::search
