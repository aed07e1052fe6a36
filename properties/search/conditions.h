// Plans the goals of a lemma that are no equations of elements: that sizes agree, that an index is in range,
// that a divisor is not 0. Each follows from signs, or from instances of the hypotheses.
#pragma once

#include "properties/search/normal_form.h"

namespace passproof::search {

void plan_condition(Plan& plan, Normalizer& normalizer, Term goal);

/// The hypotheses that have no variable but those of this goal.
TermList hypotheses_for(const Lemma& lemma, Term goal);

}  // namespace passproof::search
