// Runs a libFuzzer target, and turns what it finds into small cases.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/campaign/campaign.h"

namespace passproof {

struct FuzzOptions {
  std::string target;
  uint64_t seed = 0;
  double seconds = 0;  ///< 0 for no limit.
  int64_t runs = -1;   ///< For each job; -1 for no limit.
  int jobs = 1;
  double timeout = 30;  ///< For one input.
  Path programs;        ///< The folder of the targets.
  TriageOptions triage;
};

struct FuzzResult {
  Ledger ledger;  ///< A run that found nothing counts as tested.
  int64_t edges = 0;
  /// Reports of the findings that are bytes and not cases.
  std::vector<std::string> raw_findings;
};

/// The name of a target's program. Throws InputError if there is no such target.
std::string fuzz_program(const std::string& target);

/// Kept between runs.
Path coverage_corpus(const FuzzOptions& options);

/// Stops at the first finding. It should be built with the same sanitizers as the targets, or it cannot
/// reduce what those report.
FuzzResult run_fuzzer(const FuzzOptions& options, const std::function<void(const FuzzResult&)>& progress);

}  // namespace passproof
