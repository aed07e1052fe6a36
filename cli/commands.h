// What each command does with its parsed arguments. main.cpp alone knows how they are spelled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generators/generate.h"
#include "generators/inputs/inputs.h"
#include "harness/adapters/catalog.h"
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
  double reduce_seconds = 60;

  // check and verify
  int64_t cases = 100;
  std::string shard = "0/1";
  std::vector<std::string> only;
  std::string floats = "real";
  double rtol = 0;
  double atol = 0;
  std::optional<double> max_error;
  std::string require;  ///< Empty for the default, which depends on the pass.
  std::string dump_smt;
  std::string certificate;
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
InputHints hints_for(const Arguments& arguments, const Graph& graph);
Contract contract_of(const Arguments& arguments);
/// --nodes, --ops and --opset, checked.
Profile profile_of(const Arguments& arguments);
/// `usual` is required unless --require says otherwise.
ExitStatus status_of(Verdict weakest, const Arguments& arguments, Verdict usual = Verdict::Proved);
/// `proved`, but only `tested` of an optimizer from outside.
Verdict usually_required(const Pipeline& pipeline);
/// What to type to see a finding again.
std::string replay_command(const Arguments& arguments, const SavedFinding& saved);

}  // namespace passproof::cli
