#include "properties/runner/findings.h"

#include <unistd.h>

#include "core/io/graph_file.h"
#include "core/ir/error.h"
#include "core/ir/queries.h"
#include "generators/reduce.h"
#include "properties/runner/case_file.h"
#include "properties/runner/isolated.h"

namespace passproof {
namespace {

// A smaller graph has other inputs, on which the failure must be found again.
constexpr int kTrialsWhileReducing = 8;
// Every candidate that still hangs costs this long.
constexpr double kShortestTimeout = 1;

std::string case_text(const Finding& finding) {
  return to_text(Case{finding.before, finding.symptom, Verdict::Refuted, finding.failure.witness,
                      finding.failure.message});
}

}  // namespace

std::vector<std::string> input_names(const Graph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.inputs.size());
  for (const Input& input : graph.inputs) names.push_back(graph.values[input.value].name);
  return names;
}

Finding minimize(Finding finding, const CheckOptions& check, const TriageOptions& options) {
  const Pipeline guilty{finding.suite};
  const bool fatal =
      finding.symptom.kind == FailureKind::Crash || finding.symptom.kind == FailureKind::Timeout;
  CheckOptions narrow{.sampling = {.seed = check.sampling.seed,
                                   .trials = kTrialsWhileReducing,
                                   .first = finding.failure.witness}};
  narrow.sampling.hints.special_floats = check.sampling.hints.special_floats;
  narrow.sampling.hints.empty_dims = check.sampling.hints.empty_dims;
  // The finding must replay as it was found, so the properties that come first must still hold. Proofs come
  // last.
  narrow.only = check.only;
  if (check.only.empty() && finding.symptom.kind != FailureKind::Multiplicity)
    narrow.only = {"checker", "interpreter"};

  const Stopwatch stopwatch;
  std::optional<Summary> latest;
  const auto still_fails = [&](const Graph& candidate) {
    const double timeout = fatal && operator_count(candidate) < 100
                               ? std::min(options.timeout, kShortestTimeout)
                               : options.timeout;
    const std::optional<Summary> summary = summarize_isolated(guilty, candidate, narrow, timeout);
    if (!summary || summary->verdict != Verdict::Refuted || summary->symptom != finding.symptom) return false;
    latest = summary;
    return true;
  };
  const Graph smallest = reduce(finding.before, still_fails, [&] {
    return interrupted() || stopwatch.seconds() > options.reduce_seconds;
  });
  return latest ? finding_behind(*latest, guilty, smallest, narrow, options.timeout) : std::move(finding);
}

std::string save_portably(const Graph& graph, const Path& folder, const std::string& stem) {
  try {
    save_graph(graph, folder / (stem + ".onnx"));
    return stem + ".onnx";
  } catch (const Unsupported&) {
    save_graph(graph, folder / (stem + ".ppg"));
    return stem + ".ppg";
  }
}

SavedFinding save_finding(Finding finding, int original_nodes, const Path& out) {
  const Symptom& symptom = finding.symptom;
  const std::string text = case_text(finding);
  const std::string name =
      fmt::format("{}-{}-{:012x}", symptom.pass, symptom.property, stable_hash(text) >> 16);
  const Path draft = out / fmt::format(".{}.{}", name, getpid());
  const Path folder = out / name;
  write_file(draft / "case.ppg", text);
  SavedFinding saved{.original_nodes = original_nodes, .case_file = folder / "case.ppg"};
  saved.before_file = folder / save_portably(finding.before, draft, "before");
  if (finding.after) saved.after_file = folder / save_portably(*finding.after, draft, "after");
  if (finding.failure.witness)
    save_tensors(*finding.failure.witness, input_names(finding.before), draft, "input");

  // Renaming fails if the folder exists, and then it holds this very finding.
  std::error_code error;
  std::filesystem::rename(draft, folder, error);
  if (error && !std::filesystem::exists(saved.case_file))
    throw InputError("{}: cannot write: {}", folder.string(), error.message());
  std::filesystem::remove_all(draft, error);
  saved.finding = std::move(finding);
  return saved;
}

SavedFinding save_finding_as(Finding finding, int original_nodes, const Path& path) {
  if (path.extension() != ".ppg" && path.extension() != ".onnx")
    return save_finding(std::move(finding), original_nodes, path);
  const bool as_case = path.extension() == ".ppg";
  if (as_case) {
    write_file(path, case_text(finding));
  } else {
    save_graph(finding.before, path);
  }
  return {.finding = std::move(finding),
          .original_nodes = original_nodes,
          .case_file = as_case ? path : Path(),
          .before_file = path};
}

SavedFinding triage(Finding finding, const CheckOptions& check, const TriageOptions& options) {
  const int original_nodes = operator_count(finding.before);
  return save_finding(minimize(std::move(finding), check, options), original_nodes, options.out);
}

}  // namespace passproof
