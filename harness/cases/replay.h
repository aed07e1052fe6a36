#pragma once

#include <vector>

#include "harness/cases/case_file.h"

namespace passproof {

struct Replayed {
  Case saved;
  Verdict verdict = Verdict::Unsupported;
  std::string blocker;
  std::optional<Finding> finding;
  /// Its optimizer is not installed, or not in its version. The blocker says which.
  bool unavailable = false;
  bool is_the_users = false;  ///< Its pass is, so it ought to be available.

  /// A refutation must be the expected one; any other verdict must be at least as strong as expected.
  bool as_expected() const;
  /// It was kept as a known failure, and no longer fails.
  bool is_fixed() const {
    return !unavailable && saved.expect == Verdict::Refuted && verdict != Verdict::Refuted;
  }
};

Replayed replay(Case saved, double timeout, OptimizerSettings settings = {});

/// Nothing for a plain graph, which may lie among cases.
std::optional<Case> case_in_folder(const Path& file, PassNames passes = PassNames::Known);

/// The path itself if it is a file. In a folder, every .ppg file, sorted, except a finding's before.ppg and
/// after.ppg.
std::vector<Path> case_files_in(const Path& path);

}  // namespace passproof
