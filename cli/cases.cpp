// The commands that work on single cases: reduce and replay.

#include "cli/report_files.h"
#include "cli/terminal.h"
#include "core/files/graph_file.h"
#include "core/ir/queries.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/json.h"
#include "harness/triage/diagnosis.h"

namespace passproof::cli {
namespace {

using reports::Result;

constexpr double kCaseTimeout = 600;

std::string outcome_of(const Replayed& result) {
  if (result.unavailable) return "unavailable: " + result.blocker;
  const std::string verdict = to_string(result.verdict);
  if (result.is_fixed() && result.verdict == Verdict::Unsupported)
    return fmt::format("unsupported, so it may or may not still fail: {}", result.blocker);
  if (result.is_fixed())
    return fmt::format("{0}; it no longer fails, so change its 'expect' to {0}", verdict);
  return result.as_expected()
             ? verdict + ", as expected"
             : fmt::format("{}, but {} was expected", verdict, to_string(result.saved.expect));
}

std::string replay_report(const Path& path, const Replayed& result) {
  const char* const lead = result.unavailable     ? "skip"
                           : result.as_expected() ? "ok"
                           : result.is_fixed()    ? "FIXED"
                                                  : "FAIL";
  const std::string text =
      fmt::format("{:6}{}: {}\n", lead, printable(path.string()), printable(outcome_of(result)));
  if (result.finding) return text + report(*result.finding);
  const bool says_it_all = result.unavailable || result.as_expected() || result.is_fixed();
  return says_it_all ? text : text + fmt::format("      {}\n", printable(result.blocker));
}

reports::Entry entry_for(const Path& path, const Replayed& result, const Arguments& arguments) {
  reports::Entry entry{.group = result.saved.symptom.pass,
                       .name = path.string(),
                       .result = result.as_expected() ? Result::Passed
                                 : result.unavailable && !arguments.strict && !result.is_the_users
                                     ? Result::Skipped
                                     : Result::Failed,
                       .verdict = result.unavailable ? "unavailable" : to_string(result.verdict),
                       .message = outcome_of(result),
                       .text = replay_report(path, result)};
  if (!result.finding) return entry;
  entry.message +=
      fmt::format(": {}: {}", describe(result.finding->symptom), result.finding->failure.message);
  if (wants_exhibits(arguments)) entry.exhibit = reports::exhibit_of(*result.finding);
  return entry;
}

Replayed replay_case(const Path& file, Case saved, const Arguments& arguments, reports::Record& record) {
  const Stopwatch stopwatch;
  Replayed result = passproof::replay(std::move(saved), arguments.timeout.value_or(kCaseTimeout),
                                      settings_for_files(arguments));
  if (!result.unavailable)
    record.total.add({.verdict = result.verdict, .features = features_of(result.saved.graph)}, file);
  if (result.unavailable && result.is_the_users) record.total.gaps.push_back(file.string() + " was not run");
  record.total.failures += (result.unavailable ? arguments.strict : !result.as_expected()) ? 1 : 0;
  reports::Entry& entry = record.entries.emplace_back(entry_for(file, result, arguments));
  entry.seconds = stopwatch.seconds();
  const Verdict colored_as = entry.result == Result::Passed    ? Verdict::Proved
                             : entry.result == Result::Skipped ? Verdict::Unsupported
                                                               : Verdict::Refuted;
  say(arguments, with_colored_lead(arguments, colored_as, entry.text));
  return result;
}

ExitStatus replay_cases(const Arguments& arguments, reports::Record& record) {
  std::vector<std::pair<Path, Replayed>> replays;
  int damaged = 0;
  int unexpected = 0;
  int unavailable = 0;
  int plain = 0;
  for (const std::string& path : arguments.paths) {
    const std::vector<Path> files = case_files_in(path);
    if (files.empty()) throw InputError("{}: there is no case file in this folder", path);
    for (const Path& file : files) {
      try {
        std::optional<Case> saved = file == path ? load_case(file) : case_in_folder(file);
        plain += saved ? 0 : 1;
        if (!saved) continue;
        const Replayed& result =
            replays.emplace_back(file, replay_case(file, *std::move(saved), arguments, record)).second;
        unavailable += result.unavailable ? 1 : 0;
        unexpected += result.as_expected() || result.unavailable ? 0 : 1;
      } catch (const Error& error) {
        ++damaged;
        fmt::print(stderr, "passproof: {}\n", error.what());
        record.entries.push_back({"replay", file, Result::Error, "error", error.what(), error.what()});
      }
    }
  }
  record.headline = fmt::format("{} of {} cases as expected{}",
                                std::ssize(replays) - unexpected - unavailable, std::ssize(replays) + damaged,
                                unavailable > 0 ? fmt::format(", {} unavailable", unavailable) : "");
  if (plain > 0) record.headline += fmt::format("; {} other graphs are no cases", plain);
  // Each case says what it requires.
  const Conclusion conclusion = record.total.conclude(Verdict::Unsupported);
  say(arguments,
      record.headline + "\n" + (conclusion.reason.empty() ? "" : "  " + printable(conclusion.reason) + "\n"));
  if (arguments.json) print(to_json(replays));
  return damaged > 0 ? kBadInput : status_of(conclusion);
}

}  // namespace

ExitStatus reduce(const Arguments& arguments) {
  const Pipeline pipeline = parse_pipeline(arguments.passes.front(), arguments.optimizer);
  const Document document = load_document(arguments.paths.front());
  const Graph& graph = document.graph;
  const Path out = arguments.out;
  if (out.extension() == ".ppg" || dialect_writing(out) != nullptr) destination_for(arguments, "--out", out);
  const Contract contract = contract_of(arguments, all_have(pipeline, &Pass::is_lossy));
  CheckOptions check{.sampling = {arguments.seed.value_or(0), 8, hints_for(arguments, graph, contract)},
                     .model_file = arguments.paths.front(),
                     .contract = contract,
                     .call = {arguments.timeout.value_or(kCaseTimeout)}};
  if (document.case_block) {
    const Case saved = read_case(document, arguments.paths.front(), PassNames::Any);
    check.contract = saved.contract;
    check.sampling.first = saved.witness;
  }
  catch_interrupts();
  Solver::warm_up();
  CaseResult result = check_safely(pipeline, graph, check);
  Ledger ledger = ledger_for(pipeline, !document.case_block, true);
  ledger.add_given({.verdict = result.verdict,
                    .changed = result.changed,
                    .note = result.blocker,
                    .declined = result.declined},
                   arguments.paths.front(), document.case_block.has_value());
  const Stopwatch stopwatch;
  if (result.finding) {
    const int original_nodes = operator_count(result.finding->before);
    ledger.findings.push_back(
        save_finding_as(diagnose(*std::move(result.finding), check, triage_of(arguments).reduce_seconds),
                        original_nodes, out));
    say(arguments, with_colored_lead(
                       arguments, Verdict::Refuted,
                       report(ledger.findings.front(), replay_command(arguments, ledger.findings.front()))));
  } else {
    say(arguments,
        fmt::format(
            "{} on {} is {}, so there is nothing to reduce\n", to_string(pipeline), arguments.paths.front(),
            result.changed || result.verdict != Verdict::Proved ? to_string(result.verdict) : "unchanged"));
  }
  if (arguments.json)
    print(to_json({{to_string(pipeline), ledger}}, check.sampling.seed, stopwatch.seconds()));
  return status_of(conclusion_of(ledger, arguments, usually_required(pipeline)));
}

ExitStatus replay(const Arguments& arguments) { return with_report_files(arguments, "replay", replay_cases); }

}  // namespace passproof::cli
