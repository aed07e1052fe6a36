// The rules by which statements about elements are derived. docs/prover.md states each in one line.
//
// A statement is a term of sort bool. It holds for all values of its free variables within their extents, so
// over an empty extent it says nothing. Hence a step may only use statements whose variables its own
// conclusion has too, or that it reduces over, or that surely have a value to take.
#pragma once

#include "properties/kernel/terms/term.h"

namespace passproof::kernel {

enum class Rule : uint8_t {
  // terms[0] follows from the premises by congruence, or else by Z3, to which terms[1...] are unknowns.
  Z3,
  Z3Linear,
  Z3Ieee,
  // Variables.
  Instance,  ///< statement, variable, value, variable, value...
  Cases,     ///< statement, variable
  // Reductions.
  Summands,   ///< reduction, new body
  Linear,     ///< variable, factor, summand, factor, summand...
  Reindex,    ///< reduction, reduction, the first's variables by the second's, the second's by the first's
  Count,      ///< sum of an indicator, first place, last place
  Unroll,     ///< reduction
  Dominates,  ///< reduction, place
  Attained,   ///< extreme
  Split,      ///< sum, a variable for its first part, one for the rest
  // Functions.
  Division,     ///< dividend, divisor, quotient
  Reciprocal,   ///< real
  Reciprocals,  ///< factors...
  Root,         ///< real
  Exponential,  ///< addends...
  Logarithm,    ///< factors...
  Rising,       ///< a function of a real, the same of another
  // Constants that AFTER stores.
  Fold,    ///< the constant at one variable for each axis, the expression that it stands for
  Unfold,  ///< the constant at any position
};
constexpr std::array<std::string_view, 22> kRuleWords{
    "z3",    "z3-linear",   "z3-ieee",   "instance", "cases", "summands", "linear",     "reindex",
    "count", "unroll",      "dominates", "attained", "split", "division", "reciprocal", "reciprocals",
    "root",  "exponential", "logarithm", "rising",   "fold",  "unfold"};

struct Step {
  Rule rule;
  TermList terms;
  TermList premises;  ///< Of the first three rules.
};

/// If all that it needs holds, so does its conclusion.
struct Inference {
  Term conclusion;
  TermList needs;
  TermList bound;  ///< Variables that the needs may have and the conclusion does not.
};

/// For each stored constant that has been folded, by its symbol: its variables, and its expression.
using Folds = std::map<int64_t, std::pair<TermList, Term>>;

/// It applies a function that rises strictly wherever it has a value.
bool rises(Term term);

/// What a step other than a fold says, without asking Z3. Throws Rejected if it is malformed.
Inference inference_of(const Step& step, const Folds& folds);

/// Whether replacing the left side of each equation among the premises by its right side makes the statement
/// `true`, or the same as a premise.
bool follows_by_congruence(Term statement, const TermList& premises);
Renaming definitions_among(const TermList& premises);

}  // namespace passproof::kernel
