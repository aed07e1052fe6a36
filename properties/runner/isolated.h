// Checking in a child process, where a crash, a sanitizer's report or a hang is just another finding.
#pragma once

#include "core/support/subprocess.h"
#include "generators/features.h"
#include "properties/runner/check.h"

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
};

/// Checks a case and encodes the summary, or the error that passproof itself met.
std::string check_and_encode(const Pipeline& pipeline, Graph graph, const CheckOptions& options);

/// Throws the error that was encoded, if it was one.
Summary decode_summary(std::string_view message);

std::string encode(const Attempt& attempt);
Attempt decode_attempt(std::string_view message);

/// The child's next summary. Its death or silence refutes a pass that runs inside it; an optimizer from
/// outside does not, and has a clock of its own. Nothing after Ctrl-C.
std::optional<Summary> receive_summary(Subprocess& child, const Pipeline& pipeline, double timeout);

std::optional<Summary> summarize_isolated(const Pipeline& pipeline, const Graph& graph,
                                          const CheckOptions& options, double timeout,
                                          Subprocess::Noise noise = Subprocess::Noise::Hidden);

/// The finding behind the refuted summary of a child that lived, if checking the case again shows it.
std::optional<Finding> finding_again(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                                     CheckOptions options);

/// The whole finding behind a refuted summary.
Finding finding_behind(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                       const CheckOptions& options, double timeout);

}  // namespace passproof
