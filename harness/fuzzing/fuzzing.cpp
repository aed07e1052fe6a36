#include "harness/fuzzing/fuzzing.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <list>
#include <sstream>

#include "core/ir/queries.h"
#include "harness/cases/finding_text.h"
#include "harness/fuzzing/fuzz_inputs.h"
#include "harness/fuzzing/seeds.h"
#include "harness/passes/catalog.h"
#include "harness/triage/diagnosis.h"

namespace passproof {
namespace {

constexpr int kLongestChoiceStream = 256;

bool reads_files(const std::string& target) { return longest_file_for(target) > 0; }

bool checks_passes(const std::string& target) { return !reads_files(target) && target != "prover"; }

/// One libFuzzer process, whose progress is read from its log.
class Job {
 public:
  Job(const FuzzOptions& options, const Path& stem, std::vector<std::string> flags)
      : log_path_(stem.string() + ".log"),
        artifact_(stem.string() + ".input"),
        child_([&](const Channel&) { become_fuzzer(options, std::move(flags)); }) {}

  /// False once it has ended.
  bool update() {
    const bool running = child_.is_running();
    if (!log_.is_open()) log_.open(log_path_);
    for (std::string line; std::getline(log_, line);) read_status(line);
    log_.clear();
    return running;
  }

  const Path& log_path() const { return log_path_; }
  const Path& artifact() const { return artifact_; }
  bool succeeded() const { return child_.succeeded(); }

  int64_t runs = 0;
  int64_t edges = 0;

 private:
  void become_fuzzer(const FuzzOptions& options, std::vector<std::string> flags) const {
    if (std::freopen(log_path_.c_str(), "w", stderr) == nullptr)
      throw InputError("{}: cannot write", log_path_.string());
    flags.insert(flags.begin(), {(options.programs / fuzz_program(options.target)).string(),
                                 "-exact_artifact_path=" + artifact_.string(),
                                 fmt::format("-timeout={:.0f}", std::ceil(options.timeout))});
    // Recording where each block was allocated would take a fifth of the time. Replaying a finding shows it.
    // A small quarantine stays in the cache, and still holds all that one input frees.
    become({std::move(flags), {{"ASAN_OPTIONS", "malloc_context_size=0:quarantine_size_mb=4"}}});
  }

  /// "#512 NEW cov: 1234 ft: ...", and at the end "stat::number_of_executed_units: 1000".
  void read_status(const std::string& line) {
    if (line.starts_with('#')) std::istringstream(line.substr(1)) >> runs;
    if (line.starts_with("stat::number_of_executed_units:"))
      std::istringstream(line.substr(line.rfind(':') + 1)) >> runs;
    if (const size_t at = line.find(" cov: "); at != std::string::npos)
      std::istringstream(line.substr(at + 6)) >> edges;
  }

  Path log_path_;
  Path artifact_;
  std::ifstream log_;
  Worker child_;
};

/// Keeps the input as it is, or as small as libFuzzer can make it.
std::string save_raw(const FuzzOptions& options, const Job& job, const Path& scratch) {
  std::string bytes = read_file(job.artifact());
  const std::string seconds =
      fmt::format("-max_total_time={:.0f}", std::clamp(options.triage.reduce_seconds / 4, 1.0, 15.0));
  Job minimizer(options, scratch / "minimized", {"-minimize_crash=1", seconds, job.artifact().string()});
  const Stopwatch stopwatch;
  while (minimizer.update() && !interrupted() && stopwatch.seconds() < options.triage.reduce_seconds)
    usleep(50'000);
  if (std::filesystem::exists(minimizer.artifact())) bytes = read_file(minimizer.artifact());
  const Path folder =
      options.triage.out / fmt::format("{}-crash-{:012x}", options.target, stable_hash(bytes) >> 16);
  write_file(folder / "input", bytes);
  write_file(folder / "log.txt", read_file(job.log_path()));
  return fmt::format("REFUTED  {} fails on an input of {} bytes\n  log      {}\n  replay   {} {}",
                     options.target, bytes.size(), (folder / "log.txt").string(),
                     shell_word((options.programs / fuzz_program(options.target)).string()),
                     shell_word((folder / "input").string()));
}

void record_failure(const FuzzOptions& options, const Job& job, const Path& scratch, FuzzResult& result) {
  result.ledger.verdicts[static_cast<size_t>(Verdict::Refuted)] = 1;
  if (checks_passes(options.target)) {
    const std::string bytes = read_file(job.artifact());
    FuzzCase input =
        decode_fuzz_case(options.target, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
    input.options.call = {.timeout = options.timeout, .is_quiet = true};
    if (std::optional<Finding> found = check_safely(input.pipeline, input.graph, input.options).finding) {
      const int nodes = operator_count(found->before);
      const SavedFinding& saved = result.ledger.findings.emplace_back(
          save_finding(diagnose(*std::move(found), input.options, options.triage.reduce_seconds), nodes,
                       options.triage.out));
      write_file(saved.case_file.parent_path() / "log.txt", read_file(job.log_path()));
      return;
    }
  }
  ++result.ledger.failures;
  result.raw_findings.push_back(save_raw(options, job, scratch));
}

}  // namespace

std::string fuzz_program(const std::string& target) {
  const Pipeline pipeline =
      !checks_passes(target) || target == kPipelinesTarget ? Pipeline() : parse_pipeline(target);
  if (!all_have(pipeline, &Pass::runs_inside))
    throw InputError("libFuzzer cannot see into {}; 'passproof check --time' hunts for its bugs", target);
  if (pipeline.size() > 1) {
    throw InputError("a fuzz target is one pass; '--pass {}' fuzzes random pipelines", kPipelinesTarget);
  }
  return "fuzz-" + target;
}

Path coverage_corpus(const FuzzOptions& options) { return options.triage.out / ".coverage" / options.target; }

FuzzResult run_fuzzer(const FuzzOptions& options, const std::function<void(const FuzzResult&)>& progress) {
  make_folder(coverage_corpus(options));
  if (reads_files(options.target) && std::filesystem::is_empty(coverage_corpus(options)))
    write_seeds(options.target, options.programs / "corpus", coverage_corpus(options));
  const Path scratch = options.triage.out / fmt::format(".fuzz.{}", getpid());
  make_folder(scratch);
  std::list<Job> jobs;
  for (int number = 0; number < options.jobs; ++number) {
    // libFuzzer takes a seed of 0 to mean a random one.
    jobs.emplace_back(
        options, scratch / std::to_string(number),
        std::vector<std::string>{
            fmt::format("-seed={}", 1 + (options.seed + number) % INT32_MAX),
            fmt::format("-runs={}", options.runs), fmt::format("-max_total_time={:.0f}", options.seconds),
            "-print_final_stats=1", "-len_control=20", "-entropic=0",
            fmt::format("-max_len={}", std::max(longest_file_for(options.target), kLongestChoiceStream)),
            fmt::format("-reload={}", options.jobs > 1 ? 1 : 0), coverage_corpus(options).string()});
  }
  FuzzResult result;
  const Stopwatch stopwatch;
  const Job* failed = nullptr;
  for (bool running = true; running && failed == nullptr && !interrupted(); progress(result)) {
    usleep(50'000);
    running = false;
    result.ledger.cases = 0;
    for (Job& job : jobs) {
      const bool alive = job.update();
      running = running || alive;
      if (!alive && !job.succeeded() && !interrupted()) failed = &job;
      result.ledger.cases += job.runs;
      result.edges = std::max(result.edges, job.edges);
    }
    result.ledger.seconds = stopwatch.seconds();
  }
  jobs.remove_if([&](const Job& job) { return &job != failed; });
  if (failed != nullptr && !std::filesystem::exists(failed->artifact())) {
    throw std::runtime_error("the fuzz target stopped without saving an input; see " +
                             failed->log_path().string());
  }
  if (failed != nullptr) record_failure(options, *failed, scratch, result);
  result.ledger.verdicts[static_cast<size_t>(Verdict::Tested)] =
      std::max<int64_t>(result.ledger.cases - result.ledger.count(Verdict::Refuted), 0);
  std::filesystem::remove_all(scratch);
  return result;
}

}  // namespace passproof
