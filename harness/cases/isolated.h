// Checking in a child process, where a crash, a sanitizer's report or a hang is just another finding.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/worker.h"
#include "generators/features.h"
#include "harness/cases/check.h"

namespace passproof {

/// A case's result without its graphs: what a child sends to its parent.
struct Summary {
  Verdict verdict = Verdict::Proved;
  bool changed = false;
  Features features;
  Symptom symptom;   ///< If refuted.
  std::string note;  ///< The blocker, or how the child died.
  bool died = false;
  bool declined = false;
  std::vector<uint64_t> traits;
  Attempt attempt;  ///< Of a refuted optimizer, which need not do the same twice.
  std::string hazard;
  std::vector<std::string> witness;  ///< Of a refutation, so that it need not be searched for twice.
  std::string measured;

  auto fields() {
    return std::tie(verdict, changed, features.present, features.op_kinds, symptom.pass, symptom.property,
                    symptom.kind, note, died, declined, traits, attempt, hazard, witness, measured);
  }
};

/// Checks a case in this process.
Summary summarize(const Pipeline& pipeline, Graph graph, const CheckOptions& options);

/// The message for a summary, or for the error that passproof itself meets in making it.
std::string encode_summary(const std::function<Summary()>& make);

/// The child's next summary, or its error thrown again. Its death or silence refutes a pass that runs inside
/// it; an optimizer does not, and has a clock of its own. Nothing once the time is up.
std::optional<Summary> receive_summary(Worker& child, const Pipeline& pipeline, double timeout);

std::optional<Summary> summarize_isolated(const Pipeline& pipeline, const Graph& graph,
                                          const CheckOptions& options);

/// The whole finding behind a refuted summary, if checking the case again shows it.
std::optional<Finding> finding_behind(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                                      CheckOptions options);

/// Checks a case in such a way that no pass can take this process down.
CaseResult check_safely(const Pipeline& pipeline, const Graph& graph, const CheckOptions& options);

}  // namespace passproof
