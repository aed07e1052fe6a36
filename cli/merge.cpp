#include "cli/conclusion.h"
#include "cli/report_files.h"
#include "core/support/strings.h"
#include "harness/campaign/shards.h"
#include "harness/reports/json.h"

namespace passproof::cli {
namespace {

ExitStatus merge_folders(const Arguments& arguments, reports::Record& record) {
  const Stopwatch stopwatch;
  CampaignOptions options{.baseline = arguments.baseline};
  if (!arguments.out.empty()) options.triage.out = arguments.out;
  options.model_timeout = arguments.timeout.value_or(options.model_timeout);
  options.check.call.timeout = arguments.timeout.value_or(options.check.call.timeout);
  ExitStatus status = kHolds;
  for (const Merged& merged :
       merge_shards({arguments.paths.begin(), arguments.paths.end()}, options, arguments.optimizer)) {
    record.seed = merged.seed;
    const ExitStatus own = conclude(merged.pipeline, merged.tally, arguments, record);
    if (status == kHolds || own == kRefuted) status = own;
    if (merged.missing.empty()) continue;
    // Cases that were asked for and not run are not proved.
    const std::string message = "these shards are missing: " + join(merged.missing, ", ");
    say(arguments, fmt::format("  {}\n", message));
    record.entries.push_back(
        {to_string(merged.pipeline), "shards", reports::Result::Error, "missing", message});
    if (status == kHolds) status = kTooWeak;
  }
  if (arguments.json) print(to_json(record.passes, *record.seed, stopwatch.seconds()));
  return status;
}

}  // namespace

ExitStatus merge(const Arguments& arguments) { return with_report_files(arguments, "merge", merge_folders); }

}  // namespace passproof::cli
