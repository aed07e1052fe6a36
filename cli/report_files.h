// --html and --junit.
#pragma once

#include "cli/commands.h"
#include "harness/reports/record.h"

namespace passproof::cli {

using Recorded = ExitStatus (*)(const Arguments& arguments, reports::Record& record);

/// Runs `body`, which fills in the record, and writes the files that were asked for, also after an error.
/// They are first written as those of an unfinished run. So a bad path is refused at once, and a run that is
/// killed leaves no older verdict behind.
ExitStatus with_report_files(const Arguments& arguments, std::string_view command, Recorded body);

/// Exhibits take time to make, and only the page shows them.
inline bool wants_exhibits(const Arguments& arguments) { return !arguments.html.empty(); }

inline reports::Result result_of(ExitStatus status) {
  return status == kHolds ? reports::Result::Passed : reports::Result::Failed;
}

}  // namespace passproof::cli
