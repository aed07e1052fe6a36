#include "cli/conclusion.h"

#include "cli/report_files.h"
#include "cli/terminal.h"

namespace passproof::cli {
namespace {

using reports::Entry;
using reports::Result;

Entry entry_for(const SavedFinding& saved, const Pipeline& pipeline, const Arguments& arguments) {
  const std::string command = replay_command(arguments, saved);
  const Path& file = saved.case_file.empty() ? saved.before_file : saved.case_file;
  Entry entry{.group = to_string(pipeline),
              .name = (file.stem() == "case" ? file.parent_path() : file).filename(),
              .result = Result::Failed,
              .verdict = to_string(Verdict::Refuted),
              .message = describe(saved.finding.symptom) + ": " + saved.finding.failure.message,
              .text = report(saved, command),
              .command = command};
  if (wants_exhibits(arguments)) entry.exhibit = reports::exhibit_of(saved);
  return entry;
}

}  // namespace

std::string tally_line(const Pipeline& pipeline, const Tally& tally, const Emphasis& emphasis) {
  return fmt::format("{:16} {}", to_string(pipeline), describe(tally, emphasis));
}

ExitStatus conclude(const Pipeline& pipeline, const Tally& tally, const Arguments& arguments,
                    reports::Record& record) {
  const std::string pass = to_string(pipeline);
  const Verdict weakest = tally.weakest();
  const bool wants_proofs = arguments.require == "proved" || arguments.require == "bounded";
  const bool is_vacuous = wants_proofs && tally.checked_nothing();
  const ExitStatus status = is_vacuous ? kTooWeak : status_of(weakest, arguments, usually_required(pipeline));
  record.passes.emplace_back(pass, tally);
  record.total += tally;
  say(arguments, tally_line(pipeline, tally, std::bind_front(colored, arguments)) + "\n" + remarks_on(tally));
  if (tally.findings.empty()) {
    record.entries.push_back({pass, pass, tally.cases == 0 ? Result::Skipped : result_of(status),
                              tally.cases == 0 ? "not run" : to_string(weakest),
                              (status == kHolds ? "" : "weaker than required: ") + describe(tally),
                              tally_line(pipeline, tally) + "\n" + remarks_on(tally), tally.seconds});
  }
  for (const SavedFinding& finding : tally.findings) {
    Entry& entry = record.entries.emplace_back(entry_for(finding, pipeline, arguments));
    entry.seconds = tally.seconds / static_cast<double>(tally.findings.size());
    say(arguments, "\n" + with_colored_lead(arguments, Verdict::Refuted, entry.text) + "\n");
  }
  for (const SavedFinding& weak : tally.unproved)
    say(arguments,
        "\n" + with_colored_lead(arguments, Verdict::Tested, report(weak, replay_command(arguments, weak))) +
            "\n");
  for (const SavedFinding& known : tally.known) {
    Entry& entry = record.entries.emplace_back(entry_for(known, pipeline, arguments));
    entry.result = Result::Skipped;
    entry.verdict = "known";
  }
  return status;
}

}  // namespace passproof::cli
