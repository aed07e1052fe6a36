// Attacks the kernel's rules directly, with no search in between.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "core/support/random.h"
#include "properties/kernel/lemma.h"

namespace passproof::soundness {

/// Steps over the symbols of a lemma that often fit their rules. Their ranges may be empty, their variables
/// are used again and again, and their terms collapse.
class RandomSteps {
 public:
  RandomSteps(kernel::Lemma& lemma, Random& random);

  /// Offers one step, after others for what it needs. Calls `on_step` with each and its conclusion, which is
  /// null if the kernel rejects it.
  void offer(const std::function<void(kernel::Rule, kernel::Term)>& on_step);
  /// The conclusions so far, other than `true`.
  const kernel::TermList& known() const { return known_; }

 private:
  kernel::Step draw();
  kernel::TermList arguments_of(kernel::Rule rule);
  kernel::Step consequence();
  kernel::Term any(kernel::Sort sort, int depth);
  kernel::Term leaf(kernel::Sort sort);
  kernel::Term reduction_of(kernel::Kind kind, kernel::Sort sort);
  kernel::Term one_of(const kernel::TermList& terms) {
    return terms[random_.between(0, std::ssize(terms) - 1)];
  }
  kernel::Term variable() { return one_of(variables_); }
  bool chance(int percent) { return random_.between(1, 100) <= percent; }

  kernel::Lemma& lemma_;
  kernel::Terms& terms_;
  Random& random_;
  kernel::TermList variables_;
  std::vector<int64_t> reads_;  ///< The symbols that take only integers.
  kernel::TermList known_;
};

struct StepTally {
  int64_t offered = 0;
  /// By rule: the steps that were accepted and did not conclude `true`, and those that could be evaluated.
  std::map<std::string_view, std::array<int64_t, 2>> accepted;
  /// By rule: the conclusions that are false, in words.
  std::map<std::string_view, std::vector<std::string>> forged;
};

/// Offers the steps of one lemma, and evaluates each conclusion exactly. It ends at the first false one.
void attack_rules(uint64_t seed, StepTally& tally);

}  // namespace passproof::soundness
