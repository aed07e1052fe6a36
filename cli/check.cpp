#include <algorithm>
#include <cstdio>
#include <ranges>
#include <sstream>

#include "cli/conclusion.h"
#include "cli/report_files.h"
#include "cli/terminal.h"
#include "core/files/graph_file.h"
#include "harness/campaign/checkpoint.h"
#include "harness/campaign/shards.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/json.h"

namespace passproof::cli {
namespace {

using reports::Record;
using reports::Result;

// A proof that takes longer keeps a hunt from a hundred other graphs.
constexpr double kProofSecondsForEachNode = 0.05;
// 0 would mean no limit.
constexpr double kLeastSeconds = 0.001;
constexpr double kTimeoutOfAWholeCheck = 30;

void read_shard(const std::string& text, CampaignOptions& options) {
  std::istringstream in(text);
  char slash = 0;
  in >> options.shard >> slash >> options.shard_count;
  if (!in || !in.eof() || slash != '/' || options.shard < 0 || options.shard >= options.shard_count) {
    throw InputError("--shard must be I/N with I from 0 to N-1, not '{}'", text);
  }
}

/// One that none of the passes has would leave nothing to check.
void require_property(const std::vector<Pipeline>& pipelines, const std::string& name) {
  const auto has_it = [&](const std::vector<Property>& properties) {
    return std::ranges::count(properties, name, &Property::name) > 0;
  };
  if (std::ranges::count(kEngineNames, name) > 0 || has_it(basic_properties())) return;
  for (const Pass* pass : pipelines | std::views::join) {
    if (has_it(pass->essentials) || has_it(pass->properties)) return;
  }
  throw InputError(
      "--only: '{}' is neither a property of these passes nor an engine; see 'passproof list properties'",
      name);
}

Model model_in(const std::string& path, const Arguments& arguments, const Contract& contract) {
  Document document = load_document(path);
  Model model{path, nullptr, hints_for(arguments, document.graph, contract), path};
  if (document.case_block) model.as_saved = options_for(read_case(document, path, PassNames::Any));
  model.graph = std::make_shared<Graph>(std::move(document.graph));
  return model;
}

CampaignOptions campaign_options(const Arguments& arguments, const Contract& contract) {
  CampaignOptions options{.cases = arguments.cases,
                          .seconds = arguments.seconds,
                          .seed = seed_of(arguments),
                          .jobs = arguments.jobs,
                          .keep_going = arguments.keep_going};
  read_shard(arguments.shard, options);
  for (const std::string& path : arguments.paths)
    options.models.push_back(model_in(path, arguments, contract));
  if (arguments.generate)
    options.cases += std::min<int64_t>(std::ssize(options.models), INT64_MAX - options.cases);
  if (options.models.empty()) options.check.sampling.hints = hints_for(arguments, {}, contract);

  options.check.only = {arguments.only.begin(), arguments.only.end()};
  options.check.dump_smt = arguments.dump_smt;
  options.triage = triage_of(arguments);
  options.model_timeout = arguments.timeout.value_or(kSlowModelSeconds);
  options.overtime = std::max(arguments.reduce_seconds.value_or(0), options.overtime);

  options.check.contract = contract;
  for (const Model& model : options.models) {
    if (!model.as_saved)
      options.check.contract.assumptions = with_stated(options.check.contract.assumptions, *model.graph);
  }
  if (arguments.require.empty() || arguments.require == "tested")
    options.check.proof_seconds = kProofSecondsForEachNode * std::max(arguments.nodes, 10);
  options.profile = profile_of(arguments);
  if (!arguments.require.empty() && arguments.only.empty())
    options.required = parse_word<Verdict>(kVerdictNames, arguments.require);
  options.baseline = arguments.baseline;
  return options;
}

/// A pass that runs inside the check gets graphs that suit it without any feedback.
CampaignOptions options_for(const Pipeline& pipeline, CampaignOptions options, const Arguments& arguments) {
  using Sequel = CampaignOptions::Sequel;
  const bool runs_inside = all_have(pipeline, &Pass::runs_inside);
  const double usual_timeout = arguments.nodes > 1000 ? kSlowModelSeconds
                               : runs_inside          ? kTimeoutOfAWholeCheck
                                                      : Call().timeout;
  options.check.call.timeout = arguments.timeout.value_or(usual_timeout);
  options.feedback = !arguments.no_feedback && (!runs_inside || arguments.seconds > 0);
  if (!options.models.empty() && !arguments.generate)
    options.sequel =
        !runs_inside && (arguments.cases_given || arguments.seconds > 0) ? Sequel::Pieces : Sequel::None;
  return options;
}

/// Without --seed, a campaign that was killed goes on under its own.
uint64_t seed_to_go_on_with(const std::vector<Pipeline>& pipelines, const CampaignOptions& options) {
  for (const Pipeline& pipeline : pipelines) {
    if (const std::optional<Checkpoint> checkpoint = load_checkpoint(checkpoint_file(pipeline, options)))
      return checkpoint->seed;
  }
  return options.seed;
}

std::string coverage_line(const Ledger& total) {
  std::string line = fmt::format("generated {} kinds of operator, and graphs with", total.op_kinds.size());
  for (size_t i = 0; i < kFeatureNames.size(); ++i) {
    line += fmt::format("{}{} {}%", i % 5 == 0 ? "\n  " : ", ", kFeatureNames[i],
                        percent(total.features[i], total.cases));
  }
  return line + "\n";
}

Ledger run_with_progress(const Pipeline& pipeline, const CampaignOptions& options) {
  double shown = 0;
  size_t announced = 0;
  Ledger ledger = run_campaign(pipeline, options, [&](const Ledger& so_far) {
    for (; options.keep_going && announced < so_far.findings.size(); ++announced) {
      show_progress("");
      fmt::print(stderr, "found {}\n", so_far.findings[announced].case_file.string());
    }
    if (so_far.seconds < shown + 0.1) return;
    shown = so_far.seconds;
    show_progress(ledger_line(pipeline, so_far));
  });
  show_progress("");
  return ledger;
}

ExitStatus check_passes(const Arguments& arguments, Record& record) {
  const Stopwatch stopwatch;
  std::vector<Pipeline> pipelines;
  pipelines.reserve(arguments.passes.size());
  for (const std::string& names : arguments.passes)
    pipelines.push_back(parse_pipeline(names, arguments.optimizer));
  if (pipelines.empty()) {
    for (const Suite& suite : builtin_suites()) pipelines.push_back(parse_pipeline(suite.name));
  }
  const auto converts = [](const Pipeline& pipeline) { return all_have(pipeline, &Pass::is_lossy); };
  CampaignOptions options =
      campaign_options(arguments, contract_of(arguments, std::ranges::all_of(pipelines, converts)));
  for (const std::string& name : arguments.only) require_property(pipelines, name);
  if (!arguments.seed) options.seed = seed_to_go_on_with(pipelines, options);
  for (const Pipeline& pipeline : pipelines) {
    if (options.shard_count > 1) begin_shard(pipeline, options);
  }
  // One that is missing should say so before the others have taken their time.
  for (const Pipeline& pipeline : pipelines) {
    for (Pass* pass : pipeline) pass->start(pass->is_the_users ? 2 : 1);
  }
  clear_dumped_queries(arguments);
  record.seed = options.seed;
  say(arguments, fmt::format("seed {0}; repeat this run with --seed {0}\n", options.seed));
  for (const Pass* pass : pipelines | std::views::join) {
    if (!pass->caveat.empty()) say(arguments, fmt::format("{:16} note: {}\n", pass->name, pass->caveat));
  }
  catch_interrupts();

  const Ledger& total = record.total;
  ExitStatus status = kHolds;
  const Stopwatch since_the_start;
  for (const Pipeline& pipeline : pipelines) {
    if (arguments.seconds > 0) {
      const auto passes_left = static_cast<double>(&pipelines.back() + 1 - &pipeline);
      options.seconds =
          std::max((arguments.seconds - since_the_start.seconds()) / passes_left, kLeastSeconds);
    }
    if (status != kHolds && (interrupted() || (!total.findings.empty() && !options.keep_going))) {
      const std::string pass = to_string(pipeline);
      record.entries.push_back({pass, pass, Result::Skipped, "not run", "the run ended before this pass"});
      continue;
    }
    const Ledger ledger = run_with_progress(pipeline, options_for(pipeline, options, arguments));
    if (options.shard_count > 1 && !interrupted()) save_shard(pipeline, options, ledger);
    status = worse_of(status, conclude(pipeline, ledger, arguments, record));
  }
  if (options.models.empty() && total.findings.empty()) say(arguments, coverage_line(total));
  if (arguments.json) print(to_json(record.passes, options.seed, stopwatch.seconds()));
  if (status == kTooWeak && interrupted()) record.headline = "Interrupted";
  return status;
}

}  // namespace

ExitStatus check(const Arguments& arguments) { return with_report_files(arguments, "check", check_passes); }

}  // namespace passproof::cli
