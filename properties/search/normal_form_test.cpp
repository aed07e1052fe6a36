#include "properties/search/normal_form.h"

#include "core/testing.h"
#include "fuzz/attack/terms.h"

namespace passproof::search {
namespace {

// A wrong form would only lose proofs, and so would a right one whose steps the kernel refuses.
TEST(NormalForm, KeepsTheMeaningOfRandomTermsAndTheKernelAgrees) {
  int changed = 0;
  int accepted = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) try {
      RandomTerms source(seed);
      Plan plan(*source.lemma);
      Normalizer normalizer(plan, {.unrolls_up_to = static_cast<int64_t>(seed % 5)});
      const Term term = source.any(seed % 3 == 0 ? kInt : kReal, {source.variable(), source.variable()}, 4);
      const Term equation = normalizer.equation(term);
      ASSERT_TRUE(source.meaning.always_holds(equation)) << to_text(equation);
      if (equation->is_literal(1)) continue;
      ++changed;
      plan.carry_out(equation);
      ++accepted;
    } catch (const Rejected&) {
      continue;
    } catch (const Meaning::Open&) {
      continue;
    }
  EXPECT_GE(changed, 150);
  EXPECT_GE(accepted, changed * 95 / 100);
}

}  // namespace
}  // namespace passproof::search
