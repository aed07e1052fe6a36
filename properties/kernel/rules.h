// The rules by which statements about elements are derived. docs/prover.md states each in one line.
//
// What a step shows, and each thing that it needs, is a sequent. The variables of a sequent are taken from
// the step as it was given, so none can vanish when a term is simplified.
#pragma once

#include "properties/kernel/terms/term.h"

namespace passproof::kernel {

enum class Rule : uint8_t {
  // terms[0] follows from the premises by algebra.h, or else by Z3, to which terms[1...] are unknowns.
  Ring,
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

struct Step {
  Rule rule;
  TermList terms;
  TermList premises;  ///< Of the first four rules.
};

/// The statement holds for all values of the variables within their extents, and so says nothing if one is
/// empty. They include its own.
struct Sequent {
  Term statement;
  TermList variables;
};

/// If all that it needs holds, so does its conclusion.
struct Inference {
  Sequent conclusion;
  std::vector<Sequent> needs;
};

/// For each stored constant that has been folded, by its symbol: its variables, and its expression.
using Folds = std::map<int64_t, std::pair<TermList, Term>>;

/// It applies a function that rises strictly wherever it has a value.
bool rises(Term term);

/// What a step other than a fold says, without asking Z3. Throws Rejected if it is malformed.
Inference inference_of(const Step& step, const Folds& folds);

/// The expression that a folded constant stands for, at its position.
Term unfolded(Term stored, const Folds& folds);

}  // namespace passproof::kernel
