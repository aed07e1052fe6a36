#include <algorithm>

#include "api/graph_state.h"
#include "api/judge.h"
#include "core/formats/graph_file.h"
#include "core/support/strings.h"
#include "harness/adapters/runtimes.h"
#include "harness/campaign/campaign.h"
#include "harness/cases/finding_text.h"
#include "harness/cases/replay.h"
#include "harness/reports/verification_report.h"
#include "harness/triage/diagnosis.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

Result result_of(std::string_view name, const Tally& tally) {
  Result result{
      .verdict = tally.changed + tally.rewritten_neighbours == 0 && tally.count(own::Verdict::Refuted) == 0
                     ? Verdict::Unsupported
                     : to_public(tally.weakest()),
      .cases = static_cast<int>(tally.cases),
      .changed = static_cast<int>(tally.changed),
      .proved = static_cast<int>(tally.rewrites.front())};
  result.report =
      fmt::format("{} changed {} of {} graphs, and {} of those rewrites are proved\n", name, result.changed,
                  result.cases, result.proved) +
      section("around",
              tally.neighbours == 0
                  ? ""
                  : fmt::format("it changed {} of {} neighbours, and {} of those are proved",
                                tally.rewritten_neighbours, tally.neighbours, tally.proved_neighbours)) +
      section("hazard", tally.first_hazard) + section("unproved", tally.first_blocker) +
      section("declined",
              tally.declined == 0 ? "" : fmt::format("{}: {}", tally.declined, tally.first_refusal));
  return result;
}

Result check_generated(std::string_view name, const Judge& judge) {
  const Tally tally = run_campaign(judge.pipeline(), judge.campaign());
  Result result = result_of(name, tally);
  if (const auto& shortfalls = tally.findings.empty() ? tally.unproved : tally.findings;
      !shortfalls.empty()) {
    result.report = judge.keep(shortfalls.front());
    result.counterexample = GraphState::wrap(shortfalls.front().finding.before);
  } else if (result.verdict == Verdict::Unsupported && tally.changed == 0) {
    result.report =
        "UNCHECKED  the pass never changed anything, so nothing was shown about it\n" +
        section("cases", result.report) +
        section("try", "naming the operators that it rewrites in .ops, or giving an example in .graphs");
  } else {
    result.holds = true;
  }
  return result;
}

Result check_saved(std::string_view name, const Judge& judge, const Path& corpus) {
  if (corpus.empty()) throw InputError("there is nothing to replay without a corpus folder");
  judge.pipeline().front()->start(0);
  Tally tally;
  std::string failures;
  for (const Path& file : std::filesystem::exists(corpus) ? case_files_in(corpus) : std::vector<Path>()) {
    const Case saved = load_case(file, PassNames::Any);
    own::CheckOptions check = judge.campaign().check;
    check.sampling = options_for(saved).sampling;
    check.contract.assumptions = saved.contract.assumptions;
    const CaseResult outcome = check_case(judge.pipeline(), saved.graph, check);
    tally.add({.verdict = outcome.verdict,
               .changed = outcome.changed,
               .note = outcome.blocker,
               .declined = outcome.declined},
              file.filename());
    if (!judge.falls_short(outcome)) continue;
    failures += report(outcome.finding ? *outcome.finding
                                       : diagnose_shortfall(judge.pipeline(), saved.graph,
                                                            judge.campaign().required.value(), check, 0)) +
                section("case", file.string());
  }
  Result result = result_of(name, tally);
  result.holds = failures.empty();
  if (tally.count(own::Verdict::Refuted) > 0) result.verdict = Verdict::Refuted;
  result.report =
      tally.cases == 0 ? fmt::format("{} has no cases yet\n", corpus.string()) : failures + result.report;
  return result;
}

}  // namespace

Result verify(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return publicly([&] {
    const own::Verdict weakest = required(options.require);
    const own::Graph old_graph = GraphState::of(before).finished();
    const own::Graph new_graph = GraphState::of(after).finished();
    own::VerifyOptions settings{.contract = contract_of(options.floats, options.rtol, options.atol),
                                .explain = true,
                                .seconds = options.time > 0 ? options.time : HUGE_VAL};
    settings.contract.max_error = options.max_error.value_or(HUGE_VAL);
    Assumptions& assumptions = settings.contract.assumptions;
    for (const std::string& text : options.assume) assumptions.add(text);
    for (const std::string& text : options.dim) assumptions.add_dim(text);
    check_assumptions(old_graph, assumptions);
    if (!options.inputs.empty()) settings.sampling.hints.given = load_samples(old_graph, options.inputs);
    const auto runtime = runtime_for(dialect_of(old_graph), settings_of(options.python, options.runtime));
    settings.runtime = runtime.get();
    Verification verification = own::verify(old_graph, new_graph, settings);
    const bool lacks_runtime = options.runtime == Runtime::Required && !verification.runtime;
    if (lacks_runtime) verification.warnings.push_back(why_missing(runtime.get()));
    Result result{
        .holds = meets(verification.verdict, weakest) && !lacks_runtime,
        .verdict = to_public(verification.verdict),
        .report = report(verification, old_graph) + section("warning", join(verification.warnings, "\n"))};
    for (const OutputError& error : verification.errors)
      result.error = std::max(result.error, error.relative);
    if (verification.runtime) result.runtime_agrees = verification.runtime->agrees;
    for (const Hazard& hazard : verification.hazards) result.hazards.push_back(hazard.message);
    return result;
  });
}

Result check(std::string_view name, const Pass& pass, const CheckOptions& options) {
  return publicly([&] { return check_generated(name, Judge(name, pass, options)); });
}

Result replay(std::string_view name, const Pass& pass, const CheckOptions& options) {
  return publicly([&] { return check_saved(name, Judge(name, pass, options), options.corpus); });
}

}  // namespace passproof::v1
