#include "cli/conclusion.h"

#include "cli/report_files.h"
#include "cli/terminal.h"
#include "core/support/strings.h"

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

std::string ledger_line(const Pipeline& pipeline, const Ledger& ledger, const Emphasis& emphasis) {
  return fmt::format("{:16} {}", to_string(pipeline), describe(ledger, emphasis));
}

ExitStatus conclude(const Pipeline& pipeline, const Ledger& ledger, const Arguments& arguments,
                    reports::Record& record) {
  const std::string pass = to_string(pipeline);
  const Verdict weakest = ledger.weakest();
  const Conclusion conclusion = conclusion_of(ledger, arguments, usually_required(pipeline));
  const ExitStatus status = status_of(conclusion);
  const std::string models = join(ledger.given, "", [&](const GivenCase& given) {
    return fmt::format("{:16} {}\n", pass, describe(given));
  });
  const std::string remarks =
      (conclusion.reason.empty() ? "" : "  " + printable(conclusion.reason) + "\n") + remarks_on(ledger);
  record.passes.emplace_back(pass, ledger);
  record.total += ledger;
  say(arguments,
      models + ledger_line(pipeline, ledger, std::bind_front(colored, arguments)) + "\n" + remarks);
  if (ledger.findings.empty()) {
    record.entries.push_back({pass, pass, result_of(status), to_string(weakest),
                              (status == kHolds            ? ""
                               : conclusion.reason.empty() ? "weaker than required: "
                                                           : conclusion.reason + "; ") +
                                  describe(ledger),
                              models + ledger_line(pipeline, ledger) + "\n" + remarks, ledger.seconds});
  }
  for (const SavedFinding& finding : ledger.findings) {
    Entry& entry = record.entries.emplace_back(entry_for(finding, pipeline, arguments));
    entry.seconds = ledger.seconds / static_cast<double>(ledger.findings.size());
    say(arguments, "\n" + with_colored_lead(arguments, Verdict::Refuted, entry.text) + "\n");
  }
  for (const SavedFinding& weak : ledger.unproved)
    say(arguments,
        "\n" + with_colored_lead(arguments, Verdict::Tested, report(weak, replay_command(arguments, weak))) +
            "\n");
  for (const SavedFinding& known : ledger.known) {
    Entry& entry = record.entries.emplace_back(entry_for(known, pipeline, arguments));
    entry.result = Result::Skipped;
    entry.verdict = "known";
  }
  return status;
}

}  // namespace passproof::cli
