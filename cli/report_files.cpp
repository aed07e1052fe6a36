#include "cli/report_files.h"

#include "core/support/strings.h"
#include "harness/cases/finding_text.h"

namespace passproof::cli {
namespace {

using reports::Record;
using reports::Result;

struct ReportFiles {
  Path html;
  Path junit;

  explicit ReportFiles(const Arguments& arguments)
      : html(report_destination(arguments, "--html", arguments.html)),
        junit(report_destination(arguments, "--junit", arguments.junit)) {
    const auto place = [](const Path& path) { return std::filesystem::absolute(path).lexically_normal(); };
    if (!html.empty() && !junit.empty() && place(html) == place(junit))
      throw InputError("--html and --junit both name {}", html.string());
  }

  void write(const Record& record) const {
    if (!junit.empty()) write_file(junit, to_junit(record));
    if (!html.empty()) write_file(html, to_html(record));
  }
};

Record stopped(Record record, const std::string& cause) {
  record.result = Result::Error;
  record.headline = "Not finished";
  record.entries.push_back({record.command, record.command, Result::Error, "error", cause, cause});
  return record;
}

std::string headline_for(ExitStatus status) {
  return status == kHolds ? "Holds as required" : status == kRefuted ? "Refuted" : "Weaker than required";
}

}  // namespace

ExitStatus with_report_files(const Arguments& arguments, std::string_view command, Recorded body) {
  const ReportFiles files(arguments);
  const Stopwatch stopwatch;
  Record record{std::string(command), join(arguments.words, " ", shell_word)};
  files.write(stopped(record, "the run is still going, or it was killed"));
  ExitStatus status = kHolds;
  try {
    status = body(arguments, record);
  } catch (const std::exception& error) {
    record.seconds = stopwatch.seconds();
    files.write(stopped(std::move(record), error.what()));
    throw;
  }
  record.seconds = stopwatch.seconds();
  record.result = result_of(status);
  if (record.headline.empty()) record.headline = headline_for(status);
  files.write(record);
  if (!files.html.empty()) say(arguments, fmt::format("the report is in {}\n", arguments.html));
  return status;
}

}  // namespace passproof::cli
