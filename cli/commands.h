// What each command does with its parsed arguments. main.cpp alone knows how they are spelled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/files/matching.h"
#include "generators/generate.h"
#include "generators/inputs/inputs.h"
#include "harness/campaign/ledger.h"
#include "harness/passes/catalog.h"
#include "harness/triage/findings.h"

namespace passproof::cli {

enum ExitStatus : uint8_t { kHolds = 0, kRefuted = 1, kBadInput = 2, kTooWeak = 3, kInternalFault = 4 };

struct Arguments {
  std::string program;             ///< As the user called it.
  std::vector<std::string> words;  ///< The whole command line.
  std::vector<std::string> paths;
  std::vector<std::string> passes;
  std::string out;
  std::string html;
  std::string junit;
  std::optional<uint64_t> seed;
  int nodes = 10;
  int opset = 0;  ///< 0 for any.
  std::vector<std::string> ops;
  int jobs = 1;
  double seconds = 0;
  std::optional<double> timeout;
  std::optional<double> reduce_seconds;

  // check and verify
  int64_t cases = 100;
  std::string shard = "0/1";
  std::vector<std::string> only;
  std::string floats;  ///< Empty for the default.
  double rtol = 0;
  double atol = 0;
  std::optional<double> max_error;
  std::string require;  ///< Empty for the default, which depends on the pass.
  std::string dump_smt;
  std::string certificate;
  std::string reprove;
  MatchingFlags matching;
  std::vector<std::string> define;
  int world = 0;
  bool profile = false;
  bool verbose = false;
  std::vector<std::string> shapes;
  std::vector<std::string> ranges;
  std::vector<std::string> dims;
  std::vector<std::string> assumptions;
  std::string inputs;

  // optimizers from outside
  OptimizerSettings optimizer;
  std::string baseline;

  std::string format = "ppg";
  std::string topic;
  int64_t runs = -1;

  bool json = false;
  bool cases_given = false;
  bool keep_going = false;
  bool empty_dims = false;
  bool no_feedback = false;
  bool strict = false;
  bool trust = false;
  bool generate = false;
};

ExitStatus check(const Arguments& arguments);
ExitStatus merge(const Arguments& arguments);
ExitStatus verify(const Arguments& arguments);
ExitStatus fuzz(const Arguments& arguments);
ExitStatus reduce(const Arguments& arguments);
ExitStatus replay(const Arguments& arguments);
ExitStatus opt(const Arguments& arguments);
ExitStatus run(const Arguments& arguments);
ExitStatus gen(const Arguments& arguments);
ExitStatus list(const Arguments& arguments);

/// Prose goes to standard output, unless that is kept for JSON.
void say(const Arguments& arguments, std::string_view text);
void print(std::string_view text);
/// One line on standard error.
void warn(std::string_view text);

/// Makes --dump-smt hold this run's queries alone.
void clear_dumped_queries(const Arguments& arguments);
/// The given seed, or a new one.
uint64_t seed_of(const Arguments& arguments);
/// --shape, --range, --inputs, --floats and --empty-dims, checked against the graph.
InputHints hints_for(const Arguments& arguments, const Graph& graph, const Contract& contract);
/// `converts`: the passes are conversions, whatever --floats says.
Contract contract_of(const Arguments& arguments, bool converts = false);
/// --nodes, --ops and --opset, checked.
Profile profile_of(const Arguments& arguments);
/// --out and --reduce-time.
TriageOptions triage_of(const Arguments& arguments);
/// For passes that only a file names.
OptimizerSettings settings_for_files(const Arguments& arguments);
/// The file that an option's output goes to. Throws InputError, before any work is done, if that is an input
/// or a device.
Path destination_for(const Arguments& arguments, std::string_view option, const Path& path);
/// The same for an output that is no graph, and so may not have the name of one, or of its data.
Path report_destination(const Arguments& arguments, std::string_view option, const Path& path);

/// `usual` is required unless --require says otherwise.
Conclusion conclusion_of(const Ledger& ledger, const Arguments& arguments, Verdict usual);
inline ExitStatus status_of(const Conclusion& conclusion) {
  return static_cast<ExitStatus>(conclusion.status);
}
/// A refutation outranks a verdict that is too weak.
inline ExitStatus worse_of(ExitStatus a, ExitStatus b) { return a == kHolds || b == kRefuted ? b : a; }
/// What to type to see a finding again.
std::string replay_command(const Arguments& arguments, const SavedFinding& saved);

}  // namespace passproof::cli
