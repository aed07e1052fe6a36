// Calls a pass again, on a failing graph and on its variants, as cheaply as still shows the failure.
#pragma once

#include "harness/cases/check.h"

namespace passproof {

/// Past this many operators, a graph is no minimized one, and may take long for its size alone.
constexpr int kSmallGraph = 100;

class Retrial {
 public:
  /// `contract` is the one that the failure has broken.
  Retrial(const CheckOptions& check, const Contract& contract);

  /// The failure once more, if it repeats; it may be of another kind. This also learns what it takes to see
  /// it: several tries, the solver, or for a hang a shorter wait.
  std::optional<Finding> repeat(const Finding& finding);

  /// The failure of the same optimizer on another graph, with these of its passes off.
  std::optional<Finding> failure_on(const Graph& graph, const Finding& like,
                                    std::vector<std::string> off = {}) const;

  /// The hang once more, after the whole wait.
  std::optional<Finding> hang_for_long(const Finding& finding) const;

  /// The passes to switch off so that the failure is gone, with the guilty one last. None if that fails.
  std::vector<std::string> cure_for(const Finding& finding);

  bool needs_overridable(const Finding& finding) const;

 private:
  void shorten_patience(const Finding& finding);

  CheckOptions options_;
  std::set<std::string, std::less<>> asked_;
  double patience_;
  int tries_ = 1;
};

}  // namespace passproof
