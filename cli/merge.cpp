#include "cli/conclusion.h"
#include "cli/report_files.h"
#include "core/support/strings.h"
#include "harness/campaign/shards.h"
#include "harness/reports/json.h"

namespace passproof::cli {
namespace {

ExitStatus merge_folders(const Arguments& arguments, reports::Record& record) {
  const Stopwatch stopwatch;
  CampaignOptions options{.triage = triage_of(arguments), .baseline = arguments.baseline};
  options.model_timeout = arguments.timeout.value_or(options.model_timeout);
  options.check.call.timeout = arguments.timeout.value_or(options.check.call.timeout);
  ExitStatus status = kHolds;
  for (const Merged& merged : merge_shards({arguments.paths.begin(), arguments.paths.end()}, options,
                                           settings_for_files(arguments))) {
    record.seed = merged.seed;
    status = worse_of(status, conclude(merged.pipeline, merged.ledger, arguments, record));
  }
  if (arguments.json) print(to_json(record.passes, *record.seed, stopwatch.seconds()));
  return status;
}

}  // namespace

ExitStatus merge(const Arguments& arguments) { return with_report_files(arguments, "merge", merge_folders); }

}  // namespace passproof::cli
