#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "cli/commands.h"
#include "core/io/graph_file.h"
#include "properties/runner/json.h"
#include "properties/runner/report.h"

namespace passproof::cli {
namespace {

constexpr double kModelTimeout = 1800;

void read_shard(const std::string& text, CampaignOptions& options) {
  std::istringstream in(text);
  char slash = 0;
  in >> options.shard >> slash >> options.shard_count;
  if (!in || !in.eof() || slash != '/' || options.shard < 0 || options.shard >= options.shard_count) {
    throw InputError("--shard must be I/N with I from 0 to N-1, not '{}'", text);
  }
}

void require_known_property(const std::string& name) {
  const auto has_it = [&](const std::vector<Property>& properties) {
    return std::ranges::count(properties, name, &Property::name) > 0;
  };
  if (std::ranges::count(kEngineNames, name) > 0 || has_it(basic_properties()) ||
      std::ranges::any_of(builtin_suites(), has_it, &Suite::properties))
    return;
  throw InputError("--only: '{}' is neither a property nor an engine; see 'passproof list properties'", name);
}

CampaignOptions campaign_options(const Arguments& arguments) {
  CampaignOptions options{.cases = arguments.cases,
                          .seconds = arguments.seconds,
                          .seed = seed_of(arguments),
                          .nodes = arguments.nodes,
                          .jobs = arguments.jobs,
                          .keep_going = arguments.keep_going};
  read_shard(arguments.shard, options);
  for (const std::string& path : arguments.paths) {
    Graph graph = load_graph(path);
    InputHints hints = hints_for(arguments, graph);
    options.models.push_back({path, std::move(graph), std::move(hints)});
  }
  if (options.models.empty()) options.check.sampling.hints = hints_for(arguments, {});
  std::ranges::for_each(arguments.only, require_known_property);
  options.check.only = {arguments.only.begin(), arguments.only.end()};
  options.check.dump_smt = arguments.dump_smt;
  if (!arguments.out.empty()) options.triage.out = arguments.out;
  options.triage.timeout = arguments.timeout.value_or(
      options.models.empty() && arguments.nodes <= 1000 ? options.triage.timeout : kModelTimeout);
  options.triage.reduce_seconds = arguments.reduce_seconds;
  return options;
}

int64_t percent(int64_t part, int64_t whole) { return whole == 0 ? 0 : (100 * part + whole / 2) / whole; }

std::string tally_line(const std::string& pass, const Tally& tally) {
  std::string line = fmt::format("{:16} {} of {} proved", pass, tally.count(Verdict::Proved), tally.cases);
  for (size_t i = 1; i < kVerdictNames.size(); ++i) {
    if (tally.verdicts[i] > 0) line += fmt::format(", {} {}", tally.verdicts[i], kVerdictNames[i]);
  }
  return line + fmt::format("; it had work to do in {}%; {:.2f} s", percent(tally.changed, tally.cases),
                            tally.seconds);
}

std::string coverage_line(const Tally& total) {
  std::string line = fmt::format("generated {} kinds of operator, and graphs with", total.op_kinds.count());
  for (size_t i = 0; i < kFeatureNames.size(); ++i) {
    line += fmt::format("{}{} {}%", i % 5 == 0 ? "\n  " : ", ", kFeatureNames[i],
                        percent(total.features[i], total.cases));
  }
  return line + "\n";
}

Tally run_with_progress(const Pipeline& pipeline, const CampaignOptions& options) {
  if (isatty(STDERR_FILENO) == 0) return run_campaign(pipeline, options);
  double shown = 0;
  Tally tally = run_campaign(pipeline, options, [&](const Tally& so_far) {
    if (so_far.seconds < shown + 0.1) return;
    shown = so_far.seconds;
    fmt::print(stderr, "\r\033[K{}", tally_line(to_string(pipeline), so_far));
  });
  fmt::print(stderr, "\r\033[K");
  return tally;
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
  const Stopwatch stopwatch;
  std::vector<Pipeline> pipelines;
  pipelines.reserve(arguments.passes.size());
  for (const std::string& names : arguments.passes) pipelines.push_back(parse_pipeline(names));
  if (pipelines.empty()) {
    for (const Suite& suite : builtin_suites()) pipelines.push_back({&suite});
  }
  CampaignOptions options = campaign_options(arguments);
  options.seconds /= static_cast<double>(pipelines.size());
  say(arguments, fmt::format("seed {0}; repeat this run with --seed {0}\n", options.seed));
  catch_interrupts();

  std::vector<std::pair<std::string, Tally>> tallies;
  Tally total;
  for (const Pipeline& pipeline : pipelines) {
    if (interrupted() || (!total.findings.empty() && !options.keep_going)) break;
    const auto& [pass, tally] =
        tallies.emplace_back(to_string(pipeline), run_with_progress(pipeline, options));
    total += tally;
    say(arguments, tally_line(pass, tally) + "\n");
    if (!tally.first_blocker.empty()) say(arguments, fmt::format("  not proved: {}\n", tally.first_blocker));
    for (const SavedFinding& finding : tally.findings)
      say(arguments, "\n" + report(finding, arguments.program) + "\n");
  }
  if (options.models.empty() && total.findings.empty()) say(arguments, coverage_line(total));
  if (arguments.json) print(to_json(tallies, options.seed, stopwatch.seconds()));

  // Cases that were asked for and not run are not proved.
  Verdict weakest = interrupted() ? Verdict::Unsupported : Verdict::Proved;
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    if (total.verdicts[i] > 0) weakest = std::max(weakest, static_cast<Verdict>(i));
  }
  return status_of(weakest, arguments);
}

}  // namespace passproof::cli
