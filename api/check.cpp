#include <algorithm>

#include "api/graph_state.h"
#include "api/judge.h"
#include "core/files/definitions.h"
#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "core/support/strings.h"
#include "harness/campaign/campaign.h"
#include "harness/cases/finding_text.h"
#include "harness/cases/given_pair.h"
#include "harness/cases/replay.h"
#include "harness/reports/verification_report.h"
#include "harness/triage/diagnosis.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

Result result_of(std::string_view name, const Ledger& ledger, const Judge& judge) {
  const Conclusion conclusion = ledger.conclude(judge.campaign().required.value());
  Result result{.holds = conclusion.holds(),
                .verdict = conclusion.reason.empty() ? to_public(ledger.weakest()) : Verdict::Unsupported,
                .cases = static_cast<int>(ledger.cases),
                .changed = static_cast<int>(ledger.changed),
                .proved = static_cast<int>(ledger.rewrites.front())};
  result.report =
      (conclusion.reason.empty() ? "" : fmt::format("UNCHECKED  {}\n", conclusion.reason)) +
      fmt::format("{} changed {} of {} graphs, and {} of those rewrites are proved\n", name, result.changed,
                  result.cases, result.proved) +
      section("around",
              ledger.neighbours == 0
                  ? ""
                  : fmt::format("it changed {} of {} neighbours, and {} of those are proved",
                                ledger.rewritten_neighbours, ledger.neighbours, ledger.proved_neighbours)) +
      section("hazard", ledger.first_hazard) + section("unproved", ledger.first_blocker) +
      section("declined",
              ledger.declined == 0 ? "" : fmt::format("{}: {}", ledger.declined, ledger.first_refusal));
  return result;
}

Result check_generated(std::string_view name, const Judge& judge) {
  const Ledger ledger = run_campaign(judge.pipeline(), judge.campaign());
  Result result = result_of(name, ledger, judge);
  if (const auto& shortfalls = ledger.findings.empty() ? ledger.unproved : ledger.findings;
      !shortfalls.empty()) {
    result.report = judge.keep(shortfalls.front());
    result.counterexample = GraphState::wrap(shortfalls.front().finding.before);
  }
  return result;
}

Result check_saved(std::string_view name, const Judge& judge, const Path& corpus) {
  if (corpus.empty()) throw InputError("there is nothing to replay without a corpus folder");
  judge.pipeline().front()->start(0);
  Ledger ledger = ledger_for(judge.pipeline(), false, true);
  std::string failures;
  for (const Path& file : std::filesystem::exists(corpus) ? case_files_in(corpus) : std::vector<Path>()) {
    const Case saved = load_case(file, PassNames::Any);
    own::CheckOptions check = judge.campaign().check;
    check.sampling = options_for(saved).sampling;
    check.contract = saved.contract;
    check.contract.meanings.definitions = judge.campaign().check.contract.meanings.definitions;
    const CaseResult outcome = check_case(judge.pipeline(), saved.graph, check);
    ledger.failures += outcome.finding ? 1 : 0;
    ledger.add_given({.verdict = outcome.verdict,
                      .changed = outcome.changed,
                      .note = outcome.blocker,
                      .declined = outcome.declined},
                     file.filename(), true);
    if (!judge.falls_short(outcome)) continue;
    failures += report(outcome.finding ? *outcome.finding
                                       : diagnose_shortfall(judge.pipeline(), saved.graph,
                                                            judge.campaign().required.value(), check, 0)) +
                section("case", file.string());
  }
  // A suite starts without any, and its test is then skipped.
  if (ledger.cases == 0)
    return {.holds = true, .report = fmt::format("{} has no cases yet\n", corpus.string())};
  Result result = result_of(name, ledger, judge);
  result.report.insert(0, failures);
  return result;
}

}  // namespace

Result verify(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return publicly([&] {
    const own::Verdict weakest = required(options.require);
    own::Graph old_graph = GraphState::of(before).finished();
    own::Graph new_graph = GraphState::of(after).finished();
    own::VerifyOptions settings{.contract = contract_of(options.floats, options.rtol, options.atol),
                                .explain = true,
                                .seconds = options.time > 0 ? options.time : HUGE_VAL};
    if (options.max_error && !(settings.contract.is_lossy && *options.max_error >= 0))
      throw InputError("max_error must be a number from 0 up, and needs Floats::Lossy");
    settings.contract.limit_error(options.max_error);
    settings.contract.meanings.definitions = load_definitions(options.define);

    Assumptions& assumptions = settings.contract.assumptions;
    for (const std::string& text : options.assume) assumptions.add(text);
    for (const std::string& text : options.dim) assumptions.add_dim(text);
    GivenPair pair(old_graph, settings_of(options.python, options.runtime));
    pair.match(old_graph, new_graph,
               {options.map, options.outputs, options.adapt_inputs, options.adapt_outputs}, settings);
    check_assumptions(old_graph, assumptions);
    if (!options.inputs.empty()) settings.sampling.hints.given = load_samples(old_graph, options.inputs);
    const Verification verification = pair.verify(old_graph, new_graph, settings);
    Ledger ledger;
    ledger.add_pair(verification, {}, pair.missing_runtime());
    Result result{
        .holds = ledger.conclude(weakest).holds(),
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
