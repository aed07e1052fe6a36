// Checks one graph against the properties of a pass. Tests, campaigns, fuzz targets and replay all come here.
#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "harness/cases/cause.h"
#include "harness/passes/pass.h"
#include "harness/passes/reviewer.h"

namespace passproof {

struct CheckOptions {
  Sampling sampling;
  /// Names of properties and of engines. If there are any, only those are checked.
  std::set<std::string, std::less<>> only;
  /// The file of a model; empty for a generated or saved case. A model is prepared for the pass, and one that
  /// is defined on no input is an InputError.
  Path model_file;
  Path dump_smt;
  std::string dump_prefix;

  Contract contract;  ///< The five passes keep every bit, whatever it says.
  Call call;
  double proof_seconds = HUGE_VAL;  ///< After this, an optimizer's rewrite is left at `tested`.
  bool wants_traits = false;
  bool counts_hazards = false;

  bool selects(std::string_view property, Engine engine) const {
    return only.empty() || only.contains(property) ||
           only.contains(kEngineNames[static_cast<size_t>(engine)]);
  }
};

/// What identifies a failure while its graph is reduced.
struct Symptom {
  std::string pass;  ///< In a pipeline, the one at fault.
  std::string property;
  FailureKind kind = FailureKind::Property;

  auto operator<=>(const Symptom&) const = default;
};

struct Finding {
  Symptom symptom;
  Failure failure;
  Graph before;  ///< As the guilty pass received it.
  std::optional<Graph> after;
  Pass* pass = nullptr;  ///< The guilty one.

  Attempt attempt;
  Contract contract;
  Cause cause;
  Opinion opinion;
  std::string observation;  ///< What its wrong neighbours have in common.
  /// What its case expects. Of a rewrite that is only too weak, that is the verdict that was required.
  Verdict expect = Verdict::Refuted;
};

struct CaseResult {
  Verdict verdict = Verdict::Proved;
  bool changed = false;
  std::string blocker;  ///< Why there is no proof.
  std::string unproved_property;
  std::optional<Finding> finding;
  bool declined = false;         ///< An optimizer does not implement something in the graph.
  std::vector<uint64_t> traits;  ///< Of what the passes did to it.
  std::string hazard;            ///< One that leaves the verdict standing.
  std::string measured;          ///< The error of a conversion, in words.

  void weaken(Verdict to, const std::string& reason) {
    if (to <= verdict) return;
    verdict = to;
    blocker = reason;
  }
};

/// Each pass of a pipeline is checked on what the one before it made, so their proofs chain.
CaseResult check_case(const Pipeline& pipeline, Graph graph, const CheckOptions& options = {});

/// What the passes make of a graph, unchecked. Throws PassError if one fails, or Unsupported if it declines.
Graph run_passes(const Pipeline& pipeline, Graph graph, const Call& call = {}, Path file = {});

}  // namespace passproof
